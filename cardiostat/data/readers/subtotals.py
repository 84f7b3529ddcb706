"""Rows that sum or average the patients above them, wherever they stand and whether or not they have a label.

To drop a patient is worse than to keep a total, and "Total" can be a kind of operation. So a row with an identifier of
its own stays, and a row goes only if a label takes the identifier's place, or its numbers add up beyond chance.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.data import kinds
from cardiostat.data.readers.footers import cells_as_text
from cardiostat.data.readers.notation import GAPS, is_number
from cardiostat.data.readers.sums import FEWEST_SUMMED, adding_up, large_enough_for_sums

MOST_COLUMNS, MOST_CANDIDATES = 12, 2_000
LABEL_COLUMNS = 3  # a label stands at the left
GLANCE = 30

_SURE_WORDS = r"sub[- ]?totals?|subtotale|grand totals?|sous[- ]total|(?:zwischen|gesamt)summe|(?:teil|gesamt)ergebnis"
_WORDS = r"totals?|totale|totaal|sum|summe|gesamt|ergebnis|mean|average|avg|mittelwert|moyenne|median|count|overall"
_SURE_LABEL = re.compile(rf"(?:{_SURE_WORDS})\W*", re.IGNORECASE)
_LABEL = re.compile(rf"\b(?:{_SURE_WORDS}|{_WORDS})\b", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(?:s\.?d|s\.?e\.?m?|std?\.? ?dev\w*|std|standard (?:dev\w*|error)|stabw|variance|m(?:in|ax)(?:imum)?|range|iqr"
    r"|n|%)\W*",
    re.IGNORECASE,
)


def _numbers(series: pd.Series) -> Array | None:
    """The column as amounts, if it is mostly that. A label among them is missing."""
    if series.dtype.kind in "iuf":
        return series.to_numpy()
    first = [text for (text,) in cells_as_text(series.head(GLANCE).to_frame()) if text not in GAPS]
    if not first or sum(map(is_number, first)) < 0.7 * len(first):
        return None
    places, texts = pd.factorize(series)
    plain = texts.astype(str).str.replace(r"(?<=\d),(?=\d{3}\b)", "", regex=True).str.replace(",", ".")
    return np.append(pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan), np.nan)[places]


def _contains(texts: pd.Series, pattern: str) -> Array:
    return texts.astype("string").str.contains(pattern, case=False, na=False).to_numpy(bool)


def _matching(series: pd.Series, pattern: str) -> Array:
    if series.dtype.kind in "iufb":
        return np.zeros(len(series), bool)
    if series.head(GLANCE).is_unique:
        return _contains(series, pattern)
    distinct = pd.Series(series.unique())  # far fewer than the rows
    matches = distinct[_contains(distinct, pattern)]
    return series.isin(matches).to_numpy() if len(matches) else np.zeros(len(series), bool)


def _is_empty(series: pd.Series) -> Array:
    is_empty = series.isna().to_numpy()
    return is_empty | series.isin(GAPS).to_numpy() if series.dtype == object else is_empty


def _identifier(body: pd.DataFrame, names: list[str]) -> int | None:
    """The column that tells patients apart, if most rows have it. An unnamed first column numbers the rows."""
    for place, name in enumerate(names):
        is_named_so = kinds.named_like_person(name) or kinds.named_only_id(name) or not (name or place)
        if is_named_so and _is_empty(body[place].head(MOST_CANDIDATES)).mean() <= 1 / 3:
            return place
    return None


def _words(cells: list[str]) -> set[str]:
    return {text for text in cells if text not in GAPS and not is_number(text)}


def _in_place_of_identifiers(body: pd.DataFrame, place: int) -> set[int]:
    """Rows with a word where the others have a number or a code: a statistic's name, or a heading by itself."""
    without_digit = np.flatnonzero(_matching(body[place], r"^\D+$"))
    if len(without_digit) > min(len(body) / 2, MOST_CANDIDATES):
        # The identifiers are names, and Sum or Max can be part of one.
        label = rf"^(?:{_SURE_WORDS}|{_WORDS})\W*$|^(?:{_SURE_WORDS})"
        return set(np.flatnonzero(_matching(body[place], label)).tolist())
    has_label = _matching(body[place], rf"{_LABEL.pattern}|^n ?= ?\d")
    found = set(np.flatnonzero(has_label).tolist()) if has_label.mean() <= 1 / 2 else set()
    for row, cells in zip(without_digit.tolist(), cells_as_text(body.iloc[without_digit]), strict=True):
        is_heading = len(cells) > 2 and sum(map(bool, cells)) == 1 and cells[place] not in GAPS
        if is_heading or _STATISTIC.fullmatch(cells[place]):
            found.add(row)
    return found


