"""Table 1's numbers under a sampling design, with repeated patients, and over several imputations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError
from cardiostat.data.column import Column
from cardiostat.describe.table1.summary import ON_RANKS, SKEWED, Groups, Summary, TestName, Wanted, summarise
from cardiostat.stats import contingency, means, sampling, smd
from cardiostat.stats.estimate import Estimate
from cardiostat.stats.pooling import pooled_p
from cardiostat.stats.sampling import Sampling
from cardiostat.stats.summaries import Sample


def _weigh_factor(summary: Summary, values: Array, groups: Array, design: Sampling, wanted: Wanted) -> None:
    shape = len(summary.variable.levels), len(summary.n) - 1
    table = np.bincount(values.astype(int) * shape[1] + groups, design.weights, shape[0] * shape[1]).reshape(shape)
    summary.weighted = np.column_stack((table.sum(axis=1), table))
    if min((table := contingency.without_empty(table)).shape) > 1 and wanted.smd:
        summary.smd = smd.smd_of_counts(table)


def _weigh_values(summary: Summary, values: Array, groups: Array, design: Sampling, wanted: Wanted) -> None:
    members: list[Array | slice] = [slice(None), *(groups == k for k in range(len(summary.n) - 1))]
    parts, ranked = [(values[rows], design.weights[rows]) for rows in members], "median" in summary.stats
    moments = np.array([sampling.moments(*part) for part in parts])
    found = (
        np.array([sampling.quantiles(*part, (0.5, 0.25, 0.75)) for part in parts]) if ranked else moments ** [1, 0.5]
    )
    summary.stats, summary.whole_numbers = (
        dict(zip(summary.stats, found.T, strict=True)),
        ranked and not (found % 1 > 0).any(),
    )
    filled = [
        means.Moments(n, mean, variance) for (mean, variance), n in zip(moments[1:], summary.n[1:], strict=True) if n
    ]
    if len(filled) > 1 and moments[0, 1] > 0 and min(group.n for group in filled) > 1 and wanted.smd:
        summary.smd = smd.smd_of_means(filled)


def _known_rows(column: Column, groups: Groups) -> Iterator[tuple[Array, Array]]:
    """For each stratum, the rows that have a value, and their groups."""
    strata, places = np.divmod(groups.cells.astype(int), len(groups.labels))
    for stratum in range(groups.strata):
        rows = np.flatnonzero((strata == stratum) & ~column.missing())
        yield rows, places[rows]


def _design_test(column: Column, groups: Array, design: Sampling, ranked: bool, kind: str) -> Estimate | None:
    groups = pd.factorize(groups)[0]
    sizes = np.bincount(groups)
    if len(sizes) < 2 or not np.ptp(column.values):
        return None
    if column.is_factor:
        return sampling.rao_scott(pd.factorize(column.values)[0], groups, design)
    if sizes.min() < 2:
        return None
    name = "rank test" if ranked else "t-test" if len(sizes) == 2 else "Wald test"
    scores = sampling.midranks(column.values, design.weights) if ranked else column.values
    return sampling.compare_means(scores, groups, design, f"a {kind} {name}")


def _keep_test(summary: Summary, test: Estimate | None, units: str) -> None:
    if test is None or np.isnan(test.p_value):
        summary.note("too-few", f"varies too little, or in too few {units}, to be tested")
    else:
        summary.test = test


def weighted(
    design: Sampling, column: Column, groups: Groups, nonnormal: bool | None, test: TestName | None, wanted: Wanted
) -> list[Summary]:
    """The counts stay those of the patients. Each stratum, and the known values, are subpopulations."""
    if wanted.trend or test not in (None, "none"):
        raise OptionError("A weighted table has its own design-based tests. Leave out tests= and trend=.")
    known = (groups.cells >= 0) & ~column.missing()
    if nonnormal is None and not column.is_factor and known.any():
        nonnormal = abs(Sample(column.values, design.weights).where(known).skewness()) > SKEWED
    summaries = summarise(column, groups, nonnormal, None, replace(wanted, p_value=False, smd=False))
    for summary, (rows, places) in zip(summaries, _known_rows(column, groups), strict=True):
        part, part_design = column.take(rows), design.take(rows)
        weigh = _weigh_factor if column.is_factor else _weigh_values
        weigh(summary, part.values, places, part_design, wanted)
        if wanted.p_value and test is None:
            found = _design_test(part, places, part_design, bool(nonnormal), "design-based")
            _keep_test(summary, found, "sampling units")
    return summaries


def _clustered_trend(column: Column, groups: Array, design: Sampling, ranked: bool) -> Estimate:
    """A slope over the groups' scores. For a category with no order, a test that its levels have one mean score."""
    if len(column.levels) > 2 and not column.variable.ordered:
        levels = pd.factorize(column.values)[0]
        return sampling.compare_means(groups * 1.0, levels, design, "a clustered mean score test")
    values = sampling.midranks(column.values, design.weights) if ranked else column.values * 1.0
    return sampling.slopes_test(values, groups[None] * 1.0, design, "a clustered test of the slope")


