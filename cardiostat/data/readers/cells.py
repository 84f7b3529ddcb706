"""One column of typed cells into numbers, dates, durations, categories or text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.words import join, plural
from cardiostat.data import kinds
from cardiostat.data.column import code_type
from cardiostat.data.encode import distinct_texts, kind_at_a_glance
from cardiostat.data.precision import as_typed_in_file
from cardiostat.data.readers.dates import (
    SHORT_CLOCK,
    UnreadDateError,
    in_zones,
    read_dates,
    read_durations,
    with_time_unit,
    zones_of,
)
from cardiostat.data.readers.notation import FORMULA_ERRORS, MISSING, MISSING_AMONG_NUMBERS, Notation, clean, is_number
from cardiostat.data.shapes import rows_where, shape_of
from cardiostat.data.variable import Variable

_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")  # AA, Aa and aa are three levels
_DITTO_MARKS = frozenset({'"', '-"-', "〃", "”", "“", "„", "ditto", "Ditto", "dito"})


@dataclass(frozen=True)
class _Cells:
    """Each row's place (-1 if missing) among ``texts``. The texts in ``gaps`` mean missing too."""

    places: Array
    texts: list[str]
    gaps: frozenset[str]

    @cached_property
    def counts(self) -> dict[str, int]:
        counts: dict[str, int] = defaultdict(int)
        rows = np.bincount(self.places + 1, minlength=len(self.texts) + 1)[1:].tolist()
        for text, count in zip(self.texts, rows, strict=True):
            if count and text not in self.gaps:
                counts[text] += count
        return counts

    def holding(self, wanted: Iterable[str]) -> Array:
        """The rows that have one of these texts."""
        chosen = set(wanted)
        return np.array([*(text in chosen for text in self.texts), False])[self.places]

    def spread(self, values: Mapping[str, object], dtype: object) -> Array:
        """Each row's value. A text that has none is missing."""
        distinct = [*(values.get(text) for text in self.texts), None]
        return np.array(distinct, dtype)[self.places]  # type: ignore[call-overload]


def whole_if_possible(numbers: Array) -> Array:
    for part in (numbers[: kinds.GLANCE], numbers):  # the first few rule out most columns
        if not ((np.trunc(part) == part) & (np.abs(part) < 2**53)).all():
            return numbers
    return numbers.astype(np.int64)


def _with_dittos_filled(cells: _Cells, entry: Variable) -> tuple[_Cells, Variable]:
    marks = _DITTO_MARKS.intersection(cells.texts).difference(entry.levels, cells.gaps)
    if not marks:
        return cells, entry
    is_ditto = cells.holding(marks)
    row_above = np.maximum.accumulate(np.where(is_ditto, -1, np.arange(len(is_ditto))))
    places = np.where(row_above < 0, -1, cells.places[row_above])
    message = f"'{entry.name}' has a ditto mark in {rows_where(is_ditto)}. Each took the value above it."
    return replace(cells, places=places), entry.noting("ditto-marks", message)


def _noting_formula_errors(cells: _Cells, entry: Variable) -> Variable:
    errors = sorted(FORMULA_ERRORS.intersection(cells.texts).difference(entry.levels))
    if not errors or not (is_error := cells.holding(errors)).any():
        return entry
    message = (
        f"'{entry.name}' has the spreadsheet error {join(errors, last='or')} in {rows_where(is_error)}, which was read "
        "as missing. If a formula is broken, mend it and save the file again."
    )
    return entry.noting("formula-error", message)


def _as_dates(cells: _Cells, entry: Variable) -> tuple[Array, Variable]:
    texts = [text for text in cells.counts if text not in MISSING_AMONG_NUMBERS and text not in entry.missing]
    try:
        moments = cells.spread(dict(zip(texts, read_dates(texts), strict=True)), "datetime64[us]")
        zones = zones_of(texts)
        return in_zones(moments, cells.spread(zones, object)) if zones else moments, entry
    except UnreadDateError as unread:
        row = cells.holding([unread.text]).argmax() + 1
        message = (
            f"'{entry.name}' was kept as text, because row {row} has {shape_of(unread.text)}, which {unread.problem}. "
            "Write its dates as year-month-day, such as 2024-03-01."
        )
        return cells.spread({text: text for text in texts}, object), entry.noting("unread-dates", message)


def _noting_short_clock(entry: Variable) -> Variable:
    message = (
        f"'{entry.name}' was kept as text, because its times could be hours and minutes, or minutes and seconds. "
        "Give it the unit h:mm or mm:ss in the codebook."
    )
    return replace(entry, kind="text").noting("unread-times", message)


