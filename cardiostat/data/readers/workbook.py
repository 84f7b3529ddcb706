"""Excel and OpenDocument sheets."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum
from xlsxwriter.utility import xl_col_to_name

from cardiostat.core.errors import FileError, suggest
from cardiostat.core.finding import Finding
from cardiostat.core.words import quoted
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers import merges
from cardiostat.data.readers.assemble import assemble, entry_for, patient_rows
from cardiostat.data.readers.cells import whole_if_possible
from cardiostat.data.readers.merges import Merge
from cardiostat.data.readers.notation import FORMULA_ERRORS, Notation, clean, file_mark, is_number, possible_marks
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.shape import SAMPLE_ROWS, find_shape
from cardiostat.data.shapes import rows_named
from cardiostat.data.variable import level_text

_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[Any]]
    merges: list[Merge]
    findings: list[Finding]


def _named_sheet(path: Path, names: list[str], sheet: str | int) -> str:
    by_key = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
    if (chosen := by_key.get(str(sheet).casefold())) is None:
        raise FileError(
            f"'{path.name}' has no sheet {sheet!r}. It has {quoted(names)}, counted from 1.{suggest(sheet, names)}"
        )
    return chosen


def _first_table(sheets: list[CalamineSheet]) -> tuple[CalamineSheet, list[Finding]]:
    filled = [each for each in sheets if each.height > 1 and each.width > 1] or [each for each in sheets if each.height]
    first, *others = filled or sheets[:1]
    message = f"Sheet '{first.name}' was read. For {quoted((each.name for each in others), last='or')}, pass sheet=."
    return first, [Finding("other-sheets", (), message)] if others else []


def read_sheet(path: Path, sheet: str | int | None) -> Sheet:
    """The named or numbered sheet; by default, the first visible one that holds a table."""
    is_excel = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
            names = (visible or book.sheet_names) if sheet is None else [_named_sheet(path, book.sheet_names, sheet)]
            chosen, findings = _first_table([book.get_sheet_by_name(x, load_merged_cells=is_excel) for x in names])
    except CalamineError as error:
        raise FileError(f"Cannot read '{path.name}' as a workbook: {error}.") from error
    rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    if is_excel:
        merged = [Merge(*first, *last) for first, last in chosen.merged_cell_ranges]
    else:
        merged = merges.open_document_merges(path, chosen.name)
    return Sheet(chosen.name, rows, merges.within(rows, merged), findings)


def cell_text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value if cell.value in FORMULA_ERRORS or cell.value == "#NULL!" else "#ERROR!"
    return level_text(cell)


def _as_durations(cells: tuple[Any, ...]) -> tuple[Any, ...]:
    """Under a format such as h:mm, calamine gives 26 hours as two in the morning of the calendar's first day."""
    moments = [cell for cell in cells if isinstance(cell, date)]
    if not moments or {moment.year for moment in moments} not in ({1900}, {1904}):
        return cells
    if not any(isinstance(cell, time | timedelta) for cell in cells) and len(set(moments)) < 3:
        return cells  # a placeholder for dates that are not known
    # Excel counts a 29 February 1900, which never was.
    days_zero = (datetime(1899, 12, 31), datetime(1899, 12, 30)) if moments[0].year == 1900 else (datetime(1904, 1, 1),)

    def duration(moment: date) -> timedelta:
        return pd.Timestamp(moment).to_pydatetime() - (days_zero[0] if moment.month < 3 else days_zero[-1])

    return tuple(duration(cell) if isinstance(cell, date) else cell for cell in cells)


def _with_points(name: str, cells: tuple[Any, ...], typed: set[str], notation: Notation) -> tuple[Any, ...]:
    """Stored numbers are spelt with a point, so a typed 4,5 among them needs one too."""
    with_commas = [text for text in typed if "," in text and is_number(clean(text))]
    respelt = {text: notation.plain(clean(text), ",") for text in with_commas if possible_marks([clean(text)]) == [","]}
    if doubtful := [text for text in with_commas if len(possible_marks([clean(text)])) > 1]:
        stored = [level_text(cell) for cell in cells if isinstance(cell, int | float)]
        mark = notation.decide(name, [*map(clean, doubtful), *stored])
        respelt |= {text: notation.plain(clean(text), mark) for text in doubtful}
    return tuple(respelt.get(cell, cell) if isinstance(cell, str) else cell for cell in cells)


