"""The cells under a header into a cohort: the part that text files and spreadsheets share."""

import re
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from cardiostat.core.errors import FileError, suggest
from cardiostat.core.finding import Finding
from cardiostat.core.parallel import MANY_ROWS, in_threads
from cardiostat.core.words import quoted
from cardiostat.data.cohort import Cohort
from cardiostat.data.frames import Names
from cardiostat.data.kinds import NUMBER
from cardiostat.data.readers.cells import read_cells, whole_if_possible
from cardiostat.data.readers.notation import MISSING, Notation, clean, is_number
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.shape import Shape
from cardiostat.data.variable import Variable, level_text

FOOTER_WITHIN = 20
_SUMMARY = re.compile(
    r"(?:grand "
    r")?(?:totals?|sum|summe|gesamt|mean|mittelwert|moyenne|average|median|sd|stdev|min|max|count)\s*(?::|\(.*\))?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"(?:```|[#*†]).*|\w[\w ]*:.*|(?:\S+ ){3,}.*", re.DOTALL)


def _blank(series: pd.Series) -> pd.Series:
    if series.dtype.kind in "iufM":
        return series.isna()
    return series.isna() | series.isin([value for value in series.dropna().unique() if not str(value).strip()])


def _without_blank_rows(body: pd.DataFrame) -> pd.DataFrame:
    blank = np.arange(len(body))
    for key in sorted(body.columns, key=lambda key: body[key].dtype.kind not in "iuf"):
        if not len(blank := blank[_blank(body[key].iloc[blank] if len(blank) < len(body) else body[key]).to_numpy()]):
            return body
    return body.drop(body.index[blank])


def _is_footer(cells: list[str], above: list[set[str]], apart: bool) -> bool:
    """``above`` has each column's earlier cells, and ``apart`` is whether an empty row stands between."""
    (place, first), *others = [(place, text) for place, text in enumerate(cells) if text]
    if first in above[place] and not is_number(first):
        return False
    if not others and _NOTE.fullmatch(first):
        return len(cells) > 2 or apart
    no_words = all(is_number(text) or text in MISSING for _, text in others)
    # Totals without a label show by lacking the words that every patient has.
    lacks_words = any(
        not text and "" not in own and not all(map(is_number, own)) for text, own in zip(cells, above, strict=True)
    )
    return no_words and bool(_SUMMARY.fullmatch(first) or (apart and lacks_words))


def _without_footer(source: str, body: pd.DataFrame) -> tuple[pd.DataFrame, list[Finding]]:
    """Drop totals and notes under the table, which would pass for patients."""
    tail = [
        ["" if pd.isna(value) else clean(level_text(value)) for value in row]
        for row in body.tail(3 * FOOTER_WITHIN).to_numpy(object)
    ]
    dropped: list[str] = []
    end = len(tail)
    for index in range(len(tail) - 1, max(0, len(tail) - FOOTER_WITHIN), -1):
        if any(tail[index]):
            gap = next((i for i in range(index - 1, max(0, index - 5), -1) if not any(tail[i])), None)
            patients = [row for row in tail[: index if gap is None else gap] if any(row)]
            if not patients or not _is_footer(
                tail[index], list(map(set, zip(*patients, strict=True))), gap is not None
            ):
                break
            dropped, end = [next(filter(None, tail[index]))[:40], *dropped], index
    message = f"The totals or notes at the foot of '{source}' ({quoted(dropped)}) went unread."
    return (body.iloc[: end - len(tail)], [Finding("footer-rows", (), message)]) if dropped else (body, [])


def _without_repeated_header(body: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    named = [place for place, name in enumerate(names) if name]
    if len(named) < 2 or any(body[place].dtype.kind in "iuf" for place in named):
        return body
    return body[~np.logical_and.reduce([body[place].eq(names[place]).to_numpy(bool) for place in named])]


def entry_for(name: str, options: Options) -> Variable:
    """The user's codebook entry for this column, or an empty one."""
    found = Names(options.codebook).find(name) if options.codebook else None
    return Variable(name) if found is None else replace(options.codebook[found], name=name)


def _without_codes(series: pd.Series, options: Options) -> pd.Series:
    codes = [float(code) for code in options.na if NUMBER.fullmatch(code)]
    return series.mask(series.isin(codes)) if codes else series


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
    """``body`` has the columns 0, 1, 2 and so on, each either numbers or cells as typed."""
    rows = len(body)
    body, footer = _without_footer(source, body)
    if rows:
        body = _without_repeated_header(_without_blank_rows(body), shape.names)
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
        values = _without_codes(series, options).to_numpy()
        return whole_if_possible(values) if len(body) < rows else values, entry

    cells = [series for _, series in body.items()]
    found = list(filter(None, in_threads(read, range(len(cells)), len(body) > MANY_ROWS)))
    frame = pd.DataFrame({entry.name: values for values, entry in found}, copy=False)
    return _cohort(frame, [entry for _, entry in found], options, (*shape.findings, *footer))


def assemble_typed(source: str, frame: pd.DataFrame, entries: list[Variable], options: Options) -> Cohort:
    """For formats that keep each column's type, so that only their text needs tidying."""
    if frame.empty:
        raise FileError(f"'{source}' has no rows of data.")
    columns, merged = {}, []
    for own in entries:
        series, given = frame[own.name], entry_for(own.name, options)
        stated = {field.name: value for field in fields(given) if (value := getattr(given, field.name))}
        entry = own.updated(**{key: value for key, value in stated.items() if key not in ("name", "findings")})
        if entry.codes and options.na:
            entry = replace(entry, missing=(*entry.missing, *options.na))
        if pd.api.types.infer_dtype(series) == "string" and not entry.codes:
            columns[own.name], entry = read_cells(series, entry, Notation(options.decimal, ""), options.na)
        else:
            columns[own.name] = _without_codes(series, options)
        merged.append(entry)
    return _cohort(pd.DataFrame(columns, copy=False), merged, options, ())