def _rows_by_label(series: pd.Series) -> list[Array]:
    """For each label such as "Total", "Subtotal A", or "north Total" beside the level "north", the rows with it."""
    rows = np.flatnonzero(_matching(series, _LABEL.pattern))
    if not len(rows):
        return []
    places, labels = pd.factorize(series.iloc[rows].astype(str))
    levels = set(series.dropna().astype(str).unique()) if len(labels) <= MOST_CANDIDATES else set()
    found = []
    for place, label in enumerate(labels[:MOST_CANDIDATES]):
        rest = _LABEL.sub("", label).strip(" :-–()")
        if not rest or rest in levels or re.match(_SURE_WORDS, label, re.IGNORECASE):
            found.append(rows[places == place])
    return found


@dataclass(frozen=True)
class _Columns:
    amounts: list[Array]
    wordy: list[int]


def _columns(body: pd.DataFrame, identifier: int | None) -> _Columns:
    amounts: list[Array] = []
    wordy: list[int] = []
    for place, series in body.items():
        values = _numbers(series) if place != identifier and len(amounts) < MOST_COLUMNS else None
        if values is not None:
            amounts.append(values)
        if place != identifier and series.dtype.kind not in "iufb" and len(wordy) < LABEL_COLUMNS:
            wordy.append(place)
    return _Columns(amounts, wordy)


def _summed_identifiers(series: pd.Series) -> Array:
    """A sum that was dragged across the sheet takes in the identifiers too."""
    if series.dtype.kind not in "iuf":
        return np.empty(0, int)
    return large_enough_for_sums([series.to_numpy()])


def _sure_without_arithmetic(body: pd.DataFrame, rows: Array, amounts: list[Array]) -> bool:
    """A subtotal that is out of date: it has no other word, and most of its numbers are far beyond the patients'."""
    for cells in cells_as_text(body.iloc[rows[:GLANCE]]):
        if len(words := _words(cells)) != 1 or not _SURE_LABEL.fullmatch(words.pop()):
            return False
    is_beyond = []
    for values in amounts:
        others = np.delete(values, rows)
        others, given = others[np.isfinite(others)], values[rows][np.isfinite(values[rows])]
        if len(others) and len(given):
            is_beyond.append((given > 2 * np.quantile(others, 0.9)).all())
    return 2 * sum(is_beyond) > len(is_beyond)


def _statistics_below(body: pd.DataFrame, found: set[int]) -> set[int]:
    """The rows such as SD, Min and Max that follow a mean or a total."""
    more = set()
    for start in found:
        for row in range(start + 1, len(body)):
            if row in found:
                break
            words = _words(cells_as_text(body.iloc[[row]])[0])
            if len(words) != 1 or not _STATISTIC.fullmatch(word := words.pop()) or word == "N":
                break
            more.add(row)
    return more


def subtotal_rows(body: pd.DataFrame, names: list[str], after_gap: Array) -> list[int]:
    """The labels of such rows. ``body`` has no empty rows; ``after_gap`` marks those that stood below one."""
    identifier = _identifier(body, names)
    columns = _columns(body, identifier)
    sure: set[int] = set()
    labelled: list[Array] = []
    if identifier is None:
        labelled = [rows for place in columns.wordy for rows in _rows_by_label(body[place])]
        labelled = [rows for rows in labelled if len(rows) <= MOST_CANDIDATES]
        sure = {row for rows in labelled if _sure_without_arithmetic(body, rows, columns.amounts) for row in rows}
        is_bare = np.logical_and.reduce([_is_empty(body[place]) for place in columns.wordy])
        bare = np.flatnonzero(is_bare) if columns.wordy else np.arange(len(body))[FEWEST_SUMMED:][-3:]
        large = large_enough_for_sums(columns.amounts)
    else:
        sure = _in_place_of_identifiers(body, identifier)
        bare = np.flatnonzero(_is_empty(body[identifier]))
        large = _summed_identifiers(body[identifier])
        has_label = np.logical_or.reduce([_matching(body[x].iloc[bare], _SURE_WORDS) for x in columns.wordy])
        labelled = [bare[has_label]] if np.any(has_label) else []
        sure |= {row for rows in labelled if _sure_without_arithmetic(body, rows, columns.amounts) for row in rows}

    candidates = [bare[-MOST_CANDIDATES:], large[-MOST_CANDIDATES:], *labelled]
    found = adding_up(columns.amounts, np.unique(np.concatenate(candidates)), sure, after_gap)
    # A label that most of its rows do not bear out is a level.
    for rows in labelled if identifier is None else ():
        if np.mean([row in found for row in rows.tolist()]) < 1 / 2:
            found.difference_update(rows.tolist())
    return body.index[sorted(found | _statistics_below(body, found))].tolist()
