"""Table 1's numbers under a sampling design, and over several imputations."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError
from cardiostat.data.column import Column
from cardiostat.describe.table1.summary import Groups, Summary, TestName, Wanted, summarise
from cardiostat.stats import contingency, means, sampling, smd
from cardiostat.stats.estimate import Estimate
from cardiostat.stats.pooling import pooled_p
from cardiostat.stats.sampling import Sampling


def _weigh_factor(summary: Summary, values: Array, groups: Array, design: Sampling, wanted: Wanted) -> None:
    shape = len(summary.variable.levels), len(summary.n) - 1
    table = np.bincount(values.astype(int) * shape[1] + groups, design.weights, shape[0] * shape[1]).reshape(shape)
    summary.weighted = np.column_stack((table.sum(axis=1), table))
    if min((table := contingency.without_empty(table)).shape) > 1:
        summary.smd = smd.smd_of_counts(table) if wanted.smd else summary.smd
        if wanted.p_value:
            summary.test = sampling.rao_scott(pd.factorize(values)[0], pd.factorize(groups)[0], design)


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
    if len(filled) > 1 and moments[0, 1] > 0 and min(group.n for group in filled) > 1:
        summary.smd = smd.smd_of_means(filled) if wanted.smd else summary.smd
        name = "rank test" if ranked else "t-test" if len(filled) == 2 else "Wald test"
        if wanted.p_value:
            scores = sampling.midranks(values, design.weights) if ranked else values
            summary.test = sampling.compare_means(scores, pd.factorize(groups)[0], design, f"a design-based {name}")


def weighted(
    design: Sampling, column: Column, groups: Groups, nonnormal: bool | None, test: TestName | None, wanted: Wanted
) -> list[Summary]:
    """The counts stay those of the patients. Each stratum, and the known values, are subpopulations."""
    if wanted.trend or test not in (None, "none"):
        raise OptionError("A weighted table has its own design-based tests. Leave out tests= and trend=.")
    summaries = summarise(column, groups, nonnormal, None, replace(wanted, p_value=False, smd=False))
    layers, places = np.divmod(groups.cells.astype(int), len(groups.labels))
    wanted = replace(wanted, p_value=wanted.p_value and test is None)
    for index, summary in enumerate(summaries):
        rows = np.flatnonzero((layers == index) & ~column.missing())
        weigh = _weigh_factor if column.is_factor else _weigh_values
        weigh(summary, column.values[rows], places[rows], design.take(rows), wanted)
        if wanted.p_value and np.isnan((summary.test or Estimate("")).p_value):
            summary.test = None
            summary.note("too-few", "varies too little, or in too few sampling units, to be tested")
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
