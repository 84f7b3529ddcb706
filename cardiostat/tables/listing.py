"""A result that is no more than a frame of numbers and its table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cardiostat.core.finding import Finding
from cardiostat.core.result import Result
from cardiostat.core.table import Table


@dataclass(frozen=True, repr=False, eq=False)
class Listing(Result):
    """``summary`` is the row of ``glance``, and ``description`` the methods text."""

    frame: pd.DataFrame
    summary: dict[str, Any]
    description: str
    printed: Table
    findings: tuple[Finding, ...] = ()
    about: tuple[str, ...] = ()
    group_sizes: tuple[float, ...] = ()

    def topics(self) -> tuple[str, ...]:
        return self.about

    def _group_sizes(self) -> tuple[float, ...]:
        return self.group_sizes

    def tidy(self) -> pd.DataFrame:
        return self.frame.copy()

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame([self.summary])

    def methods(self) -> str:
        return self.description

    def _table(self) -> Table:
        return self.printed


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Illustrated(Listing):
    """``drawn_sizes`` are counts of patients on which single rows rest: the table hides such a row, a figure cannot."""

    draw: Callable[[], Any]
    drawn_sizes: tuple[float, ...] = ()

    def plot(self) -> Any:
        """The numbers as a matplotlib figure."""
        figure = self.draw()
        figure.counts = (*figure.counts, *self.drawn_sizes)
        return figure
