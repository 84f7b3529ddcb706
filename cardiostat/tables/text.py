"""Tables for a terminal."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len

from cardiostat.core.table import Align
from cardiostat.core.terminal import can_write, stream_encoding, writable
from cardiostat.tables.layout import Layout, Text

GAP = "  "
NARROWEST_NOTE = 78
_SUPERSCRIPT = str.maketrans("abcdefghijklmnoprstuvwxyz,", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ˒")


def superscript(marks: str) -> str:
    return marks.translate(_SUPERSCRIPT)


def marked(cell: Text) -> str:
    return cell.text + superscript(cell.marks)


def _pad(text: str, width: int, align: Align) -> str:
    spare = width - cell_len(text)
    before = {"left": 0, "center": spare // 2, "right": spare}[align]
    return " " * before + text + " " * (spare - before)


def _spanner_lines(layout: Layout, widths: list[int]) -> list[str]:
    """The spanners and their rules. Widens the columns under a spanner that does not fit."""
    titles, rules, start = [], [], 0
    for title, count in layout.spanners:
        width = sum(widths[start : start + count]) + len(GAP) * (count - 1)
        for extra in range(max(0, cell_len(title) - width)):
            widths[start + extra % count] += 1
        width = max(width, cell_len(title))
        titles.append(_pad(title, width, "center"))
        rules.append(("─" if title else " ") * width)
        start += count
    return [GAP.join(titles), GAP.join(rules)] if titles else []


def _within(layout: Layout, encoding: str) -> Layout:
    """With stand-ins, and footnote marks in brackets, before the columns are measured."""

    def cell(text: Text) -> Text:
        return Text(writable(text.text + (f" [{text.marks}]" if text.marks else ""), encoding))

    def footnote(text: Text) -> Text:
        return Text(writable(f"[{text.marks}] {text.text}" if text.marks else text.text, encoding))

    return replace(
        layout,
        spanners=tuple((writable(title, encoding), count) for title, count in layout.spanners),
        headers=tuple(map(cell, layout.headers)),
        lines=tuple(replace(line, cells=tuple(map(cell, line.cells))) for line in layout.lines),
        footnotes=tuple(map(footnote, layout.footnotes)),
    )


def to_terminal(layout: Layout) -> str:
    """As :func:`to_text`, in the signs that standard output can take."""
    text, encoding = to_text(layout), stream_encoding()
    return text if can_write(text, encoding) else writable(to_text(_within(layout, encoding)), encoding)


def to_text(layout: Layout) -> str:
    head = list(zip_longest(*(marked(title).split("\n") for title in layout.headers), fillvalue=""))
    body = [[marked(cell).replace("\n", " ") for cell in line.cells] for line in layout.lines]
    for texts, line in zip(body, layout.lines, strict=True):
        texts[0] = "  " * line.indent + texts[0]
    widths = [max(map(cell_len, column)) for column in zip(*head, *body, strict=True)]
    spanners = _spanner_lines(layout, widths)

    def joined(texts: Sequence[str]) -> str:
        return GAP.join(map(_pad, texts, widths, layout.aligns))

    rule = "─" * (sum(widths) + len(GAP) * (len(widths) - 1))
    notes = [
        textwrap.fill(
            f"{superscript(note.marks)} {note.text}".strip(), max(len(rule), NARROWEST_NOTE), break_on_hyphens=False
        )
        for note in layout.footnotes
    ]
    lines = [layout.caption, rule, *spanners, *map(joined, head), rule, *map(joined, body), rule, *notes]
    return "\n".join(line.rstrip() for line in lines if line)
