"""Tables in LaTeX, with booktabs and longtable."""

from itertools import accumulate

from cardiostat.core.terminal import writable
from cardiostat.tables.fit import CELL_MARGIN, LANDSCAPE_WIDTH, PORTRAIT_WIDTH, ROWS_ON_ONE_PAGE, fit_to_page
from cardiostat.tables.latex_text import definitions, escape
from cardiostat.tables.layout import Layout, Text

_FLUSH = {"left": r"\raggedright", "center": r"\centering", "right": r"\raggedleft"}


def _cell(cell: Text, bold: bool = False, lines: bool = False) -> str:
    text = r"\\ ".join(map(escape, cell.text.split("\n"))) if lines else escape(cell.text)
    text = rf"\textbf{{{text}}}" if text and (bold or cell.bold) else text
    return text + rf"\textsuperscript{{{cell.marks}}}" * bool(cell.marks)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _caption(text: str, numbered: bool) -> str:
    caption = escape(text)
    if not numbered:
        return rf"\caption*{{{caption}}} \\"
    # A list of tables comes before our commands are defined, so its entry has to do without them.
    listed = f"[{escape(writable(text, 'ascii'))}]" if definitions(caption) else ""
    return rf"\caption{listed}{{{caption}}} \\"


def table_environment(layout: Layout, numbered: bool = True) -> str:
    """With ``numbered``, LaTeX numbers the caption."""
    fit = fit_to_page(layout)
    page, count = LANDSCAPE_WIDTH if fit.landscape else PORTRAIT_WIDTH, len(layout.headers)

    def width(start: int, span: int = 1) -> str:
        return rf"\dimexpr {0.995 * sum(fit.widths[start : start + span]) / page:.3f}\linewidth-2\tabcolsep\relax"

    def box(start: int, span: int, align: str, text: str, where: str = "b") -> str:
        return rf"\parbox[{where}]{{{width(start, span)}}}{{{_FLUSH[align]} {text}\strut}}"

    head = [r"\toprule"]
    if layout.spanners:
        starts = accumulate((span for _, span in layout.spanners), initial=0)
        runs = [(title, start, span) for (title, span), start in zip(layout.spanners, starts, strict=False)]
        head.append(
            _row(
                [
                    rf"\multicolumn{{{n}}}{{c}}{{{box(k, n, 'center', _cell(Text(t), True)) if t else ''}}}"
                    for t, k, n in runs
                ]
            )
        )
        head.append("".join(rf"\cmidrule(lr){{{k + 1}-{k + n}}}" for title, k, n in runs if title))
    head += [
        _row([box(k, 1, layout.aligns[k], _cell(h, True, True)) for k, h in enumerate(layout.headers)]),
        r"\midrule",
    ]
    body = []
    for line, following in zip(layout.lines, (*layout.lines[1:], None), strict=False):
        cells = [_cell(cell, line.heading) for cell in line.cells]
        for place, text in enumerate(cells):
            if layout.aligns[place] == "left" and text:
                indent = rf"\leftskip={line.indent}em " * bool(line.indent and not place)
                cells[place] = box(place, 1, "left", indent + text, "t")
        keep = len(layout.lines) <= ROWS_ON_ONE_PAGE or not following or following.indent > line.indent
        body.append(_row(cells) + "*" * keep)
    notes = (rf"\textsuperscript{{{n.marks}}} " * bool(n.marks) + escape(n.text) for n in layout.footnotes)
    title = _caption(layout.caption, numbered)
    lines = [
        r"\ifdefined\landscape\begin{landscape}\fi" * fit.landscape,
        rf"\begingroup\fontsize{{{fit.font_size:g}}}{{{1.25 * fit.font_size:g}}}\selectfont",
        rf"\setlength{{\tabcolsep}}{{{CELL_MARGIN}pt}}\setlength{{\LTcapwidth}}{{\linewidth}}\setlength{{\LTleft}}{{0pt}}",
        rf"\begin{{longtable}}{{{''.join(align[0] for align in layout.aligns)}}}",
        title * bool(layout.caption),
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
        r"\bottomrule\endfoot",
        r"\endlastfoot",
        *body,
        r"\bottomrule",
        *(_row([rf"\multicolumn{{{count}}}{{l}}{{{box(0, count, 'left', note, 't')}}}"]) for note in notes),
        r"\end{longtable}",
        r"\endgroup",
        r"\ifdefined\landscape\end{landscape}\fi" * fit.landscape,
    ]
    return "\n".join(filter(None, lines)) + "\n"


def to_latex(layout: Layout) -> str:
    table = table_environment(layout)
    needs = "% For \\input. Needs the packages booktabs and longtable; a wide table also uses pdflscape.\n"
    return needs + definitions(table) + table
