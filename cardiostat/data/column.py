"""One variable's values, in the form that every analysis takes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural, quoted
from cardiostat.data.variable import EVENT_WORDS, Variable

_TRUTH = {"False": "0", "True": "1"}


def code_type(levels: int) -> type:
    return np.int8 if levels < 127 else np.int32


@dataclass(frozen=True)
class Column:
    """Floats with NaN for missing; or, for a factor, places in ``variable.levels`` with -1 for missing."""

    variable: Variable
    values: Array

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def levels(self) -> tuple[str, ...]:
        return self.variable.levels if self.is_factor else ()

    @property
    def is_factor(self) -> bool:
        return self.variable.is_factor

    def missing(self) -> Array:
        return self.values < 0 if self.is_factor else np.isnan(self.values)

    def take(self, rows: Array | slice) -> "Column":
        return Column(self.variable, self.values[rows])

    def emptied(self) -> "Column":
        """Its entry, holding on to no values."""
        return Column(self.variable, self.values[:0].copy())

    def counts(self) -> Array:
        return np.bincount(self.values + 1, minlength=len(self.levels) + 1)[1:]

    def per_level(self, values: Array | list, missing: float = np.nan) -> Array:
        """Each row's entry in a list that has one entry a level."""
        return np.append(values, missing)[self.values]

    def indicator(self, level: str) -> Array:
        return self.per_level([float(own == level) for own in self.levels])

    def yes(self) -> Array:
        """1 for the yes of a yes/no pair, whatever its codes."""
        return self.per_level([float(level.casefold() in EVENT_WORDS) for level in self.levels])

    def level_numbers(self) -> Array | None:
        """The numbers that the levels are, or are coded as."""
        for texts in filter(None, (self.levels, self.variable.codes)):
            try:
                return np.array([_TRUTH.get(text, text) for text in texts], dtype=float)
            except ValueError:
                continue
        return None

    def numbers(self) -> Array:
        """The values as floats: numeric levels or codes as they are, else yes/no as 1/0, or ordered levels from 1."""
        if not self.is_factor:
            return self.values
        if (numbers := self.level_numbers()) is not None:
            return self.per_level(numbers)
        if self.variable.is_yes_no:
            return self.yes()
        if self.variable.ordered:
            return self.per_level(np.arange(len(self.levels)) + 1.0)
        raise DataError(
            f"'{self.name}' has the categories {quoted(self.levels, 4)}, and numbers are needed here. "
            f'Use a numeric column, or compare it with a level, as in {self.name} == "{self.levels[-1]}".'
        )

    def with_levels(self, levels: list[str] | tuple[str, ...]) -> "Column":
        """These levels in this order. Rows of any other level become missing."""
        if tuple(levels) == self.levels:
            return self
        old, place = self.variable, {level: index for index, level in enumerate(levels)}
        code_of = dict(zip(old.levels, old.codes, strict=False))
        variable = replace(
            old,
            kind="binary" if len(levels) == 2 else "categorical",
            levels=tuple(levels),
            codes=tuple(code_of[level] for level in levels) if set(levels) <= set(code_of) else (),
            reference=old.reference if old.reference in place else None,
            event=old.event if old.event in place else None,
        )
        lookup: Array = np.array([*(place.get(level, -1) for level in old.levels), -1], code_type(len(levels)))
        return Column(variable, lookup[self.values])

    def observed(self) -> tuple["Column", list[Finding]]:
        """Without the levels that have no rows, and a finding that names them."""
        if not self.is_factor:
            return self, []
        counts = self.counts()
        kept = [level for level, count in zip(self.levels, counts, strict=True) if count]
        return self.with_levels(kept), empty_levels(self.variable, counts)


def empty_levels(variable: Variable, counts: Array) -> list[Finding]:
    empty = [level for level, count in zip(variable.levels, counts, strict=True) if not count]
    message = f"'{variable.name}' has no rows at {quoted(empty)}; an empty level enters no test or model."
    return [Finding("empty-level", (variable.name,), message)] if empty and counts.any() else []


def factor(name: str, places: Array, levels: list[str] | tuple[str, ...], ordered: bool = False) -> Column:
    variable = Variable(
        name, kind="binary" if len(levels) == 2 else "categorical", levels=tuple(levels), ordered=ordered
    )
    return Column(variable, places.astype(code_type(len(levels))))


def continuous(name: str, values: Array) -> Column:
    return Column(Variable(name, kind="continuous"), values)


def _as_groups(column: Column) -> tuple[Array, int] | None:
    """Each row's group (-1 if missing), and the number of groups. An amount with two values makes two."""
    if column.is_factor:
        return column.values, len(column.levels)
    first = column.values[:20]
    if len(set(first[first == first].tolist())) > 2:
        return None
    places, values = pd.factorize(column.values)
    return (places, 2) if len(values) == 2 else None


def crossed_sizes(columns: Iterable[Column], outcome: Array | None = None) -> tuple[int, ...]:
    """The rows in each combination of the groups that these columns make, and of a 0/1 outcome."""
    factors = [groups for groups in map(_as_groups, columns) if groups is not None]
    if outcome is not None:
        factors.append((outcome.astype(np.int8, copy=False), 2))
    if not factors:
        return ()
    combination = np.zeros(len(factors[0][0]), np.int64)
    for places, levels in factors:
        combination = combination * levels + places
    is_known = np.logical_and.reduce([places >= 0 for places, _ in factors])
    if combination.max(initial=0) > len(combination):  # most combinations are empty
        combination = pd.factorize(combination)[0]
    sizes = np.bincount(combination if is_known.all() else combination[is_known])
    return tuple(sizes[sizes > 0].tolist())


def complete_rows(missing: dict[str, Array]) -> tuple[Array | slice, list[Finding]]:
    """The rows with no missing value, and a finding that counts the others."""
    gaps = {name: mask for name, mask in missing.items() if mask.any()}
    if not gaps:
        return slice(None), []
    dropped = np.logical_or.reduce(list(gaps.values()))
    counts = sorted(((int(mask.sum()), name) for name, mask in gaps.items()), key=lambda pair: -pair[0])
    which = ", ".join(f"'{name}' {count:,}" for count, name in counts[:8]) + ("; and others" * (len(counts) > 8))
    if dropped.all():
        raise DataError(f"No row is complete (missing values: {which}). Leave out the variables that are most missing.")
    cause = f"'{counts[0][1]}' is missing" if len(counts) == 1 else f"of missing values ({which})"
    lost = int(dropped.sum())
    message = f"{lost:,} of {plural(len(dropped), 'row')} {'was' if lost == 1 else 'were'} left out because {cause}."
    return np.flatnonzero(~dropped), [Finding("rows-dropped", tuple(gaps), message)]
