"""Table 1: a cohort's characteristics by group."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from cardiostat.core.arguments import checked
from cardiostat.core.errors import DataError, FormulaError, OptionError, check_count, suggest
from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.progress import progress
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.words import as_list
from cardiostat.data.column import Column, complete_rows
from cardiostat.data.column_file import open_scope
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import Node
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.frames import Names
from cardiostat.data.patients import Cluster, Clusters, repeats_among
from cardiostat.data.scope import AnyData, Scope, Several
from cardiostat.describe.table1 import special
from cardiostat.describe.table1.result import OVERALL, Display, Patients, Table1
from cardiostat.describe.table1.summary import Groups, Summary, TestName, Wanted, summarise
from cardiostat.stats import multiplicity

MAX_GROUPS = 200


def _grouping(nodes: Sequence[Node], scope: Scope) -> tuple[list[Column], Groups, list[Finding]]:
    if len(nodes) > 2:
        raise FormulaError(
            'table1 takes one grouping variable and at most one stratifier, as in "~ age | group * sex".'
        )
    columns = [evaluate(node, scope) for node in nodes]
    rows, findings = complete_rows({column.name: column.missing() for column in columns})
    cells, count = np.zeros(scope.rows, np.int32), 1
    for index, column in enumerate(columns):
        if not column.is_factor:
            raise DataError(
                f"'{column.name}' is continuous, so it makes no groups. Band it with cut(), "
                f'or pass categorical=["{column.name}"] if it holds codes.'
            )
        kept, empty = column.take(rows).observed()
        findings += [f for f in (*column.variable.findings, *empty) if f.code != "coded-as-category"]
        cells[rows] += count * kept.values.astype(np.int32)
        columns[index], count = kept, count * len(kept.levels)
    if count > MAX_GROUPS:
        raise DataError(
            f"'{columns[0].name}' makes {count:,} groups, and Table 1 takes at most {MAX_GROUPS}. Merge some."
        )
    everyone = np.full(scope.rows, -1, np.int16)
    everyone[rows] = cells[rows]
    labels = columns[0].levels if columns else (OVERALL,)
    return columns, Groups(everyone, labels, count // len(labels)), findings


def _by_variable(option: str, given: Mapping[str, object], shown: Names, scope: Scope) -> dict:
    """An option's entries under the names of the table's variables. A column that is not in the table is no fault."""
    for name in given:
        if shown.find(name) is None and scope.names.find(name) is None:
            raise OptionError(f"{option} names '{name}', which is not in the table.{suggest(name, shown.all)}")
    return {found: value for name, value in given.items() if (found := shown.find(name))}


def _in_each(node: Node, scopes: Sequence[Scope]) -> list[Column]:
    learnt: dict[Any, Any] = {}
    return [evaluate(node, scope, learnt) for scope in scopes]


def _patients(clusters: Clusters, groups: Groups) -> Patients:
    strata, places = np.divmod(groups.cells.astype(int), len(groups.labels))
    counts = []
    for stratum in range(groups.strata):
        by_group = [clusters.count((strata == stratum) & (places == place)) for place in range(len(groups.labels))]
        counts.append([clusters.count(strata == stratum), *by_group])
    return Patients(clusters.count(groups.cells >= 0), np.array(counts))


def _adjust(summaries: list[Summary], method: multiplicity.Adjustment) -> None:
    raw = [summary.test.p_value if summary.test else math.nan for summary in summaries]
    for summary, adjusted in zip(summaries, multiplicity.p_adjust(raw, method), strict=True):
        summary.p_adjusted = adjusted


@checked
def table1(
    formula: str,
    data: AnyData | PathLike,
    *,
    overall: bool = True,
    p_value: bool = True,
    smd: bool = True,
    nonnormal: Several = None,
    categorical: Several = None,
    continuous: Several = None,
    tests: Mapping[str, TestName] | None = None,
    trend: bool = False,
    p_adjust: multiplicity.Adjustment = "none",
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    sections: Mapping[str, Sequence[str]] | None = None,
    percent: Literal["column", "row"] = "column",
    missing: bool = True,
    all_levels: bool = False,
    digits: int | Mapping[str, int] | None = None,
    percent_digits: int = 1,
    seed: int = DEFAULT_SEED,
    cluster: Cluster = None,
) -> Table1:
    """Describe ``"~ a + b | group"``; ``| group * stratum`` repeats the comparison within each stratum.

    Measurements get mean (SD) and Welch's test; those in ``nonnormal`` (by default, those with a skewness beyond
    ±2) get median [Q1, Q3] and a rank test. Categories get n (%) and Pearson's χ², or Fisher's test where an
    expected count is under 5. ``tests`` chooses otherwise for a variable. ``all_levels`` shows both rows of a
    binary variable. The SMD is R's tableone's (Yang and Dalton, SAS Global Forum 2012, paper 335).
    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> print(cs.table1("~ age + sex | cad", cs.datasets.cleveland(), overall=False))
    Characteristics by coronary artery disease
    ...
    Age, years      52.6 (9.5)  56.6 (7.9)  <0.001ᵃ  0.461
    Sex: male       92 (56.1%)  114 (82.0%) <0.001ᵇ  0.584
    ...
    """
    for count in (percent_digits, *(digits.values() if isinstance(digits, Mapping) else [digits or 0])):
        check_count("digits", count, least=0)
    # Asking for a median says that the variable is an amount, however few values it has.
    ranked = [name for name in as_list(nonnormal) if name not in as_list(categorical)]
    scope = open_scope(data, categorical, continuous, amounts=ranked, special=True)
    # Imputed data are described from their observed values outward.
    source, copies = scope.source, [scope, *scope.others] * bool(scope.others)
    scope = scope.like(source.original) if copies else scope
    parsed = read_formula(formula, scope, grouped=True)
    # "group ~ a + b" means the same as "~ a + b | group".
    by = [node for node in (parsed.response, *parsed.groups) if node is not None]
    nodes = [node for node in parsed.single_terms("table1") if node not in by]
    if not nodes:
        raise FormulaError(f"'{formula}' has no variable to describe. Write, for example, \"~ age + sex | group\".")
    grouping, groups, findings = _grouping(by, scope)
    if overall and grouping and OVERALL in groups.labels:
        raise DataError(f"'{grouping[0].name}' has a level called '{OVERALL}'. Rename it, or pass overall=False.")

    compared = len(groups.labels) > 1
    wanted = Wanted(p_value and compared, smd and compared, trend and compared, seed)
    chosen = {name.casefold(): test for name, test in (tests or {}).items()}
    skewed = {name.casefold() for name in as_list(nonnormal)}
    summaries: dict[str, list[Summary]] = {}
    if scope.sampling and not isinstance(cluster, bool | None):
        raise OptionError("A design gives its own tests. Leave out cluster=, or pass it to svydesign() as psu=.")
    clusters = None if scope.sampling else repeats_among(scope, cluster, slice(None))
    if clusters and clusters.name in (column.name for column in grouping):
        clusters = None
    summarise_one: Callable[..., list[Summary]] = summarise
    if scope.sampling:
        summarise_one = partial(special.weighted, scope.sampling)
    elif clusters:
        summarise_one = partial(special.clustered, clusters.design())
        findings.append(clusters.finding("summaries are of rows, and tests are clustered by it"))
    for node in progress(nodes, len(nodes), "Table 1"):
        column = evaluate(node, scope)
        key, name = column.name.casefold(), node.text if column.name in summaries else column.name
        column = Column(replace(column.variable, name=name), column.values) if name != column.name else column
        describe = partial(special.imputed, summarise_one, partial(_in_each, node, copies)) if copies else summarise_one
        is_skewed = None if nonnormal is None else key in skewed
        summaries[name] = describe(column, groups, is_skewed, chosen.get(key), wanted)
        findings += [*column.variable.findings, *(f for summary in summaries[name] for f in summary.findings)]

    shown = Names([*summaries, *(column.name for column in grouping)])
    _by_variable("nonnormal or tests", dict.fromkeys([*as_list(nonnormal), *(tests or {})]), shown, scope)
    titles, unit_of = (
        _by_variable("labels", labels or {}, shown, scope),
        _by_variable("units", units or {}, shown, scope),
    )
    variables = {name: each[0].variable for name, each in summaries.items()} | {c.name: c.variable for c in grouping}
    for name in {*titles, *unit_of}:
        old = variables[name]
        variables[name] = replace(old, label=titles.get(name, old.label), unit=unit_of.get(name, old.unit))
        for summary in summaries.get(name, []):
            summary.variable = variables[name]
    adjusted = wanted.p_value and p_adjust != "none"
    if adjusted:
        _adjust([summary for each in summaries.values() for summary in each], p_adjust)

    listed = Names(summaries)
    display = Display(
        overall=overall,
        p_value=wanted.p_value,
        smd=wanted.smd,
        trend=wanted.trend,
        adjustment=multiplicity.ADJUSTMENTS[p_adjust][1] if adjusted else "",
        percent=percent,
        missing=missing,
        all_levels=all_levels,
        skew_rule=nonnormal is None,
        digits=_by_variable("digits", digits, shown, scope)
        if isinstance(digits, Mapping)
        else {name: digits for name in summaries if digits is not None},
        percent_digits=percent_digits,
        design=source.description if scope.sampling else "",
        imputation=source.methods() if copies else "",
        sections={
            title: list(_by_variable("sections", dict.fromkeys(as_list(names)), listed, scope))
            for title, names in (sections or {}).items()
        },
    )
    group, stratifier, *_ = (*(variables[column.name] for column in grouping), None, None)
    findings = [*scope.cohort.findings, *findings, *parsed.findings]
    patients = _patients(clusters, groups) if clusters and clusters.are_patients else None
    described = tuple(map(tuple, summaries.values()))
    return Table1(described, group, stratifier, groups.sizes, display, distinct(findings), patients)
