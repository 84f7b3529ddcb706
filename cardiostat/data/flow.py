"""The log of cleaning, and the participant flow that it makes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from cardiostat.core.disclosure import HIDDEN, Tally
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count
from cardiostat.core.result import Result
from cardiostat.core.style import Style, get_style
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.core.words import plural
from cardiostat.data.column import Column
from cardiostat.data.variable import Variable
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure


@dataclass(frozen=True)
class Seen:
    """A variable, with the levels or the least and greatest value that it had."""

    variable: Variable
    low: float
    high: float

    @classmethod
    def of(cls, column: Column) -> "Seen":
        known = column.values[~column.missing()]
        return cls(column.observed()[0].variable, *((known.min(), known.max()) if len(known) else (math.nan,) * 2))


@dataclass(frozen=True)
class Derivation:
    """How a column was made. ``redo`` makes it again, in a cohort of new patients who have the ``sources``."""

    name: str
    sources: tuple[Seen, ...]
    redo: Callable[[Any], Any]


@dataclass(frozen=True)
class Step:
    """``excluded`` is None for a step that changes only values. ``unknown`` rows could not be judged, and stayed."""

    description: str
    excluded: int | None = None
    unknown: int = 0
    derivation: Derivation | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, repr=False)
class Flow(Result):
    """How a cohort came to have its rows, and what else was done to it."""

    covers = ("flow",)
    log: tuple[Step, ...]
    n: int
    findings: tuple[Finding, ...]

    @property
    def _exclusions(self) -> list[tuple[str, int, int]]:
        return [(step.description, step.excluded, step.unknown) for step in self.log if step.excluded is not None]

    @property
    def _assessed(self) -> int:
        return self.n + sum(excluded for _, excluded, _ in self._exclusions)

    def tidy(self) -> pd.DataFrame:
        frame = pd.DataFrame([("Assessed", 0, 0), *self._exclusions], columns=["reason", "excluded", "unknown"])
        return frame.assign(remaining=self._assessed - frame["excluded"].cumsum())

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame([{"assessed": self._assessed, "excluded": self._assessed - self.n, "n": self.n}])

    def _changes(self) -> tuple[str, ...]:
        return tuple(step.description for step in self.log if step.excluded is None)

    def methods(self) -> str:
        reasons = "; ".join(reason for reason, *_ in self._exclusions)
        lost = f"Records were excluded in this order: {reasons}." if reasons else "No record was excluded."
        return " ".join((lost, f"The cohort had {plural(self.n, 'record')}.", *self._changes()))

    def _tallies(self) -> list[Tally]:
        """For the number left at each stage: with those left later, it gives away any small exclusion after it."""
        excluded = [count for _, count, _ in self._exclusions]
        return [Tally((*excluded[stage:], self.n)) for stage in range(len(excluded) + 1)]

    def _table(self) -> Table:
        (first, *steps), (assessed, *tallies) = self.tidy().itertuples(), self._tallies()
        rows = [Row((cell("Assessed"), Cell(), cell(Count(first.remaining), guard=assessed)))]
        for step, tally in zip(steps, tallies, strict=True):
            note = f"Not known for {plural(step.unknown, 'row')}, which stayed in." if step.unknown else None
            excluded = cell(Count(step.excluded), note=note, guard=Tally((step.excluded,)))
            rows.append(Row((cell(step.reason), excluded, cell(Count(step.remaining), guard=tally)), 1))
        rows.append(Row((cell("Included"), Cell(), cell(Count(self.n), guard=Tally((self.n,))))))
        headers = (header("Step", align="left"), header("Excluded", align="right"), header("Remaining", align="right"))
        return RenderedTable(headers, tuple(rows), "Participant flow", self._changes())

    def plot(self, style: str | Style = "default") -> "Figure":
        """The flow as a STROBE diagram."""
        from cardiostat.plots.flow import flow_diagram

        frame, own = self.tidy(), get_style(style)

        def shown(count: int, tally: Tally | None = None) -> str:
            return own.text(Count(count)) if (tally or Tally((count,)))(own.hide_below) is None else HIDDEN

        titles = ["Assessed", *["Remaining"] * (len(frame) - 2), "Included"] if len(frame) > 1 else ["Included"]
        stages = [
            f"{title}\nn = {n}"
            for title, n in zip(titles, map(shown, frame["remaining"], self._tallies()), strict=True)
        ]
        exits = [
            f"Excluded, n = {shown(excluded)}\n{reason}"
            + f"\n(not known for {shown(unknown)}, who stayed in)" * bool(unknown)
            for reason, excluded, unknown in self._exclusions
        ]
        figure = flow_diagram(stages, exits, "Flow of participants.")
        figure.counts, figure.redraw = frame.iloc[:, 1:].to_numpy().ravel().tolist(), self.plot
        return figure
