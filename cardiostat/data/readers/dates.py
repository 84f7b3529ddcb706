"""Dates and durations in cells. Day and month are never guessed, nor hours and minutes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.data.kinds import DATE, name_words
from cardiostat.data.times import SECONDS_IN, is_time_unit, minutes_from_utc, without_zone
from cardiostat.data.variable import Variable

_NUMERIC = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d+)")
_ISO_DAY = re.compile(r"\d{4}-\d\d-(\d\d)")
_UNITS_IN_NAMES = ("ms", "s", "sec", "secs", "seconds", "h", "hrs", "hours", "days")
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


def _refuse_half_converted(texts: list[str], typed: list[re.Match[str]]) -> None:
    """A spreadsheet that expects the month first converts 03/04 wrongly, and leaves 25/04 as text."""
    converted = [found for found in map(_ISO_DAY.match, texts) if found] if typed else []
    could_be_swapped = len(converted) > 2 and all(int(found[1]) <= 12 for found in converted)
    if could_be_swapped and all(max(int(found[1]), int(found[2])) > 12 for found in typed):
        problem = "a spreadsheet did not convert; in the dates that it did, day and month may be swapped"
        raise UnreadDateError(typed[0].string, problem)


def read_dates(texts: list[str]) -> Array:
    _refuse_first(texts, DATE.fullmatch, "is no date")
    _refuse_first(texts, re.compile(r"(?<![\d+])\d{4}").search, "does not give its century")
    parts = [match for match in map(_NUMERIC.match, texts) if match]
    day_first = any(int(match[1]) > 12 for match in parts)
    month_first = any(int(match[2]) > 12 for match in parts)
    if parts and day_first == month_first:
        raise UnreadDateError(parts[0].string, "could start with the day or with the month")
    _refuse_half_converted(texts, parts)
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    year_first = [_NUMERIC.sub(order, text, 1) if _NUMERIC.match(text) else text for text in texts]
    local = list(map(without_zone, year_first))
    layout = "ISO8601" if all(text[:4].isdigit() and text[-1] not in "mM" for text in local) else "mixed"
    dates = pd.to_datetime(local, format=layout, errors="coerce", utc=True).tz_localize(None)
    if dates.hasnans:
        raise UnreadDateError(texts[dates.isna().argmax()], "is no date")
    return dates.to_numpy()


def zones_of(texts: list[str]) -> dict[str, timezone]:
    """Each moment's offset from UTC, if all have one."""
    zones = {}
    for text in texts:
        minutes = minutes_from_utc(text)
        if minutes is None:
            return {}
        zones[text] = timezone(timedelta(minutes=minutes))
    return zones


def in_zones(moments: Array, zones: Array) -> Any:
    """Local times with each row's offset, which is None where the time is missing."""
    local, distinct = pd.DatetimeIndex(moments), set(zones) - {None}
    if len(distinct) == 1:
        return local.tz_localize(distinct.pop()).array
    # A column of pandas' own type has one zone, and summer time makes two.
    zoned = np.full(len(local), pd.NaT, object)
    for zone in distinct:
        rows = zones == zone
        zoned[rows] = local[rows].tz_localize(zone).astype(object)
    return pd.Series(zoned, dtype=object).array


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
    in_name = [word for word in name_words(entry.name)[-1:] if word in _UNITS_IN_NAMES]
    unit = next(filter(is_time_unit, (entry.unit, *in_name, default)))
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
