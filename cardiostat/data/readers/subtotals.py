"""Rows that sum or average the patients above them, wherever they stand and whether or not they have a label.

"Total" can also be a kind of operation, so a row goes only if its label is beyond doubt, or its numbers add up.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.data import kinds
from cardiostat.data.readers.footers import cells_as_text
from cardiostat.data.readers.notation import MISSING, MISSING_AMONG_NUMBERS, is_number

MOST_COLUMNS, MOST_CANDIDATES, MOST_BLOCKS = 12, 20_000, 50
FEWEST_SUMMED = 5  # rows, where nothing but the arithmetic marks a sum
GLANCE = 30

_SURE_WORDS = r"sub[- ]?totals?|subtotale|grand totals?|sous[- ]total|(?:zwischen|gesamt)summe|(?:teil|gesamt)ergebnis"
_WORDS = r"totals?|totale|totaal|sum|summe|gesamt|ergebnis|mean|average|avg|mittelwert|moyenne|median|count|overall"
_SURE_LABEL = re.compile(rf"\b(?:{_SURE_WORDS})\b", re.IGNORECASE)
_LABEL = re.compile(rf"\b(?:{_SURE_WORDS}|{_WORDS})\b", re.IGNORECASE)
_GAPS = MISSING | MISSING_AMONG_NUMBERS


def _numbers(series: pd.Series) -> Array | None:
    """The column as amounts, if it is mostly that. A label among them is missing."""
    if series.dtype.kind in "iuf":
        return series.to_numpy()
    first = [text for (text,) in cells_as_text(series.head(GLANCE).to_frame()) if text not in _GAPS]
    if not first or sum(map(is_number, first)) < 0.7 * len(first):
        return None
    places, texts = pd.factorize(series)
    plain = texts.astype(str).str.replace(r"(?<=\d),(?=\d{3}\b)", "", regex=True).str.replace(",", ".")
    return np.append(pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan), np.nan)[places]


def _labelled(series: pd.Series) -> Array:
    """The rows in which a word such as Total stands."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return np.append(_labelled(series.cat.categories.to_series()), False)[series.array.codes]
    texts = series.astype("string")
    return texts.str.contains(_LABEL.pattern, case=False, na=False).to_numpy(bool)


def _large_enough_for_sums(amounts: list[Array], rows: int) -> Array:
    """The rows that are, in each column, empty or no less than the last few above them together."""
    found = np.arange(FEWEST_SUMMED, rows)
    for values in amounts:
        if (values[:GLANCE] < 0).any():
            continue
        for count in (2, FEWEST_SUMMED):  # the cheaper test leaves few rows for the other
            above = sum(values[found - step] for step in range(1, count + 1))
            found = found[~(values[found] < 0.99 * above)]
    return found


@dataclass(frozen=True)
class _Tally:
    """Of the patients down to some row: their number and, for each column, the sum and the count of their values."""

    rows: int
    sums: Array
    known: Array

    def less(self, other: "_Tally") -> "_Tally":
        return _Tally(self.rows - other.rows, self.sums - other.sums, self.known - other.known)


def _half_last_digit(values: Array) -> Array:
    """How far each value may be from what it was before it was rounded for print."""
    decimals = np.array([len(f"{value:.6f}".rstrip("0").partition(".")[2]) for value in values])
    return 0.5 * 10.0**-decimals + 1e-9 * np.abs(values)


def _adds_up(row: Array, block: _Tally, is_marked: bool, is_labelled: bool) -> bool:
    """A row ``is_marked`` if it lacks what patients have, such as an identifier."""
    filled = np.isfinite(row) & (block.known > 0)
    if not filled.any() or block.rows < (1 if is_labelled else 2 if is_marked else FEWEST_SUMMED):
        return False
    values, sums, known = row[filled], block.sums[filled], block.known[filled]
    rounding = _half_last_digit(values)
    is_sum = np.abs(values - sums) <= rounding
    is_mean = np.abs(values - sums / known) <= rounding
    is_count = values == known
    agreeing = np.mean(is_sum | is_mean | is_count)
    # Small counts add up by chance, and a typical patient has the rounded mean.
    telling_sums = np.count_nonzero(is_sum & (np.abs(sums) >= 20) & (known > 1))
    telling_means = np.count_nonzero(is_mean & (rounding < 0.01) & (known > 2))
    if is_labelled:
        return bool(agreeing > 0.5 and (is_marked or telling_sums or telling_means))
    if is_marked:
        return bool(agreeing > 0.75 and (telling_sums or telling_means > 1))
    return bool(agreeing == 1 and (telling_sums > 1 or (telling_sums and block.rows >= 20)))


