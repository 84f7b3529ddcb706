"""Verbs that drop rows."""

import re

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.core.words import as_list, join, plural
from cardiostat.data.cleaning.scope import CleaningScope, compute
from cardiostat.data.cohort import Cohort
from cardiostat.data.flow import Step
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import read_expression
from cardiostat.data.formula.values import truth
from cardiostat.data.frames import Names
from cardiostat.data.scope import Several
from cardiostat.data.variable import Variable


def without(
    cohort: Cohort, dropped: Array, reason: str, unknown: int = 0, findings: tuple[Finding, ...] = ()
) -> Cohort:
    return cohort.changed(cohort.data[~dropped], Step(reason, int(dropped.sum()), unknown), findings=findings)


def _for_the_log(condition: str, variables: list[Variable]) -> str:
    """The log enters reports, so a condition that picks patients by their identifier or their text is not quoted."""
    personal = [
        variable.name
        for variable in variables
        if variable.kind in ("identifier", "text", "non-numeric") or any(x in condition for x, _ in variable.remarks)
    ]
    return f"Chosen by {join(personal)}" if personal and re.search("==|!=|%in%", condition) else condition


def exclude(cohort: Cohort, condition: str, reason: str | None, missing: str, weights: Array | None = None) -> Cohort:
    scope = CleaningScope(cohort, weights)
    met = truth(compute(scope, condition))
    names = tuple(dict.fromkeys(names_in(read_expression(condition, Names(cohort.data.columns)))))
    condition = _for_the_log(condition, [scope.variable(name) for name in names])
    reason = reason or condition
    unknown = np.isnan(met)
    if not unknown.any():
        return without(cohort, met == 1, reason)
    if missing == "exclude":
        return without(without(cohort, met == 1, reason), unknown[met != 1], f"{reason}: not known")
    message = (
        f"Whether {condition} is not known for {plural(unknown.sum(), 'row')}, which stayed in. "
        'To drop them too, pass missing="exclude".'
    )
    return without(cohort, met == 1, reason, int(unknown.sum()), (Finding("missing-condition", names, message),))


def drop_duplicates(cohort: Cohort, on: Several) -> Cohort:
    keys = list(map(Names(cohort.data.columns).get, as_list(on)))
    if not keys:
        return without(cohort, cohort.data.duplicated().to_numpy(), "Duplicate record")
    # Two rows that both lack an identifier are not thereby one patient.
    unknown = cohort.data[keys].isna().any(axis=1).to_numpy()
    repeated = cohort.data.duplicated(keys).to_numpy() & ~unknown
    differing = int((repeated & ~cohort.data.duplicated().to_numpy()).sum())
    message = (
        f"{plural(differing, 'row')} with a repeated {join(keys)} differed from the first, which was the one kept."
    )
    findings = (Finding("duplicate-ids", tuple(keys), message),) if differing else ()
    return without(cohort, repeated, f"Repeated {join(keys)}", int(unknown.sum()), findings)
