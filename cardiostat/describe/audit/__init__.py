"""What is wrong with these data?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import FormulaError, check_fraction
from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Percent
from cardiostat.core.progress import progress
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.style import phrase
from cardiostat.core.words import join, plural, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import Column
from cardiostat.data.column_file import ColumnFile, open_scope
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Several
from cardiostat.data.variable import ANALYSABLE, Variable
from cardiostat.describe.audit import outcome as against_outcome, rows, values
from cardiostat.describe.audit.result import Audit
from cardiostat.describe.ranking.scores import Score
from cardiostat.stats import contingency, fisher
from cardiostat.stats.multiplicity import p_adjust
from cardiostat.stats.outliers import tukey_limits
from cardiostat.stats.ranks import runs

MUCH_MISSING = 0.05
COLUMNS = ["variable", "title", "kind", "n", "missing", "missing_event", "missing_no_event", "p_missing", "distinct"]
COLUMNS += ["min", "max", "usual_min", "usual_max", "outliers"]
# How a column was typed is no fault of the data.
_NOT_REPEATED = ("coded-as-category",)


def _missingness(variable: Variable, missing: Array, outcome: Outcome | None) -> dict[str, Any]:
    gaps = int(missing.sum())
    row: dict[str, Any] = {"variable": variable.name, "title": variable.title_with_unit, "kind": variable.kind}
    row |= {"n": len(missing) - gaps, "missing": gaps}
    if outcome:
        counts = (
            contingency.cross_tabulate(missing.view(np.int8), 2, outcome.y, 2)[1:, 1:]
            if gaps
            else np.zeros((2, 2), int)
        )
        row |= {"missing_no_event": counts[1, 0], "missing_event": counts[1, 1]}
        if counts.sum(axis=1).all():
            test = (
                fisher.fisher_p(counts, DEFAULT_SEED) if contingency.is_sparse(counts) else contingency.pearson(counts)
            )
            row["p_missing"] = test.p_value
    return row


def _inspect(column: Column) -> tuple[dict[str, Any], list[Finding]]:
    """One column's summary and findings."""
    name = column.name
    findings: list[Finding] = []
    row: dict[str, Any] = {"distinct": int(np.count_nonzero(column.counts()))} if column.is_factor else {}
    numbers = column.level_numbers()
    if column.is_factor:
        findings += values.check_levels(column)
        ordered = np.empty(0) if numbers is None else np.repeat(np.sort(numbers), column.counts()[np.argsort(numbers)])
    else:
        ordered = np.sort(column.values[~column.missing()])
        low, high = tukey_limits(ordered, 1.5)
        row = {"distinct": len(runs(ordered)[0]), "outliers": int(((ordered < low) | (ordered > high)).sum())}
    if len(ordered):
        row |= {"min": ordered[0], "max": ordered[-1], "usual_min": ordered[0], "usual_max": ordered[-1]}
        if infinite := np.isinf(ordered).sum():
            findings.append(
                Finding("out-of-range", (name,), f"'{name}' is infinite in {plural(infinite, 'row')}. Correct them.")
            )
        else:
            found, odd = values.check_numbers(column, ordered)
            findings += found
            usual = ordered[~np.isin(ordered, odd)] if len(odd) else ordered
            # A column that is mostly one value has no spread to be far from.
            if len(usual) and usual[0] < usual[-1]:
                row |= {"usual_min": usual[0], "usual_max": usual[-1]}
    return row, findings


def _check_constant(table: pd.DataFrame) -> Iterator[Finding]:
    """An export may hold hundreds of unused fields, so they are told of together."""
    for distinct_values, state in ((0, "no values"), (1, "the same value in every row")):
        names = tuple(table["variable"][table["distinct"] == distinct_values])
        if len(names) == 1:
            yield Finding("constant", names, f"'{names[0]}' has {state}, so it can explain nothing. Leave it out.")
        elif names:
            message = f"{len(names):,} columns have {state}, so they can explain nothing: {quoted(names)}."
            yield Finding("constant", names, f"{message} Leave them out.")


def _check_missing(table: pd.DataFrame, n: int, outcome: Outcome | None) -> Iterator[Finding]:
    table = table[table["distinct"] > 0]  # no model takes an empty column, a date or free text
    much = table[table["missing"] > MUCH_MISSING * n].sort_values("missing", ascending=False, kind="stable")
    if len(much):
        shares = join(
            phrase(f"'{row.variable}' (", Percent(100 * row.missing / n, 0), "%)") for row in much.itertuples()
        )
        message = f"Much is missing in {shares}. A model on complete rows loses these patients; consider imputing."
        yield Finding("missing", tuple(much["variable"]), message)
    if outcome and (uneven := tuple(table["variable"][p_adjust(table["p_missing"], "BH") < 0.01])):
        message = (
            f"Whether {quoted(uneven)} is known depends on the outcome. Complete rows may then mislead, and a model "
            "may learn the outcome from the gaps."
        )
        yield Finding("missing-by-outcome", uneven, message)


