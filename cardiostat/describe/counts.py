"""Analyses of 2×2 tables, from a cohort or from published counts."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError, check_fraction
from cardiostat.core.finding import Finding
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.words import join, plural, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.formula.design import reference_level
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.outcome import as_outcome, read_response
from cardiostat.data.patients import Cluster
from cardiostat.data.scope import Scope
from cardiostat.data.variable import Variable, level_text
from cardiostat.describe.measures import Measured, Measures
from cardiostat.describe.samples import as_counts, complete, refuse_repeats, repeats_in
from cardiostat.stats import contingency, fisher, fourfold
from cardiostat.stats.estimate import Estimate

MOST_STRATA_SHOWN = 30


@dataclass(frozen=True)
class _Tables:
    """Strata × (exposed, unexposed) × (event, no event), with what each side is called."""

    counts: Array
    strata: tuple[str, ...]
    exposed: str = "the first row"
    unexposed: str = "the second row"
    event: str = "the first column"
    subject: str = "published counts"
    variables: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()

    def orientation(self, word: str = "Exposed") -> str:
        return f"{word} is {self.exposed}, against {self.unexposed}. The event is {self.event}."


def _is_bare(labels: pd.Index) -> bool:
    return (isinstance(labels, pd.RangeIndex) and labels.name is None) or not labels.is_unique


def _is_labelled(frame: pd.DataFrame) -> bool:
    return not all(map(_is_bare, frame.axes))


def _lead(labels: pd.Index, given: object, side: str) -> tuple[list[int], str, str]:
    """The order that puts an axis's marked level first, with a phrase for that level and for the other."""
    if _is_bare(labels):
        labels = pd.Index([f"the first {side}", f"the second {side}"])
    variable = Variable(str(labels.name or "the table"), levels=tuple(map(level_text, labels)))
    marked = (variable.known_event() or variable.levels[0]) if given is None else variable.level(given)
    first = variable.levels.index(marked)
    return [first, 1 - first], f"{labels.name} = {marked}" if labels.name else marked, variable.levels[1 - first]


def _by_labels(frames: list[Any], counts: Array, event: object, exposed: object) -> _Tables:
    """pandas' crosstab puts no before yes, which by position would turn both exposure and event round."""
    first = frames[0]
    if not all(frame.index.equals(first.index) and frame.columns.equals(first.columns) for frame in frames):
        raise DataError("The strata's tables have different labels. Give them the same, in the same order.")
    (rows, chosen, other), (columns, outcome, _) = (
        _lead(first.index, exposed, "row"),
        _lead(first.columns, event, "column"),
    )
    strata = tuple(f"Stratum {number + 1}" for number in range(len(counts)))
    return _Tables(counts[:, rows][:, :, columns], strata, chosen, other, outcome)


