"""Dates and durations in cells. Day and month are never guessed, nor hours and minutes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.data.kinds import DATE, name_words
from cardiostat.data.times import SECONDS_IN, is_time_unit, without_zone
from cardiostat.data.variable import Variable

_NUMERIC = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d+)")
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)"
)
_ISO_DURATION = re.compile(
    r"(?P<minus>-)?P(?=.*\d[DHS])(?:(?P<days>\d+)D)?(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?"
    r"(?:(?P<seconds>\d+(?:\.\d+)?)S)?)?(?<=[SMH])"
)
SHORT_CLOCK = re.compile(r"\d+:[0-5]\d")


class UnreadDateError(Exception):
    """``text`` is the cell that stands in the way. It may be a birth date, so no finding quotes it."""

    def __init__(self, text: str, problem: str) -> None:
        self.text, self.problem = text, problem


def _refuse_first(texts: Sequence[str], is_sound: Callable[[str], object], problem: str) -> None:
    for text in texts:
        if not is_sound(text):
            raise UnreadDateError(text, problem)


def read_dates(texts: list[str]) -> Array:
    _refuse_first(texts, DATE.fullmatch, "is no date")
    _refuse_first(texts, re.compile(r"(?<![\d+])\d{4}").search, "does not give its century")
    parts = [match for match in map(_NUMERIC.match, texts) if match]
    day_first = any(int(match[1]) > 12 for match in parts)
    month_first = any(int(match[2]) > 12 for match in parts)
    if parts and day_first == month_first:
        raise UnreadDateError(parts[0].string, "could start with the day or with the month")
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    year_first = [_NUMERIC.sub(order, text, 1) if _NUMERIC.match(text) else text for text in texts]
    local = [without_zone(text) if ":" in text else text for text in year_first]
    layout = "ISO8601" if all(text[:4].isdigit() and text[-1] not in "mM" for text in local) else "mixed"
    dates = pd.to_datetime(local, format=layout, errors="coerce", utc=True).tz_localize(None)
    if dates.hasnans:
        raise UnreadDateError(texts[dates.isna().argmax()], "is no date")
    return dates.to_numpy()


def _seconds(text: str) -> float | None:
    found = _CLOCK.fullmatch(text) or _ISO_DURATION.fullmatch(text)
    if found is None:
        return None
    seconds = sum(float(found[part] or 0) * SECONDS_IN[part] for part in ("days", "hours", "minutes", "seconds"))
    return -seconds if found["minus"] else seconds


def from_seconds(seconds: Array) -> Array:
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def with_time_unit(entry: Variable, default: str = "min") -> Variable:
    """A duration is in the codebook's unit, else in the one that ends its name, else in the default."""
    last_word = ["", *name_words(entry.name)][-1]
    unit = next(filter(is_time_unit, (entry.unit, last_word, default)))
    return replace(entry, unit=unit, kind=entry.kind or "continuous")


def _in_full(text: str, unit: str) -> str:
    """5:07 with its seconds or its hours, where the unit says which it lacks."""
    if not SHORT_CLOCK.fullmatch(text):
        return text
    if unit in ("h:mm", "hh:mm") or SECONDS_IN.get(unit) == SECONDS_IN["hour"]:
        return f"{text}:00"
    if unit in ("m:ss", "mm:ss"):
        minutes, seconds = text.split(":")
        return f"{int(minutes) // 60}:{int(minutes) % 60:02}:{seconds}"
    return text


def read_durations(texts: Sequence[str], unit: str) -> Array | None:
    """The texts as durations, if all of them are such as 26:05:00."""
    seconds = []
    for text in texts:
        seconds.append(_seconds(_in_full(text, unit.casefold())))
        if seconds[-1] is None:
            return None
    return from_seconds(np.array(seconds)) if seconds else None
