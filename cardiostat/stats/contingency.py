"""Tests and measures on tables of counts. No table here has an empty row or column."""

import math

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Alternative, Estimate, falling_root, tail_area

SMALL_EXPECTED = 5


def cross_tabulate(rows: Array, n_rows: int, columns: Array, n_columns: int) -> Array:
    """Count pairs of codes. A code of -1 (missing) is counted in an extra first row or column."""
    size = (n_rows + 1) * (n_columns + 1)
    cells = np.multiply(rows, n_columns + 1, dtype=np.int16 if size < 2**15 else np.intp)
    cells += columns
    cells += n_columns + 2
    return np.bincount(cells, minlength=size).reshape(n_rows + 1, n_columns + 1)


def without_empty(counts: Array) -> Array:
    return counts[counts.any(axis=1)][:, counts.any(axis=0)]


def expected(counts: Array) -> Array:
    return np.outer(counts.sum(axis=1) / counts.sum(), counts.sum(axis=0))


def is_sparse(counts: Array) -> bool:
    return bool(counts.sum(axis=1).min() * float(counts.sum(axis=0).min()) < SMALL_EXPECTED * counts.sum())


def _chi_squared(method: str, statistic: float, df: int) -> Estimate:
    return Estimate(method, statistic=float(statistic), df=df, p_value=special.chdtrc(df, statistic))


def pearson(counts: Array, yates: bool = False) -> Estimate:
    fitted = expected(counts)
    gaps = np.abs(counts - fitted)
    corrected = yates and counts.shape == (2, 2)
    if corrected:
        gaps -= min(0.5, gaps.min())
    method = "Pearson's χ² test" + (" with Yates' correction" if corrected else "")
    return _chi_squared(method, (gaps**2 / fitted).sum(), (counts.shape[0] - 1) * (counts.shape[1] - 1))


def goodness_of_fit(counts: Array, shares: Array) -> Estimate:
    fitted = counts.sum() * shares
    return _chi_squared("χ² test for given proportions", ((counts - fitted) ** 2 / fitted).sum(), len(counts) - 1)


def mcnemar(counts: Array, correct: bool = True) -> Estimate:
    upper = np.triu_indices(len(counts), 1)
    gaps, discordant = np.abs(counts - counts.T)[upper], (counts + counts.T)[upper]
    corrected = correct and len(counts) == 2 and gaps[0] > 0
    method = "McNemar's test" if len(counts) == 2 else "McNemar-Bowker test"
    # A pair of levels that nobody moves between carries no information, and no degree of freedom.
    seen = discordant > 0
    statistic = ((gaps[seen] - corrected) ** 2 / discordant[seen]).sum()
    return _chi_squared(method + (" with continuity correction" if corrected else ""), statistic, int(seen.sum()))


def trend(counts: Array, scores: Array, ordered: bool) -> Estimate:
    """Do the rows change along the columns' scores? With two rows this is R's ``prop.trend.test``."""
    sizes, total = counts.sum(axis=1), counts.sum()
    centred = scores - np.average(scores, weights=counts.sum(axis=0))
    sums, spread = counts @ centred, counts.sum(axis=0) @ centred**2
    if len(counts) == 2:
        return _chi_squared("Cochran-Armitage test", total * (sums**2 / sizes).sum() / spread, 1)
    if not ordered:
        statistic = (total - 1) * (sums**2 / sizes).sum() / spread
        return _chi_squared("Cochran-Mantel-Haenszel mean score test", statistic, len(counts) - 1)
    steps = np.arange(len(counts)) - np.average(np.arange(len(counts)), weights=sizes)
    return _chi_squared("linear-by-linear test", (total - 1) * (steps @ sums) ** 2 / (spread * (sizes @ steps**2)), 1)


def mutual_information(counts: Array) -> float:
    """In nats."""
    return max(float(special.rel_entr(counts, expected(counts)).sum() / counts.sum()), 0.0)


def noncentrality(statistic: float, df: float, probability: float) -> float:
    if special.chdtr(df, statistic) <= probability:
        return 0.0
    step = math.sqrt(statistic) + 1
    return falling_root(lambda ncp: special.chndtr(statistic, df, max(ncp, 0)) - probability, statistic, step)


def cramers_v(counts: Array, alternative: Alternative = "greater", conf_level: float = 0.95) -> Estimate:
    """Unadjusted, with limits from the noncentral chi-squared distribution."""
    test = pearson(counts)
    most, tail = counts.sum() * (min(counts.shape) - 1), tail_area(conf_level, alternative)
    low = 0.0 if alternative == "less" else noncentrality(test.statistic, test.df, 1 - tail)
    high = most if alternative == "greater" else noncentrality(test.statistic, test.df, tail)
    v, low, high = (min(math.sqrt(value / most), 1.0) for value in (test.statistic, low, high))
    return Estimate("Cramér's V", v, low, high, test.statistic, test.df, test.p_value)
