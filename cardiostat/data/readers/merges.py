"""Merged cells. A spreadsheet keeps the value in the first of them, and shows it for all."""

from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

Rows = list[list[Any]]
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """The first and last row and column, counted from 0."""

    top: int
    left: int
    bottom: int
    right: int


def open_document_merges(path: Path, sheet: str) -> list[Merge]:
    """calamine gives the merged cells of Excel's formats alone."""
    with ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned=" not in content:
        return []
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet)
    merges, top = [], 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
            width = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
            if height * width > 1:
                merges.append(Merge(top, left, top + height - 1, left + width - 1))
            left += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        top += int(row.get(f"{_TABLE}number-rows-repeated", 1))
    return merges


def within(rows: Rows, merges: list[Merge]) -> list[Merge]:
    """Those that hold a value, cut to the rows and columns that are in use."""
    height, width = len(rows), len(rows[0]) if rows else 0
    return [
        merge._replace(bottom=min(merge.bottom, height - 1), right=min(merge.right, width - 1))
        for merge in merges
        if merge.top < height and merge.left < width and rows[merge.top][merge.left] != ""
    ]


def lower_names(rows: Rows, merges: list[Merge]) -> None:
    """In a header of two rows, move a name that spans both down beside the names that stand under a group's."""
    group_rows = {merge.top for merge in merges if merge.right > merge.left}
    for top, left, bottom, _ in merges:
        if bottom > top and top in group_rows:
            is_above_data = not any(isinstance(cell, int | float) for row in rows[top : bottom + 1] for cell in row)
            if is_above_data:
                rows[top][left], rows[bottom][left] = "", rows[top][left]


def fill(rows: Rows, merges: list[Merge], start: int) -> list[int]:
    """Give each merged cell from row ``start`` on its value. Headings among the rows are emptied, and returned."""
    merges = [merge for merge in merges if merge.top >= start]
    for top, left, bottom, _ in merges:
        value = rows[top][left]
        for row in rows[top + 1 : bottom + 1]:
            row[left] = value
    headings = []
    for top, left, bottom, right in merges:
        for number in range(top, bottom + 1) if right > left else ():
            row = rows[number]
            if isinstance(row[left], str) and sum(cell != "" for cell in row) == 1:
                row[left] = ""
                headings.append(number)
            else:
                row[left : right + 1] = [row[left]] * (right + 1 - left)
    return sorted(headings)
