"""A result that lists several measures, each with its interval."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import pandas as pd

from cardiostat.core.disclosure import Tally
from cardiostat.core.errors import OptionError, check_choice
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Interval, Number, Part, PValue, Ratio, decimals_for, level_percent, with_interval
from cardiostat.core.result import Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.core.words import sentence_case
from cardiostat.stats.estimate import Estimate
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure


@dataclass(frozen=True)
class Measured:
    key: str
    label: str
    numbers: Estimate
    n: float
    form: Literal["percent", "ratio", "nnt", "test"]
    counts: str = ""

    def parts(self) -> tuple[Part, ...]:
        estimate, low, high = self.numbers.estimate, self.numbers.conf_low, self.numbers.conf_high
        if self.form == "percent":
            # Enough decimals that a rare outcome's risk never prints as 0.0.
            size = 100 * max(abs(low), abs(high))
            return with_interval(100 * estimate, 100 * low, 100 * high, decimals_for(size, 2, 1))
        if self.form != "nnt":
            return with_interval(estimate, low, high, ratio=True) if self.form == "ratio" else ()
        if low > 0 < high:
            return with_interval(estimate, low, high, 1)
        # Where the risk difference may be zero, the interval runs through infinity to the opposite effect.
        return (
            Number(estimate, 1),
            " (",
            Interval(Number(max(low, high), 1), Ratio(math.inf)),
            "; opposite effect from ",
            Number(-min(low, high), 1),
            ")",
        )


@dataclass(frozen=True, repr=False)
class Measures(Result):
    rows: tuple[Measured, ...]
    caption: str
    description: str
    conf_level: float
    findings: tuple[Finding, ...]
    plotted: tuple[str, ...] = ()
    counts: tuple[float, ...] = ()  # the cells behind the measures, any of which they would give away
    covers = ("effects",)

    def __getitem__(self, key: str) -> float:
        """One measure's estimate."""
        check_choice("The measure", key, (row.key for row in self.rows))
        return float(self.tidy().set_index("measure")["estimate"][key])

    def _group_sizes(self) -> tuple[float, ...]:
        return self.counts

    def tidy(self) -> pd.DataFrame:
        names = ("estimate", "conf_low", "conf_high", "statistic", "df", "p_value")
        return pd.DataFrame(
            {"measure": row.key}
            | {name: float(getattr(row.numbers, name)) for name in names}
            | {"n": row.n, "method": row.numbers.method}
            for row in self.rows
        )

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame(
            [
                {"n": max(row.n for row in self.rows)}
                | {row.key: row.numbers.estimate for row in self.rows if row.form != "test"}
            ]
        )

    def methods(self) -> str:
        return self.description

    def _table(self) -> Table:
        tested, rows = any(not math.isnan(row.numbers.p_value) for row in self.rows), []
        for row in self.rows:
            note, p = row.numbers.method and f"{sentence_case(row.numbers.method)}.", row.numbers.p_value
            if row.form == "ratio" and not math.isnan(row.numbers.estimate) and math.isnan(row.numbers.conf_low):
                note = "An empty cell leaves this ratio without limits."
            p_cell = Cell() if math.isnan(p) else cell(PValue(p), note=note if row.form == "test" else None)
            estimate = cell(*row.parts(), note=None if row.form == "test" else note)
            cells = (cell(*filter(None, [row.counts])), estimate, *[p_cell] * tested)
            rows.append(Row((cell(row.label), *(replace(c, guard=Tally(self.counts)) for c in cells)), key=(row.key,)))
        titles = ("Counts", f"Estimate ({level_percent(self.conf_level)} CI)", *["p"] * tested)
        return RenderedTable(
            (header("Measure", align="left"), *map(header, titles)), tuple(rows), self.caption, (self.description,)
        )

    def plot(self) -> "Figure":
        """The main measures with their intervals."""
        from cardiostat.plots.forest import ForestRow, forest_plot

        if not (shown := [row for row in self.rows if row.key in self.plotted]):
            raise OptionError("This result has nothing to plot.")
        ratio = shown[0].form == "ratio"
        scale = 1 if ratio else 100
        points = [(scale * r.numbers.estimate, scale * r.numbers.conf_low, scale * r.numbers.conf_high) for r in shown]
        rows = [
            ForestRow(row.label, (point,), (row.counts, phrase(*row.parts())))
            for row, point in zip(shown, points, strict=True)
        ]
        titles, axis = (
            ("Counts", f"Estimate ({level_percent(self.conf_level)} CI)"),
            "Ratio (log scale)" if ratio else "Percent",
        )
        return forest_plot(rows, titles, [""], axis, f"{self.caption}.", null=1.0 if ratio else None, log=ratio)
