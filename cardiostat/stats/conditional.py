"""The exact conditional likelihood of matched sets (Gail, Lubin and Rubinstein, Biometrika 1981;68:703-707)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import newton

CHUNK_VALUES = 4_000_000


def within_sets(design: Array, sets: Array) -> Array:
    """The design less each set's mean, with exact zeros for a column that no set varies in."""
    sizes = np.maximum(np.bincount(sets), 1)
    centred = np.array([row - (np.bincount(sets, row) / sizes)[sets] for row in design])
    return centred * (np.abs(centred).max(axis=1) > 1e-12 * np.abs(design).max(axis=1))[:, None]


def _over_choices(x: Array, eta: Array, cases: int) -> tuple[Array, Array, Array]:
    """Over every choice of the cases in each set (members × sets × terms): the log of the summed weight, and the
    weighted mean and covariance of their summed covariates."""
    sets, p = x.shape[1:]
    log_total = np.full((cases + 1, sets), -np.inf)
    log_total[0] = 0.0
    mean, spread = np.zeros((cases + 1, sets, p)), np.zeros((cases + 1, sets, p, p))
    for seen, (own, own_eta) in enumerate(zip(x, eta, strict=True), 1):
        top = min(seen, cases)
        chosen = log_total[:top] + own_eta
        log_total[1 : top + 1] = np.logaddexp(log_total[1 : top + 1], chosen)
        share = np.exp(chosen - log_total[1 : top + 1])[..., None]
        gap = mean[:top] + own - mean[1 : top + 1]
        between = (1 - share[..., None]) * gap[..., None] * gap[..., None, :]
        spread[1 : top + 1] += share[..., None] * (spread[:top] - spread[1 : top + 1] + between)
        mean[1 : top + 1] += share * gap
    return log_total[cases].sum(), mean[cases].sum(axis=0), spread[cases].sum(axis=0)


@dataclass(frozen=True)
class MatchedProblem:
    x: Array
    y: Array
    sets: Array
    offset: Array | None = None

    def of(self, models: Array) -> "MatchedProblem":
        return self

    @cached_property
    def _batches(self) -> list[tuple[Array, int]]:
        """Sets of one size and number of cases together, as their rows (members × sets)."""
        sizes, cases = np.bincount(self.sets), np.bincount(self.sets, self.y).astype(int)
        order, starts = np.argsort(self.sets, kind="stable"), np.cumsum(sizes) - sizes
        batches = []
        for size, count in np.unique(np.column_stack((sizes, cases)), axis=0).tolist():
            rows = order[starts[(sizes == size) & (cases == count)] + np.arange(size)[:, None]]
            chunks = 1 + rows.shape[1] * (count + 1) * len(self.x) ** 2 // CHUNK_VALUES
            batches += [(part, count) for part in np.array_split(rows, chunks, axis=1) if part.size]
        return batches

    def _one(self, theta: Array) -> newton.Derivatives:
        eta = theta @ self.x + (0.0 if self.offset is None else self.offset)
        parts = [_over_choices(self.x.T[rows], eta[rows], cases) for rows, cases in self._batches]
        log_total, mean, spread = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        return 2 * (log_total - eta @ self.y), self.x @ self.y - mean, spread

    def evaluate(self, coefficients: Array) -> newton.Derivatives:
        deviance, score, information = map(np.array, zip(*map(self._one, coefficients), strict=True))
        return deviance, score, information