def _lacking_what_patients_have(body: pd.DataFrame, places: list[int]) -> Array:
    """The rows that are empty in one of these columns, though it is filled in most."""
    lacking = np.zeros(len(body), bool)
    for place in places:
        is_empty = body[place].isna().to_numpy()
        if body[place].dtype == object and len(body) <= MOST_CANDIDATES:
            is_empty = is_empty | body[place].isin(_GAPS).to_numpy()
        if is_empty.mean() <= 1 / 3:
            lacking |= is_empty
    return lacking


def _label_is_enough(cells: list[str], identifiers: list[int], is_marked: bool) -> bool:
    """A patient with a subtotal gastrectomy has other words too, and an identifier of their own."""
    words = {text for text in cells if text not in _GAPS and not is_number(text)}
    labels = {text for text in words if _LABEL.search(text)}
    if any(cells[place] in labels for place in identifiers):
        return True
    has_identifier = any(cells[place] for place in identifiers)
    return is_marked and not has_identifier and words == labels and any(map(_SURE_LABEL.search, labels))


def subtotal_rows(body: pd.DataFrame, names: list[str], after_gap: Array) -> list[int]:
    """The labels of such rows. ``body`` has no empty rows; ``after_gap`` marks those that stood below one."""
    identifiers = [place for place, name in enumerate(names) if kinds.named_like_id(name) or not (name or place)]
    amounts: list[Array] = []
    wordy: list[int] = []
    for place, series in body.items():
        is_wanted = place not in identifiers and len(amounts) < MOST_COLUMNS
        if series.dtype.kind in "iuf" and not is_wanted:
            continue
        if place not in identifiers and (values := _numbers(series)) is not None:
            amounts += [values] if is_wanted else []
        if series.dtype.kind not in "iufbM":
            wordy.append(place)
    is_labelled = np.zeros(len(body), bool)
    for place in wordy[:3]:  # a label stands at the left
        is_labelled |= _labelled(body[place])
    is_marked = _lacking_what_patients_have(body, list(dict.fromkeys([0, *identifiers, *wordy[:3]])))

    is_candidate = is_labelled | is_marked
    if amounts and len(large := _large_enough_for_sums(amounts, len(body))) <= MOST_CANDIDATES:
        is_candidate[large] = True
    if is_candidate.sum() > MOST_CANDIDATES:
        is_candidate = is_labelled & is_marked
    candidates = np.flatnonzero(is_candidate)[-MOST_CANDIDATES:]
    if not len(candidates):
        return []
    labelled = candidates[is_labelled[candidates]]
    cells = dict(zip(labelled.tolist(), cells_as_text(body.iloc[labelled]), strict=True))
    by_label = {row for row in cells if _label_is_enough(cells[row], identifiers, is_marked[row])}
    found = _by_arithmetic(amounts, candidates, by_label, after_gap, is_marked, is_labelled) if amounts else by_label
    return body.index[sorted(found)].tolist()


def _by_arithmetic(
    amounts: list[Array], candidates: Array, sure: set[int], after_gap: Array, is_marked: Array, is_labelled: Array
) -> set[int]:
    """A block of patients starts at the top, below an empty row, or below an earlier total."""
    gaps = np.flatnonzero(after_gap) if after_gap.mean() < 1 / 3 else np.empty(0, int)
    stops = np.union1d(np.union1d(candidates, gaps[-MOST_CANDIDATES:]), [0])
    rows = np.column_stack([values[stops] for values in amounts]).astype(float)
    # For each stop, the sums and the counts from it down to the next.
    sums = np.column_stack([np.add.reduceat(np.where(np.isfinite(x), x, 0.0), stops) for x in amounts])
    known = np.column_stack([np.add.reduceat(np.isfinite(x), stops, dtype=int) for x in amounts])
    sizes = np.diff(stops, append=len(after_gap))

    found, may_be_total = set(sure), set(candidates.tolist())
    so_far = _Tally(0, np.zeros(len(amounts)), np.zeros(len(amounts), int))
    starts = [so_far]
    for index, stop in enumerate(stops.tolist()):
        if stop in may_be_total and stop not in found:
            blocks = (so_far.less(start) for start in (starts[0], *starts[:-MOST_BLOCKS:-1]))
            if any(_adds_up(rows[index], block, is_marked[stop], is_labelled[stop]) for block in blocks):
                found.add(stop)
        if stop in found or after_gap[stop]:
            starts.append(so_far)
        so_far = _Tally(so_far.rows + sizes[index], so_far.sums + sums[index], so_far.known + known[index])
        if stop in found:
            is_known = np.isfinite(rows[index])
            so_far = so_far.less(_Tally(1, np.where(is_known, rows[index], 0), is_known))
    return found