def clustered(
    design: Sampling, column: Column, groups: Groups, nonnormal: bool | None, test: TestName | None, wanted: Wanted
) -> list[Summary]:
    """The usual summaries of the rows, with tests that take each patient's rows as one sampling unit."""
    summaries = summarise(column, groups, nonnormal, test, replace(wanted, p_value=False, trend=False))
    for summary, (rows, places) in zip(summaries, _known_rows(column, groups), strict=True):
        ranked = "median" in summary.stats if test in (None, "none") else test in ON_RANKS
        part, part_design = column.take(rows), design.take(rows)
        found = _design_test(part, places, part_design, ranked, "clustered")
        if wanted.p_value and test != "none":
            _keep_test(summary, found, "patients")
        if wanted.trend and found is not None:
            summary.trend = _clustered_trend(part, places, part_design, ranked)
    return summaries


def _pooled_test(tests: Sequence[Estimate | None], df: int) -> Estimate | None:
    if not all(tests) or df < 1:
        return None
    first, p = tests[0], np.array([test.p_value for test in tests if test])
    return first and Estimate(f"{first.method}, pooled over imputations (D2)", p_value=pooled_p(p, df))


def _pooled(copies: Sequence[Summary], observed: Summary) -> Summary:
    def mean(pick: Callable[[Summary], Array]) -> Array:
        return np.mean([pick(own) for own in copies], axis=0)

    first, groups = copies[0], np.count_nonzero(copies[0].n[1:])
    counts = None if first.counts is None else np.mean([own.counts for own in copies if own.counts is not None], axis=0)
    df = (groups - 1) * (1 if counts is None else np.count_nonzero(counts[:, 0]) - 1)
    return replace(
        first,
        missing=observed.missing,
        stats={name: np.mean([own.stats[name] for own in copies], axis=0) for name in first.stats},
        counts=counts,
        whole_numbers=False,
        test=_pooled_test([own.test for own in copies], int(df)),
        trend=_pooled_test([own.trend for own in copies], 1),
        smd=float(mean(lambda own: np.array(own.smd))),
    )


def imputed(
    summarise: Callable[..., list[Summary]],
    copies: Callable[[], list[Column]],
    column: Column,
    groups: Groups,
    nonnormal: bool | None,
    test: TestName | None,
    wanted: Wanted,
) -> list[Summary]:
    """Means over the copies. The observed values choose the kind of summary, so that all copies have the same."""
    observed = summarise(column, groups, nonnormal, test, wanted)
    if not column.missing().any() or (completed := copies())[0].missing().sum() == column.missing().sum():
        return observed
    each = [summarise(own, groups, "median" in observed[0].stats, test, wanted) for own in completed]
    return [_pooled(own, seen) for own, seen in zip(zip(*each, strict=True), observed, strict=True)]
