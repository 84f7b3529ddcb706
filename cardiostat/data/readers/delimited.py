"""CSV, TSV and other delimited text."""

import io
import mmap
import re
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import FileError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.parallel import in_threads
from cardiostat.data import kinds
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers.assemble import assemble, entry_for, patient_rows
from cardiostat.data.readers.decoding import HEAD_BYTES, Content, as_utf8
from cardiostat.data.readers.lines import SPACE, Record, cut_short, ragged, refuse_open_quotes, split, text_lines
from cardiostat.data.readers.notation import PLAIN_MISSING, Notation, clean, file_mark, is_number
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.shape import SAMPLE_ROWS, Shape, find_shape

SCAN_BYTES = 1 << 18
FEWEST_ROWS_TO_TELL = 20


def _separator(lines: list[str], suffixes: list[str]) -> str:
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return declared[1]
    merit = {}
    for separator in ("\t", ";", "|", ",", SPACE):
        widths = [len(row) for row, _ in islice(split(lines, separator), 60) if any(map(str.strip, row))]
        width, count = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(1, 0))
        if separator != SPACE and width > 1:
            merit[separator] = (count + sum(other > 1 for other in widths), width > 2)
        elif not merit and width > 1 + (".csv" in suffixes) and 2 * count > len(widths):
            return SPACE
    return max(merit, key=merit.__getitem__, default=",")


def text_rows(path: Path) -> list[list[str]]:
    """Every cell of a small file, as typed."""
    lines = text_lines(as_utf8(path, None)[0][:])
    return [row for row, _ in split(lines, _separator(lines, [".csv"]))]


def _padded_in(block: Array, separator: str) -> list[int]:
    """``block`` starts with a line end, and ends before one."""
    before, mark = block[:-2], ord(separator)
    hits = block[1:-1] == ord("0")
    hits &= block[2:] - ord("0") < 10
    # Up to the comma, ASCII holds the line end, the tab, the space and the quotation mark.
    hits &= before <= ord(",") if separator == "," else (before <= ord('"')) | (before == mark)
    places = np.flatnonzero(hits)
    if (block[places] == ord("\n")).all():
        return [0] if len(places) else []
    is_mark = block == mark
    if separator == SPACE:
        is_mark[1:] &= block[:-1] > ord(SPACE)
    if (is_quote := block == ord('"')).any():
        is_mark &= ~np.logical_xor.accumulate(is_quote)
    marks, ends = np.flatnonzero(is_mark), np.flatnonzero(block == ord("\n"))
    line_starts = ends[np.searchsorted(ends, places, "right") - 1]
    return np.unique(np.searchsorted(marks, places, "right") - np.searchsorted(marks, line_starts)).tolist()


def _zero_padded_columns(content: Content, separator: str) -> set[int]:
    """Columns with a value such as 038.9 anywhere in the file, which a parser of numbers would spoil."""
    data = np.frombuffer(content, np.uint8)
    cuts = sorted({content.find(b"\n", start) for start in range(0, len(data), SCAN_BYTES)} - {-1})
    blocks = [data[start:end] for start, end in pairwise((*cuts, len(data)))]
    return set().union(*in_threads(lambda block: _padded_in(block, separator), blocks))


def _text_columns(sample: list[tuple[str, ...]], shape: Shape, notation: Notation, options: Options) -> dict[int, str]:
    """The columns that pandas must hand over as typed, each with the type that does so most cheaply."""
    types, words_are_cheap = {}, getattr(pd.Series(["word"]).dtype, "storage", "") == "pyarrow"
    for place, cells in enumerate(sample):
        name = shape.names[place] if place < len(shape.names) else ""
        present = [text for text in set(cells) if text not in PLAIN_MISSING and text not in options.na]
        unsure = notation.mark is None and notation.separator == ";" and any("." in text for text in present)
        typed = entry_for(name, options).kind in ("identifier", "text") or kinds.are_codes(name, present)
        numeric = set(map(is_number, present))
        if unsure or typed or (False in numeric and (True in numeric or not words_are_cheap)):
            # pandas turns categories into numbers where it can, so only words may be read as such.
            types[place] = (
                "category" if numeric == {False} and 2 * len(present) < len(cells) and not typed else "object"
            )
    return types


