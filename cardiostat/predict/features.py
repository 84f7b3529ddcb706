"""The predictors as they pass through a recipe, and the rows that a step may learn from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.data.column import Column
from cardiostat.data.encode import as_factor
from cardiostat.predict.resampling import Split, inner_splits


@dataclass(frozen=True)
class Feature:
    """A column, the ``term`` that it enters or leaves a model with, and the cohort's variables behind it.

    A ``plain`` feature has a meaning by itself, unlike one column of a spline. A ``scaled`` one is not scaled
    again, and a ``forced`` one is never filtered out.
    """

    column: Column
    term: str
    sources: tuple[str, ...]
    plain: bool = True
    scaled: bool = False
    forced: bool = False

    def holding(self, column: Column) -> "Feature":
        return Feature(column, self.term, self.sources, self.plain, self.scaled, self.forced)


@dataclass(frozen=True)
class Features:
    """``new`` marks patients from outside the cohort, among whom an unknown level is an error."""

    by_name: dict[str, Feature]
    rows: int
    new: bool = False
    is_raw = False
    weights = None

    @classmethod
    def of(cls, columns: Mapping[str, Column], rows: int, new: bool = False) -> "Features":
        return cls({name: Feature(column, name, (name,)) for name, column in columns.items()}, rows, new)

    def column(self, name: str, kind: str | None = None) -> Column:
        column = self.by_name[name].column
        return as_factor(column) if kind else column

    def take(self, rows: Array) -> "Features":
        taken = {name: feature.holding(feature.column.take(rows)) for name, feature in self.by_name.items()}
        return Features(taken, len(rows), self.new)

    def only(self, names: Iterable[str]) -> "Features":
        return replace(self, by_name={name: self.by_name[name] for name in names})

    def with_columns(self, columns: Mapping[str, Column]) -> "Features":
        changed = {name: self.by_name[name].holding(column) for name, column in columns.items()}
        return replace(self, by_name=self.by_name | changed)

    def terms(self) -> dict[str, list[str]]:
        """The features of each term."""
        terms: dict[str, list[str]] = {}
        for name, feature in self.by_name.items():
            terms.setdefault(feature.term, []).append(name)
        return terms


Transform = Callable[[Features], Features]


@dataclass(frozen=True)
class Training:
    """All that may be learnt from. Rows that share a value of ``groups`` are one patient's, or copies of one row."""

    features: Features
    y: Array
    seed: int
    groups: Array | None = None

    def take(self, rows: Array) -> "Training":
        groups = None if self.groups is None else self.groups[rows]
        return Training(self.features.take(rows), self.y[rows], self.seed, groups)

    def part(self, split: Split) -> "Training":
        """The training rows of a split."""
        whole = replace(self, groups=np.arange(len(self.y))) if self.groups is None and split.has_copies else self
        return whole.take(split.train)

    def folds(self, v: int = 5, repeats: int = 1) -> list[Split]:
        """Inner folds, for whatever has to be chosen by held-out performance."""
        return inner_splits(self.y, self.groups, v, self.seed, repeats)
