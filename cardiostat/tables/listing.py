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

    def topics(self) -> tuple[str, ...]:
        return self.about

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
    draw: Callable[[], Any]

    def plot(self) -> Any:
        """The numbers as a matplotlib figure."""
        return self.draw()
