"""Tables of effects: rows of variables and levels, with one block of columns for each model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from cardiostat.core.disclosure import Tally, any_small
from cardiostat.core.errors import OptionError, check_choice
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import (
    NO_VALUE,
    Count,
    Number,
    Part,
    PValue,
    decimals_for,
    level_percent,
    ratio_decimals,
    with_interval,
)
from cardiostat.core.result import Result
from cardiostat.core.style import Style, get_style, phrase
from cardiostat.core.table import Cell, Header, Row, Table, cell, header
from cardiostat.core.words import sentence_case
from cardiostat.models.method import RD, Measure
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

COLUMNS = ["variable", "level", "model", "estimate", "conf_low", "conf_high", "p_value", "n", "events"]
Counts = tuple[float, float]  # rows, and events (NaN where the outcome is no event)


@dataclass(frozen=True)
class Effect:
    """``note`` explains the p-value, and ``reason`` why there is no estimate, or no limits."""

    counts: Counts
    estimate: float = math.nan
    conf_low: float = math.nan
    conf_high: float = math.nan
    p_value: float = math.nan
    reference: bool = False
    note: str | None = None
    reason: str | None = None
    fmi: float = math.nan


@dataclass(frozen=True)
class EffectRow:
    """A ``test`` row holds a p-value at most. ``arms`` splits the row's counts, as by exposure."""

    variable: str
    level: str | None
    label: str
    effects: dict[str, Effect]
    indent: int = 0
    test: bool = False
    arms: dict[str, Counts] = field(default_factory=dict)
    smallest_group: float = 0  # among those that it rests on and does not show

    @property
    def counts(self) -> Counts:
        return next(iter(self.effects.values())).counts if self.effects else (math.nan, math.nan)


def effect_parts(measure: Measure, estimate: float, low: float, high: float) -> tuple[Part, ...]:
    if measure.ratio:
        return with_interval(estimate, low, high, ratio_decimals(low, high), ratio=True)
    scale = 100 if measure == RD else 1
    spread = scale * (high - low if high > low else estimate)
    return with_interval(scale * estimate, scale * low, scale * high, decimals_for(spread, 2, 1))


def _counts_cell(counts: Counts) -> Cell:
    n, events = counts
    return cell(Count(n)) if math.isnan(events) else cell(Count(events), "/", Count(n))


