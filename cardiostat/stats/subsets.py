"""Logistic models for many subsets of a design's columns, in many folds, at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import newton

# Too small to move an estimate. It gives an aliased or separated model one answer, whatever its starting point.
RIDGE = 1e-6
SETTLED = 0.01  # the last step is still taken, which leaves an error near its square
VALUES_A_BATCH, SPARE_COLUMNS = 250_000, 14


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
    order, most = np.argsort(masks.sum(axis=1), kind="stable"), max(4, VALUES_A_BATCH // values_each)
    while len(order):
        some = masks[order[:most]]
        spare = np.logical_or.accumulate(some).sum(axis=1) - some.sum(axis=1)
        count = (
            len(some) if spare.max() <= SPARE_COLUMNS or masks.shape[1] <= 30 else int((spare > SPARE_COLUMNS).argmax())
        )
        yield order[:count]
        order = order[count:]


def fit_subsets(x: Array, y: Array, masks: Array, start: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The coefficients (folds × subsets × columns) and deviances. ``weights`` is folds × rows; None is one fold of all.

    ``x`` is standardised, and each of ``masks`` (subsets × columns) marks its intercept. ``start`` has the shape
    of ``masks`` or of the coefficients.
    """
    used, folds = masks.any(axis=0), 1 if weights is None else len(weights)
    own, padded = masks[:, used], np.vstack((x[used], np.zeros(x.shape[1])))
    columns = np.sort(np.where(own, np.arange(own.shape[1]), own.shape[1]), axis=1)[:, : own.sum(axis=1).max()]
    problem = newton.Problem(padded, y, None if weights is None else weights.repeat(len(masks), axis=0))
    likelihood = _Subsets(problem, np.tile(columns, (folds, 1)))
    first = np.zeros((folds, len(masks), len(padded)))
    first[:, :, :-1] = start[..., used]
    first = first.reshape(-1, len(padded))[np.arange(len(likelihood.columns))[:, None], likelihood.columns]
    fits = newton.fit(likelihood, first, settled_at=SETTLED)
    coefficients = np.zeros((folds, *masks.shape))
    coefficients[:, :, used] = likelihood.spread_out(fits.coefficients)[:, :-1].reshape(folds, len(masks), -1)
    return coefficients, fits.deviance.reshape(folds, -1)