def _column(name: str, cells: tuple[Any, ...], as_text: bool, notation: Notation) -> pd.Series:
    types = set(map(type, cells))
    if CellError in types:
        cells = tuple(cell_text(cell) if isinstance(cell, CellError) else cell for cell in cells)
    stored = types - {str, CellError}
    if stored and stored <= {float, int} and not as_text:
        typed = {cell for cell in cells if isinstance(cell, str)}
        if not any(map(str.strip, typed)):
            return pd.Series(whole_if_possible(np.array([np.nan if cell in typed else cell for cell in cells], float)))
        cells = _with_points(name, cells, typed, notation)
    elif stored & {date, datetime}:
        cells = _as_durations(cells)
    return pd.Series(list(map(level_text, cells)), dtype=object)


def _sheet_xml(path: Path, name: str) -> tuple[bytes, bool]:
    """One sheet of an .xlsx file, and whether the workbook asks to be calculated when it is opened."""
    with ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        sheets = ElementTree.fromstring(book).iterfind("{*}sheets/{*}sheet")
        key = next(sheet.get(_RELATIONSHIP) for sheet in sheets if sheet.get("name") == name)
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}"), b'fullCalcOnLoad="1"' in book


def _uncalculated(path: Path, sheet: Sheet, names: list[str], start: int) -> list[int]:
    """Columns of formulas that a program wrote and no spreadsheet has worked out, which hold nothing or zeros."""
    rows = sheet.rows[start:]
    blank = [place for place, name in enumerate(names) if name and all(row[place] in ("", 0) for row in rows)]
    if not blank or path.suffix.lower() not in (".xlsx", ".xlsm"):
        return []
    try:
        content, zeros_stand_in = _sheet_xml(path, sheet.name)
    except (KeyError, StopIteration):  # the parts have other names than Excel gives them
        return []
    results = rb"<v ?/>|<v></v>|</c>|<v>0</v>" if zeros_stand_in else rb"<v ?/>|<v></v>|</c>"
    formula = rb'<c r="([A-Z]+)\d+"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:%b)' % results
    letters = {found.decode() for found in re.findall(formula, content)}
    return [place for place in blank if xl_col_to_name(place) in letters]


def read_workbook(path: Path, options: Options) -> Cohort:
    sheet = read_sheet(path, options.sheet)
    rows, findings = sheet.rows, list(sheet.findings)
    if options.skip is None and not options.names:
        merges.lower_names(rows, [merge for merge in sheet.merges if merge.top < 10])
    head = rows[: SAMPLE_ROWS + (options.skip or 0)]
    shape = find_shape(path.name, [list(map(cell_text, row)) for row in head], options)
    if options.names and len(options.names) != len(rows[0]):
        raise FileError(f"'{path.name}' has {len(rows[0])} columns, but names= gives {len(options.names)}.")
    if headings := merges.fill(rows, sheet.merges, shape.start):
        where = rows_named(row + 1 for row in headings)
        message = f"In '{path.name}', a heading or note across several columns went unread ({where} of the sheet)."
        findings.append(Finding("heading-rows", (), message))
    if uncalculated := _uncalculated(path, sheet, shape.names, shape.start):
        names = tuple(shape.names[place] for place in uncalculated)
        message = (
            f"The formulas in {quoted(names)} were never calculated, and were read as missing. "
            "Open the file in a spreadsheet program, and save it again."
        )
        findings.append(Finding("formula-error", names, message))

    sample = zip(*head[shape.start :], strict=True)
    mark = options.decimal or file_mark([clean(cell) for cell in cells if isinstance(cell, str)] for cells in sample)
    notation = Notation(mark, "")
    body, pointed = {}, set()
    for place, (name, cells) in enumerate(zip(shape.names, zip(*rows[shape.start :], strict=True), strict=False)):
        cells = ("",) * len(cells) if place in uncalculated else cells
        body[place] = _column(name, cells, entry_for(name, options).kind == "text", notation)
        if any(isinstance(cell, float) for cell in cells):
            pointed.add(name)
    patients, shape = patient_rows(path.name, pd.DataFrame(body), shape.noting(*findings))
    return assemble(path.name, patients, shape, replace(notation, pointed=frozenset(pointed)), options)