def _count(content: Content, sign: str) -> int:
    data = np.frombuffer(content, np.uint8)
    blocks = (data[start : start + SCAN_BYTES] for start in range(0, len(data), SCAN_BYTES))
    return sum(int(np.count_nonzero(block == ord(sign))) for block in blocks)


def _checked_shape(source: str, shape: Shape, body: list[Record], separator: str, named: bool) -> Shape:
    """Hold the rows' widths against the header's. Short lines wait until notes and totals are known."""
    width = len(shape.names)
    filled = [(row, line) for row, line in body if sum(map(bool, row)) > 1]
    whole = filled[:-1] if len(filled) > 2 and len(filled[-1][0]) <= width else filled  # the last may be cut short
    if not named and whole and all(len(row) == width + 1 and row[-1].strip() for row, _ in whole):
        labels = [row[0] for row, _ in whole]
        if len(set(labels)) == len(labels) and shape.names[-1] and width > 1:  # R's write.table names no row labels
            return replace(shape, names=["", *shape.names])
    all_are_short = all(len(row) < width for row, _ in filled)
    for row, line in filled:
        if any(map(str.strip, row[width:])) or (named and all_are_short):
            raise ragged(source, line, len(row), width)
    return shape


def _with_short_lines(source: str, shape: Shape, patients: list[Record], separator: str) -> Shape:
    width = shape.width
    last_row, last_line = patients[-1]
    short = [(row, line) for row, line in patients[:-1] if len(row) < width and sum(map(bool, row)) > 1]
    # Some programs leave off every trailing gap. A few short lines among whole ones have more likely lost values.
    is_habit = separator != SPACE and len(short) > 0 and 10 * (len(short) + 1) >= len(patients)
    if short and not is_habit:
        raise ragged(source, short[0][1], len(short[0][0]), width)
    if len(last_row) < width and not is_habit:
        raise cut_short(source, last_line, len(last_row), width)
    if not short:
        return shape
    line = short[0][1]
    message = f"Line {line} of '{source}' stops short of the last column. What such lines lack was read as missing."
    return shape.noting(Finding("short-rows", (), message))


def _ends_inside_last_cell(content: Content, last_column: pd.Series) -> bool:
    """Does the file stop without a line end, at a cell that alone is empty, or is the start of the others' word?"""
    if content[-1:] in b"\r\n" or len(last_column) < FEWEST_ROWS_TO_TELL:
        return False
    last, others = last_column.iloc[-1], last_column.iloc[-SAMPLE_ROWS:-1]
    if pd.isna(last):
        return content[-1:] in b",;|\t" and not last_column.iloc[:-1].hasnans
    levels = set(map(str, others.dropna()))
    is_new_word = (
        not is_number(str(last)) and len(levels) <= kinds.MOST_CODES and not (last_column.iloc[:-1] == last).any()
    )
    return is_new_word and any(level.startswith(str(last)) for level in levels)


def _may_have_short_lines(content: Content, separator: str, shape: Shape, patients: pd.DataFrame) -> bool:
    """In a long file. Counting separators is cheap, where splitting every line again is not."""
    width = shape.width
    lacks_last = patients[width - 1].isna()
    if not lacks_last.any():
        return False
    last_line = content[content.rfind(b"\n", 0, len(content) - 1) + 1 :]
    if separator == SPACE or (lacks_last.iloc[-1] and len(next(split(text_lines(last_line), separator))[0]) < width):
        return True
    return _count(content, separator) < (len(patients) + bool(shape.start)) * (width - 1)


