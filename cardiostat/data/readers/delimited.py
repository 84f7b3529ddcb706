"""CSV, TSV and other delimited text."""

import csv
import gzip
import io
import mmap
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import FileError, OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.parallel import in_threads
from cardiostat.data import kinds
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers.assemble import FOOTER_WITHIN, assemble, entry_for
from cardiostat.data.readers.notation import MISSING, Notation, clean, file_mark, is_number
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.shape import SAMPLE_ROWS, Shape, find_shape

Content = bytes | mmap.mmap
SPACE = " "
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEAD_BYTES, SCAN_BYTES = 1 << 20, 1 << 18
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")


def _telling_part(raw: Content) -> bytes:
    """All of a small file. Of a large one, its start and the first stretches that are not plain ASCII."""
    if len(raw) <= 4 * HEAD_BYTES or raw.find(b"\0", 0, HEAD_BYTES) >= 0:
        return raw[:]
    data = np.frombuffer(raw, np.uint8)
    starts = (
        start for start in range(0, len(raw), SCAN_BYTES) if not start or data[start : start + SCAN_BYTES].max() > 127
    )
    ends = (
        (raw.rfind(b"\n", 0, start) + 1, raw.rfind(b"\n", 0, start + 2 * SCAN_BYTES) + 1) for start in islice(starts, 4)
    )
    return b"".join(raw[first:last] for first, last in ends)


def _utf8(path: Path, encoding: str | None) -> Content:
    """The file as UTF-8. Where it is that already, it is mapped and not copied."""
    with path.open("rb") as file:
        raw: Content = (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size > HEAD_BYTES else file.read()
        )
    try:
        raw = gzip.decompress(raw) if path.suffix.lower() == ".gz" else raw
        if encoding is None:
            fitting = charset_normalizer.from_bytes(_telling_part(raw), cp_isolation=ENCODINGS)
            # Not best(): it can prefer Windows-1252 for sound UTF-8, as when the only sign beyond ASCII is a minus.
            encoding = min((match.encoding for match in fitting), key=ENCODINGS.index, default="")
        if encoding and (encoding != "utf_8" or raw.find(b"\0") >= 0 or re.search(rb"\r[^\n]", raw[:HEAD_BYTES])):
            raw = re.sub(r"\r\n?", "\n", str(raw, encoding)).replace("\0", "").encode()
    except (EOFError, zlib.error, UnicodeError, LookupError) as error:
        raise FileError(f"Cannot read '{path.name}': {error}.") from error
    if not encoding or len(_CONTROL.findall(raw[:4096])) > 8:
        raise FileError(
            f"'{path.name}' is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding with "
            "encoding=; if not, give it the suffix of its format."
        )
    return raw


def _lines(content: bytes) -> list[str]:
    return io.StringIO(content.decode("utf-8-sig", "replace"), newline="").readlines() or [""]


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
    lines = _lines(_utf8(path, None)[:])
    return [row for row, _ in _split(lines, _separator(lines, [".csv"]))]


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
        present = [text for text in set(cells) if text not in MISSING and text not in options.na]
        unsure = notation.mark is None and notation.separator == ";" and any("." in text for text in present)
        typed = entry_for(name, options).kind in ("identifier", "text") or kinds.are_codes(name, present)
        numeric = set(map(is_number, present))
        if unsure or typed or (False in numeric and (True in numeric or not words_are_cheap)):
            # pandas turns categories into numbers where it can, so only words may be read as such.
            types[place] = (
                "category" if numeric == {False} and 2 * len(present) < len(cells) and not typed else "object"
            )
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
    # Some programs leave off every trailing gap. One short line among whole ones has more likely lost a value.
    if 10 * len(short) < len(widths) and short[0] < widths[-min(3, len(widths))][1]:
        raise _ragged(source, short[0], next(size for size, line, _ in widths if line == short[0]), width)
    message = f"Line {short[0]} of '{source}' stops short of the last column. What such lines lack was read as missing."
    return replace(shape, findings=(*shape.findings, Finding("short-rows", (), message)))


def _has_short_rows(shape: Shape) -> bool:
    return any(finding.code == "short-rows" for finding in shape.findings)


def _check_long_file(source: str, content: Content, separator: str, shape: Shape, rows: int) -> None:
    """Counting separators is cheap; only if some are lacking is the line that lacks them looked for."""
    data, width = np.frombuffer(content, np.uint8), max(place for place, name in enumerate(["-", *shape.names]) if name)
    marks = sum(np.count_nonzero(data[i : i + SCAN_BYTES] == ord(separator)) for i in range(0, len(data), SCAN_BYTES))
    if separator == SPACE or marks < (rows + bool(shape.start)) * (width - 1):
        for row, line in islice(_split(_lines(content[:]), separator), shape.start, shape.start + rows - FOOTER_WITHIN):
            if sum(map(bool, row)) > 1 and len(row) < width:
                raise _ragged(source, line, len(row), width)


def read_delimited(path: Path, options: Options) -> Cohort:
    source, content = path.name, _utf8(path, options.encoding)
    lines = _lines(content[: content.find(b"\n", HEAD_BYTES) + 1 or None])
    separator = {"\\t": "\t", "tab": "\t", "space": SPACE}.get(options.sep or "", options.sep)
    separator = separator or _separator(lines, [suffix.lower() for suffix in path.suffixes])
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise OptionError(f"sep must be one character, such as ';', not {separator!r}.")
    rows = list(_split(lines, separator))
    rows = rows if len(content) <= HEAD_BYTES else rows[: min(len(rows) - 1, SAMPLE_ROWS + (options.skip or 0))]
    shape = find_shape(source, [row for row, _ in rows], options)
    shape = _checked_shape(source, shape, rows[shape.start :], separator, bool(options.names))
    width = max([len(shape.names), *(len(row) for row, _ in rows[shape.start :])])
    sample = list(zip_longest(*(map(clean, row) for row, _ in rows[shape.start :][:SAMPLE_ROWS]), fillvalue=""))
    notation = Notation(options.decimal or file_mark(map(set, sample)), separator)
    types = _text_columns(sample, shape, notation, options)
    types |= {place: "object" for place in _zero_padded_columns(content, separator) if place < width}
    gaps = {place: list(MISSING - set(entry_for(name, options).levels)) for place, name in enumerate(shape.names)}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = pd.read_csv(
                path if isinstance(content, mmap.mmap) else io.BytesIO(content),  # pandas reads a path in parallel
                sep=r"\s+" if separator == SPACE else separator,
                header=None,
                names=range(width),
                skiprows=shape.start,
                dtype=types or None,
                decimal="," if notation.mark == "," != separator else ".",
                keep_default_na=False,
                na_values=dict.fromkeys(range(width), tuple(MISSING)) | gaps,
                skipinitialspace=any(separator + SPACE in line for line in lines),
                skip_blank_lines=len(content) > HEAD_BYTES,  # an empty row helps to tell a footer
                compression=None,
            )
    except UnicodeError as error:
        raise FileError(f"Cannot read '{source}': {error}. Name its encoding with encoding=.") from error
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _ragged(source, found[1], found[2], width) from error
        raise FileError(f"Cannot read '{source}': a quotation mark is not closed ({str(error).strip()}).") from error
    if len(content) > HEAD_BYTES and body[len(shape.names) - 1].hasnans and not _has_short_rows(shape):
        _check_long_file(source, content, separator, shape, len(body))
    return assemble(source, body, shape, notation, options)
