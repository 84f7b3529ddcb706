"""Comparisons of means, all from each group's size, mean and variance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import (
    Alternative,
    Estimate,
    critical,
    falling_root,
    inner,
    open_side,
    student_p,
    tail_area,
)


@dataclass(frozen=True)
class Moments:
    n: float
    mean: float
    variance: float
    cubes: float = math.nan  # the sum of cubed deviations

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance)


def moments(values: Array) -> Moments:
    n = len(values)
    if n < 2:
        return Moments(n, float(values[0]) if n else math.nan, math.nan, 0.0)
    mean = float(values.sum()) / n
    deviations = values - mean
    squares = deviations * deviations
    variance = float(squares.sum()) / (n - 1)
    if variance <= (2e-15 * mean) ** 2:  # a constant, but for the rounding of its sum
        return Moments(n, float(values[0]), 0.0, 0.0)
    return Moments(n, mean, variance, inner(squares, deviations))


def within_squares(groups: Sequence[Moments]) -> float:
    return sum((group.n - 1) * group.variance for group in groups if group.n > 1)


def combine(groups: Sequence[Moments]) -> Moments:
    """The moments of all groups together."""
    filled = [group for group in groups if group.n]
    if not filled:
        return Moments(0, math.nan, math.nan)
    n, origin = sum(group.n for group in filled), filled[0].mean
    mean = origin + sum(group.n * (group.mean - origin) for group in filled) / n
    squares = within_squares(filled) + sum(group.n * (group.mean - mean) ** 2 for group in filled)
    cubes = sum(
        group.cubes + 3 * (group.mean - mean) * within_squares([group]) + group.n * (group.mean - mean) ** 3
        for group in filled
    )
    return Moments(n, mean, squares / (n - 1) if n > 1 else math.nan, cubes)


def skewness(whole: Moments) -> float:
    """The adjusted coefficient G1, as SAS, SPSS and R's tableone report it."""
    if whole.n < 3 or whole.variance == 0:
        return 0.0
    return whole.n / ((whole.n - 1) * (whole.n - 2)) * whole.cubes / whole.sd**3


def _difference(groups: Sequence[Moments], pooled: bool) -> tuple[float, float, float]:
    """The mean of one group or the difference of two, its standard error, and the degrees of freedom."""
    difference = groups[0].mean - sum(group.mean for group in groups[1:])
    if pooled or len(groups) == 1:
        df = sum(group.n - 1 for group in groups)
        return difference, math.sqrt(within_squares(groups) / df * sum(1 / group.n for group in groups)), df
    total = sum(group.variance / group.n for group in groups)
    df = 1 / sum((group.variance / group.n / total) ** 2 / (group.n - 1) for group in groups)
    return difference, math.sqrt(total), df


def t_test(
    groups: Sequence[Moments],
    *,
    mu: float = 0.0,
    pooled: bool = False,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
) -> Estimate:
    difference, error, df = _difference(groups, pooled)
    t, reach = (difference - mu) / error, critical(conf_level, df, alternative) * error
    method = "One-sample t-test" if len(groups) == 1 else "Student's t-test" if pooled else "Welch's t-test"
    low, high = open_side(difference - reach, difference + reach, alternative)
    return Estimate(method, difference, low, high, t, df, student_p(t, df, alternative))


def oneway(groups: Sequence[Moments], pooled: bool = False) -> Estimate:
    k = len(groups)
    n, mean, variance = np.array([(group.n, group.mean, group.variance) for group in groups]).T
    if pooled:
        df = n.sum() - k
        f = n @ (mean - np.average(mean, weights=n)) ** 2 / (k - 1) / (within_squares(groups) / df)
    else:
        weight = n / variance
        spread = ((1 - weight / weight.sum()) ** 2 / (n - 1)).sum() / (k * k - 1)
        df = 1 / (3 * spread)
        f = weight @ (mean - np.average(mean, weights=weight)) ** 2 / ((k - 1) * (1 + 2 * (k - 2) * spread))
    method = "One-way ANOVA" if pooled else "Welch's ANOVA"
    return Estimate(method, statistic=f, df=k - 1, p_value=special.fdtrc(k - 1, df, f), df_denominator=df)


def linear_trend(groups: Sequence[Moments], scores: Array) -> Estimate:
    """The slope of the values on their groups' scores, with an HC3 error, since variances may differ."""
    n = np.array([group.n for group in groups])
    mean = np.array([group.mean for group in groups])
    x, y = scores - np.average(scores, weights=n), mean - np.average(mean, weights=n)
    spread = n @ x**2
    slope = n @ (x * y) / spread
    residual = np.array([within_squares([group]) for group in groups]) + n * (y - slope * x) ** 2
    leverage = 1 / n.sum() + x**2 / spread
    with np.errstate(divide="ignore", invalid="ignore"):
        t = slope * spread / np.sqrt((x**2 * residual / (1 - leverage) ** 2).sum())
    df = n.sum() - 2
    return Estimate("linear regression with HC3 errors", slope, statistic=t, df=df, p_value=student_p(t, df))


def _noncentrality(t: float, df: float, probability: float) -> float:
    """The noncentrality under which ``t`` has this probability below it."""
    spread = math.sqrt(1 + t * t / (2 * df))

    def excess(ncp: float) -> float:
        below = special.nctdtr(df, ncp, t)
        return (float(ncp < t) if math.isnan(below) else below) - probability

    return falling_root(excess, t - special.ndtri(probability) * spread, spread / 4)


def standardised_difference(
    groups: Sequence[Moments], *, mu: float = 0.0, pooled: bool = True, hedges: bool = False, conf_level: float = 0.95
) -> Estimate:
    """Cohen's d or Hedges' g, with limits from the noncentral t distribution."""
    difference, error, df = _difference(groups, pooled)
    variance = within_squares(groups) / df if pooled else sum(group.variance for group in groups) / len(groups)
    t, tail = (difference - mu) / error, tail_area(conf_level)
    unit = error / math.sqrt(variance)
    if hedges:
        unit *= math.exp(special.gammaln(df / 2) - special.gammaln((df - 1) / 2)) / math.sqrt(df / 2)
    low, high = _noncentrality(t, df, 1 - tail), _noncentrality(t, df, tail)
    return Estimate("Hedges' g" if hedges else "Cohen's d", t * unit, low * unit, high * unit)