def _spelling_key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return text if _GENOTYPE.fullmatch(key) else key


def _as_category(cells: _Cells, entry: Variable) -> tuple[pd.Categorical, Variable]:
    """Yes, yes and YES become whichever is commonest."""
    alike = defaultdict(list)
    for text in sorted(cells.counts, key=lambda text: (-cells.counts[text], text)):
        alike[_spelling_key(text)].append(text)
    levels = kinds.in_order(texts[0] for texts in alike.values())
    place_of_level = {level: place for place, level in enumerate(levels)}
    place_of_text = {text: place_of_level[texts[0]] for texts in alike.values() for text in texts}
    lookup: Array = np.array([*(place_of_text.get(text, -1) for text in cells.texts), -1], code_type(len(levels)))
    if rarer := [text for texts in alike.values() for text in texts[1:]]:
        message = (
            f"In '{entry.name}', {plural(len(rarer), 'spelling')} differed from a commoner one only in case or "
            f"spacing, and was merged with it ({rows_where(cells.holding(rarer))})."
        )
        entry = entry.noting("merged-levels", message)
    return pd.Categorical.from_codes(lookup.take(cells.places), levels, validate=False), entry


def _starts_with_times(series: pd.Series, gaps: frozenset[str]) -> bool:
    """At a glance, durations to the second are as distinct as identifiers."""
    first = [text for text in map(clean, distinct_texts(series.iloc[: kinds.GLANCE])[1]) if text not in gaps]
    return read_durations(first, "h:mm") is not None


def read_cells(series: pd.Series, entry: Variable, notation: Notation, na: tuple[str, ...]) -> tuple[object, Variable]:
    """The column's values, and its entry with whatever the cells added to it."""
    name, gaps = entry.name, MISSING.union(na) - set(entry.levels)
    if kind_at_a_glance(series, entry) in ("identifier", "text") and not _starts_with_times(series, gaps):
        stripped = series.astype("string").str.strip()
        return stripped.mask(stripped.isin(gaps)).array, entry
    places, texts = distinct_texts(series)
    cells, entry = _with_dittos_filled(_Cells(places, list(map(clean, texts)), gaps), entry)
    entry = _noting_formula_errors(cells, entry)
    counts = cells.counts

    amounts = [text for text in counts if text not in MISSING_AMONG_NUMBERS and text not in entry.missing]
    as_typed = entry.kind in ("identifier", "text") or (entry.kind != "continuous" and kinds.are_codes(name, amounts))
    if not as_typed and (amounts or not counts) and (parsed := notation.numbers(name, amounts)):
        plain, unit = parsed
        if notation.takes_thousands_on_trust(name, amounts):
            example = "#.###" if notation.mark == "," else "#,###"
            message = (
                f"In '{name}', the mark in numbers such as {example} was read as setting off thousands, to judge by "
                "the file's other columns. If it sets off decimals, write it as they do."
            )
            entry = entry.noting("thousands-mark", message)
        numbers = cells.spread(dict(zip(amounts, map(float, plain), strict=True)), float)
        return whole_if_possible(as_typed_in_file(numbers)), replace(entry, unit=entry.unit or unit)
    if entry.kind in (None, "continuous") and not entry.levels:
        if (durations := read_durations(amounts, entry.unit)) is not None:
            values = cells.spread(dict(zip(amounts, durations, strict=True)), "timedelta64[us]")
            is_from_pandas = all(" days " in text for text in amounts)  # and so in days, as it was there
            return values, with_time_unit(entry, "days" if is_from_pandas else "min")
        if len(amounts) > kinds.MOST_CODES and all(map(SHORT_CLOCK.fullmatch, amounts)) and entry.kind is None:
            entry = _noting_short_clock(entry)

    kind = entry.kind or kinds.kind_of_text(name, list(counts), np.array(list(counts.values())))
    if kind == "date":
        return _as_dates(cells, entry)
    if kind in ("binary", "categorical"):
        return _as_category(cells, entry)
    spelling = {text: text for text in counts}
    if kind == "non-numeric":
        # Spell the numbers plainly, so that only the true strays stand in the way.
        numeric = list(filter(is_number, amounts))
        plain, _ = notation.numbers(name, numeric) or (numeric, "")
        spelling = {text: text for text in amounts} | dict(zip(numeric, plain, strict=True))
    return cells.spread(spelling, object), entry
