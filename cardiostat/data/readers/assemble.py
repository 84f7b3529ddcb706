"""The cells under a header into a cohort: the part that text files and spreadsheets share."""

import re
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import FileError, suggest
from cardiostat.core.finding import Finding
from cardiostat.core.parallel import MANY_ROWS, in_threads
from cardiostat.core.words import quoted
from cardiostat.data.cohort import Cohort
from cardiostat.data.frames import Names
from cardiostat.data.kinds import NUMBER
from cardiostat.data.precision import as_typed_in_file
from cardiostat.data.readers.cells import read_cells, whole_if_possible
from cardiostat.data.readers.footers import footer_rows
from cardiostat.data.readers.notation import Notation
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.shape import Shape
from cardiostat.data.readers.subtotals import subtotal_rows
from cardiostat.data.shapes import rows_named
from cardiostat.data.variable import Variable

_RULE = re.compile(r"\s*(?::?[-_=]{3,}:?\s*)?")
_STATED_FIELDS = [field.name for field in fields(Variable) if field.repr and field.name != "name"]


def _blank(series: pd.Series) -> pd.Series:
    """Empty, or with no more than the dashes of a rule."""
    if series.dtype.kind in "iufM":
        return series.isna()
    texts = series.dropna().unique()
    return series.isna() | series.isin([text for text in texts if _RULE.fullmatch(str(text))])


def _blank_rows(body: pd.DataFrame) -> Array:
    blank = np.arange(len(body))
    for key in sorted(body.columns, key=lambda key: body[key].dtype.kind not in "iuf"):
        cells = body[key].iloc[blank] if len(blank) < len(body) else body[key]
        if not len(blank := blank[_blank(cells).to_numpy()]):
            break
    is_blank = np.zeros(len(body), bool)
    is_blank[blank] = True
    return is_blank


def _without_repeated_header(body: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    named = [place for place, name in enumerate(names) if name]
    if len(named) < 2 or any(body[place].dtype.kind in "iuf" for place in named):
        return body
    return body[~np.logical_and.reduce([body[place].eq(names[place]).to_numpy(bool) for place in named])]


def patient_rows(source: str, body: pd.DataFrame, shape: Shape) -> tuple[pd.DataFrame, Shape]:
    """Without empty rows, repeated headers, totals and notes. The rows keep their labels, which count from 0.

    ``body`` has the columns 0, 1, 2 and so on, each either numbers or cells as typed.
    """

    def unread(code: str, what: str, labels: list[int]) -> list[Finding]:
        where = rows_named(shape.start + label + 1 for label in labels)
        return [Finding(code, (), f"{what} went unread ({where} of '{source}').")] if labels else []

    if body.empty:
        return body, shape
    rows = len(body)
    footer = footer_rows(body)
    if footer:
        body = body.loc[: footer[0] - 1]
    body = _without_repeated_header(body, shape.names)
    is_blank = _blank_rows(body)
    after_gap = np.append(False, is_blank[:-1])[~is_blank]
    body = body[~is_blank] if is_blank.any() else body
    subtotals = subtotal_rows(body, shape.names, after_gap) if len(body) else []
    findings = [
        *unread("summary-rows", "Totals or means of the rows above", subtotals),
        *unread("footer-rows", "The totals or notes at the foot", footer),
    ]
    if len(body) < rows or subtotals:  # their gaps had made floats of whole numbers
        body = body.drop(subtotals)
        for place in body.columns[body.dtypes == np.float64]:
            body[place] = whole_if_possible(body[place].to_numpy())
    return body, shape.noting(*findings)


def entry_for(name: str, options: Options) -> Variable:
    """The user's codebook entry for this column, or an empty one."""
    found = Names(options.codebook).find(name) if options.codebook else None
    return Variable(name) if found is None else replace(options.codebook[found], name=name)


def _without_codes(series: pd.Series, options: Options) -> pd.Series:
    codes = [float(code) for code in options.na if NUMBER.fullmatch(code)]
    return series.mask(series.isin(codes)) if codes else series


def _numbers(series: pd.Series, options: Options) -> pd.Series:
    if isinstance(series.dtype, np.dtype):
        series = pd.Series(as_typed_in_file(series.to_numpy()), series.index, copy=False)
    return _without_codes(series, options)


def _cohort(frame: pd.DataFrame, entries: list[Variable], options: Options, findings: tuple[Finding, ...]) -> Cohort:
    names = Names(frame.columns)
    unmatched = tuple(name for name in options.codebook if names.find(name) is None)
    if unmatched and len(unmatched) == len(options.codebook):
        raise FileError(f"None of the codebook's variables ({quoted(unmatched, 4)}) is a column of the file.")
    if unmatched and len(options.codebook) - len(unmatched) < frame.shape[1]:
        message = (
            f"The codebook lists {quoted(unmatched)}, but no column has that name.{suggest(unmatched[0], names.all)}"
        )
        findings += (Finding("unused-entry", unmatched, message),)
    return Cohort(frame, entries, findings=findings)


def assemble(source: str, body: pd.DataFrame, shape: Shape, notation: Notation, options: Options) -> Cohort:
    """``body`` is what :func:`patient_rows` left."""
    if body.empty:
        raise FileError(f"'{source}' has a header but no rows of data.")

    def read(place: int) -> tuple[object, Variable] | None:
        series, name = cells[place], shape.names[place] if place < len(shape.names) else ""
        if not name and _blank(series).all():
            return None
        entry = entry_for(name or ("row_id" if place == 0 and series.is_unique else f"column_{place + 1}"), options)
        if place < len(shape.units) and not entry.unit:
            entry = replace(entry, unit=shape.units[place])
        if series.dtype.kind not in "iuf":
            return read_cells(series, entry, notation, options.na)
        return _numbers(series, options).to_numpy(), entry

    cells = [series for _, series in body.items()]
    found = list(filter(None, in_threads(read, range(len(cells)), len(body) > MANY_ROWS)))
    frame = pd.DataFrame({entry.name: values for values, entry in found}, copy=False)
    return _cohort(frame, [entry for _, entry in found], options, shape.findings)


def assemble_typed(
    source: str, frame: pd.DataFrame, entries: list[Variable], options: Options, findings: tuple[Finding, ...] = ()
) -> Cohort:
    """For formats that keep each column's type, so that only their text needs tidying."""
    if frame.empty:
        raise FileError(f"'{source}' has no rows of data.")
    columns, merged = {}, []
    for from_file in entries:
        name = from_file.name
        series, given = frame[name], entry_for(name, options)
        entry = from_file.updated(**{key: value for key in _STATED_FIELDS if (value := getattr(given, key))})
        if entry.codes and options.na:
            entry = replace(entry, missing=(*entry.missing, *options.na))
        if pd.api.types.infer_dtype(series) in ("string", "time") and not entry.codes:
            columns[name], entry = read_cells(series, entry, Notation(options.decimal, ""), options.na)
        else:
            columns[name] = _numbers(series, options) if series.dtype.kind in "iuf" else _without_codes(series, options)
        merged.append(entry)
    return _cohort(pd.DataFrame(columns, copy=False), merged, options, findings)