@dataclass(frozen=True, repr=False)
class EffectTable(Result):
    """Effects by variable and level, from one or more models. ``tests_apart`` titles a column for test rows."""

    covers = ("effects",)
    rows: tuple[EffectRow, ...]
    models: tuple[str, ...]
    measure: Measure
    caption: str
    description: str
    conf_level: float
    findings: tuple[Finding, ...]
    row_title: str = "Characteristic"
    tests_apart: str = ""
    matched: bool = False  # if so, the design and not the risk sets the share of events
    more_topics: tuple[str, ...] = ()
    weighted_risk: float = math.nan  # under a design, whose counts do not show how common the event is
    titles: dict[str, str] = field(default_factory=dict)  # headings for models, where their names would mislead

    def _heading(self, model: str) -> str:
        return sentence_case(self.titles.get(model, model))

    def tidy(self) -> pd.DataFrame:
        """A reference level has no limits. A row with no level and no estimate tests its variable as a whole."""
        records = [
            (row.variable, row.level, model, e.estimate, e.conf_low, e.conf_high, e.p_value, *e.counts, e.fmi)
            for model in self.models
            for row in self.rows
            if (e := row.effects.get(model))
        ]
        frame = pd.DataFrame(records, columns=[*COLUMNS, "fmi"])
        return frame if frame["fmi"].notna().any() else frame[COLUMNS]

    def glance(self) -> pd.DataFrame:
        tidy = self.tidy()
        by_level = tidy["level"].notna() & ~tidy["level"].isin(["(trend)", "(non-linear)", "(Q3 vs Q1)"])
        totals = tidy[by_level].groupby(["variable", "model"])[["n", "events"]].sum(min_count=1)
        largest = pd.concat((totals, tidy.loc[~by_level, ["n", "events"]])).sort_values("n").iloc[-1]
        return pd.DataFrame([{**largest, "measure": self.measure.symbol, "models": len(self.models)}])

    def methods(self) -> str:
        return self.description

    def estimates(self, model: str | None = None) -> Iterator[tuple[str, EffectRow, Effect]]:
        """Each estimate of a model (by default the last), with a label that stands by itself."""
        model = self.models[-1] if model is None else model
        check_choice("model", model, self.models)
        against = {
            row.variable: row.label for row in self.rows if model in row.effects and row.effects[model].reference
        }
        parent = ""
        for row in self.rows:
            parent, effect = parent if row.indent else row.label, row.effects.get(model)
            if effect and not (row.test or effect.reference or math.isnan(effect.estimate)):
                level = f"{row.label} against {against[row.variable]}" if row.variable in against else row.label
                yield f"{parent}, {level}" if row.indent else row.label, row, effect

    def _title(self) -> str:
        return f"{self.measure.symbol}{', %' * (self.measure == RD)} ({level_percent(self.conf_level)} CI)"

    def _estimate(self, row: EffectRow, effect: Effect | None) -> Cell:
        if effect is None or row.test:
            return Cell()
        if effect.reference:
            return cell("Reference")
        if math.isnan(effect.estimate):
            return cell(NO_VALUE, note=effect.reason)
        return cell(*effect_parts(self.measure, effect.estimate, effect.conf_low, effect.conf_high), note=effect.reason)

    def _columns(self, models: Sequence[str]) -> list[tuple[Header, list[Cell]]]:
        """Every column but the labels."""
        rows = self.rows
        counted = "N" if all(math.isnan(row.counts[1]) for row in rows) else "Events/N"

        def counts(pick: Sequence[Counts | None]) -> list[Cell]:
            return [_counts_cell(c) if c and not row.test else Cell() for row, c in zip(rows, pick, strict=True)]

        def p_values(model: str, wanted: Sequence[bool]) -> list[Cell]:
            effects = (row.effects.get(model) if keep else None for row, keep in zip(rows, wanted, strict=True))
            return [
                cell(PValue(e.p_value), note=e.note) if e and not math.isnan(e.p_value) else Cell() for e in effects
            ]

        same_rows = all(len({str(effect.counts) for effect in row.effects.values()}) <= 1 for row in rows)
        arms = dict.fromkeys(arm for row in rows for arm in row.arms)
        columns = [(header(arm, spanner=counted), counts([row.arms.get(arm) for row in rows])) for arm in arms]
        if same_rows and not arms:
            columns.append((header(counted), counts([row.counts if row.effects else None for row in rows])))
        for model in models:
            over = self._heading(model) if len(self.models) > 1 else ""
            effects = [row.effects.get(model) for row in rows]
            if not same_rows:
                columns.append((header(counted, spanner=over), counts([e.counts if e else None for e in effects])))
            columns.append((header(self._title(), spanner=over), list(map(self._estimate, rows, effects))))
            title = self.tests_apart or "p"
            columns.append(
                (header(title, spanner=over), p_values(model, [row.test or not self.tests_apart for row in rows]))
            )
            if any(e and not math.isnan(e.fmi) for e in effects):
                shares = [cell(Number(e.fmi)) if e and not math.isnan(e.fmi) else Cell() for e in effects]
                columns.append((header("FMI", spanner=over, note="Fraction of missing information."), shares))
        return columns

    def topics(self) -> tuple[str, ...]:
        return (*self.covers, *["subgroups"] * bool(self.tests_apart), *self.more_topics)

    def tallies(self) -> dict[str, Tally]:
        """A variable's levels add up to the total, and its estimates can be solved for counts: all hide together."""
        counts: dict[str, list[float]] = {row.variable: [] for row in self.rows}
        for row in self.rows:
            counts[row.variable].append(row.smallest_group)
            for n, events in (*(effect.counts for effect in row.effects.values()), *row.arms.values()):
                counts[row.variable] += [n, events, n - events]
        return {variable: Tally(tuple(own)) for variable, own in counts.items()}

    def _table(self) -> Table:
        (headers, columns), tallies = zip(*self._columns(self.models), strict=True), self.tallies()
        rows = tuple(
            Row(
                (cell(row.label), *(replace(c, guard=tallies[row.variable]) for c in cells)),
                row.indent,
                key=(row.variable, row.level or ""),
            )
            for row, cells in zip(self.rows, zip(*columns, strict=True), strict=True)
        )
        unit = ", in percentage points" * (self.measure == RD)
        note = f"{self.description} {self.measure.symbol}, {self.measure.name}{unit}; CI, confidence interval."
        return RenderedTable((header(self.row_title, align="left"), *headers), rows, self.caption, (note,))

    def pages(self, most_rows: int) -> list["EffectTable"]:
        """The table in parts of about equal length, cut between variables, for plots that fit a page."""
        target = math.ceil(len(self.rows) / math.ceil(len(self.rows) / most_rows))
        parts: list[list[EffectRow]] = [[]]
        for row in self.rows:
            if len(parts[-1]) >= (2 * most_rows if row.indent else target):
                parts.append([])
            parts[-1].append(row)
        suffixes = [f" (part {index + 1} of {len(parts)})" * (len(parts) > 1) for index in range(len(parts))]
        return [
            replace(self, rows=tuple(rows), caption=self.caption + end)
            for rows, end in zip(parts, suffixes, strict=True)
        ]

    def _one_row_a_model(self, models: Sequence[str]) -> "EffectTable":
        """Beyond two models, columns of text would crowd out the plot."""
        rows, parent = [], ""
        for row in self.rows:
            parent = parent if row.indent else row.label
            own = {model: row.effects[model] for model in models if model in row.effects}
            if not row.test and not all(effect.reference for effect in own.values()):
                label = f"{parent}: {row.label}" if row.indent else row.label
                rows.append(EffectRow(row.variable, row.level, label, {}, test=True))
                rows += [EffectRow(row.variable, row.level, self._heading(m), {"": e}, 1) for m, e in own.items()]
        against = dict.fromkeys(row.label for row in self.rows if any(e.reference for e in row.effects.values()))
        caption = self.caption + f" (reference: {'; '.join(against)})" * bool(against)
        return replace(self, rows=tuple(rows), models=("",), caption=caption)

    def plot(
        self,
        models: Sequence[str] | None = None,
        limits: tuple[float, float] | None = None,
        style: str | Style = "default",
    ) -> "Figure":
        """A forest plot of the table's rows; ratios get a log axis. An interval past ``limits`` ends in an arrow."""
        from cardiostat.plots.forest import ForestRow, forest_plot

        shown = [models] if isinstance(models, str) else list(models or self.models)
        for model in shown:
            check_choice("A model", model, self.models)
        tallies, limit = self.tallies(), get_style(style).hide_below
        if hidden := [name for name, tally in tallies.items() if any_small(tally.counts, limit)]:
            if not (safe := tuple(row for row in self.rows if row.variable not in hidden)):
                raise OptionError(f"Every variable of this plot has a count under {limit}. Leave it out.")
            return replace(self, rows=safe).plot(models, limits, style)
        if len(shown) > 2:
            return self._one_row_a_model(shown).plot(limits=limits, style=style)
        columns = [
            column for column in self._columns(shown) if len(shown) == 1 or column[0].title.parts == (self._title(),)
        ]
        titles = ["\n".join(filter(None, (head.spanner, phrase(*head.title.parts)))) for head, _ in columns]
        scale, rows = 100 if self.measure == RD else 1, []
        for row, cells in zip(self.rows, zip(*(cells for _, cells in columns), strict=True), strict=True):
            effects = (e if e and not (e.reference or row.test) else None for e in map(row.effects.get, shown))
            points = tuple(
                (scale * e.estimate, scale * e.conf_low, scale * e.conf_high) if e else None for e in effects
            )
            rows.append(ForestRow(row.label, points, tuple(phrase(*c.parts, style=style) for c in cells), row.indent))
        ratio = self.measure.ratio
        axis = sentence_case(self.measure.name) + (" (log scale)" if ratio else ", %" * (self.measure == RD))
        caption = f"{self.caption}, with {level_percent(self.conf_level)} confidence intervals."
        names = list(map(self._heading, shown))
        figure = forest_plot(rows, titles, names, axis, caption, null=float(ratio), log=ratio, limits=limits)
        figure.counts = [count for tally in tallies.values() for count in tally.counts]
        figure.redraw = partial(self.plot, models, limits)
        return figure
