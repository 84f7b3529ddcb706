"""Capping outliers in every row, or dropping them from the training rows."""

from dataclasses import dataclass

import numpy as np

from cardiostat.core.errors import DataError
from cardiostat.data.column import Column
from cardiostat.predict.features import Features, Training
from cardiostat.predict.steps.base import Keep, Learnt, Step
from cardiostat.stats.outliers import Box, Ellipsoid, ellipsoid, rule_in_words, tukey_limits


@dataclass(frozen=True)
class _Cap:
    names: list[str]
    region: Box | Ellipsoid

    def __call__(self, features: Features) -> Features:
        columns = [features.column(name) for name in self.names]
        rows = self.region.pulled_in(np.array([column.values for column in columns]))
        capped = (Column(column.variable, row) for column, row in zip(columns, rows, strict=True))
        return features.with_columns(dict(zip(self.names, capped, strict=True)))


@dataclass(frozen=True)
class Outliers(Step):
    method: str
    drop: bool
    k: float
    alpha: float
    keeps_units = True
    takes = "amounts"

    @property
    def mixes(self) -> bool:
        return self.method == "mahalanobis" and not self.drop

    def learn(self, training: Training) -> Learnt:
        features = training.features
        names, unchanged = self.plain_targets(features), Keep(tuple(features.by_name))
        if self.method == "range":
            names = [name for name in names if features.column(name).variable.range]
            if not names:
                raise DataError("No continuous predictor has a plausible range. Give ranges in the codebook.")
        if not names:
            return Learnt(unchanged)
        x = np.array([features.column(name).values for name in names])
        region: Box | Ellipsoid | None
        if self.method == "mahalanobis":
            region = ellipsoid(x, self.alpha)
        elif self.method == "iqr":
            region = Box(np.array([tukey_limits(row, self.k) for row in x]))
        else:
            region = Box(np.array([features.column(name).variable.range for name in names]))
        if region is None:
            raise DataError('A training set has too few complete rows for a Mahalanobis distance. Use "iqr".')
        if self.drop:
            return Learnt(unchanged, kept=~(np.abs(region.pulled_in(x) - x) > 0).any(axis=0))
        return Learnt(_Cap(names, region))

    def describe(self) -> str:
        action = "dropping training rows with outliers" if self.drop else "capping outliers"
        return f"{action}{self.of_which()} ({rule_in_words(self.method, self.k, self.alpha)})"
