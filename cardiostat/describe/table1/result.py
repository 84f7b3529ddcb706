"""Table 1 as numbers, as a table, and in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import NO_VALUE, Count, Number, Part, Percent, PValue, decimals_for
from cardiostat.core.result import Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Cell, Header, Row, Table, cell, header
from cardiostat.core.words import join, sentence_case
from cardiostat.data.variable import Variable
from cardiostat.describe.table1.guards import MISSING, VariableGuards, header_guard
from cardiostat.describe.table1.summary import SKEWED, Summary
from cardiostat.stats.estimate import Estimate
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

OVERALL = "Overall"
Strata = tuple[Summary, ...]


@dataclass(frozen=True)
class Display:
    overall: bool
    p_value: bool
    smd: bool
    trend: bool
    adjustment: str
    percent: Literal["column", "row"]
    missing: bool
    all_levels: bool
    skew_rule: bool
    digits: dict[str, int]
    percent_digits: int
    sections: dict[str, list[str]]
    design: str = ""
    imputation: str = ""


@dataclass(frozen=True)
class Patients:
    """Where they repeat: how many there are, and for each stratum, how many have a row overall and in each group."""

    total: int
    by_column: Array


@dataclass(frozen=True, repr=False)
class Table1(Result):
    """Characteristics by group. ``sizes`` is strata × groups; ``summaries`` has one entry a variable."""

    covers = ("characteristics",)
    summaries: tuple[Strata, ...]
    group: Variable | None
    stratifier: Variable | None
    sizes: Array
    display: Display
    findings: tuple[Finding, ...]
    patients: Patients | None = None

    def _columns(self) -> list[tuple[int, str]]:
        """The places in a summary's arrays that are shown, with their labels."""
        labels = list(enumerate((OVERALL, *(self.group.levels if self.group else ()))))
        return labels if self.display.overall or not self.group else labels[1:]

    def _percents(self, summary: Summary) -> Array:
        assert summary.counts is not None
        counts = summary.counts if summary.weighted is None else summary.weighted
        with np.errstate(invalid="ignore"):
            return 100 * counts / (counts[:, :1] if self.display.percent == "row" else counts.sum(axis=0))

    def _comparisons(self, summary: Summary) -> list[tuple[str, float, str | None]]:
        def tested(test: Estimate | None) -> tuple[float, str | None]:
            return (test.p_value, test.method) if test else (math.nan, None)

        display = self.display
        offered = [
            (display.p_value, "p_value", *tested(summary.test)),
            (display.adjustment, "p_adjusted", summary.p_adjusted, display.adjustment),
            (display.trend, "p_trend", *tested(summary.trend)),
            (display.smd, "smd", summary.smd, None),
        ]
        return [(stat, value, method) for shown, stat, value, method in offered if shown]

    def _records(self, summary: Summary) -> Iterator[tuple[Any, ...]]:
        percents = None if summary.counts is None else self._percents(summary)
        for place, group in self._columns():
            for stat, values in {"n": summary.n, "missing": summary.missing, **summary.stats}.items():
                yield None, group, stat, values[place], None
            if summary.counts is not None and percents is not None:
                for level, count, percent in zip(summary.variable.levels, summary.counts, percents, strict=True):
                    yield level, group, "count", count[place], None
                    yield level, group, "percent", percent[place], None
        yield from ((None, None, *comparison) for comparison in self._comparisons(summary))

    def tidy(self) -> pd.DataFrame:
        strata = self.stratifier.levels if self.stratifier else ("",)
        records = [
            (summary.variable.name, *record, stratum)
            for summaries in self.summaries
            for stratum, summary in zip(strata, summaries, strict=True)
            for record in self._records(summary)
        ]
        frame = pd.DataFrame(records, columns=["variable", "level", "group", "stat", "value", "method", "stratum"])
        return frame.astype({"value": float}).drop(columns=[] if self.stratifier else "stratum")

    def glance(self) -> pd.DataFrame:
        by = self.group.name if self.group else None
        row = {"n": self.sizes.sum(), "variables": len(self.summaries), "by": by, "groups": self.sizes.shape[1]}
        if self.patients:
            row["patients"] = self.patients.total
        return pd.DataFrame([row])

    def _each(self) -> list[Summary]:
        return [summary for summaries in self.summaries for summary in summaries]

    def _forms(self) -> str:
        each = self._each()
        forms = {
            "mean (SD)": any("mean" in summary.stats for summary in each),
            "median [Q1, Q3]": any("median" in summary.stats for summary in each),
            "n (row %)" if self.display.percent == "row" else "n (%)": any(not summary.stats for summary in each),
        }
        return join((form for form, used in forms.items() if used), last="or")

    def topics(self) -> tuple[str, ...]:
        return (*self.covers, *["weights"] * bool(self.display.design), *["imputation"] * bool(self.display.imputation))

    def _source(self) -> str:
        if self.display.design:
            return f"Patients are {self.display.design}. N and n count patients; all else is weighted."
        return self.display.imputation and f"{self.display.imputation} Values are means over the copies."

    def methods(self) -> str:
        each, display = self._each(), self.display
        text = [f"Characteristics are given as {self._forms()}, among patients with a known value."]
        if display.skew_rule and any("median" in summary.stats for summary in each):
            text.append(f"Medians were used where the skewness, blind to group, was beyond ±{SKEWED:g}.")
        if tests := dict.fromkeys(summary.test.method for summary in each if summary.test):
            text.append(f"Groups were compared by {join(tests)}, two-sided.")
        if trends := dict.fromkeys(summary.trend.method for summary in each if summary.trend):
            text.append(f"Trend across groups was tested by {join(trends)}.")
        if display.adjustment:
            text.append(f"P-values were adjusted by the {display.adjustment} method.")
        if display.smd:
            text.append(
                "Balance is given as the absolute standardised mean difference (Yang and Dalton's for categories)."
            )
        return " ".join((*text, self._source())).strip()

    def _headers(self) -> list[Header]:
        display, headers = self.display, [header("Characteristic", align="left")]
        for index, sizes in enumerate(self.sizes):
            stratum = f"{self.stratifier.title}: {self.stratifier.levels[index]}" if self.stratifier else ""
            for place, label in self._columns():
                by_group = self.group is not None and place > 0
                over = stratum or (self.group.title if self.group and by_group else "")
                size, guard = Count(sizes[place - 1] if by_group else sizes.sum()), partial(header_guard, sizes, place)
                parts: list[Part] = [label, "\nN = ", size]
                if self.patients:
                    patients = self.patients.by_column[index]
                    parts += [" rows,\n", Count(patients[place]), " patients"]
                    guard = partial(header_guard, patients[1:], place)
                headers.append(Header(cell(*parts, guard=guard), over))
            titles = {
                "p": display.p_value,
                "Adjusted p": display.adjustment,
                "p for trend": display.trend,
                "SMD": display.smd,
            }
            headers += [header(title, spanner=stratum) for title, shown in titles.items() if shown]
        return headers

    def _comparison_cells(self, summary: Summary, guards: VariableGuards) -> list[Cell]:
        reason = next((f.message for f in summary.findings if f.code in ("too-few", "constant")), None)
        cells = []
        for stat, value, method in self._comparisons(summary):
            notes = {
                "p_adjusted": f"Adjusted by the {method} method.",
                "p_trend": f"Trend by {method}.",
                "p_value": f"{sentence_case(str(method))}.",
            }
            note = reason if math.isnan(value) else notes.get(stat)
            cells.append(cell(Number(value, 3) if stat == "smd" else PValue(value), note=note, guard=guards.comparison))
        return cells

    def _decimals(self, summaries: Strata) -> int:
        first = summaries[0]
        if first.variable.name in self.display.digits:
            return self.display.digits[first.variable.name]
        if all(summary.whole_numbers for summary in summaries):
            return 0
        stats = {name: np.concatenate([summary.stats[name] for summary in summaries]) for name in first.stats}
        spread, centre = (stats["sd"], stats["mean"]) if "sd" in stats else (stats["q3"] - stats["q1"], stats["median"])
        sizes = spread[spread > 0] if (spread > 0).any() else np.abs(centre[np.abs(centre) > 0])
        if not len(sizes):
            return 1
        # The tightest group sets the decimals, unless it is out of all proportion to the rest.
        scale = max(sizes.min(), sizes.max() / 100)
        return decimals_for(scale, least=int(scale < 100))

    def _measure_cell(self, summary: Summary, guards: VariableGuards, place: int, decimals: int) -> Cell:
        first, second, *third = (Number(values[place], decimals) for values in summary.stats.values())
        if not summary.n[place]:
            return cell(NO_VALUE)
        parts = (first, " [", second, ", ", *third, "]") if third else (first, " (", second, ")")
        return cell(*parts, guard=partial(guards.measure, place))  # type: ignore[arg-type]

    def _level_cells(self, summary: Summary, guards: VariableGuards) -> list[list[Cell]]:
        assert summary.counts is not None
        digits, places = self.display.percent_digits, [place for place, _ in self._columns()]

        def show(row: int, place: int, count: int, percent: float) -> Cell:
            guard = partial(guards.count, row, place)
            return (
                cell(NO_VALUE)
                if math.isnan(percent)
                else cell(Count(count), " (", Percent(percent, digits), "%)", guard=guard)
            )

        rows = zip(summary.counts.tolist(), self._percents(summary).tolist(), strict=True)
        return [[show(row, k, counts[k], percents[k]) for k in places] for row, (counts, percents) in enumerate(rows)]

    def _patients_by_group(self) -> list[Array]:
        """For each stratum. Where patients repeat, a group may have many rows and yet few patients."""
        if self.patients and self.group:
            return [np.asarray(counts[1:]) for counts in self.patients.by_column]
        return list(self.sizes)

    def _variable_rows(self, summaries: Strata, indent: int) -> Iterator[Row]:
        variable, places = summaries[0].variable, [place for place, _ in self._columns()]
        guards = [
            VariableGuards(
                np.vstack((s.n if s.counts is None else s.counts, s.missing)), sizes, self.display.percent == "row"
            )
            for s, sizes in zip(summaries, self._patients_by_group(), strict=True)
        ]
        guarded, compared = (
            list(zip(summaries, guards, strict=True)),
            list(map(self._comparison_cells, summaries, guards)),
        )

        def row(label: str, blocks: list[list[Cell]], level: str | None = None) -> Row:
            tails = compared if level is None else [[Cell()] * len(cells) for cells in compared]
            cells = (each for block, tail in zip(blocks, tails, strict=True) for each in (*block, *tail))
            return Row((cell(label), *cells), indent + (level is not None), key=(variable.name, level or ""))

        if not variable.is_factor:
            decimals = self._decimals(summaries)
            yield row(
                variable.title_with_unit, [[self._measure_cell(s, g, i, decimals) for i in places] for s, g in guarded]
            )
        else:
            by_level = dict(
                zip(
                    variable.levels,
                    map(list, zip(*map(self._level_cells, summaries, guards), strict=True)),
                    strict=True,
                )
            )
            if variable.kind == "binary" and not self.display.all_levels:
                yield row(variable.marked_title(variable.title_with_unit), by_level[variable.marked_level()])
            else:
                yield row(variable.title_with_unit, [[Cell()] * len(places)] * len(summaries))
                yield from (row(level, blocks, level) for level, blocks in by_level.items())
        if self.display.missing and any(summary.missing[0] for summary in summaries):
            gaps = [[cell(Count(s.missing[i]), guard=partial(g.count, MISSING, i)) for i in places] for s, g in guarded]
            imputed = self.display.imputation and summaries[0].n[0] == self.sizes[0].sum()
            yield row("Imputed, n" if imputed else "Missing, n", gaps, "(missing)")

    def plot(self) -> "Figure":
        """Each variable's SMD, largest first. The line at 0.1 is the usual limit of negligible imbalance."""
        from cardiostat.plots.forest import ForestRow, forest_plot

        if not self.display.smd:
            raise OptionError("An SMD plot needs a Table 1 with groups and smd=True.")
        ranked = sorted(self.summaries, key=lambda summaries: -np.nan_to_num([s.smd for s in summaries]).max())
        rows = [
            ForestRow(
                each[0].variable.title, tuple((s.smd,) * 3 for s in each), tuple(phrase(Number(s.smd, 3)) for s in each)
            )
            for each in ranked
        ]
        series = self.stratifier.levels if self.stratifier else ("SMD",)
        caption = f"Standardised mean differences by {self.group.running_title if self.group else ''}."
        figure = forest_plot(rows, series, series, "Absolute standardised mean difference", caption, null=0.1)
        figure.counts = [count for s in self._each() for count in np.ravel(s.n if s.counts is None else s.counts)]
        figure.counts += np.concatenate(self._patients_by_group()).tolist()
        return figure

    def _table(self) -> Table:
        by_name = {summaries[0].variable.name: summaries for summaries in self.summaries}
        sections = self.display.sections
        placed = {name for names in sections.values() for name in names}
        rows = [
            row
            for name, summaries in by_name.items()
            if name not in placed
            for row in self._variable_rows(summaries, 0)
        ]
        for title, names in sections.items():
            rows.append(Row((cell(title),), heading=True, key=(title,)))
            rows += [row for name in names for row in self._variable_rows(by_name[name], 1)]

        each, note = self._each(), f"Values are {self._forms()}. {self._source()}".strip()
        if any("median" in summary.stats for summary in each) and not self.display.design:
            note += " Quartiles are R's type 7."
        if any(summary.missing[0] for summary in each) and not self.display.imputation:
            note += " Missing values enter no percentage or test."
        if self.display.smd:
            note += " SMD, absolute standardised mean difference"
            note += ", averaged over pairs of groups." if self.sizes.shape[1] > 2 else "."
        by = join(variable.running_title for variable in (self.group, self.stratifier) if variable)
        caption = f"Characteristics by {by}" if by else "Characteristics of the cohort"
        return RenderedTable(tuple(self._headers()), tuple(rows), caption, (note,))
