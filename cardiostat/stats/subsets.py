"""Logistic models for many subsets of a design's columns, in many folds, at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import newton

# Too small to move an estimate. It gives an aliased or separated model one answer, whatever its starting point.
RIDGE = 1e-6
# The last step is still taken, which leaves an error far under its square. Many rows can bear more, since one
# pair of them changing places then moves no metric.
SETTLED = (0.01, 0.15)
VALUES_A_BATCH, SPARE_COLUMNS = 500_000, 14
MOST_PRODUCTS = 12_000_000


@dataclass(frozen=True)
class _Subsets:
    """Each model has the rows of the design that ``columns`` lists. The design's last row is zeros, for padding."""

    whole: newton.Problem
    columns: Array

    @property
    def x(self) -> Array:
        return self.whole.x

    def of(self, models: Array) -> "_Subsets":
        return self if len(models) == len(self.columns) else _Subsets(self.whole.of(models), self.columns[models])

    def spread_out(self, coefficients: Array) -> Array:
        full = np.zeros((len(coefficients), len(self.x)))
        full[np.arange(len(full))[:, None], self.columns] = coefficients
        return full

    def evaluate(self, coefficients: Array) -> newton.Derivatives:
        deviance, score, information = self.whole.evaluate(self.spread_out(coefficients), self.columns)
        np.einsum("mii->mi", information)[...] += RIDGE
        return deviance + RIDGE * np.vecdot(coefficients, coefficients), score - RIDGE * coefficients, information


def batches(masks: Array, values_each: int) -> Iterator[Array]:
    """The subsets in groups that fit the cache, and whose columns overlap enough to share their products."""
    order, most = np.argsort(masks.sum(axis=1), kind="stable"), max(8, VALUES_A_BATCH // values_each)
    while len(order):
        some = masks[order[:most]]
        spare = np.logical_or.accumulate(some).sum(axis=1) - some.sum(axis=1)
        count = (
            len(some) if spare.max() <= SPARE_COLUMNS or masks.shape[1] <= 30 else int((spare > SPARE_COLUMNS).argmax())
        )
        yield order[:count]
        order = order[count:]


class Batch:
    """Subsets (``masks``: subsets × columns) of one standardised design. Each mask marks the intercept."""

    def __init__(self, x: Array, y: Array, masks: Array) -> None:
        self.used, self.y = masks.sum(axis=0) > 0, y
        own, self.x = masks[:, self.used], np.vstack((x[self.used], np.zeros(len(y))))
        self.columns = np.sort(np.where(own, np.arange(own.shape[1]), own.shape[1]), axis=1)[:, : own.sum(axis=1).max()]
        kept = len(self.x) <= newton.MOST_TERMS_FOR_PAIRS and len(self.x) * self.x.size / 2 < MOST_PRODUCTS
        self.products = newton.pair_products(self.x) if kept else None

    def fit(self, start: Array, weights: Array | None = None) -> tuple[Array, Array]:
        """The coefficients (folds × subsets × columns) and deviances. ``weights`` is folds × rows, or None for all."""
        folds, subsets = 1 if weights is None else len(weights), len(self.columns)
        problem = newton.Problem(self.x, self.y, None if weights is None else weights.repeat(subsets, axis=0))
        likelihood = _Subsets(replace(problem, products=self.products), np.tile(self.columns, (folds, 1)))
        first = np.zeros((subsets, len(self.x)))
        first[:, :-1] = start[..., self.used]
        first = np.tile(first[np.arange(subsets)[:, None], self.columns], (folds, 1))
        fits = newton.fit(likelihood, first, settled_at=float(np.clip(len(self.y) / 15_000, *SETTLED)))
        coefficients = np.zeros((folds, subsets, len(self.used)))
        coefficients[:, :, self.used] = likelihood.spread_out(fits.coefficients)[:, :-1].reshape(folds, subsets, -1)
        return coefficients, fits.deviance.reshape(folds, -1)
