"""Several completed copies of a cohort."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.disclosure import Tally
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count, Percent
from cardiostat.core.result import Result
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import as_list
from cardiostat.data.cohort import Cohort, Data, as_cohort
from cardiostat.data.frames import Special
from cardiostat.data.scope import Scope, Several
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

MOST_PANELS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Imputed(Special, Result):
    """``cohorts`` are the completed copies of ``original``. ``traces`` has each variable's means (copies × rounds)."""

    original: Cohort
    sets: tuple[Cohort, ...]
    ways: dict[str, str]
    how: str
    findings: tuple[Finding, ...] = ()
    traces: dict[str, Array] = field(default_factory=dict)
    used: tuple[str, ...] = ()  # the variables that the imputations knew of, where that is known
    covers = ("imputation",)
    refusal = (
        "This function cannot pool imputations; table1, glm, coxph and table2 can. Pass the .original cohort. "
        "A prediction recipe imputes inside its own folds."
    )

    @property
    def cohorts(self) -> tuple[Cohort, ...]:
        """The completed copies."""
        return self.sets

    def _each(self, verb: str, *arguments: Any, **options: Any) -> Self:
        original, *sets = (getattr(own, verb)(*arguments, **options) for own in (self.original, *self.sets))
        return replace(self, original=original, sets=tuple(sets))

    def derive(self, **expressions: str) -> Self:
        """As :meth:`Cohort.derive`, in every copy."""
        return self._each("derive", **expressions)

    def cut(self, *arguments: Any, **options: Any) -> Self:
        return self._each("cut", *arguments, **options)

    def recode(self, *arguments: Any, **options: Any) -> Self:
        return self._each("recode", *arguments, **options)

    def tidy(self) -> pd.DataFrame:
        records = [(name, int(self.original[name].isna().sum()), way) for name, way in self.ways.items()]
        return pd.DataFrame(records, columns=["variable", "missing", "method"])

    def glance(self) -> pd.DataFrame:
        complete = int(self.original.data[list(self.ways)].notna().all(axis=1).sum())
        return pd.DataFrame([{"n": len(self.original), "complete": complete, "m": len(self.sets)}])

    def methods(self) -> str:
        return self.how

    def _table(self) -> Table:
        n = len(self.original)
        rows = tuple(
            Row(
                (
                    cell(self.original.declared(row.variable).title),
                    cell(Count(row.missing), " (", Percent(100 * row.missing / n), "%)", guard=Tally((row.missing,))),
                    cell(row.method),
                )
            )
            for row in self.tidy().itertuples()
        )
        headers = (header("Variable", align="left"), header("Missing"), header("Method", align="left"))
        return RenderedTable(headers, rows, "Multiple imputation", (self.how,))

    def plot(self, kind: Literal["trace", "density"] = "trace", variables: Several = None) -> "Figure":
        """Each chain's mean by round, which should mix without a trend; or imputed beside observed values."""
        from cardiostat.plots.imputation import density_plot, trace_plot

        scope, offered = Scope(self.original), self.traces if kind == "trace" else self.ways
        by_gaps = self.tidy().sort_values("missing", ascending=False, kind="stable")["variable"]
        names = list(map(scope.names.get, as_list(variables))) or [x for x in by_gaps if x in offered][:MOST_PANELS]
        if not names or not set(names) <= set(offered):
            raise OptionError(f"There is a {kind} only for a variable that was imputed here.")
        if kind == "trace":
            caption = "The mean of the imputed values (for a category, of its level's number) by round, a line a chain."
            return trace_plot({scope.variable(name).title: self.traces[name] for name in names}, caption)
        copies, columns = list(map(Scope, self.sets)), list(map(scope.column, names))
        each = {
            c.variable.title_with_unit: (
                c.levels,
                c.values[~c.missing()],
                [own.column(c.name).values[c.missing()] for own in copies],
            )
            for c in columns
        }
        return density_plot(each, "Observed values (thick) and those imputed in each copy (thin).")


def _same(first: pd.Series, second: pd.Series) -> bool:
    """Allowing for the digits that a file or another program loses."""
    texts = [own.astype(str).str.strip().str.casefold().to_numpy() for own in (first, second)]
    a, b = (pd.to_numeric(own.astype(object), errors="coerce").astype(float).to_numpy() for own in (first, second))
    return bool(((texts[0] == texts[1]) | np.isclose(a, b, rtol=1e-5, atol=0)).all())


@checked
def as_imputed(data: Data, copies: Iterable[Data]) -> Imputed:
    """Take completed ``copies`` of ``data`` that were made elsewhere, to be pooled as those of :func:`mice` are.

    >>> as_imputed({"x": [1.5, None]}, [{"x": [1.5, 2.5]}, {"x": [1.5, 0.5]}]).tidy()["missing"].tolist()
    [1]
    """
    original = as_cohort(data)
    book = original.codebook
    sets = tuple(Cohort(as_cohort(own).data, book, log=original.log, findings=original.findings) for own in copies)
    if len(sets) < 2 or any(len(own) != len(original) or set(own.data) != set(original.data) for own in sets):
        raise DataError("At least two copies are needed, each with the rows and the columns of the data.")
    for name in original.data:
        known = original[name].notna().to_numpy()
        if not all(_same(original[name][known], own[name][known]) for own in sets):
            raise DataError(
                f"A copy differs from the data in known values of '{name}'. Keep the rows' order and the coding."
            )
        if any((own[name].isna().to_numpy() != sets[0][name].isna().to_numpy()).any() for own in sets):
            raise DataError(f"'{name}' is missing in some copies where others have a value. Complete them alike.")
    gappy = [
        name for name in original.data if np.any(original[name].isna().to_numpy() & sets[0][name].notna().to_numpy())
    ]
    how = f"Missing values were imputed {len(sets)} times."
    return Imputed(original, sets, dict.fromkeys(gappy, "imputed elsewhere"), how)