def _parse(
    path: Path, content: Content, separator: str, shape: Shape, width: int, types: dict[int, str], **options: object
) -> pd.DataFrame:
    """Every row under the header, empty ones too, so that a row's label gives its place in the file."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                path if isinstance(content, mmap.mmap) else io.BytesIO(content),  # pandas reads a path in parallel
                sep=r"\s+" if separator == SPACE else separator,
                header=None,
                names=range(width),
                skiprows=shape.start,
                dtype=types or None,
                keep_default_na=False,
                skip_blank_lines=False,
                compression=None,
                **options,
            )
    except UnicodeError as error:
        raise FileError(f"Cannot read '{path.name}': {error}. Name its encoding with encoding=.") from error
    except pd.errors.ParserError as error:
        refuse_open_quotes(path.name, text_lines(content[:]), separator)
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise ragged(path.name, found[1], found[2], width) from error
        row = re.search(r"starting at row (\d+)", str(error))
        where = f" in row {int(row[1]) + 1}" if row else ""
        raise FileError(
            f"'{path.name}' has a quotation mark{where} that is not closed. Remove it; or, if the file is cut short "
            "there, copy it again."
        ) from error


def _has_mixed_types(series: pd.Series) -> bool:
    """pandas types a long file block by block, so one word leaves the numbers near it as text and the rest not."""
    return series.dtype == object and pd.api.types.infer_dtype(series).startswith("mixed")


def _chosen_separator(path: Path, lines: list[str], given: str | None) -> str:
    separator = {"\\t": "\t", "tab": "\t", "space": SPACE}.get(given or "", given)
    separator = separator or _separator(lines, [suffix.lower() for suffix in path.suffixes])
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise OptionError(f"sep must be one character, such as ';', not {separator!r}.")
    return separator


def read_delimited(path: Path, options: Options) -> Cohort:
    source = path.name
    content, findings = as_utf8(path, options.encoding)
    is_long = len(content) > HEAD_BYTES
    lines = text_lines(content[: content.find(b"\n", HEAD_BYTES) + 1 or None])
    separator = _chosen_separator(path, lines, options.sep)
    has_quotes = content.find(b'"') >= 0
    records = list(islice(split(lines, separator), SAMPLE_ROWS + (options.skip or 0) if is_long else None))
    if has_quotes and records and records[-1][1] > len(records):
        refuse_open_quotes(source, lines, separator)
    if is_long and len(records) > 2:
        records.pop()  # the head may end inside it
    shape = find_shape(source, [row for row, _ in records], options).noting(*findings)
    shape = _checked_shape(source, shape, records[shape.start :], separator, bool(options.names))

    rows = [row for row, _ in records[shape.start :]]
    width = max([len(shape.names), *map(len, rows)])
    sample = list(zip_longest(*(map(clean, row) for row in rows[:SAMPLE_ROWS]), fillvalue=""))
    notation = Notation(options.decimal or file_mark(map(set, sample)), separator, is_stated=bool(options.decimal))
    types = _text_columns(sample, shape, notation, options)
    types |= {place: "object" for place in _zero_padded_columns(content, separator) if place < width}
    gaps = {place: list(PLAIN_MISSING - set(entry_for(name, options).levels)) for place, name in enumerate(shape.names)}
    parse = partial(
        _parse,
        *(path, content, separator, shape, width),
        decimal="," if notation.mark == "," != separator else ".",
        na_values=dict.fromkeys(range(width), tuple(PLAIN_MISSING)) | gaps,
        skipinitialspace=any(separator + SPACE in line for line in lines),
    )
    body = parse(types)
    if mixed := [place for place, series in body.items() if place not in types and _has_mixed_types(series)]:
        body = parse(types | dict.fromkeys(mixed, "object"))
    if is_long and has_quotes and _count(content, "\n") > shape.start + len(body):
        refuse_open_quotes(source, text_lines(content[:]), separator)

    patients, shape = patient_rows(source, body, shape)
    if len(patients) and (not is_long or _may_have_short_lines(content, separator, shape, patients)):
        records = list(split(text_lines(content[:]), separator)) if is_long else records
        kept = [records[shape.start + label] for label in patients.index if shape.start + label < len(records)]
        shape = _with_short_lines(source, shape, kept, separator)
    if len(patients) and patients.index[-1] == body.index[-1] and _ends_inside_last_cell(content, patients[width - 1]):
        message = (
            f"'{source}' may be cut short: it stops, with no line end, at a cell in row {shape.start + len(body)} that "
            "is unlike those above it. If so, later rows are lost. Check the number of patients."
        )
        shape = shape.noting(Finding("short-rows", (), message))
    return assemble(source, patients, shape, notation, options)
