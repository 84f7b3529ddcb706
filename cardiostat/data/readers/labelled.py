"""SPSS, Stata and SAS files, whose labels and missing codes fill the codebook."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from cardiostat.core.errors import FileError
from cardiostat.core.words import join
from cardiostat.data import kinds
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers.assemble import assemble_typed
from cardiostat.data.readers.options import Options
from cardiostat.data.variable import Variable, level_text

_READERS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError)


def _catalog(path: Path, named: Path | None) -> dict[str, dict]:
    """SAS keeps value labels in a file of their own, by the name of their format."""
    beside = [file for file in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if file.exists()]
    if (file := named or next(iter(beside), None)) is None:
        return {}
    try:
        return {
            name.rstrip(".0123456789"): labels
            for name, labels in pyreadstat.read_sas7bcat(file)[1].value_labels.items()
        }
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


def read_labelled(path: Path, options: Options) -> Cohort:
    kind = _READERS[path.suffix.lower()]
    read = getattr(pyreadstat, f"read_{kind}")
    given = {"encoding": options.encoding} if options.encoding and kind != "por" else {}
    try:
        frame, about = read(path, **given)
        spans = read(path, metadataonly=True, user_missing=True, **given)[1].missing_ranges if kind == "sav" else {}
    except _ERRORS as error:
        raise FileError(
            f"Cannot read '{path.name}' as a {path.suffix} file: {error}. For text in another encoding, pass encoding=."
        ) from error
    for name in frame:  # pyreadstat's own conversion overflows in pandas 2 on a placeholder such as the year 9999
        if pd.api.types.infer_dtype(frame[name]) in ("date", "datetime"):
            frame[name] = frame[name].astype("datetime64[us]")
    formats = _catalog(path, options.catalog) if kind in ("sas7bdat", "xport") else {}
    entries = []
    for name in frame.columns:
        missing = tuple(
            " to ".join(dict.fromkeys(map(level_text, (span["lo"], span["hi"])))) for span in spans.get(name, ())
        )
        entry = Variable(name, (about.column_names_to_labels[name] or "").strip(), missing=missing)
        own_format = (about.original_variable_types.get(name) or "").rstrip(".0123456789")
        labels = about.variable_value_labels.get(name) or formats.get(own_format, {})
        entries.append(
            _with_labels(entry, frame[name], labels, about.variable_measure.get(name) == "ordinal") if labels else entry
        )
    return assemble_typed(path.name, frame, entries, options)