def _read(
    source: str | ArrayLike,
    data: Data | None,
    event: object,
    exposed: object,
    option: str,
    cluster: Cluster,
    stratified: bool = False,
) -> _Tables:
    if not isinstance(source, str):
        counts = as_counts(source, data, dimensions=2 + stratified)
        if counts.shape[-2:] != (2, 2):
            raise DataError(
                f"The counts must be 2×2, as [[a, b], [c, d]], not {'×'.join(map(str, counts.shape[-2:]))}."
            )
        counts = counts.reshape(-1, 2, 2)
        frames = list(source) if stratified and isinstance(source, list | tuple) else [source]
        if all(isinstance(frame, pd.DataFrame) and _is_labelled(frame) for frame in frames):
            return _by_labels(frames, counts, event, exposed)
        if event is not None or exposed is not None:
            raise OptionError(
                f"Bare counts have no levels for event= or {option}= to name. "
                f"Put the {option} in the first row and the event in the first column."
            )
        return _Tables(counts, tuple(f"Stratum {number + 1}" for number in range(len(counts))))
    scope = Scope(data)
    formula = read_formula(source, scope, grouped=stratified)
    nodes = formula.single_terms("A 2×2 analysis")
    if len(nodes) != 1 or stratified != bool(formula.groups):
        raise FormulaError(f"'{source}' must look like \"outcome ~ exposure{' | stratum' * stratified}\".")
    outcome = as_outcome(read_response(formula, scope), event)
    columns = [outcome.column, *(evaluate(node, scope) for node in (*nodes, *formula.groups))]
    refuse_repeats(repeats_in(scope, cluster, columns), "a 2×2 analysis", "table2" if option == "exposed" else "")
    (y, x, *groups), findings = complete(*columns)
    x = x if len(x.levels) == 2 else x.observed()[0]
    if len(x.levels) != 2:
        raise DataError(f"'{x.name}' needs two values here. Write a condition in I(), or use table2.")
    if exposed is None and option == "positive" and x.variable.known_event() is None:
        raise DataError(
            f"Either of {quoted(x.levels)} in '{x.name}' could be a positive test. "
            f'Pass positive="{x.levels[0]}" or positive="{x.levels[1]}".'
        )
    # A declared reference decides the exposure, as it does in a model.
    known = x.variable.known_event() if option == "positive" or x.variable.reference is None else None
    default = known or next(level for level in x.levels if level != reference_level(x.variable))
    chosen = default if exposed is None else x.variable.level(exposed)
    if wrong := [group.name for group in groups if not group.is_factor]:
        raise DataError(f"{quoted(wrong)} makes no strata. Band it with cut(), or write factor() around it.")
    cells = 2 * (x.values != x.levels.index(chosen)) + (1 - y.values)
    keys: list[tuple[Any, ...]] = [()]
    if groups:
        sizes = [len(group.levels) for group in groups]
        stratum, seen = pd.factorize(np.ravel_multi_index([group.values for group in groups], sizes), sort=True)
        keys, cells = list(zip(*np.unravel_index(seen, sizes), strict=True)), cells + 4 * stratum
    names = tuple(
        ", ".join(f"{g.variable.title}: {g.levels[k]}" for g, k in zip(groups, key, strict=False)) for key in keys
    )
    other = next(level for level in x.levels if level != chosen)
    subject = f"{y.variable.running_title} by {x.variable.running_title}"
    counts = np.bincount(cells, minlength=4 * len(keys)).reshape(-1, 2, 2)
    sides = f"{x.name} = {chosen}", other, f"{outcome.name} = {outcome.event}"
    return _Tables(counts, names, *sides, subject, (outcome.name, x.name), (*scope.cohort.findings, *findings))


def _strata_first(source: str | ArrayLike, axis: int | None) -> str | ArrayLike:
    """An array's shape shows which axis holds the strata, unless there are two of them."""
    if isinstance(source, str) or (axis is None and (isinstance(source, list | tuple) or np.ndim(source) != 3)):
        return source
    counts = as_counts(source, None, dimensions=3)
    if axis is None and counts.shape == (2, 2, 2):
        raise OptionError(
            "In a 2×2×2 array, any axis could hold the strata. Pass strata_axis=0 if the first does, "
            "or strata_axis=2 if the last does, as in R."
        )
    if axis is None:
        axis = 2 if counts.shape[:2] == (2, 2) else 0
    if not -3 <= axis < 3:
        raise OptionError(f"strata_axis is 0, 1 or 2, not {axis}.")
    return source if axis == 0 else np.moveaxis(counts, axis, 0)


def _whole(tables: _Tables) -> Array:
    counts = tables.counts.sum(axis=0)
    if not (counts.sum(axis=0).all() and counts.sum(axis=1).all()):
        raise DataError(f"The table {counts.tolist()} has an empty row or column, so there is nothing to compare.")
    return counts


def _share(count: float, total: float) -> str:
    return f"{count:,}/{total:,}"


def _number_needed(difference: Estimate, n: int) -> Measured:
    """Altman, BMJ 1998;317:1309-1312. A negative limit is a number needed for the opposite effect."""
    sign = -1 if difference.estimate < 0 else 1
    near, far = sorted((sign * difference.conf_low, sign * difference.conf_high), reverse=True)
    numbers = Estimate("", *(1 / value if value else math.inf for value in (abs(difference.estimate), near, far)))
    return Measured(
        "nnt", f"Number needed to treat, for one event {'fewer' if sign < 0 else 'more'}", numbers, n, "nnt"
    )


