"""A table with every number printed and every footnote lettered: all that a renderer needs."""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from string import ascii_lowercase

from cardiostat.core.disclosure import HIDDEN, any_small, discreet, without_small_counts, without_statistics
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

    def over(self) -> list[str]:
        """The spanner over each column."""
        return [title for title, count in self.spanners for _ in range(count)] or [""] * len(self.headers)


def _letter(index: int) -> str:
    rounds, place = divmod(index, 26)
    return ascii_lowercase[place] * (rounds + 1)


def lay_out(table: Table) -> Layout:
    letters: dict[str, str] = {}
    style, limit, hidden = table.style, table.style.hide_below, []

    def show(cell: Cell) -> Text:
        if limit and cell.guard and cell.parts and (kept := cell.guard(limit)) is not None:
            hidden.append(cell)
            cell = Cell((*cell.parts[:kept], f" ({HIDDEN})" if kept else HIDDEN))
        marks = ",".join(letters.setdefault(note, _letter(len(letters))) for note in cell.notes)
        return Text(printable("".join(map(style.text, cell.parts))), marks, cell.bold)

    def sentence(text: str) -> str:
        text = without_small_counts(style.text(text), limit)
        return printable(without_statistics(text) if any_small(table.group_sizes, limit) else text)

    headers = tuple(replace(text := show(head.title), text=style.header(text.text)) for head in table.headers)
    lines = tuple(
        Line((*map(show, row.cells), *[Text()] * (len(headers) - len(row.cells))), row.indent, row.heading)
        for row in table.rows
    )
    spanners = [printable(head.spanner) for head in table.headers]
    runs = tuple((title, len(list(run))) for title, run in groupby(spanners)) if any(spanners) else ()
    findings = [finding for finding in table.findings if finding.message not in letters]
    footnotes = (
        *(Text(sentence(note)) for note in table.notes),
        *(Text(sentence(note), letter) for note, letter in letters.items()),
        *(Text(printable(discreet(finding, limit, table.group_sizes).message)) for finding in findings),
    )
    if hidden or (limit and any(HIDDEN in note.text for note in footnotes)):
        footnotes += (Text(f"{HIDDEN} Hidden: a count under {limit}, or a number that would give one away."),)
    aligns = tuple(head.align for head in table.headers)
    return Layout(printable(table.caption), runs, headers, aligns, lines, footnotes)
