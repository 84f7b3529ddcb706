"""The numbers in which Stata, SAS and SPSS keep dates and durations, told apart by their display format.

pyreadstat converts only the commonest formats, and wraps a duration at 24 hours, so the numbers are taken raw.
"""

import re
from typing import Literal

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.data.readers.dates import from_seconds

Package = Literal["stata", "sas", "spss"]
DAY = 86_400
_ORIGIN_1960 = np.datetime64("1960-01-01", "us")
_ORIGIN_SPSS = np.datetime64("1582-10-14", "us")
_LONGEST = 10_000 * 366 * DAY  # seconds; a placeholder such as the year 9999 is within it

_SPSS_MOMENTS = re.compile("[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR")
_SPSS_DURATIONS = re.compile("[DM]?TIME")
_SAS_DURATIONS = re.compile(r"TIME(?:AMPM)?|TOD|HHMM|HOUR|MMSS|NLTIM(?:E|AP)|(?:IS|[BE])8601(?:T[MXZ]|LZ)")
_SAS_SECONDS = re.compile(
    r"DATETIME|DATEAMPM|MDYAMPM|DT(?:DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|NLDATM\w*|[A-Z]{3}DFDT"
    r"|(?:IS|[BE])8601(?:D[NTXZ]|LX)"
)
_SAS_DAYS = re.compile(
    r"DATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]|JUL(?:IAN|DAY)"
    r"|DAY|DOWNAME|WEEKDAY|MONTH|MONNAME|QTRR?|YEAR|(?:YY)?WEEK[UVW]|NLDATE\w*|(?:IS|[BE])8601DA"
    r"|[A-Z]{3}DF(?:D[DEN]|DWN|M[NY]|WDX|WKX)|MINGUO|NENGO|HDATE|HEBDATE|PDJUL[GI]"
)
_STATA = re.compile(r"%-?(?:t(?P<period>[cCdwmqh])|d)(?P<details>.*)")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}


def _after(origin: np.datetime64, seconds: Array) -> Array | None:
    durations = _durations(seconds)
    return None if durations is None else origin + durations


def _durations(seconds: Array) -> Array | None:
    if (np.abs(seconds) > _LONGEST).any():
        return None
    return from_seconds(seconds)


def _start_of_month(months: Array) -> Array | None:
    if (np.abs(months) * 31 * DAY > _LONGEST).any():
        return None
    return (np.datetime64("1960-01") + np.floor(months).astype("timedelta64[M]")).astype("datetime64[us]")


def _from_stata(values: Array, display: str) -> Array | None:
    found = _STATA.fullmatch(display)
    if found is None:
        return None
    period = found["period"] or "d"
    if period == "d":
        return _after(_ORIGIN_1960, values * DAY)
    if period in "cC":
        seconds = values / 1000
        # A format can show the time alone of a full moment, so the values must also lie near the origin.
        shows_date = not found["details"] or re.search("YY|yy|CC|NN|nn|DD|dd|Mon|mon|JJJ", found["details"])
        if shows_date or (np.abs(seconds) > 366 * DAY).any():
            return _after(_ORIGIN_1960, seconds)
        return _durations(seconds)
    if period == "w":  # each year has 52 weeks, of which the first starts on 1 January
        years, weeks = np.divmod(values, 52)
        starts = _start_of_month(12 * years)
        return None if starts is None else starts + from_seconds(7 * DAY * weeks)
    return _start_of_month(values * _MONTHS_IN[period])


def _from_sas(values: Array, name: str) -> Array | None:
    if _SAS_DURATIONS.fullmatch(name):
        is_full_moment = (np.abs(values) > 5 * 366 * DAY).any()
        return _after(_ORIGIN_1960, values) if is_full_moment else _durations(values)
    if _SAS_SECONDS.fullmatch(name):
        return _after(_ORIGIN_1960, values)
    if _SAS_DAYS.fullmatch(name):
        dates = _after(_ORIGIN_1960, values * DAY)
        # SAS prints stars where a moment was given a date's format, and keeps the seconds.
        return _after(_ORIGIN_1960, values) if dates is None else dates
    return None


def _from_spss(values: Array, name: str) -> Array | None:
    if _SPSS_MOMENTS.fullmatch(name):
        return _after(_ORIGIN_SPSS, values)
    if _SPSS_DURATIONS.fullmatch(name):
        is_full_moment = (np.abs(values) > 200 * 366 * DAY).any()
        return _after(_ORIGIN_SPSS, values) if is_full_moment else _durations(values)
    return None


def format_name(display: str) -> str:
    """Without its width and decimals: DATE for DATE9."""
    return display.upper().rstrip(".0123456789")


def as_times(values: Array, display: str, package: Package) -> Array | None:
    """Dates or durations, if the format is of one. A week, month or quarter becomes its first day."""
    if package == "stata":
        return _from_stata(values, display)
    convert = _from_sas if package == "sas" else _from_spss
    return convert(values, format_name(display))
