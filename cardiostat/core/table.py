"""A table as a journal prints it: headers, spanners, indented rows and footnotes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Part, Style

Align = Literal["left", "center", "right"]


@dataclass(frozen=True)
class Cell:
    """Text and numbers still to be printed, and the footnotes that belong to them."""

    parts: tuple[Part, ...] = ()
    notes: tuple[str, ...] = ()
    bold: bool = False


def cell(*parts: Part, note: str | None = None) -> Cell:
    return Cell(parts, (note,) if note else ())


@dataclass(frozen=True)
class Header:
    """The head of one column. Neighbours with the same ``spanner`` stand under it together."""

    title: Cell
    spanner: str = ""
    align: Align = "center"


def header(*parts: Part, spanner: str = "", align: Align = "center", note: str | None = None) -> Header:
    return Header(cell(*parts, note=note), spanner, align)


@dataclass(frozen=True)
class Row:
    """A row's cells, which may stop short of the last column. ``key`` says what the row is about."""

    cells: tuple[Cell, ...]
    indent: int = 0
    heading: bool = False
    key: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Table(ABC):
    """What a result looks like in print. It never holds patient rows.

    >>> import cardiostat as cs
    >>> print(cs.table1("~ age", cs.datasets.cleveland()).table().to_markdown())
    **Characteristics of the cohort**
    <BLANKLINE>
    | Characteristic | Overall<br>N = 303 |
    | :--- | :---: |
    | Age, years | 54.4 (9.0) |
    ...
    """

    headers: tuple[Header, ...]
    rows: tuple[Row, ...]
    caption: str = ""
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    style: Style = field(default_factory=Style)

    @abstractmethod
    def to_text(self) -> str:
        """The table for a terminal."""

    @abstractmethod
    def to_html(self) -> str:
        """The table as an HTML fragment with its own style sheet."""

    @abstractmethod
    def to_markdown(self) -> str:
        """The table in GitHub's Markdown."""

    @abstractmethod
    def save(self, path: PathLike) -> Path:
        """Write the table in the format that the path's suffix names."""

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()
