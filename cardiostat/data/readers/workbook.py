"""Excel and OpenDocument sheets."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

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
from cardiostat.data.readers.shape import SAMPLE_ROWS, Shape, find_shape
from cardiostat.data.readers.uncalculated import uncalculated_cells
from cardiostat.data.shapes import rows_named
from cardiostat.data.variable import level_text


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
    has_hours = any(isinstance(cell, time | timedelta) for cell in cells)
    if not has_hours and (len(set(moments)) < 3 or max(moment.month for moment in moments) > 2):
        return cells  # true dates, or a placeholder for those that are not known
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


def _noting_rows(code: str, path: Path, what: str, rows: list[int]) -> list[Finding]:
    where = rows_named(row + 1 for row in rows)
    return [Finding(code, (), f"In '{path.name}', {what} ({where} of the sheet).")] if rows else []


def _without_uncalculated(path: Path, sheet: Sheet, shape: Shape) -> list[Finding]:
    cells = uncalculated_cells(path, sheet.name)
    cells = [(row, place) for row, place in cells if shape.start <= row < len(sheet.rows) and place < len(shape.names)]
    for row, place in cells:
        sheet.rows[row][place] = ""
    names = tuple(dict.fromkeys(shape.names[place] for _, place in cells))
    message = (
        f"The formulas in {quoted(names)} were never calculated, and were read as missing. "
        "Open the file in a spreadsheet program, and save it again."
    )
    return [Finding("formula-error", names, message)] if cells else []


def read_workbook(path: Path, options: Options) -> Cohort:
    sheet = read_sheet(path, options.sheet)
    rows, findings = sheet.rows, list(sheet.findings)
    if options.skip is None and not options.names:
        merges.join_header_rows(rows, [merge for merge in sheet.merges if merge.top < 10])
    head = rows[: SAMPLE_ROWS + (options.skip or 0)]
    shape = find_shape(path.name, [list(map(cell_text, row)) for row in head], options)
    if options.names and len(options.names) != len(rows[0]):
        raise FileError(f"'{path.name}' has {len(rows[0])} columns, but names= gives {len(options.names)}.")
    findings += _without_uncalculated(path, sheet, shape)
    headings, spread = merges.fill(rows, sheet.merges, shape.start)
    findings += _noting_rows("heading-rows", path, "a heading or note across several columns went unread", headings)
    findings += _noting_rows("merged-cells", path, "a cell merged across columns gave its value to each", spread)

    sample = zip(*head[shape.start :], strict=True)
    mark = options.decimal or file_mark([clean(cell) for cell in cells if isinstance(cell, str)] for cells in sample)
    notation = Notation(mark, "", is_stated=bool(options.decimal))
    body, pointed = {}, set()
    for place, (name, cells) in enumerate(zip(shape.names, zip(*rows[shape.start :], strict=True), strict=False)):
        body[place] = _column(name, cells, entry_for(name, options).kind == "text", notation)
        if any(isinstance(cell, float) for cell in cells):
            pointed.add(name)
    patients, shape = patient_rows(path.name, pd.DataFrame(body), shape.noting(*findings))
    return assemble(path.name, patients, shape, replace(notation, pointed=frozenset(pointed)), options)
