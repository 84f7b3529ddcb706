"""An audit as numbers, as a table and as a map of what is missing."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cardiostat.core.disclosure import Tally
from cardiostat.core.errors import OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count, Number, Percent, decimals_for
from cardiostat.core.result import Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.core.words import plural
from cardiostat.data.outcome import Outcome
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

MOST_PATTERNS, MOST_MAPPED, MOST_EMPTY_ROWS = 20, 60, 5
_ABOUT_EACH = ("constant", "outliers", "zero-as-missing", "code-as-missing", "similar-levels", "non-numeric")


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """What is wrong with the data stands in ``findings``; the table describes each variable."""

    covers = ("audit",)
    variables: pd.DataFrame
    missing_patterns: pd.DataFrame | None  # None if the columns were never read together
    pairs: list[tuple[str, str, float]]
    outcome: Outcome | None
    whole: dict[str, Any]
    limit: float
    findings: tuple[Finding, ...]
    consequences: str = "The screen changed no value."

    def _group_sizes(self) -> tuple[float, ...]:
        return tuple(self.outcome.column.counts().tolist()) if self.outcome else (self.whole["n"],)

    def tidy(self) -> pd.DataFrame:
        """One row a variable. ``outliers`` counts values more than 1.5 IQR beyond the quartiles."""
        return self.variables.drop(columns=["title", "usual_min", "usual_max"])

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame([self.whole | {"findings": len(self.findings)}])

    def patterns(self) -> pd.DataFrame:
        """Which variables are missing together, commonest pattern first. The index counts the rows with each."""
        if self.missing_patterns is None:
            raise OptionError("Patterns need the columns together. Load the file with cs.read_data().")
        return self.missing_patterns.copy()

    def redundant(self) -> pd.DataFrame:
        """The pairs of predictors whose correlation is over the limit."""
        return pd.DataFrame(self.pairs, columns=["variable_1", "variable_2", "correlation"])

    def methods(self) -> str:
        return (
            "Before analysis the data were screened for missing values and codes that stand for them, implausible "
            "values, outliers and misspelt levels"
            + f", duplicates and pairs of predictors correlated above {self.limit:g}"
            * (self.missing_patterns is not None)
            + ", and for predictors that restate the outcome or run against their expected direction"
            * bool(self.outcome)
            + f". {self.consequences}"
        )

    def _row(self, row: Any, gaps: bool) -> Row:
        missing = Tally((row.missing, row.n, *((row.missing_no_event, row.missing_event) if self.outcome else ())))

        def share(count: float, total: float) -> Cell:
            return cell(Count(count), " (", Percent(100 * count / total), "%)", guard=missing) if count else cell("0")

        whole = float(row.usual_min).is_integer() and float(row.usual_max).is_integer()
        decimals = 0 if whole else decimals_for(row.usual_max - row.usual_min, 3)
        cells = [cell(row.title), cell(row.kind), share(row.missing, self.whole["n"])]
        if self.outcome and gaps:
            without, with_event = self.outcome.column.counts()
            cells += [share(row.missing_no_event, without), share(row.missing_event, with_event)]
        if row.kind == "continuous" and row.n:
            # An odd value marks its patient, so the range stops before it. Under a limit no extreme shows at all.
            low = ("<" if row.min < row.usual_min else "", Number(row.usual_min, decimals))
            high = (">" if row.max > row.usual_max else "", Number(row.usual_max, decimals))
            cells += [cell(*low, " to ", *high, guard=Tally((1,)))]
            cells += [cell(Count(row.outliers), guard=Tally((row.outliers,)))]
        else:
            cells += [cell(plural(row.distinct, "level")) if row.distinct > 0 else Cell(), Cell()]
        if self._flags:
            cells.append(cell(", ".join(self._flags.get(row.variable, ()))))
        return Row(tuple(cells), key=(row.variable,))

    @cached_property
    def _flags(self) -> dict[str, dict[str, None]]:
        """For each variable, the codes of the findings that are about it alone."""
        flags: dict[str, dict[str, None]] = defaultdict(dict)
        for finding in self.findings:
            for name in finding.variables if len(finding.variables) == 1 or finding.code in _ABOUT_EACH else ():
                flags[name][finding.code] = None
        return dict(flags)

    def _table(self) -> Table:
        gaps = bool(self.variables["missing"].any())
        groups = (
            [f"{self.outcome.name} = {level}" for level in self.outcome.column.levels] if self.outcome and gaps else []
        )
        headers = (
            header("Variable", align="left"),
            header("Kind", align="left"),
            *([header(title, spanner="Missing") for title in ("Overall", *groups)] if groups else [header("Missing")]),
            header("Values"),
            header("Outliers", note="More than 1.5 IQR beyond the quartiles, as some sound values always are."),
            *([header("Findings", align="left")] if self._flags else []),
        )
        is_empty = self.variables["n"] == 0
        needed = "the outcome and every predictor" if self.outcome else "every variable"
        note = f"{self.whole['complete']:,} of {plural(self.whole['n'], 'row')} have {needed}"
        note += ", empty columns apart." if is_empty.any() else "."
        if self.outcome:
            ratio = phrase(Number(self.whole["events_per_parameter"], 1))
            note += f" {self.outcome.statement()} A model of all predictors would have {ratio} events a coefficient."
        note += " No check found a problem." * (not self.findings)
        listed = self.variables
        if is_empty.sum() > MOST_EMPTY_ROWS and not is_empty.all():
            listed = listed[~is_empty]
            note += f" The {is_empty.sum():,} empty columns are not listed."
        rows = tuple(self._row(row, gaps) for row in listed.itertuples())
        return RenderedTable(headers, rows, "Audit of the data", (note,))

    def plot(self) -> "Figure":
        """A map of the commonest patterns of missing values."""
        from cardiostat.plots.matrices import pattern_plot

        mapped = self.variables[self.variables["distinct"] > 0]  # the columns that the patterns are of
        if mapped.empty:
            raise OptionError("No variable has values that an analysis could use, so there is nothing to map.")
        variables = mapped.sort_values("missing", ascending=False, kind="stable")
        variables = variables.head(min(MOST_MAPPED, max(15, int((variables["missing"] > 0).sum()))))
        shown = self.patterns().head(MOST_PATTERNS).reindex(columns=variables["variable"], fill_value=False)
        labels = [
            phrase(row.title, " (", Percent(100 * row.missing / self.whole["n"]), "%)")
            for row in variables.itertuples()
        ]
        caption = "Patterns of missing values (orange), with the percent missing after each variable."
        if rest := self.patterns().index[MOST_PATTERNS:].tolist():
            caption += f" Not shown: {plural(len(rest), 'rarer pattern')}, in {plural(sum(rest), 'patient')}."
        figure = pattern_plot(np.array(shown).T, labels, [f"{count:,}" for count in shown.index], caption)
        figure.counts = [*shown.index, sum(rest)]
        return figure
