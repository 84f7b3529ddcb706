"""Rank tests with R's choices: exact under 50 values without ties, else normal with a continuity correction."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import (
    Alternative,
    Estimate,
    critical,
    falling_root,
    inner,
    normal_p,
    open_side,
    sided_p,
    student_p,
    tail_area,
)

EXACT_BELOW = 50


def runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    edges = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
    return (ordered[edges[:-1]], np.diff(edges)) if len(ordered) else (ordered, edges[:0])


def midranks(values: Array) -> Array:
    order = np.argsort(values)
    _, counts = runs(values[order])
    ranks = np.empty(len(values))
    ranks[order] = np.repeat(np.cumsum(counts) - (counts - 1) / 2, counts)
    return ranks


def quantiles(ordered: Array, probabilities: Sequence[float]) -> list[float]:
    """R's type 7 quantiles of sorted values."""
    if not len(ordered):
        return [math.nan] * len(probabilities)
    places = [divmod(probability * (len(ordered) - 1), 1) for probability in probabilities]
    pairs = [(ordered[int(below)], ordered[int(below) + (part > 0)], part) for below, part in places]
    return [float(low + part * (high - low)) for low, high, part in pairs]


def _tie_sum(counts: Array) -> float:
    tied = counts[counts > 1].astype(float)
    return float((tied**3 - tied).sum())


@dataclass(frozen=True)
class RankSums:
    """Per group, the size and the sum of centred ranks; and the sum of their squares over all groups."""

    n: Array
    sums: Array
    squares: float
    tied: bool


def rank_sums(ordered_groups: Sequence[Array], ordered: Array | None = None) -> RankSums:
    """From each group's sorted values and, where the caller has them, all values sorted."""
    values, counts = runs(np.sort(np.concatenate(ordered_groups)) if ordered is None else ordered)
    total = float(counts.sum())
    centred = np.cumsum(counts) - (counts + total) / 2
    n = np.array([len(group) for group in ordered_groups], float)
    sums = np.zeros(len(n))
    largest = int(n.argmax())
    for index, group in enumerate(ordered_groups):
        if index != largest:
            own, repeats = runs(group)
            sums[index] = inner(centred[np.searchsorted(values, own)], repeats)
    sums[largest] = -sums.sum()
    return RankSums(n, sums, (total**3 - total - _tie_sum(counts)) / 12, len(values) < total)


@lru_cache(maxsize=64)
def _rank_sum_cdf(m: int, n: int) -> Array:
    # The Gaussian binomial coefficient, in whole numbers so that the far tail stays exact.
    ways = np.zeros(m * n + 1, object)
    ways[0] = 1
    for step in range(1, m + 1):
        ways[n + step :] = ways[n + step :] - ways[: max(len(ways) - n - step, 0)]
        for start in range(step):
            ways[start::step] = np.cumsum(ways[start::step])
    return (np.cumsum(ways) / math.comb(m + n, m)).astype(float)