@checked
def two_by_two(
    formula: str | ArrayLike,
    data: Data | None = None,
    *,
    event: object = None,
    exposed: object = None,
    correction: float = 0.0,
    rd_ci: Literal["newcombe", "wald"] = "newcombe",
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Measures:
    """Risks, risk ratio, odds ratio, risk difference and number needed to treat for ``"outcome ~ exposure"``.

    In place of formula and data, pass counts: ``[[exposed with the event, without], [unexposed with, without]]``.
    An empty cell is never shifted unasked; ``correction=0.5`` adds that to every cell for the two ratios.
    Rothman, Greenland and Lash, Modern Epidemiology (2008).
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> cs.two_by_two([[8, 12], [2, 18]])["risk_ratio"]
    4.0
    """
    check_fraction("conf_level", conf_level)
    if not 0 <= correction <= 1:
        raise OptionError(f"correction must be from 0 to 1, not {correction!r}.")
    tables = _read(formula, data, event, exposed, "exposed", cluster)
    counts, findings = _whole(tables), list(tables.findings)
    n, sizes, shifted = int(counts.sum()), counts.sum(axis=1), counts + correction if correction else counts
    risks = [
        Measured(
            f"risk_{side}",
            f"Risk, {side}, %",
            fourfold.proportion(row[0], size, conf_level),
            size,
            "percent",
            _share(row[0], size),
        )
        for side, row, size in zip(("exposed", "unexposed"), counts, sizes, strict=True)
    ]
    difference = fourfold.risk_difference(counts, conf_level, rd_ci == "wald")
    test = fisher.fisher_p(counts, DEFAULT_SEED) if contingency.is_sparse(counts) else contingency.pearson(counts)
    rows = (
        *risks,
        Measured("risk_ratio", "Risk ratio", fourfold.risk_ratio(shifted, conf_level), n, "ratio"),
        Measured("odds_ratio", "Odds ratio", fourfold.odds_ratio(shifted, conf_level), n, "ratio"),
        Measured("risk_difference", "Risk difference, percentage points", difference, n, "percent"),
        _number_needed(difference, n),
        Measured("test", "Test of association", test, n, "test"),
    )
    if empty := [
        f"{('exposed', 'unexposed')[i]} {('with', 'without')[j]} the event" for i, j in np.argwhere(counts == 0)
    ]:
        effect = (
            ""
            if correction
            else " A ratio is then 0 or infinite. No correction was applied; correction=0.5 gives Haldane's."
        )
        findings.append(Finding("zero-cell", tables.variables, f"Nobody is {join(empty, last='or')}.{effect}"))
    description = tables.orientation() + f" For the two ratios, {correction:g} was added to every cell." * bool(
        correction
    )
    return Measures(
        rows,
        f"2×2 analysis of {tables.subject}",
        description,
        conf_level,
        tuple(findings),
        ("risk_ratio", "odds_ratio"),
        tuple(tables.counts.ravel()),
    )


@checked
def mantelhaen_test(
    formula: str | ArrayLike,
    data: Data | None = None,
    *,
    event: object = None,
    exposed: object = None,
    correct: bool = True,
    strata_axis: int | None = None,
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Measures:
    """The Mantel-Haenszel odds and risk ratios of ``"outcome ~ exposure | stratum"``, with a test of homogeneity.

    The odds ratio and its test are those of R's ``mantelhaen.test``. In place of formula and data, pass a list of
    tables laid out as for :func:`two_by_two`, or one array. R keeps the strata on an array's last axis and NumPy users
    on its first, so a 2×2×2 array needs ``strata_axis``. Mantel and Haenszel, J Natl Cancer Inst 1959;22:719-748.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> round(cs.mantelhaen_test([[[4, 2], [2, 4]], [[6, 3], [3, 6]]])["odds_ratio"], 6)
    4.0
    """
    check_fraction("conf_level", conf_level)
    tables = _read(_strata_first(formula, strata_axis), data, event, exposed, "exposed", cluster, stratified=True)
    crude, each = _whole(tables), tables.counts
    informative = each.sum(axis=1).all(axis=1) & each.sum(axis=2).all(axis=1)
    if not informative.any():
        raise DataError("No stratum holds both exposures and both outcomes. Merge strata.")
    n = int(crude.sum())
    odds, risk = fourfold.mantel_haenszel(each[each.sum(axis=(1, 2)) > 1], correct, conf_level)
    strata = [
        Measured(
            name,
            f"Odds ratio, {name}",
            replace(fourfold.odds_ratio(table, conf_level), p_value=math.nan) if usable else Estimate(""),
            table.sum(),
            "ratio",
            " vs ".join(_share(row[0], row.sum()) for row in table),
        )
        for name, table, usable in zip(tables.strata, each, informative, strict=True)
        if len(each) <= MOST_STRATA_SHOWN
    ]
    rows = (
        Measured("odds_ratio", "Mantel-Haenszel odds ratio", odds, n, "ratio"),
        Measured("risk_ratio", "Mantel-Haenszel risk ratio", risk, n, "ratio"),
        Measured("homogeneity", "Homogeneity of the odds ratios", fourfold.breslow_day(each, odds.estimate), n, "test"),
        Measured("crude_odds_ratio", "Crude odds ratio", fourfold.odds_ratio(crude, conf_level), n, "ratio"),
        *strata,
    )
    findings = list(tables.findings)
    if not informative.all():
        message = (
            f"{plural((~informative).sum(), 'stratum', 'strata')} lacked an exposure or an outcome, "
            "and told nothing of the odds ratio."
        )
        findings.append(Finding("too-few", tables.variables, message))
    if (contingency.expected(crude).min() / informative.sum()) < 2:
        findings.append(
            Finding("too-few", tables.variables, "The strata are small, so the test of homogeneity is unreliable.")
        )
    description = (
        f"{tables.orientation()} The common odds ratio's p is from the Cochran-Mantel-Haenszel test, "
        f"{'with' if correct else 'without'} continuity correction, over {plural(len(each), 'stratum', 'strata')}."
    )
    plotted = ("odds_ratio", "crude_odds_ratio", *tables.strata)
    return Measures(
        rows,
        f"Stratified analysis of {tables.subject}",
        description,
        conf_level,
        tuple(findings),
        plotted,
        tuple(tables.counts.ravel()),
    )


@checked
def diagnostic_accuracy(
    formula: str | ArrayLike,
    data: Data | None = None,
    *,
    event: object = None,
    positive: object = None,
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Measures:
    """Sensitivity, specificity, predictive values and likelihood ratios of ``"disease ~ test"``.

    In place of formula and data, pass ``[[true positives, false positives], [false negatives, true negatives]]``.
    The likelihood ratios' limits are those of Simel, Samsa and Matchar, J Clin Epidemiol 1991;44:763-770.
    Where patients repeat it stops, unless ``cluster=False`` takes the rows as independent.

    >>> import cardiostat as cs
    >>> round(cs.diagnostic_accuracy('cad ~ I(thal != "normal")', cs.datasets.cleveland())["accuracy"], 3)
    0.764
    """
    check_fraction("conf_level", conf_level)
    tables = _read(formula, data, event, positive, "positive", cluster)
    counts = tables.counts[0]
    if not counts.sum(axis=0).all():
        raise DataError("Accuracy needs patients both with and without the disease.")
    (tp, fp), (fn, tn) = counts.tolist()
    n = tp + fp + fn + tn
    shares = {
        ("sensitivity", "Sensitivity"): (tp, tp + fn),
        ("specificity", "Specificity"): (tn, tn + fp),
        ("ppv", "Positive predictive value"): (tp, tp + fp),
        ("npv", "Negative predictive value"): (tn, tn + fn),
        ("accuracy", "Accuracy"): (tp + tn, n),
        ("prevalence", "Prevalence"): (tp + fn, n),
    }
    rows = [
        Measured(
            key, f"{label}, %", fourfold.proportion(count, total, conf_level), total, "percent", _share(count, total)
        )
        for (key, label), (count, total) in shares.items()
    ]
    for side, table in (("positive", counts.T), ("negative", counts.T[:, ::-1])):
        ratio = replace(fourfold.risk_ratio(table, conf_level), p_value=math.nan, method="Simel's limits")
        rows.append(Measured(f"lr_{side}", f"Likelihood ratio, {side}", ratio, n, "ratio"))
    description = f"{tables.orientation('A positive test')} Predictive values hold only at this prevalence."
    plotted = ("sensitivity", "specificity", "ppv", "npv", "accuracy")
    return Measures(
        tuple(rows),
        f"Diagnostic accuracy: {tables.subject}",
        description,
        conf_level,
        tables.findings,
        plotted,
        tuple(tables.counts.ravel()),
    )
