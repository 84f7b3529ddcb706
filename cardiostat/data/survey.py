"""A cohort with sampling weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.words import join, plural
from cardiostat.data.cleaning.rows import without
from cardiostat.data.cohort import Cohort, Data, as_cohort
from cardiostat.data.flow import Flow
from cardiostat.data.formula.values import defined
from cardiostat.data.frames import Special
from cardiostat.data.scope import Scope
from cardiostat.stats.sampling import Sampling


@checked
@dataclass(frozen=True, repr=False, eq=False)
class Survey(Special):
    """A cohort under a design; see :func:`svydesign`. The cohort's index gives each row's place in ``whole``."""

    cohort: Cohort
    whole: Sampling
    description: str
    hidden: tuple[str, ...]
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

    def exclude(self, condition: str, reason: str | None = None, **options: Any) -> Self:
        """As :meth:`Cohort.exclude`. The rest is a subpopulation: its errors still reflect the whole design."""
        return replace(self, cohort=self.cohort.exclude(condition, reason, **options))

    def derive(self, **expressions: str) -> Self:
        return replace(self, cohort=self.cohort.derive(**expressions))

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
        return f"{plural(len(self), 'row')}, {self.description}; {self.sampling.df:,} degrees of freedom"


def renumbered(cohort: Cohort, *findings: Finding) -> Cohort:
    entries = map(cohort.declared, cohort.data.columns)
    return Cohort(cohort.data.reset_index(drop=True), entries, log=cohort.log, findings=(*cohort.findings, *findings))


@checked
def svydesign(data: Data, *, weights: str | None = None, strata: str | None = None, psu: str | None = None) -> Survey:
    """Data with sampling ``weights``, ``strata`` and primary sampling units, for Table 1 and regression.

    Errors are by Taylor linearisation with units drawn with replacement, as R's ``svydesign(nest = TRUE)`` (Lumley,
    Complex Surveys, 2010). Make the design first and exclude afterwards, so that the rest is a subpopulation.

    >>> import cardiostat as cs
    >>> d = cs.datasets.cleveland().derive(w='ifelse(sex == "female", 2, 1)')
    >>> cs.table1("~ sex", cs.svydesign(d, weights="w")).inline("sex")
    '206 (51.5%)'
    """
    scope = Scope(as_cohort(data))
    names = {
        what: scope.names.get(name) for what, name in {"weights": weights, "strata": strata, "psu": psu}.items() if name
    }
    if not names:
        raise DataError("A design needs weights=, strata= or psu=.")
    labels = {what: scope.labels(name) for what, name in names.items() if what != "weights"}
    own = defined(scope.column(names["weights"], "continuous")) if weights else np.ones(scope.rows)
    for what, gaps in (
        {"weights": np.isnan(own)} | {what: column.missing() for what, column in labels.items()}
    ).items():
        if gaps.any():
            way_out = "Give rows outside the sample a weight of 0" if what == "weights" else "Every row needs one"
            raise DataError(f"'{names[what]}' is missing in {plural(gaps.sum(), 'row')}. {way_out}.")
    if own.min() < 0 or not own.any():
        raise DataError(f"'{names['weights']}' has the weight {own.min():g}. Weights are 0 or more, and some above 0.")
    layers = labels["strata"].values.astype(np.int64) if strata else np.zeros(scope.rows, np.int64)
    units = (
        pd.factorize(layers * scope.rows + labels["psu"].values.astype(np.int64))[0] if psu else np.arange(scope.rows)
    )
    of_unit = np.zeros(units.max() + 1, np.int64)
    of_unit[units] = layers
    if len(lonely := np.flatnonzero(np.bincount(of_unit) == 1)):
        where = (
            f"{names['strata']} = {scope.cohort[names['strata']].iloc[(layers == lonely[0]).argmax()]}"
            if strata
            else "The design"
        )
        raise DataError(f"{where} has one sampling unit, which gives no variance. Merge it with a similar stratum.")
    findings = []
    if (strata or psu) and any(step.excluded for step in scope.cohort.log):
        message = (
            "Rows were excluded before the design was made, so lost units cannot count. Exclude after svydesign()."
        )
        findings.append(Finding("rows-dropped", (), message))
    cohort = renumbered(scope.cohort, *findings)
    cohort = cohort if own.all() else without(cohort, own == 0, "A weight of 0", 0)
    words = {"weights": "weighted by", "strata": "in strata of", "psu": "in clusters of"}
    description = join(f"{words[what]} {name}" for what, name in names.items())
    return Survey(cohort, Sampling(own, units, of_unit), description, tuple(names.values()))
