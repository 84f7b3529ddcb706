"""The log of cleaning, and the participant flow that it makes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Count
from cardiostat.core.result import Result
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.core.words import plural
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure


@dataclass(frozen=True)
class Step:
    """``excluded`` is None for a step that changes only values. ``unknown`` rows could not be judged, and stayed."""

    description: str
    excluded: int | None = None
    unknown: int = 0


@dataclass(frozen=True, repr=False)
class Flow(Result):
    """How a cohort came to have its rows, and what else was done to it."""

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
        reasons = "; ".join(f"{reason}, {excluded:,}" for reason, excluded, _ in self._exclusions)
        lost = (
            f"{self._assessed - self.n:,} were excluded, in this order ({reasons})" if reasons else "none was excluded"
        )
        return " ".join((f"Of {plural(self._assessed, 'record')}, {lost}, leaving {self.n:,}.", *self._changes()))

    def _table(self) -> Table:
        first, *steps = self.tidy().itertuples()
        rows = [Row((cell("Assessed"), Cell(), cell(Count(first.remaining))))]
        for step in steps:
            note = f"Not known for {plural(step.unknown, 'row')}, which stayed in." if step.unknown else None
            rows.append(Row((cell(step.reason), cell(Count(step.excluded), note=note), cell(Count(step.remaining))), 1))
        rows.append(Row((cell("Included"), Cell(), cell(Count(self.n)))))
        headers = (header("Step", align="left"), header("Excluded", align="right"), header("Remaining", align="right"))
        return RenderedTable(headers, tuple(rows), "Participant flow", self._changes())

    def plot(self) -> "Figure":
        """The flow as a STROBE diagram."""
        from cardiostat.plots.flow import flow_diagram

        frame = self.tidy()
        titles = ["Assessed", *["Remaining"] * (len(frame) - 2), "Included"] if len(frame) > 1 else ["Included"]
        stages = [f"{title}\nn = {count:,}" for title, count in zip(titles, frame["remaining"], strict=True)]
        exits = [
            f"Excluded, n = {excluded:,}\n{reason}" + f"\n(not known for {unknown:,}, who stayed in)" * bool(unknown)
            for reason, excluded, unknown in self._exclusions
        ]
        return flow_diagram(stages, exits, "Flow of participants.")
