"""Excel and OpenDocument sheets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from cardiostat.core.errors import FileError, suggest
from cardiostat.core.finding import Finding
from cardiostat.core.words import quoted
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers.assemble import assemble, entry_for
from cardiostat.data.readers.cells import whole_if_possible
from cardiostat.data.readers.notation import Notation, clean, file_mark, possible_marks
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.shape import SAMPLE_ROWS, find_shape
from cardiostat.data.variable import level_text


def sheet_rows(path: Path, sheet: str | int | None) -> tuple[list[list[Any]], list[Finding]]:
    """The cells of the named or numbered sheet; by default, of the first visible one that holds a table."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is not None:
                by_key = {str(number): name for number, name in enumerate(names, 1)} | {n.casefold(): n for n in names}
                if (chosen := by_key.get(str(sheet).casefold())) is None:
                    raise FileError(
                        f"'{path.name}' has no sheet {sheet!r}. It has {quoted(names)}, "
                        f"counted from 1.{suggest(sheet, names)}"
                    )
                return book.get_sheet_by_name(chosen, load_merged_cells=False).to_python(skip_empty_area=False), []
            visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible or names]
    except CalamineError as error:
        raise FileError(f"Cannot read '{path.name}' as a workbook: {error}.") from error
    filled = [each for each in sheets if each.height > 1 and each.width > 1] or [each for each in sheets if each.height]
    first, *others = filled or sheets[:1]
    message = f"Sheet '{first.name}' was read. For {quoted((each.name for each in others), last='or')}, pass sheet=."
    return first.to_python(skip_empty_area=False), [Finding("other-sheets", (), message)] if others else []


def _column(cells: tuple[Any, ...], as_text: bool) -> pd.Series:
    typed = {cell for cell in cells if isinstance(cell, str)}
    stored = set(map(type, cells)) - {str}
    if stored and stored <= {float, int} and not as_text:
        if not any(map(str.strip, typed)):
            return pd.Series(whole_if_possible(np.array([np.nan if cell in typed else cell for cell in cells], float)))
        # Stored numbers are spelt with a point, so a typed 4,5 among them needs one too.
        respelt = {
            text: text.replace(".", "").replace(",", ".") for text in typed if possible_marks([clean(text)]) == [","]
        }
        cells = tuple(respelt.get(cell, cell) for cell in cells)
    return pd.Series(list(map(level_text, cells)), dtype=object)


def read_workbook(path: Path, options: Options) -> Cohort:
    rows, findings = sheet_rows(path, options.sheet)
    head = rows[: SAMPLE_ROWS + (options.skip or 0)]
    shape = find_shape(path.name, [list(map(level_text, row)) for row in head], options)
    if options.names and len(options.names) != len(rows[0]):
        raise FileError(f"'{path.name}' has {len(rows[0])} columns, but names= gives {len(options.names)}.")
    columns = zip(shape.names, zip(*rows[shape.start :], strict=True), strict=False)
    body = {
        place: _column(cells, entry_for(name, options).kind == "text") for place, (name, cells) in enumerate(columns)
    }
    typed = (
        [clean(cell) for cell in cells if isinstance(cell, str)] for cells in zip(*head[shape.start :], strict=True)
    )
    stored = (
        name
        for place, name in enumerate(shape.names)
        if any(isinstance(row[place], float) for row in rows[shape.start :])
    )
    notation = Notation(options.decimal or file_mark(typed), "", frozenset(stored))
    return assemble(
        path.name, pd.DataFrame(body), replace(shape, findings=(*shape.findings, *findings)), notation, options
    )
