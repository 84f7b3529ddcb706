"""Rubin's rules, with the small-sample degrees of freedom that R's mice uses."""

import math

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Estimate


def rubin(estimates: Array, variances: Array, complete_df: float) -> tuple[Array, Array, Array, Array]:
    """From imputations × estimates: the estimate, its variance, Barnard and Rubin's df, and the missing information."""
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    with np.errstate(invalid="ignore", divide="ignore"):
        share = np.where(total == 0, 0.0, between / total)  # a curve's reference point is known exactly
        observed = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
        df = 1 / (share**2 / (m - 1) + 1 / observed)
    return estimates.mean(axis=0), total, df, share + (1 - share) * 2 / (df + 3)


def _denominator_df(increase: float, t: int, k: int, complete_df: float) -> float:
    """Reiter's (Biometrika 2007;94:502-508), as mice's ``D1``. Where that is not defined, Li's, capped."""
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df
    li = min(observed_df, t * (1 + 1 / k) * (1 + 1 / max(increase, 1e-12)) ** 2 / 2)
    if t < 3 or increase < 1e-12:
        return li
    if t == 4:  # the limit of Reiter's formula, which five copies and one coefficient meet
        return min(4.0, observed_df)
    a = increase * t / (t - 2)
    c1, c2 = observed_df - 2 * (1 + a), observed_df - 4 * (1 + a)
    if c2 <= 0:
        return li
    terms = c1 / ((1 + a) ** 2 * c2) + 8 * c1 / ((1 + a) * c2**2) + 4 / ((1 + a) * c2)
    terms += 4 / (c2 * c1) + 16 * c1 / c2**3 + 8 / c2**2
    reiter = 4 + 1 / (1 / c2 + a * a * terms / (t - 4))
    return reiter if 0 < reiter <= complete_df else li


def pooled_wald(gaps: Array, covariances: Array, complete_df: float) -> Estimate:
    """Li, Raghunathan and Rubin's D1 (JASA 1991;86:1065-1073), from imputations × contrasts."""
    (m, k), within, mean = gaps.shape, covariances.mean(axis=0), gaps.mean(axis=0)
    increase = (1 + 1 / m) * np.trace(np.linalg.solve(within, np.atleast_2d(np.cov(gaps.T)))) / k
    f = float(mean @ np.linalg.solve(within, mean)) / k / (1 + increase)
    df = _denominator_df(increase, k * (m - 1), k, complete_df)
    return Estimate("pooled Wald test (D1)", statistic=f, df=k, df_denominator=df, p_value=special.fdtrc(k, df, f))


def pooled_p(p_values: Array, k: int) -> float:
    """Li, Meng, Raghunathan and Rubin's D2 (Stat Sinica 1991;1:65-92), from tests with ``k`` degrees of freedom."""
    m, statistics = len(p_values), special.chdtri(k, np.maximum(p_values, 1e-300))
    increase = (1 + 1 / m) * np.sqrt(statistics).var(ddof=1)
    if increase < 1e-12:
        return float(p_values[0])
    f = max((statistics.mean() / k - (m + 1) / (m - 1) * increase) / (1 + increase), 0.0)
    return float(special.fdtrc(k, math.pow(k, -3 / m) * (m - 1) * (1 + 1 / increase) ** 2, f))