def _signed_rank_cdf(n: int) -> Array:
    ways = np.zeros(n * (n + 1) // 2 + 1)
    ways[0] = 1
    for rank in range(1, n + 1):
        ways[rank:] = ways[rank:] + ways[:-rank]
    return np.cumsum(ways) / 2.0**n


def _corrected_z(gap: float, sd: float, alternative: Alternative, correct: bool) -> float:
    half = {"two.sided": np.sign(gap), "greater": 1.0, "less": -1.0}[alternative] / 2
    return float(gap - half * correct) / sd if sd > 0 else math.nan


def _p_value(
    statistic: float, top: float, sd: float, cdf: Array | None, alternative: Alternative, correct: bool
) -> float:
    """For a statistic that is symmetric between 0 and ``top``."""
    if cdf is None:
        return normal_p(_corrected_z(statistic - top / 2, sd, alternative, correct), alternative)
    return sided_p(cdf[round(statistic)], cdf[round(top - statistic)], alternative)


def _rank_sum_parts(ranks: RankSums) -> tuple[float, float, float]:
    product, total = ranks.n.prod(), ranks.n.sum()
    return ranks.sums[0] + product / 2, product, math.sqrt(product * ranks.squares / (total * (total - 1)))


def _exact_rank_sum(ranks: RankSums, exact: bool | None) -> Array | None:
    wanted = ranks.n.max() < EXACT_BELOW if exact is None else exact
    return _rank_sum_cdf(int(ranks.n.min()), int(ranks.n.max())) if wanted and not ranks.tied else None


def rank_sum_test(
    ranks: RankSums, alternative: Alternative = "two.sided", correct: bool = True, exact: bool | None = None
) -> Estimate:
    w, top, sd = _rank_sum_parts(ranks)
    cdf = _exact_rank_sum(ranks, exact)
    method = "Wilcoxon rank-sum test" + ("" if cdf is None else " (exact)")
    return Estimate(method, statistic=w, p_value=_p_value(w, top, sd, cdf, alternative, correct))


def _exact_shift(shifts: Array, cdf: Array, alternative: Alternative, conf_level: float) -> list[float]:
    ordered = np.sort(shifts, axis=None)
    depth = int(np.searchsorted(cdf, tail_area(conf_level, alternative) - 1e-15))
    low, high = (ordered[depth - 1], ordered[-depth]) if depth else (math.nan, math.nan)
    return [float(np.median(ordered)), *open_side(low, high, alternative)]


def _normal_shift(
    parts: Callable[[float], tuple[float, float, float]],
    bounds: tuple[float, float],
    alternative: Alternative,
    correct: bool,
    conf_level: float,
) -> list[float]:
    """The shifts at which the normal approximation is at zero and at its critical values."""
    low, high = bounds

    def crossing(level: float, corrected: bool) -> float:
        def excess(shift: float) -> float:
            statistic, top, sd = parts(shift)
            return _corrected_z(statistic - top / 2, sd, alternative, corrected) - level if sd else -level

        if low == high or excess(low) < 0 or excess(high) > 0:
            return low if abs(level) < 1e-9 else math.nan  # too few values for this confidence level
        return falling_root(excess, low, high - low)

    z = critical(conf_level, alternative=alternative)
    # The statistic can rest at zero over a stretch, whose middle is the Hodges-Lehmann estimate.
    middle = (crossing(1e-13, False) + crossing(-1e-13, False)) / 2
    shifts = [middle, *open_side(crossing(z, correct), crossing(-z, correct), alternative)]
    # The roots lie on the data's own grid; drop the root-finder's last digits.
    digits = 10 - math.ceil(math.log10(high - low)) if high > low else 15
    return [round(shift, digits) + 0.0 for shift in shifts]


def mann_whitney(
    x: Array, y: Array, mu: float, alternative: Alternative, correct: bool, exact: bool | None, conf_level: float
) -> Estimate:
    """The rank-sum test with the Hodges-Lehmann shift and its limits."""
    x, y = np.sort(x), np.sort(y)
    ranks = rank_sums([x - mu, y])
    if (cdf := _exact_rank_sum(ranks, exact)) is not None:
        estimate, low, high = _exact_shift(np.subtract.outer(x, y), cdf, alternative, conf_level)
    else:
        (xs, x_counts), (ys, y_counts) = runs(x), runs(y)
        total, top = len(x) + len(y), len(x) * len(y)
        # Between the steps of the statistic, only ties within a group remain.
        sd = math.sqrt(top / 12 * (total + 1 - (_tie_sum(x_counts) + _tie_sum(y_counts)) / (total * (total - 1))))
        below = np.concatenate(([0.0], np.cumsum(y_counts)))

        def parts(shift: float) -> tuple[float, float, float]:
            return inner(below[np.searchsorted(ys, xs - shift)], x_counts), top, sd

        margin = 1e-11 * (x[-1] - x[0] + y[-1] - y[0])
        bounds = (x[0] - y[-1] - margin, x[-1] - y[0] + margin)
        estimate, low, high = _normal_shift(parts, bounds, alternative, correct, conf_level)
    return replace(rank_sum_test(ranks, alternative, correct, exact), estimate=estimate, conf_low=low, conf_high=high)


def signed_rank(
    values: Array, mu: float, alternative: Alternative, correct: bool, exact: bool | None, conf_level: float
) -> Estimate:
    """The signed-rank test with the pseudomedian and its limits. Values equal to ``mu`` are dropped, as in R."""
    kept = np.sort(values[values != mu])
    n = len(kept)
    distinct, counts = runs(kept)

    def parts(shift: float) -> tuple[float, float, float]:
        gaps = distinct - shift
        moved = gaps != 0
        sizes, place = np.unique(np.abs(gaps[moved]), return_inverse=True)
        tied = np.bincount(place, counts[moved], len(sizes))
        ranks, m = np.cumsum(tied) - (tied - 1) / 2, tied.sum()
        positive = inner(ranks[place], counts[moved] * (gaps[moved] > 0))
        return positive, m * (m + 1) / 2, math.sqrt(m * (m + 1) * (2 * m + 1) / 24 - _tie_sum(tied) / 48)

    wanted = n < EXACT_BELOW if exact is None else exact
    cdf = _signed_rank_cdf(n) if wanted and n == len(values) == len(np.unique(np.abs(kept - mu))) else None
    if cdf is None:
        estimate, low, high = _normal_shift(parts, (kept[0], kept[-1]), alternative, correct, conf_level)
    else:
        walsh = np.add.outer(kept, kept)[np.triu_indices(n)] / 2
        estimate, low, high = _exact_shift(walsh, cdf, alternative, conf_level)
    v, top, sd = parts(mu)
    method = "Wilcoxon signed-rank test" + ("" if cdf is None else " (exact)")
    return Estimate(method, estimate, low, high, v, p_value=_p_value(v, top, sd, cdf, alternative, correct))


def kruskal(ranks: RankSums) -> Estimate:
    h, df = (ranks.n.sum() - 1) * (ranks.sums**2 / ranks.n).sum() / ranks.squares, len(ranks.n) - 1
    return Estimate("Kruskal-Wallis test", statistic=h, df=df, p_value=special.chdtrc(df, h))


def rank_trend(ranks: RankSums) -> Estimate:
    """Spearman's correlation of the values with the order of their groups."""
    total = ranks.n.sum()
    position = np.cumsum(ranks.n) - (ranks.n + total) / 2
    rho = position @ ranks.sums / math.sqrt(ranks.squares * (ranks.n @ position**2))
    t = rho * math.sqrt((total - 2) / max(1 - rho * rho, 1e-300))
    return Estimate("Spearman's correlation", rho, statistic=t, df=total - 2, p_value=student_p(t, total - 2))
