"""How predicted risks agree with observed outcomes."""

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Estimate, critical, wilson_interval


def _tally(risk: Array, y: Array, count: int) -> tuple[Array, Array, Array]:
    """Rows, expected events and observed events in quantile groups. Equal risks share a group."""
    rounded = risk.round(12)
    edges = np.unique(np.quantile(rounded, np.arange(1, count) / count))
    group = np.unique(np.searchsorted(edges, rounded), return_inverse=True)[1]
    return np.bincount(group), np.bincount(group, risk), np.bincount(group, y)


def in_groups(risk: Array, y: Array, count: int = 10) -> Array:
    """Four rows: each group's mean risk, and its observed share with Wilson's 95% limits."""
    n, expected, observed = _tally(risk, y, count)
    limits = np.array(
        [wilson_interval(share, size, critical(0.95)) for share, size in zip(observed / n, n, strict=True)]
    )
    return np.vstack((expected / n, observed / n, limits.T))


def hosmer_lemeshow(risk: Array, y: Array, count: int = 10) -> Estimate:
    n, expected, observed = _tally(risk, y, count)
    statistic, df = ((observed - expected) ** 2 / np.maximum(expected * (1 - expected / n), 1e-12)).sum(), len(n) - 2
    return Estimate("Hosmer-Lemeshow test", statistic=statistic, df=df, p_value=special.chdtrc(df, statistic))
