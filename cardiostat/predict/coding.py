"""The end of every recipe: features into a matrix of numbers, with no gap and no constant column."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.data.column import Column
from cardiostat.data.formula.design import MAX_COLUMNS, reference_level
from cardiostat.predict.features import Features

# Only an unpenalised model is indifferent to which level is left out, so all others get every level.
Shape = Literal["dummy", "one-hot", "scaled", "tree"]
MOST_COLUMNS = 20 * MAX_COLUMNS


def typical(column: Column) -> float:
    """The median, or the commonest level. A tie goes to the level met first, so that names cannot decide it."""
    gaps = column.missing()
    known = column.values[~gaps] if gaps.any() else column.values
    if not len(known):
        return 0
    if column.is_factor:
        counts = column.counts()
        return known[(counts == counts.max())[known].argmax()]
    low, high = (len(known) - 1) // 2, len(known) // 2
    ordered = np.partition(known, high)
    return ordered[high] if low == high else (ordered[:high].max() + ordered[high]) / 2


def varies(column: Column) -> bool:
    """Whether it has two known values. The first few rows nearly always settle that."""
    for part in (column.take(slice(64)), column):
        known = part.values[~part.missing()]
        if (known != known[:1]).any():
            return True
    return False


def filled(column: Column, value: float | Array) -> Column:
    gaps = column.missing()
    if not gaps.any() or (column.is_factor and not column.levels):
        return column
    return Column(column.variable, np.where(gaps, value, column.values).astype(column.values.dtype))


@dataclass(frozen=True)
class Slot:
    """One column of the matrix: a feature's values, or the indicator of the level at ``place``."""

    feature: str
    name: str
    term: str
    sources: tuple[str, ...]
    place: int | None = None
    reference: bool = False
    scalable: bool = False


def _slots(name: str, features: Features) -> list[Slot]:
    feature = features.by_name[name]
    column, about = feature.column, (feature.term, feature.sources)
    if not column.is_factor:
        return [Slot(name, name, *about, scalable=not feature.scaled)]
    present = [level for level, count in zip(column.levels, column.counts(), strict=True) if count]
    if len(present) < 2:
        return []
    base = reference_level(column.variable)
    base = base if base in present else present[0]
    return [
        Slot(name, name if column.levels == ("0", "1") else f"{name}: {level}", *about, place, level == base)
        for place, level in enumerate(column.levels)
        if level in present and (len(present) > 2 or level != base)
    ]


@dataclass(frozen=True)
class Coding:
    """Matrices here are columns × rows, with an indicator for every level."""

    fills: dict[str, float]
    slots: tuple[Slot, ...]
    centre: Array
    spread: Array

    def matrix(self, features: Features) -> Array:
        columns = {name: filled(features.column(name), fill).values for name, fill in self.fills.items()}
        x = np.empty((len(self.slots), features.rows))
        for row, slot in zip(x, self.slots, strict=True):
            row[:] = columns[slot.feature] if slot.place is None else columns[slot.feature] == slot.place
        return x

    def used(self, shape: Shape) -> list[Slot]:
        return [slot for slot in self.slots if shape != "dummy" or not slot.reference]

    def tree_units(self) -> Array:
        """Trees work in single precision and take values within 1e-7 for equal. Dividing by 2ⁿ changes no digit."""
        odd = (self.spread < 1e-2) | (self.spread > 1e20)
        odd &= np.array([slot.place is None for slot in self.slots], bool)
        return np.where(odd, np.exp2(np.floor(np.log2(self.spread))), 1.0)

    def shaped(self, x: Array, shape: Shape) -> Array:
        """Rows × columns, as a learner takes them."""
        if shape == "dummy" and any(slot.reference for slot in self.slots):
            return x[[not slot.reference for slot in self.slots]].T
        if shape == "scaled":
            scalable = np.array([slot.scalable for slot in self.slots], bool)
            return (x.T - np.where(scalable, self.centre, 0.0)) / np.where(scalable, self.spread, 1.0)
        if shape == "tree" and ((units := self.tree_units()) != 1).any():
            return x.T / units
        return x.T


def learn_coding(features: Features) -> tuple[Coding, Array]:
    """The coding, and the matrix of the rows that it was learnt from."""
    slots = tuple(slot for name in features.by_name for slot in _slots(name, features))
    if len(slots) > MOST_COLUMNS:
        raise DataError(f"The predictors make {len(slots):,} columns, and the limit is {MOST_COLUMNS:,}. Use fewer.")
    fills = {name: typical(features.column(name)) for name in dict.fromkeys(slot.feature for slot in slots)}
    coding = Coding(fills, slots, np.zeros(0), np.zeros(0))
    x = coding.matrix(features)
    centre = x.mean(axis=1)
    spread = np.sqrt(
        [np.vecdot(centred := row - mean, centred) / len(row) for row, mean in zip(x, centre, strict=True)]
    )
    moves = spread > 1e-12 * np.abs(centre)
    kept = tuple(slot for slot, keep in zip(slots, moves, strict=True) if keep)
    return replace(coding, slots=kept, centre=centre[moves], spread=spread[moves]), x if moves.all() else x[moves]
