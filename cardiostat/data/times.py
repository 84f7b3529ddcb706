"""Durations as amounts, and moments on the clock of the place where they were recorded."""

import re

import pandas as pd

from cardiostat.core.arrays import Array

SECONDS_IN = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("week", "weeks"), 7 * 86_400),
    **dict.fromkeys(("month", "months"), 365.25 * 86_400 / 12),
    **dict.fromkeys(("year", "years"), 365.25 * 86_400),
}
_ZONE = re.compile(
    r"(\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?) ?(?P<name>Z|[A-Z]{3,4})? ?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?$"
)


def is_time_unit(unit: str) -> bool:
    return unit.casefold() in SECONDS_IN


def in_unit(durations: pd.Series, unit: str) -> Array:
    one = pd.Timedelta(seconds=SECONDS_IN[unit.casefold()])
    return (durations / one).to_numpy(float, na_value=float("nan"))


def without_zone(text: str) -> str:
    """The moment as its own clock showed it. In UTC, 00:30+01:00 would fall on the day before."""
    return _ZONE.sub(r"\1", text) if ":" in text else text


def minutes_from_utc(text: str) -> int | None:
    """The offset with which a moment ends, if it has one."""
    found = _ZONE.search(text)
    if found is None or not (found["sign"] or found["name"] in ("Z", "UTC", "GMT")):
        return None
    minutes = 60 * int(found["hours"] or 0) + int(found["minutes"] or 0)
    return -minutes if found["sign"] == "-" else minutes


def has_zones(series: pd.Series) -> bool:
    if series.dtype.kind == "M":
        return series.dt.tz is not None
    first = series.dropna().head(100)
    return len(first) > 0 and all(minutes_from_utc(str(value)) is not None for value in first)


def local_times(series: pd.Series) -> pd.Series:
    """Dates, or text in ISO 8601, without their time zone. What cannot be read is missing."""
    if series.dtype.kind == "M":
        return pd.to_datetime(series.dt.tz_localize(None) if series.dt.tz else series)
    texts = series.map(lambda value: without_zone(str(value)), na_action="ignore").astype(object)
    return pd.to_datetime(texts, format="ISO8601", errors="coerce")


def utc_times(series: pd.Series) -> pd.Series:
    """For a column that :func:`has_zones`. The time between two moments needs one clock for both."""
    if series.dtype.kind == "M":
        return local_times(series.dt.tz_convert("UTC"))
    offsets = series.map(lambda value: minutes_from_utc(str(value)), na_action="ignore").astype(float)
    return local_times(series) - pd.to_timedelta(offsets, unit="min")
