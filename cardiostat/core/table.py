"""A table as a journal prints it: headers, spanners, indented rows and footnotes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import Guard, Tally, fewest
from cardiostat.core.files import PathLike
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Part
from cardiostat.core.style import Style

Align = Literal["left", "center", "right"]


@dataclass(frozen=True)
class Cell:
    """Text and numbers still to be printed, and the footnotes that belong to them."""

    parts: tuple[Part, ...] = ()
    notes: tuple[str, ...] = ()
    bold: bool = False
    guard: Guard | None = field(default=None, compare=False)


def cell(*parts: Part, note: str | None = None, guard: Guard | None = None) -> Cell:
    return Cell(parts, (note,) if note else (), guard=guard)


@dataclass(frozen=True)
class Account:
    """What a result says of itself. Its tables and figures carry this into a report; ``topics`` are for checklists."""

    methods: str
    findings: tuple[Finding, ...]
    topics: tuple[str, ...]
    group_sizes: tuple[float, ...] = ()


@dataclass(frozen=True)
class Header:
    """The head of one column. Neighbours with the same ``spanner`` stand under it together."""

    title: Cell
    spanner: str = ""
    align: Align = "center"
    key: str = ""


def header(*parts: Part, spanner: str = "", align: Align = "center", note: str | None = None, key: str = "") -> Header:
    return Header(cell(*parts, note=note), spanner, align, key)


@dataclass(frozen=True)
class Row:
    """A row's cells, which may stop short of the last column. ``key`` says what the row is about."""

    cells: tuple[Cell, ...]
    indent: int = 0
    heading: bool = False
    key: tuple[str, ...] = ()


def guarded(row: Row, counts: Iterable[float]) -> Row:
    """The row with its numbers hidden as well if one of these counts is small."""
    smallest = fewest(counts)
    if not smallest:
        return row
    label, *cells = row.cells
    for place, each in enumerate(cells):
        if not all(isinstance(part, str) for part in each.parts):
            cells[place] = replace(each, guard=Tally((smallest,), each.guard))
    return replace(row, cells=(label, *cells))


@checked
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
    accounts: tuple[Account, ...] = ()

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
    def to_latex(self) -> str:
        """The table as a ``longtable`` with booktabs' rules."""

    @abstractmethod
    def save(self, path: PathLike, style: str | Style | None = None) -> Path:
        """Write the table in the format that the path's suffix names."""

    @property
    def group_sizes(self) -> tuple[float, ...]:
        """The counts of patients on which its results rest as a whole."""
        return tuple(size for account in self.accounts for size in account.group_sizes)

    def with_caption(self, caption: str) -> Self:
        """Set the caption. Like every edit, it gives a new table."""
        return replace(self, caption=caption)

    def reworded(self, change: Callable[[str], str]) -> Self:
        """The table with ``change`` applied to its findings and its cells' notes, which is where advice stands."""

        def reword(each: Cell) -> Cell:
            return replace(each, notes=tuple(map(change, each.notes))) if each.notes else each

        rows = tuple(replace(row, cells=tuple(map(reword, row.cells))) for row in self.rows)
        findings = tuple(replace(finding, message=change(finding.message)) for finding in self.findings)
        return replace(self, rows=rows, findings=findings)

    @abstractmethod
    def rename(self, names: Mapping[str, str]) -> Self:
        """Replace row labels, headers and spanners. A variable's row also answers to its column's name."""

    @abstractmethod
    def footnote(self, text: str, *, row: str | None = None, column: str | None = None) -> Self:
        """Add a note: to the table, to a row's label, to a column's header, or to the cell at both."""

    @abstractmethod
    def bold_p(self, below: float = 0.05) -> Self:
        """Set the p-values under a limit in bold."""

    @abstractmethod
    def inline(self, *names: object, style: str | Style | None = None) -> str:
        """One cell as a phrase; see :meth:`Result.inline`."""

    @abstractmethod
    def __repr__(self) -> str: ...
    def _repr_html_(self) -> str:
        return self.to_html()
