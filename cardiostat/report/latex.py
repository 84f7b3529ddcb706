"""A document as LaTeX, with its figures as PDF files beside it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cardiostat.core.table import Table
from cardiostat.report.blocks import Block, Bullets, Heading, Paragraph, Picture
from cardiostat.tables.latex import table_environment
from cardiostat.tables.latex_text import definitions, escape
from cardiostat.tables.layout import lay_out

_PREAMBLE = r"""\documentclass[10pt,a4paper]{article}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{lmodern}\else\usepackage{fontspec}\fi
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,amssymb,booktabs,longtable,graphicx,pdflscape,parskip}
\usepackage[font=small,singlelinecheck=false,justification=raggedright]{caption}
\captionsetup[longtable]{font={small,bf},skip=4pt}
\begin{document}
"""


def to_latex(title: str, blocks: Sequence[Block], path: Path) -> Iterator[tuple[Path, str | bytes]]:
    """Each file to write, the document last."""
    from cardiostat.plots.figure import picture

    stem, parts, count = re.sub(r"[^A-Za-z0-9-]+", "-", path.stem), [rf"{{\LARGE\bfseries {escape(title)}\par}}"], 0
    for block in blocks:
        match block:
            case Table():
                parts.append(table_environment(lay_out(block), numbered=False))
            case Heading():
                parts.append(rf"\section*{{{escape(block.text)}}}")
            case Paragraph():
                parts.append(escape(block.text))
            case Bullets(items) if items:
                parts.append("\n".join((r"\begin{itemize}", *(rf"\item {escape(x)}" for x in items), r"\end{itemize}")))
            case Picture():
                name = f"{stem}-figure-{(count := count + 1)}.pdf"
                yield path.with_name(name), picture(block.figure, "pdf", 600)
                parts.append(
                    rf"\begin{{minipage}}{{\linewidth}}\includegraphics[width={block.width_on_page:.2f}in]{{{name}}}"
                    rf"\par\small {escape(block.caption)}\end{{minipage}}\medskip"
                )
    body = "\n\n".join(parts)
    yield path, _PREAMBLE + definitions(body) + body + "\n\\end{document}\n"
