"""SPSS, Stata and SAS files, whose labels and missing codes fill the codebook."""

import mmap
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from cardiostat.core.errors import FileError
from cardiostat.core.words import join
from cardiostat.data import kinds
from cardiostat.data.cohort import Cohort
from cardiostat.data.precision import from_truncated
from cardiostat.data.readers.assemble import assemble_typed
from cardiostat.data.readers.dates import with_time_unit
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.time_formats import Package, as_times, format_name
from cardiostat.data.variable import Variable, level_text

_READERS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PACKAGES: dict[str, Package] = {"sav": "spss", "por": "spss", "dta": "stata", "sas7bdat": "sas", "xport": "sas"}
_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError)
TRANSPORT_RECORD = 80  # bytes


def _catalog(path: Path, named: Path | None) -> dict[str, dict]:
    """SAS keeps value labels in a file of their own, by the name of their format."""
    beside = [file for file in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if file.exists()]
    if (file := named or next(iter(beside), None)) is None:
        return {}
    try:
        return {format_name(name): labels for name, labels in pyreadstat.read_sas7bcat(file)[1].value_labels.items()}
    except _ERRORS as error:
        raise FileError(f"Cannot read the catalogue '{file}': {error}.") from error


def _with_labels(entry: Variable, series: pd.Series, labels: dict[Any, str], ordinal: bool) -> Variable:
    numeric = series.dtype.kind in "iuf"
    # Among numbers, a label for a letter belongs to a special missing value such as .a.
    labels = {code: text.strip() for code, text in labels.items() if isinstance(code, str) != numeric and code == code}
    labels = {code: text for code, text in labels.items() if code != "" and not entry.means_missing(code)}
    seen = [value for value in series.dropna().unique().tolist() if value != ""]
    bare = [value for value in seen if value not in labels]
    if not labels or len(seen) + len(labels) > 2 * kinds.MAX_LEVELS:
        return entry
    if len(bare) > max(kinds.MOST_CODES, len(labels)) or (numeric and bare and len(labels) < 2):
        if used := [f"{level_text(code)} ('{labels[code]}')" for code in sorted(labels) if code in seen]:
            advice = "If that means missing, list it among the codebook's missing codes."
            return entry.noting(
                "code-as-missing", f"'{entry.name}' was read as a measurement, though it has {join(used)}. {advice}"
            )
        return entry
    every = {code: labels.get(code) or level_text(code) for code in sorted({*labels, *bare})}
    for text, count in Counter(every.values()).items():
        if count > 1:
            codes = [code for code in every if every[code] == text]
            every |= {code: f"{text} ({level_text(code)})" for code in codes}
            shared = f"In '{entry.name}', codes {join(map(level_text, codes))} share the label '{text}'."
            entry = entry.noting("shared-label", f"{shared} They were kept apart; recode() can merge them.")
    # An ordinal pair would make its top the event, and packages mark variables ordinal unasked.
    return replace(entry, levels=tuple(every.values()), codes=tuple(every), ordered=ordinal and len(every) > 2)


def _check_transport_file(path: Path, row_bytes: int) -> None:
    """A transport file need not count its rows, and ReadStat stops without a word at one that is incomplete."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        header = content.find(b"HEADER RECORD*******OBS")
        start = header + TRANSPORT_RECORD
        if content.find(b"HEADER RECORD*******MEMB", start) >= 0:
            raise FileError(f"'{path.name}' holds several data sets. Export each to a file of its own.")
        rows, left_over = divmod(len(content) - start, max(row_bytes, 1))
        # The last record is filled up with spaces. Version 8 also states the number of rows.
        stated = content[header + 48 : header + 63].strip()
        lacks_rows = content[header + 23 : header + 25] == b"V8" and stated.isdigit() and int(stated) > rows
        if len(content) % TRANSPORT_RECORD or content[len(content) - left_over :].strip() or lacks_rows:
            raise FileError(f"'{path.name}' is cut short after row {rows:,}. Copy or export it again.")


def _read(path: Path, kind: str, encoding: str | None) -> tuple[pd.DataFrame, Any, dict[str, list]]:
    """The values, the metadata, and SPSS's ranges of missing codes."""
    read = partial(getattr(pyreadstat, f"read_{kind}"), path, disable_datetime_conversion=True)
    if encoding and kind != "por":
        read = partial(read, encoding=encoding)
    try:
        frame, about = read()
        spans = read(metadataonly=True, user_missing=True)[1].missing_ranges if kind == "sav" else {}
    except _ERRORS as error:
        if kind == "xport" and isinstance(error, UnicodeError) and not encoding:
            return _read(path, kind, "cp1252")  # the one format that does not state its encoding
        raise FileError(
            f"Cannot read '{path.name}' as a {path.suffix} file: {error}. It may be cut short, or of another format. "
            "For text in another encoding, pass encoding=."
        ) from error
    if kind == "xport":
        _check_transport_file(path, sum(about.variable_storage_width.values()))
    return frame, about, spans


def _values(series: pd.Series, about: Any, package: Package) -> Any:
    """One column, by the type, the format and the width that the file gives it."""
    stored_as = about.readstat_variable_types[series.name]
    if stored_as == "string":
        return series
    # Whole numbers come as Python objects once one of them is missing.
    values = series.to_numpy(float if series.dtype == object else None)
    times = as_times(values.astype(float, copy=False), about.original_variable_types[series.name] or "", package)
    if times is not None:
        return times
    if stored_as == "float":
        return values.astype(np.float32)  # as it was stored, which pyreadstat does not keep
    if package == "sas" and 2 < (width := about.variable_storage_width[series.name]) < 8:
        return from_truncated(values, width)
    return values


def read_labelled(path: Path, options: Options) -> Cohort:
    kind = _READERS[path.suffix.lower()]
    package = _PACKAGES[kind]
    stored, about, spans = _read(path, kind, options.encoding)
    frame = pd.DataFrame({name: _values(series, about, package) for name, series in stored.items()}, copy=False)
    formats = _catalog(path, options.catalog) if package == "sas" else {}
    entries = []
    for name, series in frame.items():
        entry = Variable(name, (about.column_names_to_labels[name] or "").strip())
        if series.dtype.kind == "m":
            entry = with_time_unit(entry)
        elif series.dtype.kind != "M":
            ends = [dict.fromkeys(map(level_text, (span["lo"], span["hi"]))) for span in spans.get(name, ())]
            entry = replace(entry, missing=tuple(" to ".join(pair) for pair in ends))
            display = format_name(about.original_variable_types[name] or "")
            if labels := about.variable_value_labels.get(name) or formats.get(display):
                entry = _with_labels(entry, series, labels, about.variable_measure.get(name) == "ordinal")
        entries.append(entry)
    return assemble_typed(path.name, frame, entries, options)
