"""What every analysis returns."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Style, get_style
from cardiostat.core.table import Table

DEFAULT_SEED = 2024


class Result(ABC):
    """Unrounded numbers, the findings about them, and a table to print.

    >>> import cardiostat as cs
    >>> result = cs.t_test("age ~ cad", cs.datasets.cleveland())
    >>> list(result.tidy().columns)
    ['estimate', 'conf_low', 'conf_high', 'statistic', 'df', 'p_value', 'n', 'method']
    """

    findings: tuple[Finding, ...]

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """The unrounded numbers, in fixed columns."""

    @abstractmethod
    def glance(self) -> pd.DataFrame:
        """One row about the analysis as a whole."""

    @abstractmethod
    def methods(self) -> str:
        """What was done, as sentences for a methods section."""

    @abstractmethod
    def _table(self) -> Table: ...

    def table(self, style: str | Style = "default") -> Table:
        """The result as a table, with its findings as footnotes."""
        return self.finished(self._table(), style)

    def finished(self, table: Table, style: str | Style = "default") -> Table:
        return replace(table, findings=self.findings, style=get_style(style))

    def save(self, path: PathLike, style: str | Style = "default") -> Path:
        """Write the table in the format that the path's suffix names."""
        return self.table(style).save(path)

    def __repr__(self) -> str:
        return self.table().to_text()

    def _repr_html_(self) -> str:
        return self.table().to_html()
