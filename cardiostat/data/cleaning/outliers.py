"""Dropping or capping outliers."""

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.words import as_list, join, plural, quoted
from cardiostat.data.cleaning.rows import without
from cardiostat.data.cohort import Cohort
from cardiostat.data.flow import Step
from cardiostat.data.missing_codes import refuse_codes
from cardiostat.data.scope import Scope, Several
from cardiostat.stats.outliers import Box, check_rule, ellipsoid, rule_in_words, tukey_limits


def _capped(
    cohort: Cohort, variables: Several, method: str, k: float, alpha: float
) -> tuple[list[str], Array, Array, str]:
    """The variables, their values (variables × rows) before and after capping, and the rule in words."""
    check_rule(method, k, alpha)
    rule = rule_in_words(method, k, alpha)
    scope = Scope(cohort)
    names = list(dict.fromkeys(map(scope.names.get, as_list(variables))))
    if method == "range":
        names = names or [name for name in scope.names.all if cohort.declared(name).range]
        if bare := [name for name in names if not cohort.declared(name).range]:
            raise DataError(f"{quoted(bare)} has no plausible range. Give it one with declare() or in the codebook.")
    else:
        names = names or [name for name in scope.names.all if scope.variable(name).kind == "continuous"]
    if not names:
        raise DataError(f"No variable {'has a plausible range' if method == 'range' else 'is continuous'}. Name some.")
    x = np.array([scope.column(name).numbers() for name in names])
    if method == "mahalanobis":
        if (region := ellipsoid(x, alpha)) is None:
            raise DataError(
                f"Too few complete, varying rows for a Mahalanobis distance in {quoted(names)}. Name fewer variables."
            )
        return names, x, region.pulled_in(x), rule
    limits = np.array(
        [tukey_limits(row, k) if method == "iqr" else cohort.declared(n).range for n, row in zip(names, x, strict=True)]
    )
    if method == "iqr" and (flat := [name for name, (low, _) in zip(names, limits, strict=True) if np.isinf(low)]):
        rule += f"; none looked for in {join(flat)}, where the quartiles coincide"
    return names, x, Box(limits).pulled_in(x), rule


def drop(cohort: Cohort, variables: Several, method: str, k: float, alpha: float) -> Cohort:
    names, x, capped, rule = _capped(cohort, variables, method, k, alpha)
    outside = (np.abs(x - capped) > 0).any(axis=0)
    return without(
        cohort, outside, f"Outlier in {join(names, last='or')}: {rule}", int((np.isnan(x).any(axis=0) & ~outside).sum())
    )


def cap(cohort: Cohort, variables: Several, method: str, k: float, alpha: float) -> Cohort:
    names, x, capped, rule = _capped(cohort, variables, method, k, alpha)
    for name in names:  # a capped code would pass for an amount
        refuse_codes(Scope(cohort).column(name))
    moved, data, entries = np.abs(x - capped) > 0, cohort.data.copy(deep=False), []
    for name, values, count in zip(names, capped, moved.sum(axis=1), strict=True):
        if count:
            data[name] = values
            entries.append(cohort.declared(name).updated(levels=(), reference=None, event=None))
    description = f"Outliers in {join(names)} ({rule}) were capped in {plural(moved.any(axis=0).sum(), 'row')}."
    return cohort.changed(data, Step(description), entries)
