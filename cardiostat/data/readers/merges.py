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


def _has_numbers(rows: Rows) -> bool:
    return any(isinstance(cell, int | float) for row in rows for cell in row)


def join_header_rows(rows: Rows, merges: list[Merge]) -> None:
    """Where groups of columns stand above the names, put all the names into the lower row."""
    groups = [merge for merge in merges if merge.right > merge.left and merge.bottom + 1 < len(rows)]
    groups = [group for group in groups if not _has_numbers(rows[: group.bottom + 2])]
    for top, left, bottom, _ in merges:
        if bottom > top and any(group.top == top for group in groups):
            rows[top][left], rows[bottom][left] = "", rows[top][left]
    header_rows = {group.bottom + 1: list(rows[group.bottom + 1]) for group in groups}
    for top, left, bottom, right in groups:
        names = header_rows[bottom + 1]
        for place in range(left, right + 1):
            # Baseline and Peak, each over BP, make Baseline BP and Peak BP.
            if names[place] != "" and names.count(names[place]) > 1 and len(groups) > 1:
                rows[bottom + 1][place] = f"{rows[top][left]} {names[place]}"


class Filled(NamedTuple):
    """The rows, counted from 0, that were headings; and those in which one value went into several columns."""

    headings: list[int]
    spread: list[int]


def fill(rows: Rows, merges: list[Merge], start: int) -> Filled:
    """Give each merged cell from row ``start`` on its value. Headings among the rows are emptied."""
    merges = [merge for merge in merges if merge.top >= start]
    covered = {number for merge in merges for number in range(merge.top + 1, merge.bottom + 1)}
    # A row with no cell of its own only makes the one above it taller.
    in_use = {number for number in covered if any(cell != "" for cell in rows[number])}
    for top, left, bottom, _ in merges:
        for number in in_use.intersection(range(top + 1, bottom + 1)):
            rows[number][left] = rows[top][left]
    headings, spread = set(), set()
    for top, left, bottom, right in merges:
        for number in range(top, bottom + 1) if right > left else ():
            row = rows[number]
            if row[left] == "":
                continue
            if isinstance(row[left], str) and sum(cell != "" for cell in row) == 1:
                row[left] = ""
                headings.add(number)
            else:
                row[left : right + 1] = [row[left]] * (right + 1 - left)
                spread.add(number)
    return Filled(sorted(headings), sorted(spread))
