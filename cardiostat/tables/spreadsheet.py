"""CSV and Excel, in which text stays text."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO, StringIO
from typing import Any

Grid = Sequence[Sequence[str]]
# What a spreadsheet would run as a formula. A plain signed number is safe.
_FORMULA = r"(?![+-][0-9.]+$|[+-]$)'*[=+\-@\t\r]"


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and re.match(_FORMULA, text[1:]) else text


def csv_bytes(rows: Grid) -> bytes:
    """With a byte-order mark, without which Excel misreads accents."""
    buffer = StringIO()
    csv.writer(buffer).writerows(["'" + text if re.match(_FORMULA, text) else text for text in row] for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


@contextmanager
def workbook(buffer: BytesIO, sheet: str) -> Iterator[tuple[Any, Any]]:
    import xlsxwriter

    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        yield book, book.add_worksheet(sheet)


def grid_workbook(rows: Grid, name: str) -> bytes:
    """A sheet to be edited, whose cells stay text whatever is typed into them."""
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
