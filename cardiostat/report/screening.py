"""What ``analyze`` sets right or sets aside in a raw file, before any analysis."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cardiostat.core.errors import OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural, quoted
from cardiostat.data.cohort import Cohort
from cardiostat.data.column import Column
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import Formula, named_in, read_formula
from cardiostat.data.kinds import name_words
from cardiostat.data.missing_codes import codes_known_elsewhere, describe_codes, undeclared_codes
from cardiostat.data.outcome import Outcome
from cardiostat.data.scope import Scope
from cardiostat.data.variable import ANALYSABLE
from cardiostat.describe.hindsight import after_outcome

MOST_NAMED = 30
# The names that NHANES, BRFSS and NHIS use, and plain ones.
_OF_SURVEY_DESIGN = re.compile(
    r"sdmv(?:psu|stra)|wt(?:mec|int|saf|dr)\w*|llcpwt|ststr|p?psu|pstrat|wtfa\w*"
    r"|(?:p|sampl(?:e|ing)|survey|design)(?:weights?|wt|wgt)"
)


def without_columns(cohort: Cohort, names: Collection[str]) -> Cohort:
    kept = [name for name in cohort.data.columns if name not in names]
    return Cohort(cohort.data[kept], map(cohort.declared, kept), log=cohort.log, findings=cohort.findings)


def _predictors(formula: Formula, scope: Scope) -> list[str]:
    names = dict.fromkeys(name for node in formula.factors for name in names_in(node))
    return [name for name in names if scope.variable(name).kind in ANALYSABLE]


def with_codes_as_missing(formula: str, scope: Scope, as_given: Collection[str]) -> tuple[Cohort, list[Finding]]:
    """Codes such as 999, and infinite values, made missing in all columns but those to take ``as_given``."""
    parsed, cohort = read_formula(formula, scope), scope.cohort
    outcome = list(names_in(parsed.response)) if parsed.response else []
    entries = {name: cohort.declared(name) for name in cohort.data.columns}
    names = dict.fromkeys([*outcome, *_predictors(parsed, scope)])
    found = {
        x: undeclared_codes(scope.column(x))
        for x in names
        if x not in as_given and scope.variable(x).kind in ANALYSABLE
    }
    known = {code for codes in found.values() for code in codes}
    findings = []
    for name, codes in found.items():
        column = scope.column(name)
        if known:
            codes |= codes_known_elsewhere(column, known)
        if codes:
            message = (
                f"{describe_codes(name, codes)}, apart from all other values. That was taken as not known. "
                "If it is a true amount, give the column a range that admits it in the codebook."
            )
            findings.append(Finding("code-as-missing", (name,), message))
        if infinite := int(np.isinf(column.values).sum()):
            message = f"'{name}' is infinite in {plural(infinite, 'row')}. That was taken as not known."
            findings.append(Finding("out-of-range", (name,), message))
            codes |= {np.inf: 0, -np.inf: 0}
        if codes:
            entries[name] = entries[name].updated(missing=(*entries[name].missing, *codes))
    if findings:
        cohort = Cohort(cohort.data, entries, log=cohort.log, findings=cohort.findings)
    return cohort, findings


@dataclass(frozen=True)
class Screened:
    """``described`` is the cohort for Table 1; ``predictors`` also lacks the columns that follow the outcome."""

    described: Cohort
    predictors: Cohort
    findings: tuple[Finding, ...]


def _distinct_values(column: Column) -> int:
    """0, 1, or 2 for two and more."""
    known = column.values[~column.missing()]
    return 0 if not len(known) else 1 + int(known.min() != known.max())


def _without_information(columns: list[Column]) -> Iterator[Finding]:
    for count, state in ((0, "no values"), (1, "one value only")):
        if names := tuple(column.name for column in columns if _distinct_values(column) == count):
            yield Finding("constant", names, f"Left out, having {state}: {quoted(names)}.")


def _hindsight(reasons: dict[str, str], kept: Collection[str]) -> Iterator[Finding]:
    left_out = {name: reason for name, reason in reasons.items() if name not in kept}
    for reason in dict.fromkeys(left_out.values()):
        names = tuple(name for name in left_out if left_out[name] == reason)
        subject = f"{quoted(names, MOST_NAMED)}, since {'it' if len(names) == 1 else 'each'}"
        yield Finding("after-outcome", names, f"Left out of rankings, odds ratios and prediction: {subject} {reason}.")
    for name in (name for name in reasons if name in kept):
        message = f"'{name}' was kept as you asked, though it {reasons[name]}. "
        yield Finding("leakage", (name,), message + "Unless it was known beforehand, results that use it mislead.")


def _survey_design(names: list[str]) -> Iterator[Finding]:
    if found := tuple(name for name in names if _OF_SURVEY_DESIGN.fullmatch("".join(name_words(name)))):
        message = (
            f"Left out, as a survey's weights, strata or sampling units: {quoted(found)}. This report is unweighted: "
            "it describes the sample and not the population, and its limits may be too narrow. The manual's page on "
            "weights shows how to analyse under the design."
        )
        yield Finding("left-out", found, message)


def screen(formula: str, scope: Scope, outcome: Outcome, exclude: list[str], keep: list[str]) -> Screened:
    """Only columns that the formula's dot stands for are left out unasked. One that is named stays."""
    parsed = read_formula(formula, scope)
    exclude = [scope.names.get(name) for name in exclude]
    named = named_in(parsed, scope)
    used = {name for node in (parsed.response, *parsed.factors) if node for name in names_in(node)}
    kept = (named & used) | {scope.names.get(name) for name in keep}
    if both := [name for name in exclude if name in kept]:
        raise OptionError(f"{quoted(both)} is both excluded and asked for. Choose one.")
    # An identifier is no predictor in any case, and is needed to tell whether patients repeat.
    dropped = {name for name in exclude if scope.variable(name).kind != "identifier"} - named
    findings = [Finding("left-out", tuple(exclude), f"Left out as you asked: {quoted(exclude, MOST_NAMED)}.")]
    findings = findings if exclude else []

    known = outcome.y >= 0
    names = [name for name in _predictors(parsed, scope) if name not in exclude]
    design = list(_survey_design([name for name in names if name not in kept]))
    dropped.update(name for finding in design for name in finding.variables)
    names = [name for name in names if name not in dropped]
    columns = [scope.column(name).take(slice(None) if known.all() else known) for name in names]
    sources = [scope.variable(name) for name in names_in(parsed.response)] if parsed.response else []
    reasons = after_outcome([c for c in columns if _distinct_values(c) > 1], outcome.y[known], sources)
    uninformative = list(_without_information([column for column in columns if column.name not in kept]))
    dropped.update(name for finding in uninformative for name in finding.variables)

    described = without_columns(scope.cohort, dropped)
    predictors = without_columns(described, set(reasons) - kept)
    return Screened(described, predictors, (*_hindsight(reasons, kept), *findings, *design, *uninformative))


def in_methods(recoded: Sequence[Finding], screened: Screened) -> str:
    """What was done to the data, for the methods section."""
    sentences = []
    if changed := [name for finding in recoded for name in finding.variables]:
        columns = quoted(list(dict.fromkeys(changed)), MOST_NAMED)
        sentences.append(f"Infinite values and customary codes for not known were taken as missing in {columns}.")
    else:
        sentences.append("The screen changed no value.")
    if later := [
        name for finding in screened.findings if finding.code == "after-outcome" for name in finding.variables
    ]:
        sentences.append(
            "Columns judged, by name and behaviour, to be recorded at or after the outcome were left out of rankings, "
            f"odds ratios and prediction: {quoted(later, MOST_NAMED)}."
        )
    return " ".join(sentences)
