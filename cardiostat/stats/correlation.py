"""Correlations with the tests of R's ``cor.test``."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Alternative, Estimate, critical, inner, open_side, sided_p, student_p
from cardiostat.stats.ranks import EXACT_BELOW, midranks

ENUMERATE_UP_TO, EDGEWORTH_UP_TO = 9, 1290


def correlation(x: Array, y: Array) -> float:
    x, y = x - x.mean(), y - y.mean()
    return max(-1.0, min(1.0, inner(x, y) / math.sqrt(inner(x, x)) / math.sqrt(inner(y, y))))


def _fisher_limits(
    r: float, scale: float, size: float, alternative: Alternative, conf_level: float
) -> tuple[float, float]:
    """Limits where atanh(r) has the variance ``scale / size``."""
    if size <= 0:
        return math.nan, math.nan
    z = math.atanh(r) if abs(r) < 1 else math.copysign(math.inf, r)
    reach = critical(conf_level, alternative=alternative) * math.sqrt(scale / size)
    low, high = open_side(z - reach, z + reach, alternative)
    return math.tanh(low), math.tanh(high)


def from_r(
    r: float, n: int, ranked: bool, alternative: Alternative = "two.sided", conf_level: float = 0.95
) -> Estimate:
    """The t-test of a correlation. For ranks, the limits use Bonett and Wright's variance."""
    t = r * math.sqrt((n - 2) / (1 - r * r)) if abs(r) < 1 else math.copysign(math.inf, r)
    low, high = _fisher_limits(r, 1 + ranked * r * r / 2, n - 3, alternative, conf_level)
    method = "Spearman's rank correlation" if ranked else "Pearson's correlation"
    return Estimate(method, r, low, high, t, n - 2, student_p(t, n - 2, alternative))


def pearson(x: Array, y: Array, alternative: Alternative, conf_level: float) -> Estimate:
    return from_r(correlation(x, y), len(x), False, alternative, conf_level)


def _spearman_at_least(s: float, n: int) -> float:
    """P(S ≥ s) by enumeration, or by Best and Roberts' Edgeworth series (Applied Statistics 1975;24:377-379)."""
    if s <= 0 or s > n * (n * n - 1) / 3:
        return float(s <= 0)
    if n <= ENUMERATE_UP_TO:
        orders = np.array(list(permutations(range(n))), np.int8)
        return float((((orders - np.arange(n)) ** 2).sum(axis=1) >= s).mean())
    x = (6 * (s - 1) / (n * (n * n - 1)) - 1) * math.sqrt(n - 1)
    by_power_of_n = (
        (0.2274, -0.0758),
        (0.2531, 0.1033, -0.0879, 0.0072),
        (0.1745, 0.3932, -0.0151, -0.0831, 0.0131, -0.00046),
    )
    series = sum(polyval(x * x, terms) / n**power for power, terms in enumerate(by_power_of_n, 1))
    return float(np.clip(special.ndtr(-x) + x * series * math.exp(-x * x / 2), 0, 1))


def _untied(x: Array, y: Array) -> bool:
    return len(np.unique(x)) == len(np.unique(y)) == len(x)


def spearman(x: Array, y: Array, alternative: Alternative, conf_level: float) -> Estimate:
    n = len(x)
    result = from_r(correlation(midranks(x), midranks(y)), n, True, alternative, conf_level)
    s, p = (n**3 - n) * (1 - result.estimate) / 6, result.p_value
    if n <= EDGEWORTH_UP_TO and _untied(x, y):
        mirrored = (n**3 - n) // 3 - round(s)
        p = sided_p(_spearman_at_least(round(s), n), _spearman_at_least(mirrored, n), alternative)
    return replace(result, statistic=s, df=math.nan, p_value=p)


def kendall(x: Array, y: Array, alternative: Alternative, conf_level: float) -> Estimate:
    """Tau-b, with limits from the variance of Fieller, Hartley and Pearson (1957)."""
    from scipy.stats import kendalltau

    n = len(x)
    exact = n < EXACT_BELOW and _untied(x, y)
    tau, p = kendalltau(x, y, method="exact" if exact else "asymptotic", alternative=alternative.replace(".", "-"))
    if exact:
        statistic = round((tau + 1) * n * (n - 1) / 4)
    else:
        tail = p / 2 if alternative == "two.sided" else min(p, 1 - p)
        if not tail > 1e-300 or p > 0.5:
            tail = kendalltau(x, y, method="asymptotic").pvalue / 2
        statistic = math.copysign(special.ndtri(tail), tau) if tail else math.nan
    low, high = _fisher_limits(tau, 0.437, n - 4, alternative, conf_level)
    return Estimate("Kendall's rank correlation", tau, low, high, statistic, p_value=p)


def pairwise(columns: Sequence[Array]) -> tuple[Array, Array]:
    """Pearson's r of each pair of columns on the rows where both are known, and the number of those rows."""
    p, rows = len(columns), len(columns[0])
    centres = np.array([np.nansum(column) / max((column == column).sum(), 1) for column in columns])
    n, sums, squares, products = np.zeros((4, p, p))
    for start in range(0, rows, step := max(256, 2**21 // p)):
        x = np.array([column[start : start + step] for column in columns]) - centres[:, None]
        known = (x == x).astype(float)
        np.nan_to_num(x, copy=False)
        n, sums, squares, products = (
            n + known @ known.T,
            sums + x @ known.T,
            squares + x**2 @ known.T,
            products + x @ x.T,
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = squares - sums**2 / n
        spread[spread <= 1e-12 * squares] = np.nan
        return np.clip((products - sums * sums.T / n) / np.sqrt(spread * spread.T), -1, 1), n
