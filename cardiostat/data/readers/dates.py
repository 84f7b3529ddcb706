"""Dates in cells. Day and month are never guessed."""

import re

import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.data.kinds import DATE

_NUMERIC = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d+)")


def _kept_as_text(name: str, reason: str) -> tuple[None, list[Finding]]:
    message = f"'{name}' was kept as text, because {reason}. Write its dates as year-month-day, such as 2024-03-01."
    return None, [Finding("unread-dates", (name,), message)]


def read_dates(name: str, texts: list[str]) -> tuple[Array | None, list[Finding]]:
    if odd := [text for text in texts if not DATE.fullmatch(text)]:
        return _kept_as_text(name, f"'{odd[0]}' is no date")
    if short := [text for text in texts if not re.search(r"\d{4}", text)]:
        return _kept_as_text(name, f"'{short[0]}' does not give its century")
    parts = [match for match in map(_NUMERIC.match, texts) if match]
    day_first = any(int(match[1]) > 12 for match in parts)
    if parts and day_first == any(int(match[2]) > 12 for match in parts):
        return _kept_as_text(name, f"'{parts[0][0]}' could start with the day or with the month")
    year_first = [
        _NUMERIC.sub(r"\3-\2-\1" if day_first else r"\3-\1-\2", text, 1) if _NUMERIC.match(text) else text
        for text in texts
    ]
    layout = "ISO8601" if all(text[:4].isdigit() and text[-1] not in "mM" for text in year_first) else "mixed"
    dates = pd.to_datetime(year_first, format=layout, errors="coerce", utc=True).tz_localize(None)
    if dates.hasnans:
        return _kept_as_text(name, f"'{texts[dates.isna().argmax()]}' is no date")
    return dates.to_numpy(), []
