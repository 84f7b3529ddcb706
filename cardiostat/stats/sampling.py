"""Design-based variances and tests, as in R's survey (Lumley, Complex Surveys, 2010)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats import contingency
from cardiostat.stats.estimate import Estimate


@dataclass(frozen=True)
class Sampling:
    """Each row's weight and sampling unit, and each unit's stratum. Units stay even when their rows go."""

    weights: Array
    units: Array
    strata: Array

    def take(self, rows: Array | slice) -> "Sampling":
        return replace(self, weights=self.weights[rows], units=self.units[rows])

    @cached_property
    def df(self) -> int:
        """Units less strata, among those that have rows."""
        present = np.bincount(self.units, minlength=len(self.strata)) > 0
        return int(present.sum() - np.count_nonzero(np.bincount(self.strata[present])))

    def covariance(self, pulls: Array) -> Array:
        """Of the sums of ``pulls`` (estimates × rows), with units drawn with replacement within strata."""
        sizes = np.bincount(self.strata)
        totals = np.array([np.bincount(self.units, row, len(self.strata)) for row in pulls]).reshape(
            len(pulls), len(self.strata)
        )
        for row in totals:
            row -= (np.bincount(self.strata, row) / sizes)[self.strata]
        return (totals * (sizes / (sizes - 1))[self.strata]) @ totals.T


def moments(values: Array, weights: Array) -> tuple[float, float]:
    """The mean and the variance, as ``svymean`` and ``svyvar``."""
    if not (n := len(values)):
        return math.nan, math.nan
    mean = float(np.average(values, weights=weights)) if np.ptp(values) else float(values[0])
    return mean, float(np.average((values - mean) ** 2, weights=weights)) * n / (n - 1) if n > 1 else math.nan


def quantiles(values: Array, weights: Array, shares: tuple[float, ...]) -> Array:
    """The least values at which the weighted distribution reaches each share, as ``svyquantile``."""
    if not len(values):
        return np.full(len(shares), np.nan)
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return values[order[np.searchsorted(reached, np.array(shares) * reached[-1] * (1 - 1e-12))]]


def midranks(values: Array, weights: Array) -> Array:
    place = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(place, weights) / weights.sum()
    return (np.cumsum(shares) - shares / 2)[place]


def compare_means(values: Array, groups: Array, design: Sampling, name: str) -> Estimate:
    """Wald's F that groups 0, 1, … have one mean. For two it is the square of ``svyttest``'s t."""
    totals = np.bincount(groups, design.weights)
    means, df = np.bincount(groups, design.weights * values) / totals, len(totals) - 1
    own = design.weights * (values - means[groups]) / totals[groups]
    contrasts = np.column_stack((-np.ones(df), np.eye(df)))
    covariance, gaps, spare = design.covariance(contrasts[:, groups] * own), contrasts @ means, design.df - df
    if spare < 1 or np.linalg.matrix_rank(covariance) < df:
        return Estimate(name)
    f = float(gaps @ np.linalg.solve(covariance, gaps)) / df
    return Estimate(name, statistic=f, df=df, df_denominator=spare, p_value=special.fdtrc(df, spare, f))


def rao_scott(levels: Array, groups: Array, design: Sampling) -> Estimate:
    """Pearson's χ² with Rao and Scott's second-order correction, as an F (Ann Stat 1984;12:46-60)."""
    name, (rows, columns), n = "the Rao-Scott test", (levels.max() + 1, groups.max() + 1), len(levels)
    cells, weights = levels * columns + groups, design.weights / design.weights.sum()
    shares = np.bincount(cells, weights, rows * columns)
    # Directions of interaction: those that change no margin.
    contrasts = np.kron(*(np.eye(size)[1:] - 1 / size for size in (rows, columns)))
    scaled = contrasts * np.divide(1, shares, out=np.zeros(len(shares)), where=shares > 0)
    pulls = (scaled[:, cells] - (scaled @ shares)[:, None]) * weights
    effects = np.linalg.lstsq(scaled @ contrasts.T / n, design.covariance(pulls))[0]
    if design.df < 1 or not (total := np.trace(effects)) > 1e-12:
        return Estimate(name)
    df, f = (
        total**2 / np.trace(effects @ effects),
        contingency.pearson(n * shares.reshape(rows, columns)).statistic / total,
    )
    return Estimate(
        name, statistic=f, df=df, df_denominator=df * design.df, p_value=special.fdtrc(df, df * design.df, f)
    )
