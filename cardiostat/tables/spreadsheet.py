"""CSV and Excel, in which text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import BytesIO, StringIO
from typing import Any

from cardiostat.core.errors import FileError
from cardiostat.tables.fit import fit_to_page
from cardiostat.tables.layout import Layout, Text

Grid = Sequence[Sequence[str]]
LONGEST_CELL, MOST_ROWS, MOST_COLUMNS = 32_767, 1_048_576, 16_384  # in Excel
# What a spreadsheet would run as a formula. A plain signed number is safe.
_FORMULA = r"(?![+-][0-9.]+$|[+-]$)'*[=+\-@\t\r]"


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and re.match(_FORMULA, text[1:]) else text


def csv_bytes(rows: Grid) -> bytes:
    """With a byte-order mark, without which Excel misreads accents."""
    buffer = StringIO()
    csv.writer(buffer).writerows(["'" + text if re.match(_FORMULA, text) else text for text in row] for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


def _check_fits_excel(texts: Iterable[str], rows: int, columns: int) -> None:
    """XlsxWriter would cut or drop what does not fit, without a word."""
    longest = max(texts, key=len, default="")
    if len(longest.encode("utf-16-le", "surrogatepass")) > 2 * LONGEST_CELL:
        raise FileError(
            f"A cell has {len(longest):,} characters ('{longest[:30]}...'), and Excel holds at most {LONGEST_CELL:,}. "
            "Shorten it, or save as .csv."
        )
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise FileError(f"Excel holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. Save as .csv.")


@contextmanager
def workbook(buffer: BytesIO, sheet: str) -> Iterator[tuple[Any, Any]]:
    import xlsxwriter

    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        yield book, book.add_worksheet(sheet)


def grid_workbook(rows: Grid, name: str) -> bytes:
    """A sheet to be edited, whose cells stay text whatever is typed into them."""
    _check_fits_excel((cell for row in rows for cell in row), len(rows), len(rows[0]))
    buffer = BytesIO()
    with workbook(buffer, name) as (book, sheet):
        text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True, "bottom": 1})
        for place, cells in enumerate(zip(*rows, strict=True)):
            sheet.set_column(place, place, min(max(map(len, cells)) + 3, 60), text)
            for number, cell in enumerate(cells):
                if cell:
                    sheet.write_string(number, place, cell, text if number else bold)
        sheet.freeze_panes(1, 1)
    return buffer.getvalue()


def to_csv(layout: Layout) -> bytes:
    """One row of headers, then the rows as printed. A caption and footnotes have no place in CSV."""

    def shown(text: str) -> str:  # a spreadsheet would try to calculate "-0.4 (-0.9 to 0.1)"
        return re.sub(r"(?<![\w)])-(?=\d)", "−", text) if re.match(r"-[\d.,]+ [(\[t]", text) else text

    head = [
        ": ".join(filter(None, pair)).replace("\n", ", ")
        for pair in zip(layout.over(), (h.text for h in layout.headers), strict=True)
    ]
    rows = (
        ["  " * line.indent + line.cells[0].text, *(shown(cell.text) for cell in line.cells[1:])]
        for line in layout.lines
    )
    return csv_bytes([head, *rows])


def to_excel(layout: Layout) -> bytes:
    """The table as printed, with every cell as text."""
    cells = (*layout.headers, *(cell for line in layout.lines for cell in line.cells), *layout.footnotes)
    texts = (layout.caption, *layout.over(), *(f"{cell.marks} {cell.text}".strip() for cell in cells))
    _check_fits_excel(texts, 3 + len(layout.lines) + len(layout.footnotes), len(layout.headers))
    buffer, last = BytesIO(), len(layout.headers) - 1
    widths = [points / 4.6 for points in fit_to_page(layout).widths]
    with workbook(buffer, "Table") as (book, sheet):

        @cache
        def look(**options: Any) -> Any:
            return book.add_format({"font_name": "Arial", "font_size": 9, "num_format": "@", **options})

        def put(row: int, column: int, cell: Text, span: int = 1, note: bool = False, **options: Any) -> None:
            own = look(**({"bold": cell.bold, "valign": "top", "text_wrap": True} | options))
            if span > 1:
                sheet.merge_range(row, column, row, column + span - 1, "", own)
            if cell.marks and cell.text:
                marks, text = (look(font_script=1), cell.marks), (own, " " * note + cell.text)
                sheet.write_rich_string(row, column, *(*marks, *text) if note else (*text, *marks), own)
            else:
                sheet.write_string(row, column, cell.text or cell.marks, own)
            room = sum(widths[column : column + span])
            lines = sum(-(-max(len(part), 1) // max(int(1.15 * room), 1)) for part in cell.text.split("\n"))
            heights[row] = max(heights.get(row, 0), 12.5 * lines + 2)

        heights: dict[int, float] = {}
        put(0, 0, Text(layout.caption, bold=True), last + 1)
        top, start = 1 + bool(layout.spanners), 0
        for title, span in layout.spanners:
            put(1, start, Text(title, bold=True), span, align="center", top=2, bottom=int(bool(title)))
            start += span
        for column, (cell, align) in enumerate(zip(layout.headers, layout.aligns, strict=True)):
            put(top, column, cell, bold=True, align=align, valign="bottom", bottom=1, top=2 * (top == 1))
            sheet.set_column(column, column, widths[column])
        for row, line in enumerate(layout.lines, top + 1):
            for column, (cell, align) in enumerate(zip(line.cells, layout.aligns, strict=True)):
                foot = 2 * (row == top + len(layout.lines))
                put(
                    row,
                    column,
                    cell,
                    bold=cell.bold or line.heading,
                    align=align,
                    indent=line.indent * (not column),
                    bottom=foot,
                )
        for row, cell in enumerate(layout.footnotes, top + 1 + len(layout.lines)):
            put(row, 0, cell, last + 1, note=True)
        for row, height in heights.items():
            sheet.set_row(row, height)
        sheet.hide_gridlines(2)
        sheet.freeze_panes(top + 1, 0)
        sheet.repeat_rows(1, top)
        sheet.fit_to_pages(1, 0)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    return buffer.getvalue()
