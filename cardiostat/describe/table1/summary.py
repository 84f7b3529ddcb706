"""The numbers of Table 1, one variable at a time."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.words import join
from cardiostat.data.column import Column, empty_levels
from cardiostat.data.variable import Variable
from cardiostat.describe.samples import split_by
from cardiostat.describe.testable import obstacle
from cardiostat.stats import contingency, fisher, means, ranks, smd
from cardiostat.stats.estimate import Estimate

SKEWED = 2.0
TestName = Literal["welch", "student", "anova", "wilcox", "kruskal", "chisq", "yates", "fisher", "none"]
_FOR_COUNTS, ON_RANKS = ("chisq", "yates", "fisher"), ("wilcox", "kruskal")


class Groups:
    """Each row's cell (stratum × group, -1 for none), sorted once for all variables."""

    def __init__(self, cells: Array, labels: tuple[str, ...], strata: int) -> None:
        self.cells, self.labels, self.strata = cells, labels, strata
        self.count = len(labels) * strata
        self.order, self.stretches = split_by(cells, self.count)
        self.sizes = np.array([part.stop - part.start for part in self.stretches]).reshape(strata, -1)


@dataclass(frozen=True)
class Wanted:
    p_value: bool
    smd: bool
    trend: bool
    seed: int


@dataclass
class Summary:
    """One variable in one stratum. Each array has an entry for Overall, then one for each group."""

    variable: Variable
    n: Array
    missing: Array
    stats: dict[str, Array] = field(default_factory=dict)
    counts: Array | None = None
    weighted: Array | None = None  # the counts' weights, under a design
    whole_numbers: bool = False
    test: Estimate | None = None
    trend: Estimate | None = None
    smd: float = math.nan
    p_adjusted: float = math.nan
    findings: list[Finding] = field(default_factory=list)

    def note(self, code: str, problem: str) -> None:
        self.findings.append(Finding(code, (self.variable.name,), f"'{self.variable.name}' {problem}."))


def _with_overall(by_group: Array) -> Array:
    return np.concatenate((by_group.sum(axis=-1, keepdims=True), by_group), axis=-1)


def _comparable_groups(summary: Summary, sizes: Array, labels: tuple[str, ...], wanted: Wanted) -> Array:
    """The groups that have values, or none if there is nothing to compare."""
    filled = np.flatnonzero(summary.n[1:])
    if not len(filled):
        summary.note("too-few", "has no values")
    elif wanted.p_value or wanted.smd or wanted.trend:
        if absent := [label for label, n, size in zip(labels, summary.n[1:], sizes, strict=True) if size and not n]:
            rest = "the other groups were compared" if len(filled) > 1 else "it cannot be tested"
            summary.note("too-few", f"has no values in group {join(absent)}, so {rest}")
        if len(filled) > 1:
            return filled
    return filled[:0]


def _compare_counts(summary: Summary, counts: Array, scores: Array, test: TestName | None, wanted: Wanted) -> None:
    if len(counts) < 2:
        summary.note("constant", "has the same value in every row, so it cannot be tested")
        return
    if wanted.p_value and test != "none":
        exact = contingency.is_sparse(counts) if test is None else test == "fisher"
        summary.test = fisher.fisher_p(counts, wanted.seed) if exact else contingency.pearson(counts, test == "yates")
    if wanted.trend:
        summary.trend = contingency.trend(counts, scores, summary.variable.ordered)
    if wanted.smd:
        summary.smd = smd.smd_of_counts(counts)


def _summarise_factor(column: Column, groups: Groups, test: TestName | None, wanted: Wanted) -> list[Summary]:
    table = contingency.cross_tabulate(column.values, len(column.levels), groups.cells, groups.count)[:, 1:]
    # A yes/no variable that nobody has is a row of zeros, which needs no remark on its empty level.
    empty = [] if column.variable.kind == "binary" else empty_levels(column.variable, table[1:].sum(axis=1))
    summaries = []
    for part, sizes in zip(np.split(table, groups.strata, axis=1), groups.sizes, strict=True):
        counts = _with_overall(part[1:])
        summary = Summary(column.variable, counts.sum(axis=0), _with_overall(part[0]), counts=counts, findings=[*empty])
        if len(filled := _comparable_groups(summary, sizes, groups.labels, wanted)):
            _compare_counts(summary, contingency.without_empty(part[1:]), filled + 1.0, test, wanted)
        summaries.append(summary)
    return summaries


