"""Design-based variances and tests, as in R's survey (Lumley, Complex Surveys, 2010)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats import contingency
from cardiostat.stats.estimate import Alternative, Estimate, critical, open_side, student_p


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


def _wald_f(estimates: Array, covariance: Array, design: Sampling, name: str) -> Estimate:
    df = len(estimates)
    residual_df = design.df - df
    if residual_df < 1 or np.linalg.matrix_rank(covariance) < df:
        return Estimate(name)
    f = float(estimates @ np.linalg.solve(covariance, estimates)) / df
    return Estimate(name, statistic=f, df=df, df_denominator=residual_df, p_value=special.fdtrc(df, residual_df, f))


def compare_means(values: Array, groups: Array, design: Sampling, name: str) -> Estimate:
    """Wald's F that groups 0, 1, … have one mean. For two it is the square of ``svyttest``'s t."""
    totals = np.bincount(groups, design.weights)
    means, df = np.bincount(groups, design.weights * values) / totals, len(totals) - 1
    own = design.weights * (values - means[groups]) / totals[groups]
    contrasts = np.column_stack((-np.ones(df), np.eye(df)))
    return _wald_f(contrasts @ means, design.covariance(contrasts[:, groups] * own), design, name)


def mean_difference(
    samples: Sequence[Array], design: Sampling, name: str, mu: float, alternative: Alternative, conf_level: float
) -> Estimate:
    """One mean, or the first less the second, as ``svyttest``. The design's rows are the samples end to end."""
    estimate, influence = 0.0, []
    weights = np.split(design.weights, [len(samples[0])])
    for sign, values, sample_weights in zip((1, -1), samples, weights, strict=False):
        mean = float(np.average(values, weights=sample_weights))
        estimate += sign * mean
        influence.append(sign * sample_weights * (values - mean) / sample_weights.sum())
    error = math.sqrt(design.covariance(np.concatenate(influence)[None])[0, 0])
    df = design.df - 1
    if df < 1 or not error > 1e-12 * max(np.abs(values).max() for values in samples):
        return Estimate(name, estimate)
    half_width = critical(conf_level, df, alternative) * error
    low, high = open_side(estimate - half_width, estimate + half_width, alternative)
    t = (estimate - mu) / error
    return Estimate(name, estimate, low, high, t, df, student_p(t, df, alternative))


def slopes_test(y: Array, x: Array, design: Sampling, name: str) -> Estimate:
    """Wald's F that ``y`` has no linear regression on ``x`` (terms × rows), as ``svyglm`` with ``regTermTest``."""
    weights = design.weights
    x = x - np.average(x, axis=1, weights=weights)[:, None]
    y = y - np.average(y, weights=weights)
    inverse = np.linalg.pinv((x * weights) @ x.T)
    slopes = inverse @ (x @ (weights * y))
    covariance = design.covariance(inverse @ x * weights * (y - slopes @ x))
    return _wald_f(slopes, covariance, design, name)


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
