"""A cohort with sampling weights."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.terminal import for_terminal
from cardiostat.core.words import join, plural
from cardiostat.data.cleaning.columns import derive
from cardiostat.data.cleaning.rows import exclude, without
from cardiostat.data.cohort import Cohort, Data, as_cohort
from cardiostat.data.encode import encode
from cardiostat.data.flow import Flow
from cardiostat.data.formula.values import defined
from cardiostat.data.frames import Special
from cardiostat.data.patients import clusters_of
from cardiostat.data.scope import Labels, Scope
from cardiostat.data.variable import Variable
from cardiostat.stats.sampling import Sampling


@checked
@dataclass(frozen=True, repr=False, eq=False)
class Survey(Special):
    """A cohort under a design; see :func:`svydesign`. The cohort's index gives each row's place in ``whole``."""

    cohort: Cohort
    whole: Sampling
    description: str
    hidden: tuple[str, ...]
    unadjusted_title = "crude"
    refusal = (
        "This function cannot honour weights; table1, glm, coxph, table2 and subgroups can. "
        "For an unweighted analysis, pass the design's .cohort."
    )

    @property
    def cohorts(self) -> tuple[Cohort, ...]:
        """The unweighted cohort, as the only item."""
        return (self.cohort,)

    @property
    def sampling(self) -> Sampling:
        return self.whole.take(self.cohort.data.index.to_numpy())

    @property
    def weights(self) -> pd.Series:
        """Each row's weight."""
        return pd.Series(self.sampling.weights, self.cohort.data.index, name="weight")

    def exclude(
        self, condition: str, reason: str | None = None, *, missing: Literal["keep", "exclude"] = "keep"
    ) -> Self:
        """As :meth:`Cohort.exclude`. The rest is a subpopulation: its errors still reflect the whole design."""
        return replace(self, cohort=exclude(self.cohort, condition, reason, missing, self.sampling.weights))

    def derive(self, **expressions: str) -> Self:
        """As :meth:`Cohort.derive`, with weighted means, SDs and quantiles."""
        cohort = self.cohort
        for name, expression in expressions.items():
            cohort = derive(cohort, name, expression, weights=self.sampling.weights)
        return replace(self, cohort=cohort)

    def cut(self, *arguments: Any, **options: Any) -> Self:
        return replace(self, cohort=self.cohort.cut(*arguments, **options))

    def recode(self, *arguments: Any, **options: Any) -> Self:
        return replace(self, cohort=self.cohort.recode(*arguments, **options))

    def declare(self, name: str, /, **fields: Any) -> Self:
        return replace(self, cohort=self.cohort.declare(name, **fields))

    def flow(self) -> Flow:
        return self.cohort.flow()

    def __len__(self) -> int:
        return len(self.cohort)

    def __repr__(self) -> str:
        return for_terminal(f"{plural(len(self), 'row')}, {self.description}; {self.sampling.df:,} degrees of freedom")


def renumbered(cohort: Cohort, *findings: Finding) -> Cohort:
    entries = map(cohort.declared, cohort.data.columns)
    return Cohort(cohort.data.reset_index(drop=True), entries, log=cohort.log, findings=(*cohort.findings, *findings))


def _weights(scope: Scope, given: Labels | None) -> tuple[str | None, Array]:
    """Their name, and each row's weight."""
    if given is None:
        return None, np.ones(scope.rows)
    found = scope.names_or_values(given, "weights")
    if isinstance(found, pd.Series):
        name, column = "the weights given", encode(found, Variable("weights", kind="continuous"))
    elif len(found) == 1:
        name, column = found[0], scope.column(found[0], "continuous")
    else:
        raise OptionError("weights= takes one column. Multiply several with derive() first.")
    if len(column.values) != scope.rows:
        raise DataError("Weights must be numbers.")
    weights = defined(column)
    if (gaps := np.isnan(weights)).any():
        raise DataError(
            f"'{name}' is missing in {plural(gaps.sum(), 'row')}. Give rows outside the sample a weight of 0."
        )
    if weights.min() < 0 or not weights.any():
        raise DataError(f"'{name}' has the weight {weights.min():g}. Weights are 0 or more, and some above 0.")
    return name, weights