def _compare_values(
    summary: Summary,
    groups: list[means.Moments],
    ranked: ranks.RankSums | None,
    labels: list[str],
    scores: Array,
    test: TestName | None,
    wanted: Wanted,
) -> None:
    pooled = test in ("student", "anova")
    own_variances = ranked is None and (not pooled or means.within_squares(groups) == 0)
    if finding := obstacle(summary.variable.name, groups, labels, own_variances):
        summary.findings.append(finding)
    elif wanted.p_value and test != "none":
        if ranked is not None:
            summary.test = (
                ranks.rank_sum_test(ranked) if len(groups) == 2 and test != "kruskal" else ranks.kruskal(ranked)
            )
        else:
            summary.test = means.t_test(groups, pooled=pooled) if len(groups) == 2 else means.oneway(groups, pooled)
    if means.combine(groups).variance > 0:
        if wanted.trend and summary.n[0] > 2:
            summary.trend = means.linear_trend(groups, scores) if ranked is None else ranks.rank_trend(ranked)
        if wanted.smd:
            summary.smd = smd.smd_of_means(groups)


def _summarise_values(
    column: Column, groups: Groups, nonnormal: bool | None, test: TestName | None, wanted: Wanted
) -> list[Summary]:
    arranged = column.values.take(groups.order)
    cells = [arranged[part] for part in groups.stretches]
    if np.isnan(arranged.sum()):
        cells = [values[~np.isnan(values)] for values in cells]
    moments = [means.moments(values) for values in cells]
    if nonnormal is None:
        nonnormal = abs(means.skewness(means.combine(moments))) > SKEWED
    on_ranks = nonnormal if test in (None, "none") else test in ON_RANKS
    if nonnormal or on_ranks:
        for values in cells:
            values.sort()

    summaries, k = [], len(groups.labels)
    for index, sizes in enumerate(groups.sizes):
        own, own_moments = cells[index * k : (index + 1) * k], moments[index * k : (index + 1) * k]
        n = np.array([len(values) for values in own])
        summary = Summary(column.variable, _with_overall(n), _with_overall(sizes - n))
        ordered = np.sort(np.concatenate(own)) if nonnormal or on_ranks else None
        if nonnormal and ordered is not None:
            quartiles = np.array([ranks.quantiles(values, (0.5, 0.25, 0.75)) for values in (ordered, *own)])
            summary.stats = dict(zip(("median", "q1", "q3"), quartiles.T, strict=True))
            summary.whole_numbers = not (quartiles % 1 > 0).any()
        else:
            described = np.array([(group.mean, group.sd) for group in (means.combine(own_moments), *own_moments)])
            summary.stats = dict(zip(("mean", "sd"), described.T, strict=True))
        if len(filled := _comparable_groups(summary, sizes, groups.labels, wanted)):
            ranked = ranks.rank_sums([own[i] for i in filled], ordered) if on_ranks else None
            labels = [groups.labels[i] for i in filled]
            _compare_values(summary, [own_moments[i] for i in filled], ranked, labels, filled + 1.0, test, wanted)
        summaries.append(summary)
    return summaries


def summarise(
    column: Column, groups: Groups, nonnormal: bool | None, test: TestName | None, wanted: Wanted
) -> list[Summary]:
    """One summary a stratum. ``None`` leaves the choice of summary, or of test, to the data."""
    if test not in (None, "none") and column.is_factor != (test in _FOR_COUNTS):
        raise DataError(f"'{column.name}' is {column.variable.kind}, so it cannot take the test '{test}'.")
    if column.is_factor:
        summaries = _summarise_factor(column, groups, test, wanted)
    else:
        summaries = _summarise_values(column, groups, nonnormal, test, wanted)
    for summary in summaries:
        if math.isinf(summary.smd):
            summary.note("no-overlap", "has no overlap between two of the groups, so its SMD is infinite")
    return summaries
