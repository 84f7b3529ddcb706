"""Tests and effect sizes for two variables: tables of counts, and correlations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError, check_fraction
from cardiostat.core.finding import Finding
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.words import join, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import Column, crossed_sizes
from cardiostat.data.encode import as_factor
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.patients import Cluster, Clusters
from cardiostat.data.scope import Scope
from cardiostat.describe.inference import Inference
from cardiostat.describe.samples import amounts_of, as_counts, complete, refuse_repeats, repeats_in, two_columns, widen
from cardiostat.stats import contingency, correlation, fisher, sampling
from cardiostat.stats.estimate import Alternative, Estimate

SINGLE_TEST_EFFORT = 8  # one test may work harder for an exact p than a table of many


@dataclass(frozen=True)
class _Crossed:
    counts: Array
    names: tuple[str, str]
    levels: tuple[tuple[str, ...], tuple[str, ...]]
    findings: tuple[Finding, ...]
    clusters: Clusters | None = None
    rows: tuple[Array, ...] = ()  # each row's two levels

    def result(self, numbers: Estimate) -> Inference:
        contrast = " × ".join(
            f"{name} ({join(levels, 4)})" for name, levels in zip(self.names, self.levels, strict=True)
        )
        subject, n = " by ".join(self.names), int(self.counts.sum())
        return Inference(numbers, subject, contrast, n, self.findings, group_sizes=tuple(self.counts.ravel().tolist()))


def _categories(column: Column) -> Column:
    if not column.is_factor:
        raise DataError(
            f"'{column.name}' is continuous. Band it with cut(), or write factor() around it if it holds codes."
        )
    return column


def _published(given: ArrayLike, data: Data | None) -> _Crossed:
    counts = contingency.without_empty(as_counts(given, data, dimensions=2))
    if min(counts.shape) < 2:
        raise DataError("The table needs at least two rows and two columns that are not empty.")
    rows, columns = (tuple(str(number + 1) for number in range(size)) for size in counts.shape)
    return _Crossed(counts, ("row", "column"), (rows, columns), ())


def _cross(formula: str | ArrayLike, data: Data | None, function: str, cluster: Cluster) -> _Crossed:
    if not isinstance(formula, str):
        return _published(formula, data)
    columns, findings, clusters = two_columns(formula, Scope(data), function, cluster)
    (a, empty_a), (b, empty_b) = (_categories(column).observed() for column in columns)
    for column in (a, b):
        if len(column.levels) < 2:
            raise DataError(f"'{column.name}' is {quoted(column.levels)} in every row, so it cannot be tested.")
    counts = contingency.cross_tabulate(a.values, len(a.levels), b.values, len(b.levels))[1:, 1:]
    findings = (*findings, *empty_a, *empty_b)
    return _Crossed(counts, (a.name, b.name), (a.levels, b.levels), findings, clusters, (a.values, b.values))


def _rao_scott(table: _Crossed, clusters: Clusters) -> Inference:
    test = sampling.rao_scott(table.rows[0].astype(int), table.rows[1].astype(int), clusters.design())
    if np.isnan(test.p_value):
        raise DataError(f"{quoted(table.names)} vary in too few of the {clusters.noun}s to be tested.")
    result = table.result(replace(test, method=f"Rao-Scott test clustered by {clusters.name}"))
    return replace(result, statistic_name="F", findings=(*table.findings, clusters.finding()))


def _sparse(names: tuple[str, ...], least: float, remedy: str) -> tuple[Finding, ...]:
    message = f"An expected count is only {least:.2g}, so the χ² approximation may be poor. {remedy}."
    return (Finding("too-few", names, message),) if least < contingency.SMALL_EXPECTED else ()


def _goodness_of_fit(
    counts: Array, name: str, levels: tuple[str, ...], findings: tuple[Finding, ...], p: Sequence[float] | None
) -> Inference:
    shares = np.full(len(counts), 1 / len(counts)) if p is None else np.asarray(p, float)
    if (
        len(counts) < 2
        or not counts.any()
        or shares.shape != counts.shape
        or shares.min() <= 0
        or abs(shares.sum() - 1) > 1e-8
    ):
        raise OptionError(f"p needs a share above 0 for each of two or more levels ({quoted(levels)}), adding up to 1.")
    findings += _sparse((name,), counts.sum() * shares.min(), "Merge rare levels")
    contrast = join(f"{level} {share:.3g}" for level, share in zip(levels, shares, strict=True))
    numbers = contingency.goodness_of_fit(counts, shares)
    return Inference(
        numbers, name, contrast, int(counts.sum()), findings, statistic_name="χ²", group_sizes=tuple(counts.tolist())
    )


@checked
def chisq_test(
    formula: str | ArrayLike,
    data: Data | None = None,
    *,
    correct: bool = True,
    p: Sequence[float] | None = None,
    cluster: Cluster = None,
) -> Inference:
    """Pearson's χ² test, as R's ``chisq.test``: a 2×2 table gets Yates' correction unless ``correct=False``.

    A table of counts may stand in place of formula and data. ``"x ~ 1"`` tests one variable against the shares ``p``,
    equal by default. Yates, JRSS Suppl 1934;1:217-235.
    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> round(cs.chisq_test("sex ~ cad", cs.datasets.cleveland(), correct=False).statistic, 3)
    23.218
    """
    if isinstance(formula, str):
        scope = Scope(data)
        parsed = read_formula(formula, scope)
        nodes = [node for node in (parsed.response, *parsed.factors) if node is not None]
        if len(nodes) == 1:
            column = _categories(evaluate(nodes[0], scope))
            refuse_repeats(repeats_in(scope, cluster, [column]), "a test of given shares")
            (column,), findings = complete(column)
            return _goodness_of_fit(column.counts(), column.name, column.levels, findings, p)
    elif (counts := as_counts(formula, data)).ndim == 1:
        return _goodness_of_fit(counts, "counts", tuple(f"#{number + 1}" for number in range(len(counts))), (), p)
    if p is not None:
        raise OptionError('p belongs to a test of one variable, as in "blood_group ~ 1".')
    table = _cross(formula, data, "chisq_test", cluster)
    if table.clusters:
        return _rao_scott(table, table.clusters)
    sparse = _sparse(table.names, contingency.expected(table.counts).min(), "Use fisher_test")
    return replace(
        table.result(contingency.pearson(table.counts, yates=correct)),
        statistic_name="χ²",
        findings=(*table.findings, *sparse),
        notes=() if correct and table.counts.shape == (2, 2) else ("Without Yates' correction.",),
    )


@checked
def fisher_test(
    formula: str | ArrayLike,
    data: Data | None = None,
    *,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    seed: int = DEFAULT_SEED,
    cluster: Cluster = None,
) -> Inference:
    """Fisher's exact test, as R's ``fisher.test``, with the conditional odds ratio for a 2×2 table.

    Larger tables use Mehta and Patel's network (JASA 1983;78:427-434). One too large for that is simulated
    from ``seed``, and the result says so. A table of counts may stand in place of formula and data.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> round(cs.fisher_test("restecg ~ cad", cs.datasets.cleveland()).p_value, 9)
    0.003661098
    """
    check_fraction("conf_level", conf_level)
    table = _cross(formula, data, "fisher_test", cluster)
    refuse_repeats(table.clusters, "fisher_test", "chisq_test")
    if table.counts.shape != (2, 2):
        if alternative != "two.sided":
            raise OptionError("Only a 2×2 table has a one-sided test. Leave out alternative=.")
        return table.result(fisher.fisher_p(table.counts, seed, effort=SINGLE_TEST_EFFORT))
    (a, b), (a_levels, b_levels) = table.names, table.levels
    empty = [f"{a} = {a_levels[i]} with {b} = {b_levels[j]}" for i, j in np.argwhere(table.counts == 0)]
    message = f"No row has {join(empty, last='or')}, so the odds ratio is 0 or infinite. No correction was applied."
    return replace(
        table.result(fisher.fisher_two_by_two(table.counts, alternative, conf_level)),
        contrast=f"odds of {a} = {a_levels[1]} for {b} = {b_levels[1]} against {b_levels[0]}",
        findings=(*table.findings, *([Finding("zero-cell", table.names, message)] if empty else [])),
        estimate_name="Odds ratio",
        ratio=True,
        conf_level=conf_level,
        alternative=alternative,
        notes=("The odds ratio is the conditional maximum likelihood estimate, with exact limits.",),
    )


@checked
def cramers_v(
    formula: str | ArrayLike,
    data: Data | None = None,
    *,
    alternative: Alternative = "greater",
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Inference:
    """Cramér's V from the uncorrected χ², as effectsize's ``cramers_v(adjust = FALSE)``.

    As there, the interval is one-sided unless ``alternative="two.sided"``. Smithson, Confidence Intervals, 2003.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> round(cs.cramers_v("sex ~ cad", cs.datasets.cleveland()).estimate, 3)
    0.277
    """
    check_fraction("conf_level", conf_level)
    table = _cross(formula, data, "cramers_v", cluster)
    refuse_repeats(table.clusters, "cramers_v", "chisq_test")
    return replace(
        table.result(contingency.cramers_v(table.counts, alternative, conf_level)),
        estimate_name="V",
        statistic_name="χ²",
        conf_level=conf_level,
        alternative=alternative,
        notes=("From χ² without Yates' correction, and not adjusted for bias.",),
    )


@checked
def mcnemar_test(
    formula: str, data: Data, *, correct: bool = True, id: str | None = None, cluster: Cluster = None
) -> Inference:
    """McNemar's test of paired categories (Bowker's beyond 2×2), as R's ``mcnemar.test``.

    Write ``"before ~ after"``, or ``"x ~ visit"`` with ``id=``. McNemar, Psychometrika 1947;12:153-157.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> cs.mcnemar_test("exang ~ cad", cs.datasets.cleveland()).p_value < 0.001
    True
    """
    scope = Scope(data)
    if id is None:
        pair, findings, clusters = two_columns(formula, scope, "mcnemar_test", cluster)
        refuse_repeats(clusters, "mcnemar_test")
    else:
        parsed = read_formula(formula, scope)
        if parsed.response is None or len(parsed.factors) != 1:
            raise OptionError('With id=, write the formula as "measurement ~ visit".')
        pair, findings = widen(
            evaluate(parsed.response, scope), evaluate(parsed.factors[0], scope), scope, id, "mcnemar_test"
        )
    a, b = map(_categories, pair)
    if a.variable.is_yes_no and b.variable.is_yes_no:
        a, b = (
            as_factor(Column(replace(c.variable.updated(levels=()), event=None, reference=None), c.yes()))
            for c in (a, b)
        )
    if not set(a.levels) & set(b.levels):
        raise DataError(
            f"'{a.name}' has {quoted(a.levels)} and '{b.name}' has {quoted(b.levels)}. "
            "Paired columns need the same levels."
        )
    levels = tuple(dict.fromkeys(a.levels + b.levels))
    counts = contingency.cross_tabulate(
        a.with_levels(levels).values, len(levels), b.with_levels(levels).values, len(levels)
    )[1:, 1:]
    if counts.sum() == np.trace(counts):
        raise DataError(f"'{a.name}' and '{b.name}' agree in every row, so there is no change to test.")
    table = _Crossed(counts, (a.name, b.name), (levels, levels), findings)
    return replace(table.result(contingency.mcnemar(counts, correct)), statistic_name="χ²")


@checked
def cor_test(
    formula: str,
    data: Data,
    *,
    method: Literal["pearson", "spearman", "kendall"] = "pearson",
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Inference:
    """The correlation of ``"~ a + b"`` or ``"a ~ b"``, as R's ``cor.test``.

    R gives no limits for rank correlations; ours follow Bonett and Wright, Psychometrika 2000;65:23-28.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> round(cs.cor_test("~ age + thalach", cs.datasets.cleveland()).estimate, 3)
    -0.394
    """
    check_fraction("conf_level", conf_level)
    methods = {
        "pearson": (correlation.pearson, "r", "t"),
        "spearman": (correlation.spearman, "ρ", "S"),
        "kendall": (correlation.kendall, "τ", "z (T if exact)"),
    }
    (a, b), findings, clusters = two_columns(formula, Scope(data), "cor_test", cluster)
    refuse_repeats(clusters, "cor_test", 'glm with family="gaussian"')
    x, y = amounts_of(a), amounts_of(b)
    if len(x) < 3:
        raise DataError(f"'{a.name}' and '{b.name}' have {len(x)} complete rows, and a correlation needs at least 3.")
    for name, values in ((a.name, x), (b.name, y)):
        if values.min() == values.max():
            raise DataError(f"'{name}' is {values[0]:g} in every row, so it has no correlation.")
    function, estimate_name, statistic_name = methods[method]
    numbers, subject = function(x, y, alternative, conf_level), f"{a.name} with {b.name}"
    result = Inference(
        numbers, subject, subject, len(x), findings, estimate_name, statistic_name, conf_level, alternative
    )
    return replace(result, group_sizes=crossed_sizes([a, b]))
