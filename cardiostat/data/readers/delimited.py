"""CSV, TSV and other delimited text."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from cardiostat.core.errors import FileError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.data import kinds
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers.assemble import assemble, entry_for
from cardiostat.data.readers.notation import MISSING, Notation, clean, file_mark, is_number
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.shape import SAMPLE_ROWS, Shape, find_shape

SPACE = " "
HEAD_BYTES, SCAN_BYTES = 1 << 21, 1 << 20
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")


def _utf8(path: Path, encoding: str | None) -> bytes:
    raw = path.read_bytes()
    try:
        raw = gzip.decompress(raw) if path.suffix.lower() == ".gz" else raw
        text = (
            raw.decode(encoding)
            if encoding
            else charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        )
    except (EOFError, zlib.error, UnicodeError, LookupError) as error:
        raise FileError(f"Cannot read '{path.name}': {error}.") from error
    content = b"" if text is None else str(text).removeprefix("\ufeff").replace("\0", "").encode()
    if text is None or len(_CONTROL.findall(content, 0, 4096)) > 8:
        raise FileError(
            f"'{path.name}' is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding with "
            "encoding=; if not, give it the suffix of its format."
        )
    return re.sub(rb"\r\n?", b"\n", content) if re.search(rb"\r[^\n]", content[:HEAD_BYTES]) else content


def _split(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and how many lines have been used up to its end."""
    source = (line.replace("\t", SPACE).strip() for line in lines) if separator == SPACE else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((row, reader.line_num) for row in reader)
    except csv.Error:  # an open quote: the full read reports it
        return


def _separator(lines: list[str], suffixes: list[str]) -> str:
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return declared[1]
    merit = {}
    for separator in ("\t", ";", "|", ",", SPACE):
        widths = [len(row) for row, _ in islice(_split(lines, separator), 60) if any(map(str.strip, row))]
        width, count = max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(1, 0))
        if separator != SPACE and width > 1:
            merit[separator] = (count + sum(other > 1 for other in widths), width > 2)
        elif not merit and width > 1 + (".csv" in suffixes) and 2 * count > len(widths):
            return SPACE
    return max(merit, key=merit.__getitem__, default=",")


def text_rows(path: Path) -> list[list[str]]:
    """Every cell of a small file, as typed."""
    lines = io.StringIO(_utf8(path, None).decode(), newline="").readlines() or [""]
    return [row for row, _ in _split(lines, _separator(lines, [".csv"]))]


def _zero_padded_columns(content: bytes, separator: str) -> set[int]:
    """Columns with a value such as 038.9 anywhere in the file, which a parser of numbers would spoil."""
    found: set[int] = set()
    data, mark, start = np.frombuffer(content, np.uint8), ord(separator), 0
    while 0 <= start < len(data):
        end = content.find(b"\n", start + SCAN_BYTES)
        block, start = data[start : end + 1 if end > 0 else None], end
        before = block[:-2]
        opens = (before == mark) | (before == ord("\n")) | (before == ord('"')) | (before == ord(SPACE))
        if len(hits := np.flatnonzero(opens & (block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10))):
            is_mark = block == mark
            if separator == SPACE:
                is_mark[1:] &= block[:-1] > ord(SPACE)
            if (is_quote := block == ord('"')).any():
                is_mark &= ~np.logical_xor.accumulate(is_quote)
            marks, ends = np.flatnonzero(is_mark), np.concatenate(([0], np.flatnonzero(block == ord("\n"))))
            line_starts = ends[np.searchsorted(ends, hits, "right") - 1]
            found.update(
                np.unique(np.searchsorted(marks, hits, "right") - np.searchsorted(marks, line_starts)).tolist()
            )
    return found