def _numbered(scope: Scope, name: str) -> Array:
    column = scope.labels(name)
    if (gaps := column.missing()).any():
        raise DataError(f"'{name}' is missing in {plural(gaps.sum(), 'row')}. Every row needs one.")
    return column.values.astype(np.int64)


def _check_two_units(scope: Scope, name: str | None, row_strata: Array, unit_strata: Array) -> None:
    lonely = np.flatnonzero(np.bincount(unit_strata) == 1)
    if not len(lonely):
        return
    where = "A stratum" if name else "The design"
    if name in scope.names.all:
        where = f"{name} = {scope.cohort.data[name].iloc[(row_strata == lonely[0]).argmax()]}"
    raise DataError(f"{where} has one sampling unit, which gives no variance. Merge it with a similar stratum.")


@checked
def svydesign(
    data: Data, *, weights: Labels | None = None, strata: Labels | None = None, psu: Labels | bool | None = None
) -> Survey:
    """Data with sampling ``weights``, ``strata`` and primary sampling units, for Table 1 and regression.

    Errors are by Taylor linearisation with units drawn with replacement, as R's ``svydesign(nest = TRUE)`` (Lumley,
    Complex Surveys, 2010). Make the design first and exclude afterwards, so that the rest is a subpopulation.

    Each option is a column's name, or one value a row. Without ``psu``, the units are the patients if their identifier
    repeats, and else the rows; ``psu=False`` asks for the rows.

    >>> import cardiostat as cs
    >>> d = cs.datasets.cleveland().derive(w='ifelse(sex == "female", 2, 1)')
    >>> cs.table1("~ sex", cs.svydesign(d, weights="w")).inline("sex")
    '206 (51.5%)'
    """
    scope = Scope(as_cohort(data))
    if weights is None and strata is None and isinstance(psu, bool | None):
        raise DataError("A design needs weights=, strata= or psu=.")
    weights_name, row_weights = _weights(scope, weights)
    strata_name = None if strata is None else scope.grouping(strata, "strata")
    row_strata = _numbered(scope, strata_name) if strata_name else np.zeros(scope.rows, np.int64)
    findings = []
    if not isinstance(psu, bool | None):
        psu_name: str | None = scope.grouping(psu, "psu")
        units = _numbered(scope, str(psu_name))
    elif patients := clusters_of(scope, psu):
        psu_name, units = patients.name, patients.numbers
        if len(np.unique(row_strata * scope.rows + units)) > patients.count():
            raise DataError(
                f"'{psu_name}' repeats, and some patients have rows in several strata of '{strata_name}'. A patient is "
                "sampled once, in one stratum: leave out strata=, or pass psu=False if the rows are independent."
            )
        findings.append(patients.finding("they are the sampling units", option="psu"))
    else:
        psu_name, units = None, np.arange(scope.rows)
    if psu_name:
        units = pd.factorize(row_strata * scope.rows + units)[0]
    unit_strata = np.zeros(units.max() + 1, np.int64)
    unit_strata[units] = row_strata
    _check_two_units(scope, strata_name, row_strata, unit_strata)

    if (strata_name or not isinstance(psu, bool | None)) and any(step.excluded for step in scope.cohort.log):
        message = (
            "Rows were excluded before the design was made, so lost units cannot count. Exclude after svydesign()."
        )
        findings.append(Finding("rows-dropped", (), message))
    cohort = renumbered(scope.cohort, *findings)
    if not row_weights.all():
        cohort = without(cohort, row_weights == 0, "A weight of 0", 0)
    roles = {"weighted by": weights_name, "in strata of": strata_name, "in clusters of": psu_name}
    description = join(f"{role} {name}" for role, name in roles.items() if name)
    hidden = tuple(name for given in (weights, strata, psu) for name in scope.columns_in(given))
    return Survey(cohort, Sampling(row_weights, units, unit_strata), description, hidden)