def _patterns(masks: dict[str, Array], n: int) -> pd.DataFrame:
    gaps = pd.DataFrame({name: mask for name, mask in masks.items() if mask.any()}, index=range(n))
    if gaps.empty:
        return pd.DataFrame(index=pd.Index([n], name="rows"))
    packed = np.ascontiguousarray(np.packbits(gaps.to_numpy(), axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    return gaps.iloc[first].set_axis(pd.Index(counts, name="rows")).sort_index(ascending=False, kind="stable")


@checked
def audit(
    formula: str,
    data: Data | ColumnFile | PathLike,
    *,
    event: object = None,
    correlation: float = 0.9,
    categorical: Several = None,
    continuous: Several = None,
) -> Audit:
    """Screen ``"outcome ~ predictors"``, or ``"~ ."``, for the errors that come before the first test.

    It looks for missing values and their disguises, values out of the codebook's range, outliers, duplicates,
    misspelt levels, constant columns, pairs correlated above ``correlation``, predictors that restate the outcome,
    too few events, and associations against the codebook's expected directions. It changes nothing.
    Huebner and others, Observational Studies 2018;4:171-192.

    >>> import cardiostat as cs
    >>> [finding.code for finding in cs.audit("cad ~ .", cs.datasets.cleveland(), event="no").findings]
    ['reversed-outcome']
    """
    check_fraction("correlation", correlation)
    scope = open_scope(data, categorical, continuous)
    parsed = read_formula(formula, scope)
    outcome = None if parsed.response is None else as_outcome(read_response(parsed, scope), event)
    named = [scope.names.get(name) for node in parsed.factors for name in names_in(node)]
    names = list(dict.fromkeys([*named, *(name for finding in parsed.findings for name in finding.variables)]))
    if not names:
        raise FormulaError(f"'{formula}' names no variable to audit. Write \"~ .\" for all.")

    records, usable, findings = [], [], []
    masks: dict[str, Array] = {}
    scores: list[Score] = []
    complete = np.ones(scope.rows, bool) if outcome is None else outcome.y >= 0
    for name in progress(names, len(names), "Auditing"):
        variable = scope.variable(name)
        column = scope.column(name) if variable.kind in ANALYSABLE else None
        missing = column.missing() if column else scope.holding(name).data[name].isna().to_numpy()
        row, own = _inspect(column) if column else ({}, [])
        records.append(_missingness(variable, missing, outcome) | row)
        findings += [*(f for f in variable.findings if f.code not in _NOT_REPEATED), *own]
        if scope.in_memory and column and row["distinct"]:
            masks[name] = missing
        if column and row["distinct"]:
            complete &= ~missing
        if column and row["distinct"] > 1 and not np.isinf(column.values).any():
            column = column.observed()[0]
            scores += against_outcome.areas([column], outcome) if outcome else []
            usable.append(column if scope.in_memory else column.emptied())
    table, pairs = pd.DataFrame(records, columns=COLUMNS), []
    if scope.in_memory:
        pairs = rows.correlated_pairs(usable, correlation)
        findings += [*rows.check_duplicates(scope), *rows.check_redundancy(pairs), *rows.check_combinations(usable)]
    else:
        message = "Read a column at a time, the file was not checked for duplicates, redundant pairs or joint outliers."
        findings.append(Finding("not-checked", (), message))
    findings += [*_check_constant(table), *_check_missing(table, scope.rows, outcome)]
    whole: dict[str, Any] = {"n": scope.rows, "complete": int(complete.sum())}
    if outcome:
        fewer, parameters = int(outcome.column.counts().min()), sum(max(len(c.levels) - 1, 1) for c in usable)
        whole |= {"events": int((outcome.y == 1).sum()), "events_per_parameter": fewer / max(parameters, 1)}
        findings[:0] = [
            *against_outcome.check_directions(usable, scores, outcome),
            *against_outcome.check_leaks(usable, scores, outcome),
        ]
        findings += against_outcome.check_events(fewer, parameters, outcome)
        if unknown := int((outcome.y < 0).sum()):
            findings.append(
                Finding(
                    "missing",
                    (outcome.name,),
                    f"The outcome is missing in {plural(unknown, 'row')}, which no analysis of it can use.",
                )
            )
    return Audit(
        table,
        _patterns(masks, scope.rows) if scope.in_memory else None,
        pairs,
        outcome,
        whole,
        correlation,
        distinct((*scope.cohort.findings, *findings)),
    )
