"""What every analysis returns."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding
from cardiostat.core.style import Style, get_style
from cardiostat.core.table import Account, Table, guarded

DEFAULT_SEED = 2024


@checked
class Result(ABC):
    """Unrounded numbers, the findings about them, and a table to print.

    >>> import cardiostat as cs
    >>> result = cs.t_test("age ~ cad", cs.datasets.cleveland())
    >>> list(result.tidy().columns)
    ['estimate', 'conf_low', 'conf_high', 'statistic', 'df', 'p_value', 'n', 'method']
    """

    findings: tuple[Finding, ...]
    covers: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        """Arguments get checked, and a figure carries the result's account, for a report without its table."""
        checked(cls)
        if draw := cls.__dict__.get("plot"):

            @wraps(draw)
            def plot(self: Result, *args: Any, **kwargs: Any) -> Any:
                figure = draw(self, *args, **kwargs)
                figure.accounts = (self.account(),)
                figure.counts = (*figure.counts, *self._group_sizes())
                return figure

            cls.plot = plot  # type: ignore[attr-defined]

    def topics(self) -> tuple[str, ...]:
        """What it contributes to a reporting checklist."""
        return self.covers

    def account(self) -> Account:
        return Account(self.methods(), self.findings, self.topics(), self._group_sizes())

    def _group_sizes(self) -> tuple[float, ...]:
        """The counts of patients on which the whole result rests. If one is under ``hide_below``, all is hidden."""
        return ()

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
        account = self.account()
        rows = tuple(guarded(row, account.group_sizes) for row in table.rows)
        return replace(table, rows=rows, findings=self.findings, style=get_style(style), accounts=(account,))

    def inline(self, *names: object, style: str | Style = "default") -> str:
        """One estimate as a phrase, printed as in the table. Name its variable, level or column, as far as needed.

        >>> import cardiostat as cs
        >>> fit = cs.glm("cad ~ age + sex + cp + thalach + exang + oldpeak", cs.datasets.cleveland())
        >>> fit.inline("sex", style="jama")
        'OR 5.44 (95% CI 2.58 to 11.43; P<.001)'
        """
        return self.table(style).inline(*names)

    def save(self, path: PathLike, style: str | Style = "default") -> Path:
        """Write the table in the format that the path's suffix names."""
        return self.table(style).save(path)

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()
