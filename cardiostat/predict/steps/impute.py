"""Filling gaps, and dropping the columns that are mostly gaps."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.numbers import level_percent
from cardiostat.data.column import Column
from cardiostat.predict.coding import Coding, filled, learn_coding, typical
from cardiostat.predict.features import Features, Training
from cardiostat.predict.steps.base import ByColumn, Keep, Learnt, Step

ROWS_PER_COLUMN = 5  # under which the regression is shrunk
MOST_COLUMNS = 1_000


def _mean(column: Column) -> float:
    return typical(column) if column.is_factor or column.missing().all() else float(np.nanmean(column.values))


def _standardised(coding: Coding, x: Array) -> Array:
    return np.vstack(((x - coding.centre[:, None]) / coding.spread[:, None], np.ones(x.shape[1])))


def _regress(gram: Array, own: Array) -> Array:
    """The coefficients of the ``own`` columns on all others, from their cross-products. The intercept is last."""
    size = int((~own).sum())
    ridge = np.append(np.full(size - 1, 1e-6 if gram[-1, -1] >= ROWS_PER_COLUMN * size else size), 1e-12)
    return np.linalg.solve(gram[np.ix_(~own, ~own)] + np.diag(ridge), gram[np.ix_(~own, own)])


def _own(coding: Coding, name: str) -> Array:
    return np.array([*(slot.feature == name for slot in coding.slots), False])


@dataclass(frozen=True)
class _ByRegression:
    """``gram`` serves a column that was complete in training; the others have their ``coefficients``."""

    names: list[str]
    coding: Coding
    gram: Array
    coefficients: dict[str, Array]

    def _guess(self, name: str, column: Column, x: Array) -> Array | float:
        coding, own = self.coding, _own(self.coding, name)
        if not own.any():
            return coding.fills.get(name, 0)
        slopes = self.coefficients[name] if name in self.coefficients else _regress(self.gram, own)
        guess = (x[~own].T @ slopes) * coding.spread[own[:-1]] + coding.centre[own[:-1]]
        if not column.is_factor:
            return guess[:, 0]
        places = np.array([slot.place for slot in coding.slots if slot.feature == name])
        return places[guess.argmax(axis=1)] if len(places) > 1 else np.where(guess[:, 0] > 0.5, places, 1 - places)

    def __call__(self, features: Features) -> Features:
        x = _standardised(self.coding, self.coding.matrix(features))
        gappy = {name: column for name in self.names if (column := features.column(name)).missing().any()}
        return features.with_columns({name: filled(c, self._guess(name, c, x)) for name, c in gappy.items()})


@dataclass(frozen=True)
class Impute(Step):
    method: str
    keeps_units = True

    @property
    def mixes(self) -> bool:
        return self.method == "regression"

    def learn(self, training: Training) -> Learnt:
        features = training.features
        names = self.targets(features, factors=None)
        if self.method != "regression":
            centre = _mean if self.method == "mean" else typical
            return Learnt(ByColumn({name: partial(filled, value=centre(features.column(name))) for name in names}))
        coding, x = learn_coding(features)
        if len(x) > MOST_COLUMNS:
            raise DataError(f"Imputing by regression takes at most {MOST_COLUMNS:,} columns. Use the median.")
        x = _standardised(coding, x)
        gram, gaps = x @ x.T, {name: features.column(name).missing() for name in names}
        coefficients = {
            name: _regress(gram - x[:, rows] @ x[:, rows].T, _own(coding, name))
            for name, rows in gaps.items()
            if rows.any()
        }
        return Learnt(_ByRegression(names, coding, gram, coefficients))

    def describe(self) -> str:
        how = "linear regression on the other predictors" if self.method == "regression" else f"{self.method} or mode"
        return f"imputation{self.of_which()} by {how}"


@dataclass(frozen=True)
class DropMissing(Step):
    share: float
    keeps_units = True

    def learn(self, training: Training) -> Learnt:
        features = training.features
        gone = {x for x in self.targets(features, factors=None) if features.column(x).missing().mean() > self.share}
        return Learnt(Keep(tuple(name for name, f in features.by_name.items() if name not in gone or f.forced)))

    def describe(self) -> str:
        return f"dropping variables with over {level_percent(self.share)} missing"
