"""How strongly one feature goes with a binary outcome, by each ranking method."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.data.column import Column
from cardiostat.stats import auc, contingency, correlation, means, quadratic_ranks, ranks, smd
from cardiostat.stats.estimate import Estimate, normal_deviate

MOST_BINS = 5


@dataclass(frozen=True)
class Score:
    """``strength`` orders the features. ``flag`` is the code of a finding about this score."""

    score: float = math.nan
    conf_low: float = math.nan
    conf_high: float = math.nan
    p_value: float = math.nan
    strength: float = math.nan
    flag: str = ""
    shape: str = ""


def is_nominal(column: Column) -> bool:
    """Three or more levels with no order: there is no one direction to give a sign."""
    return len(column.levels) > 2 and column.is_factor and not column.variable.ordered


def amounts(column: Column) -> Array:
    """The values; for a binary variable its marked level; for an ordered one the level's place."""
    if not column.is_factor:
        return column.values
    if len(column.levels) == 2:
        return column.indicator(column.variable.marked_level())
    return column.per_level(np.arange(len(column.levels)))


def quantile_bins(values: Array, count: int) -> Array:
    """Bins that depend only on the order of the values. Tied values share a bin."""
    ordered = np.sort(values)
    edges = ordered[(np.arange(1, count) * len(ordered) + count - 1) // count - 1]
    below_top = ordered[max(int(np.searchsorted(ordered, ordered[-1])) - 1, 0)]
    return sum((values > edge).view(np.int8) for edge in np.unique(np.minimum(edges, below_top)))  # type: ignore[return-value]


def as_codes(column: Column, y: Array, bins: int | None = None) -> tuple[Array, int]:
    """A factor's levels, or a measurement's quantile bins; and how many there are."""
    if column.is_factor:
        return column.values, len(column.levels)
    events = int(np.count_nonzero(y))
    count = bins or max(2, min(MOST_BINS, min(events, len(y) - events) // contingency.SMALL_EXPECTED))
    return quantile_bins(column.values, count), count


def _counts(column: Column, y: Array, bins: int | None = None) -> Array:
    codes, count = as_codes(column, y, bins)
    return contingency.without_empty(contingency.cross_tabulate(codes, count, y, 2)[1:, 1:])


def _sparse(counts: Array) -> str:
    return "too-few" if contingency.is_sparse(counts) else ""


def _signed(estimate: Estimate, column: Column, y: Array, null: float = 0.0) -> Score:
    flag = _sparse(_counts(column, y)) if len(column.levels) == 2 else ""
    value = estimate.estimate
    return Score(value, estimate.conf_low, estimate.conf_high, estimate.p_value, abs(value - null), flag)


def _unsigned(counts: Array, score: float, null: float = 0.0) -> Score:
    """A factor's score grows by chance with its levels, so it competes as if it had one degree of freedom."""
    test = contingency.pearson(counts)
    credit = normal_deviate(test.statistic, test.df) / math.sqrt(test.statistic) if test.statistic > 0 else 0.0
    return Score(score, p_value=test.p_value, strength=(score - null) * credit, flag=_sparse(counts))


def _multiple_correlation(column: Column, y: Array) -> Score:
    counts = _counts(column, y)
    v = contingency.cramers_v(counts, "two.sided")
    score = _unsigned(counts, v.estimate)
    return Score(v.estimate, v.conf_low, max(v.conf_high, v.estimate), score.p_value, score.strength, score.flag)


def _by_outcome(column: Column, y: Array) -> list[Array]:
    values, event = amounts(column), y.astype(bool)
    return [values.compress(event), values.compress(~event)]


def pearson(column: Column, y: Array, bins: int | None) -> Score:
    if is_nominal(column):
        return _multiple_correlation(column, y)
    return _signed(correlation.from_r(correlation.correlation(amounts(column), y), len(y), False), column, y)


def spearman(column: Column, y: Array, bins: int | None) -> Score:
    if is_nominal(column):
        return _multiple_correlation(column, y)
    if column.is_factor:
        counts = _counts(column, y)
        sizes = counts.sum(axis=1)
        centred = np.cumsum(sizes) - (sizes + sizes.sum()) / 2
        flipped = len(column.levels) == 2 and column.variable.marked_level() == column.levels[0]
        sums = ranks.RankSums(counts.sum(axis=0) * 1.0, (-1) ** flipped * centred @ counts, sizes @ centred**2, True)
    else:
        sums = ranks.rank_sums([np.sort(values) for values in _by_outcome(column, y)[::-1]])
    rho = max(-1.0, min(1.0, ranks.rank_trend(sums).estimate))
    return _signed(correlation.from_r(rho, len(y), True), column, y)


def _by_value(column: Column, y: Array) -> tuple[Array, Array]:
    """The rows and the events at each distinct value, in rising order."""
    if column.is_factor:
        counts = _counts(column, y)
        return counts.sum(axis=1), counts[:, 1]
    distinct, rows = ranks.runs(np.sort(column.values))
    with_event = np.sort(column.values.compress(y.astype(bool)))
    return rows, np.bincount(np.searchsorted(distinct, with_event), minlength=len(distinct))


def _multiple_limits(r_squared: float, df: int, n: int) -> list[float]:
    """95% limits of a multiple correlation, from the noncentral χ² as for Cramér's V."""
    noncentralities = (contingency.noncentrality(n * r_squared, df, tail) for tail in (0.975, 0.025))
    low, high = (min(math.sqrt(value / n), 1.0) for value in noncentralities)
    return [low, max(high, math.sqrt(r_squared))]


def spearman2(column: Column, y: Array, bins: int | None) -> Score:
    """The root of Hmisc's ρ², with its F test, and ranked by its adjusted ρ²."""
    n = len(y)
    if is_nominal(column) or len(column.levels) == 2:
        plain, df = spearman(column, y, bins), int(np.count_nonzero(column.counts())) - 1
        p, strength = (
            function(plain.score**2, df, n) for function in (quadratic_ranks.f_test, quadratic_ranks.adjusted)
        )
        return replace(plain, p_value=p, strength=strength)
    fit = quadratic_ranks.fit(*_by_value(column, y))
    sign = -1 if fit.linear < 0 and fit.has_direction else 1
    low, high = sorted(sign * limit for limit in _multiple_limits(fit.r_squared, fit.df, n))
    p = quadratic_ranks.f_test(fit.r_squared, fit.df, n)
    strength = quadratic_ranks.adjusted(fit.r_squared, fit.df, n)
    return Score(sign * math.sqrt(fit.r_squared), low, high, p, strength, shape=fit.shape)


def chisq(column: Column, y: Array, bins: int | None) -> Score:
    counts = _counts(column, y, bins)
    test = contingency.pearson(counts)
    return Score(
        test.statistic, p_value=test.p_value, strength=normal_deviate(test.statistic, test.df), flag=_sparse(counts)
    )


def chi2_sklearn(column: Column, y: Array, bins: int | None) -> Score:
    values = column.numbers() if column.level_numbers() is not None else amounts(column)
    if values.min() < 0:
        return Score(flag="out-of-range")
    observed, expected = np.bincount(y, values, 2), np.bincount(y, minlength=2) * values.mean()
    statistic = float(((observed - expected) ** 2 / expected).sum())
    return Score(statistic, strength=statistic)


def cohens_d(column: Column, y: Array, bins: int | None) -> Score:
    if is_nominal(column):
        counts = _counts(column, y)
        return _unsigned(counts, smd.smd_of_counts(counts))
    groups = [means.moments(values) for values in _by_outcome(column, y)]
    if means.within_squares(groups) == 0:
        return Score(strength=math.inf, flag="separation")
    d = means.standardised_difference(groups)
    p = means.t_test(groups, pooled=True).p_value
    return _signed(Estimate("", d.estimate, d.conf_low, d.conf_high, p_value=p), column, y)


def mutual_info(column: Column, y: Array, bins: int | None) -> Score:
    counts = _counts(column, y, bins)
    information = contingency.mutual_information(counts)
    p = special.chdtrc(len(counts) - 1, 2 * len(y) * information)
    return Score(information, p_value=p, strength=information, flag=_sparse(counts))


def area_under_curve(column: Column, y: Array, bins: int | None) -> Score:
    if not is_nominal(column):
        return _signed(auc.delong(amounts(column), y.astype(bool)), column, y, null=0.5)
    counts = _counts(column, y)
    without, with_event = (counts[np.argsort(counts[:, 1] / counts.sum(axis=1))] / counts.sum(axis=0)).T
    return _unsigned(counts, float(with_event @ (np.cumsum(without) - without / 2)), null=0.5)


@dataclass(frozen=True)
class Method:
    """``score`` is None for a method that fits all features at once."""

    score: Callable[[Column, Array, int | None], Score] | None
    title: str
    symbol: str
    description: str
    for_factors: str = ""
    null: float = 0.0
    binned: bool = False


_MULTIPLE = "its multiple correlation (Cramér's V)"
METHODS = {
    "spearman2": Method(
        spearman2,
        "Spearman, quadratic",
        "Rank correlation",
        "Spearman's correlation with the event, generalised to ranks and squared ranks so that it sees U shapes, "
        "with its F test and in the order of the adjusted ρ² (Harrell)",
        _MULTIPLE,
    ),
    "spearman": Method(
        spearman, "Spearman", "Rank correlation", "Spearman's rank correlation with the event", _MULTIPLE
    ),
    "pearson": Method(pearson, "Pearson", "Correlation", "Pearson's correlation with the event", _MULTIPLE),
    "chisq": Method(chisq, "χ²", "χ²", "the p-value of Pearson's χ² test, without correction", binned=True),
    "chi2_sklearn": Method(
        chi2_sklearn,
        "scikit-learn χ²",
        "scikit-learn χ²",
        "scikit-learn's chi2 score, which is no test of independence and depends on each variable's units and codes",
    ),
    "cohens_d": Method(
        cohens_d,
        "Cohen's d",
        "Cohen's d",
        "Cohen's d, patients with the event less those without",
        "Yang and Dalton's standardised difference",
    ),
    "mutual_info": Method(
        mutual_info,
        "Mutual information",
        "Mutual information, nats",
        "mutual information with the outcome, which by chance favours variables with many levels",
        binned=True,
    ),
    "auc": Method(
        area_under_curve,
        "AUC",
        "AUC",
        "the distance from 0.5 of the area under the ROC curve, with DeLong's limits",
        "the area with its levels in their best order, which is optimistic,",
        null=0.5,
    ),
    "logistic": Method(
        None,
        "Logistic",
        "Log OR per SD",
        "the likelihood-ratio test of a logistic model for each; "
        "limits and p are Wald's where there is one coefficient",
        "the SD of its fitted log odds",
    ),
}