def _text_columns(sample: list[tuple[str, ...]], shape: Shape, notation: Notation, options: Options) -> dict[int, str]:
    """The columns that pandas must hand over as typed, each with the type that holds it most cheaply."""
    types = {}
    for place, cells in enumerate(sample):
        name = shape.names[place] if place < len(shape.names) else ""
        present = {text for text in cells if text not in MISSING and text not in options.na}
        unsure = notation.mark is None and notation.separator == ";" and any("." in text for text in present)
        typed = entry_for(name, options).kind in ("identifier", "text") or kinds.are_codes(name, list(present))
        if unsure or typed or not all(map(is_number, present)):
            types[place] = "category" if 2 * len(present) <= len(cells) else "object"
    return types


def _ragged(source: str, line: object, fields: object, expected: int) -> FileError:
    return FileError(
        f"Line {line} of '{source}' has {fields} fields where {expected} are expected. "
        "Look there for a missing value, or for a separator inside a value that has no quotes."
    )


def _checked_shape(source: str, shape: Shape, body: list[tuple[list[str], int]], separator: str, named: bool) -> Shape:
    """Hold the rows' widths against the header's."""
    width, widths = len(shape.names), [(len(row), line, row) for row, line in body if sum(map(bool, row)) > 1]
    if not named and widths and all(size == width + 1 and row[-1].strip() for size, _, row in widths):
        labels = [row[0] for _, _, row in widths]
        if len(set(labels)) == len(labels) and shape.names[-1] and width > 1:  # R's write.table names no row labels
            return replace(shape, names=["", *shape.names])
    for size, line, row in widths:
        if any(map(str.strip, row[width:])) or (
            size < width and (separator == SPACE or (size == max(widths)[0] and named))
        ):
            raise _ragged(source, line, size, width)
    short = [line for size, line, _ in widths if size < width and shape.names[size]]
    if not short:
        return shape
    message = f"Line {short[0]} of '{source}' stops short of the last column. What such lines lack was read as missing."
    return replace(shape, findings=(*shape.findings, Finding("short-rows", (), message)))


def read_delimited(path: Path, options: Options) -> Cohort:
    source, content = path.name, _utf8(path, options.encoding)
    head = io.BytesIO(content).readlines(HEAD_BYTES) or [b""]
    lines = [line.decode() for line in head[: 4 * SAMPLE_ROWS + (options.skip or 0)]]
    separator = {"\\t": "\t", "tab": "\t", "space": SPACE}.get(options.sep or "", options.sep)
    separator = separator or _separator(lines, [suffix.lower() for suffix in path.suffixes])
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise OptionError(f"sep must be one character, such as ';', not {separator!r}.")
    rows = list(islice(_split(lines, separator), SAMPLE_ROWS + (options.skip or 0)))
    shape = find_shape(source, [row for row, _ in rows], options)
    shape = _checked_shape(source, shape, rows[shape.start :], separator, bool(options.names))
    width = max([len(shape.names), *(len(row) for row, _ in rows[shape.start :])])
    sample = list(zip_longest(*(map(clean, row) for row, _ in rows[shape.start :]), fillvalue=""))
    notation = Notation(options.decimal or file_mark(map(set, sample)), separator)
    types = _text_columns(sample, shape, notation, options)
    types = {place: "object" for place in _zero_padded_columns(content, separator) if place < width} | types

    skipped = rows[shape.start - 1][1] if shape.start else 0
    stream = io.BytesIO(content)
    stream.seek(sum(map(len, head[:skipped])))
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = pd.read_csv(
                stream,
                sep=r"\s+" if separator == SPACE else separator,
                header=None,
                names=range(width),
                dtype=types,
                decimal="," if notation.mark == "," != separator else ".",
                keep_default_na=False,
                na_values={place: [""] if place in types else list(MISSING) for place in range(width)},
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _ragged(source, int(found[1]) + skipped, found[2], width) from error
        raise FileError(f"Cannot read '{source}': a quotation mark is not closed ({str(error).strip()}).") from error
    return assemble(source, body, shape, notation, options)
