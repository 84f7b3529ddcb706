"""Tables of effects: rows of variables and levels, with one block of columns for each model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import pandas as pd

from cardiostat.core.finding import Finding
from cardiostat.core.numbers import NO_VALUE, Count, PValue, level_percent, phrase, ratio_decimals, with_interval
from cardiostat.core.result import Result
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.core.words import sentence_case
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

COLUMNS = ["variable", "level", "model", "estimate", "conf_low", "conf_high", "p_value", "n", "events"]


@dataclass(frozen=True)
class Effect:
    """``note`` explains the p-value, and ``reason`` why there is no estimate."""

    estimate: float = math.nan
    conf_low: float = math.nan
    conf_high: float = math.nan
    p_value: float = math.nan
    reference: bool = False
    note: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class EffectRow:
    """A ``parent`` row heads the levels below it, and holds at most a test of them all."""

    variable: str
    level: str | None
    label: str
    n: float
    events: float
    effects: dict[str, Effect] = field(default_factory=dict)
    indent: int = 0
    parent: bool = False


def _estimate_cell(row: EffectRow, effect: Effect | None) -> Cell:
    if effect is None or row.parent:
        return Cell()
    if effect.reference:
        return cell("Reference")
    if math.isnan(effect.estimate):
        return cell(NO_VALUE, note=effect.reason)
    decimals = ratio_decimals(effect.conf_low, effect.conf_high)
    return cell(*with_interval(effect.estimate, effect.conf_low, effect.conf_high, decimals, ratio=True))


@dataclass(frozen=True, repr=False)
class EffectTable(Result):
    """Effects by variable and level, from one or more models."""

    rows: tuple[EffectRow, ...]
    models: tuple[str, ...]
    caption: str
    description: str
    conf_level: float
    findings: tuple[Finding, ...]

    def tidy(self) -> pd.DataFrame:
        """A reference level has the estimate 1 and no limits. A row with no level and no estimate is a global test."""
        records = [
            (row.variable, row.level, model, e.estimate, e.conf_low, e.conf_high, e.p_value, row.n, row.events)
            for model in self.models
            for row in self.rows
            if (e := row.effects.get(model))
        ]
        return pd.DataFrame(records, columns=COLUMNS)

    def glance(self) -> pd.DataFrame:
        largest = max(self.rows, key=lambda row: row.n)
        return pd.DataFrame([{"n": largest.n, "events": largest.events, "measure": "OR", "models": len(self.models)}])

    def methods(self) -> str:
        return self.description

    def _interval_title(self) -> str:
        return f"OR ({level_percent(self.conf_level)} CI)"

    def _counts(self, row: EffectRow) -> Cell:
        return Cell() if row.parent else cell(Count(row.events), "/", Count(row.n))

    def _table(self) -> Table:
        headers = [header("Characteristic", align="left"), header("Events/N")]
        for model in self.models:
            headers += [header(title, spanner=sentence_case(model)) for title in (self._interval_title(), "p")]
        rows = []
        for row in self.rows:
            cells = [cell(row.label), self._counts(row)]
            for effect in map(row.effects.get, self.models):
                tested = effect is not None and not math.isnan(effect.p_value)
                cells += [
                    _estimate_cell(row, effect),
                    cell(PValue(effect.p_value), note=effect.note) if effect and tested else Cell(),
                ]
            rows.append(Row(tuple(cells), row.indent, key=(row.variable, row.level or "")))
        return RenderedTable(
            tuple(headers), tuple(rows), self.caption, (f"{self.description} OR, odds ratio; CI, confidence interval.",)
        )

    def pages(self, most_rows: int) -> list["EffectTable"]:
        """The table in parts of about equal length, cut between variables, for plots that fit a page."""
        target = math.ceil(len(self.rows) / math.ceil(len(self.rows) / most_rows))
        parts: list[list[EffectRow]] = [[]]
        for row in self.rows:
            if len(parts[-1]) >= (2 * most_rows if row.indent else target):
                parts.append([])
            parts[-1].append(row)
        captions = [f"{self.caption} (part {index + 1} of {len(parts)})" for index in range(len(parts))]
        return (
            [replace(self, rows=tuple(rows), caption=caption) for rows, caption in zip(parts, captions, strict=True)]
            if len(parts) > 1
            else [self]
        )

    def plot(self, models: Sequence[str] | None = None, limits: tuple[float, float] | None = None) -> "Figure":
        """A forest plot of the table's rows, on a log axis. An interval that runs past ``limits`` ends in an arrow."""
        from cardiostat.plots.forest import ForestRow, forest_plot

        shown = list(models or self.models)
        rows = []
        for row in self.rows:
            effects = [row.effects.get(model) for model in shown]
            points = tuple((e.estimate, e.conf_low, e.conf_high) if e and not e.reference else None for e in effects)
            texts = tuple(phrase(*_estimate_cell(row, effect).parts) for effect in effects)
            rows.append(ForestRow(row.label, points, texts, row.indent))
        titles = [f"{sentence_case(model)}\n{self._interval_title()}".strip() for model in shown]
        caption = f"{self.caption}, with {level_percent(self.conf_level)} confidence intervals."
        names = list(map(sentence_case, shown))
        return forest_plot(rows, titles, names, "Odds ratio (log scale)", caption, null=1.0, log=True, limits=limits)
