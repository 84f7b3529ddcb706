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
_ZONE = re.compile(r"(\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?) ?(?:Z|[A-Z]{3,4})? ?(?:[+-]\d\d?(?::?\d\d)?)?$")


def is_time_unit(unit: str) -> bool:
    return unit.casefold() in SECONDS_IN


def in_unit(durations: pd.Series, unit: str) -> Array:
    one = pd.Timedelta(seconds=SECONDS_IN[unit.casefold()])
    return (durations / one).to_numpy(float, na_value=float("nan"))


def without_zone(text: str) -> str:
    """The moment as its own clock showed it. In UTC, 00:30+01:00 would fall on the day before."""
    return _ZONE.sub(r"\1", text)


def local_times(series: pd.Series) -> pd.Series:
    """Dates, or text in ISO 8601, without their time zone. What cannot be read is missing."""
    if series.dtype.kind == "M":
        return pd.to_datetime(series.dt.tz_localize(None) if series.dt.tz else series)
    texts = series.astype("string").str.replace(_ZONE, r"\1", regex=True)
    return pd.to_datetime(texts, format="ISO8601", errors="coerce")
