"""A table with every number printed and every footnote lettered: all that a renderer needs."""

import re
from dataclasses import dataclass
from itertools import groupby
from string import ascii_lowercase

from cardiostat.core.table import Align, Cell, Table

# XML forbids most of these, and a terminal would obey them.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _CONTROL.sub(" ", text)


@dataclass(frozen=True)
class Text:
    text: str = ""
    marks: str = ""
    bold: bool = False


@dataclass(frozen=True)
class Line:
    cells: tuple[Text, ...]
    indent: int
    heading: bool


@dataclass(frozen=True)
class Layout:
    caption: str
    spanners: tuple[tuple[str, int], ...]
    headers: tuple[Text, ...]
    aligns: tuple[Align, ...]
    lines: tuple[Line, ...]
    footnotes: tuple[Text, ...]


def _letter(index: int) -> str:
    rounds, place = divmod(index, 26)
    return ascii_lowercase[place] * (rounds + 1)


def lay_out(table: Table) -> Layout:
    letters: dict[str, str] = {}

    def show(cell: Cell) -> Text:
        marks = ",".join(letters.setdefault(note, _letter(len(letters))) for note in cell.notes)
        return Text(printable("".join(map(table.style.text, cell.parts))), marks, cell.bold)

    headers = tuple(show(head.title) for head in table.headers)
    lines = tuple(
        Line((*map(show, row.cells), *[Text()] * (len(headers) - len(row.cells))), row.indent, row.heading)
        for row in table.rows
    )
    spanners = [printable(head.spanner) for head in table.headers]
    runs = tuple((title, len(list(run))) for title, run in groupby(spanners)) if any(spanners) else ()
    footnotes = (
        *(Text(printable(note)) for note in table.notes),
        *(Text(printable(note), letter) for note, letter in letters.items()),
        *(Text(printable(finding.message)) for finding in table.findings if finding.message not in letters),
    )
    aligns = tuple(head.align for head in table.headers)
    return Layout(printable(table.caption), runs, headers, aligns, lines, footnotes)
