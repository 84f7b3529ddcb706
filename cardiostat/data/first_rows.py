"""An identifier that is written on each patient's first row alone, as people do in spreadsheets."""

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural
from cardiostat.data import kinds

FEWEST_PATIENTS = 3
ROWS_LOOKED_AT = 20_000
MOST_CHANCE = 1e-4  # of seeing such a pattern in one column, were the rows without an identifier other patients


def _of_first_rows(values: Array, is_first: Array) -> Array:
    """For each row, the value in its patient's first row."""
    return values[is_first][np.cumsum(is_first) - 1]


def _contradicts(name: str, series: pd.Series, is_first: Array) -> bool:
    """Would many of these patients change their sex or their date of birth, or grow younger?"""
    words = kinds.name_words(name)
    is_compared = ~is_first & series.notna().to_numpy() & _of_first_rows(series.notna().to_numpy(), is_first)
    if not is_compared.any():
        return False
    if words[:1] == ["age"] and series.dtype.kind in "iuf":
        ages = series.to_numpy(float, na_value=np.nan)
        return bool(np.mean((ages < _of_first_rows(ages, is_first))[is_compared]) > 0.1)
    if words in (["sex"], ["gender"], ["dob"]):
        values = pd.factorize(series)[0]
        return bool(np.mean((values != _of_first_rows(values, is_first))[is_compared]) > 0.1)
    return False


def _stays_the_same(series: pd.Series, is_first: Array) -> bool:
    """Do the later rows repeat the first, for far more patients than chance would give?"""
    try:
        values = pd.factorize(series)[0]
    except TypeError:
        return False
    repeats = ~is_first & (values >= 0)
    if not repeats.any() or np.mean((values == _of_first_rows(values, is_first))[repeats]) < kinds.NEARLY_ALL:
        return False
    # A file that is sorted by this column repeats it too, from one patient to the next.
    firsts = values[is_first]
    if np.mean(firsts[1:] == firsts[:-1]) > 0.75:
        return False
    agreement = ((np.bincount(firsts + 1) / len(firsts)) ** 2).sum()
    patients = len(np.unique(np.cumsum(is_first)[repeats]))
    return bool(agreement**patients < MOST_CHANCE)


def _counts_visits(series: pd.Series, is_first: Array) -> bool:
    """Does this column rise on every later row, and fall back for each new patient?"""
    if series.dtype.kind not in "iufM" or series.hasnans:
        return False
    values = series.to_numpy()
    rises = values[1:] > values[:-1]
    is_later = ~is_first[1:]
    if not rises[is_later].all() or rises[~is_later].mean() > 0.75:
        return False
    return bool(0.5 ** is_later.sum() < MOST_CHANCE)


def _is_written_once(name: str, series: pd.Series, is_first: Array) -> bool:
    """Is this the patients' age or sex, and on their first rows alone too?"""
    is_known = series.notna().to_numpy()
    is_of_a_patient = kinds.name_words(name)[:1] in (["age"], ["sex"], ["gender"], ["dob"], ["name"])
    return bool(is_of_a_patient and is_known[is_first].mean() > 0.8 and not is_known[~is_first].any())


def _marks_first_rows(frame: pd.DataFrame, name: str) -> bool:
    frame = frame.iloc[:ROWS_LOOKED_AT]
    is_first = frame[name].notna().to_numpy()
    has_gap_below = ~is_first[1:][is_first[:-1]]
    if not is_first[0] or has_gap_below.sum() < FEWEST_PATIENTS:
        return False
    others = {other: series for other, series in frame.items() if other != name}
    if any(_contradicts(other, series, is_first) for other, series in others.items()):
        return False
    # Identifiers that are missing by chance do not leave a gap under nearly each one that is known.
    if has_gap_below.mean() >= 0.9:
        return True
    if any(_stays_the_same(series, is_first) or _counts_visits(series, is_first) for series in others.values()):
        return True
    # Rows that a join left unmatched look like this too, but they have another identifier.
    has_other_identifier = any(kinds.named_like_id(other) and series.is_unique for other, series in others.items())
    is_written_once = any(_is_written_once(other, series, is_first) for other, series in others.items())
    return bool(is_written_once and not has_other_identifier and has_gap_below.mean() >= 0.2)


def fill_identifier(frame: pd.DataFrame, declared: list[str]) -> list[Finding]:
    """Carry the patients' identifier down to their later rows, in place. ``declared`` are identifiers by codebook."""
    named = [name for name in frame.columns if kinds.named_like_id(name) or name in declared]
    people = [name for name in named if kinds.named_like_person(name)]
    candidates = people or [name for name in named if kinds.named_only_id(name) or name in declared]
    if not candidates or not all(frame[name].hasnans for name in candidates):
        return []
    findings = []
    for name in candidates:
        if _marks_first_rows(frame, name):
            message = (
                f"'{name}' is written on each patient's first row alone. The {plural(frame[name].isna().sum(), 'row')} "
                "without it were taken as later rows of the patient above. Other columns were not filled in."
            )
            findings.append(Finding("identifier-filled", (name,), message))
            frame[name] = frame[name].ffill()
    return findings
