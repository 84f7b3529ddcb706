"""Tables in GitHub's Markdown."""

import re

from cardiostat.tables.layout import Layout, Text

_RULES = {"left": ":---", "center": ":---:", "right": "---:"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|$&~#]")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).replace("\n", "<br>")


def _marks(cell: Text) -> str:
    return f"<sup>{cell.marks}</sup>" if cell.marks else ""


def _cell(cell: Text, bold: bool = False) -> str:
    text = escape(cell.text)
    return (f"**{text}**" if text and (bold or cell.bold) else text) + _marks(cell)


def to_markdown(layout: Layout) -> str:
    # Markdown cannot span columns, so each header repeats its spanner.
    head = [
        (f"{escape(top)}: " if top else "") + _cell(title)
        for top, title in zip(layout.over(), layout.headers, strict=True)
    ]
    rows = [head, [_RULES[align] for align in layout.aligns]]
    for line in layout.lines:
        first, *rest = line.cells
        rows.append(["&emsp;" * line.indent + _cell(first, line.heading), *map(_cell, rest)])
    blocks = [
        f"**{escape(layout.caption)}**" if layout.caption else "",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        *(f"{_marks(note)} {escape(note.text)}".strip() for note in layout.footnotes),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
