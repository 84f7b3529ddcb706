"""The rules that decide a column's kind. They are applied here and nowhere else."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.data.variable import EVENT_WORDS, NO_EVENT_WORDS, Kind, Variable

MOST_CODES, ROWS_PER_CODE = 6, 3
NEARLY_ALL = 0.95  # so that a few duplicates do not hide an identifier
MAX_LEVELS = 1_000
GLANCE = 200  # values that settle most columns without a look at the rest

NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_ZERO_PADDED = re.compile(r"0[0-9]+(?:\.[0-9]+)?|[0-9]{16,}")  # or too long for a float to keep
CENSORED = re.compile(r"[<>≤≥]=?\s*([0-9]*[.,]?[0-9]+)")
_SPAN = re.compile(r"[0-9.]+ ?(?:-|–|to) ?<?[0-9.]+")
_MEASUREMENT = re.compile(r"[<>≤≥~$€£]?=?\s*[+-]?[0-9][0-9.,]*\s*[^0-9]{0,12}")
_DIAGNOSIS = re.compile(r"[A-Z][0-9]{2}(?:\.?[0-9A-Z]{1,4})?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|\d\d?[- ]?{_MONTH}[- ,]*(?:\d\d){{1,2}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})(?:[ T:,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_ID_WORDS = frozenset("id ids idno idnr idnum identifier mrn eid seqn ssn uuid ptid patid pid subjid usubjid".split())  # noqa: SIM905
_ID_NAME = re.compile(r"(?:patient|pat|subject|participant|record|study|case|person)(?:id|no|nr|num|number)")
_PERSON = re.compile(
    r"(?:patient|pat|pt|subject|subj|usubj|participant|person|individual|respondent|child|infant|rand)"
    r"(?:id|no|nr|nbr|num|number|code|key)?|pid|mrn|eid|seqn|ssn"
    r"|(?:nhs|chi|nhi|bsn|cpr|hkid|nric|medicare|medicalrecord|socialsecurity|healthcard|national(?:insurance|health))"
    r"(?:id|no|nr|num|number|nummer)|nhs|bsn|nhi|nric|hkid|personnummer|patientennummer"
)
_FULL_NAME = re.compile(
    r"(?:patient|pat|pt|subject|participant|person|full|first|last|family|given|maiden|sur|fore|vor|nach)s?name"
    r"|prenom|apellidos?"
)
_REGISTRY_NUMBER = re.compile(
    r"(?:(?:hosp|chart|rec|reg|case|file|unit|account|insur|member|policy|health|card|study|serial|lab|sample|specimen"
    r"|episode|admission|visit|encounter|passport|national|personal|ref|trial|screen|random|ident|mr|ur)[a-z]*)?"
    r"(?:no|nr|nbr|num|number|numero|code|key)|[a-z]*nummer"
    r"|(?:cpr|chi|accession|barcode|(?:tele|cell)?phone|tel|mobile?|fax)(?:no|nr|num|number)?"
)
_LARGE_AMOUNT = re.compile(
    r"costs?|charges?|income|salary|price|revenue|gross|amount|total|population|pop|counts?|cells?|cop(?:y|ies)|load|reads?"
    r"|time|seconds?|ms|position|area|volume"
)
_OTHER_UNIT = re.compile(
    r"site|cent(?:re|er)|hosp|clinic|ward|unit|facility|practice|gp|doctor|physician|surgeon|provider|nurse|rater"
    r"|reader|interviewer|family|fam$|house|hh|mother|father|parent|school|class|teacher|village|town|city|county"
    r"|district|state|region|country|area|visit|encounter|admission|hadm|stay|sample|batch|plate|device|drug|item"
    r"|set|pair|match|strat|psu|cluster|group|arm|trial|type|source|row|team|firm"
)
_ID_IF_UNIQUE = frozenset({"patient", "subject", "participant", "record", "case", "no", "nr", "index", "row", "name"})
_ID_IF_UNIQUE |= {"rownames", "rowname", "unnamed0", "obs", "seqno"}
_DATE_WORDS = frozenset({"date", "dob", "datum", "datetime", "timestamp", "born", "birthdate", "birthday"})
_DATE_WORDS |= {"gebdat", "geburtsdatum"}
_MEASURE_WORDS = re.compile("age|at|years?|yrs|months?|days|time|date|since|to|n|num|number|count|score|duration|delay")
_CODE_WORDS = re.compile(r"(?:icd9|icd10|dx|diagnosis|cpt|icd(?=[0-9]|$)|opcs|zip|zipcode|postcode)[0-9]*")


_MEASURED = re.compile(
    r"[sd]?bp|(?:sys|dia)(?:bp|tolic)?|pressure|map|hr|pulse|bpm|age|weight|wt|height|bmi|l?v?ef|ejection|temp\w*"
    r"|s[ap]o2|sat\w*|resp|rr|chol\w*|glucose|sodium|mmhg|kg|cm|mm|mg|ml|mmol|percent|pct"
)
_CODED = re.compile(r"code|group|grp|band|cat\w*|class|type|site|cent(?:re|er)|ward|arm|dose|level|stage|region")
_BAND_NUMBER = re.compile(r"(?:(?<![\w)%])\s*-)?(?:\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?|\.\d+)(?:k\b)?|-?\binf\b")
_LIMIT = r"(-?(?:inf|\d+(?:\.\d+)?(?:e[+-]?\d+)?))"
_INTERVAL = re.compile(rf"[(\[] *{_LIMIT} *, *{_LIMIT} *[)\]]")
_BELOW = re.compile(r"^\W*(?:[<≤]|under\b|below\b|less\b|up to\b|younger\b)|\b(?:or|and) (?:less|under|below|younger)")
_ABOVE = re.compile(r"^\W*(?:[>≥]|over\b|above\b|more\b|older\b)|\+|\b(?:or|and) (?:more|over|above|older)")
_STARTS_AS_BAND = re.compile(r"\W*(?:(?:under|below|less than|up to|over|above|more than|\w+er than)\W*)?(?:\d|inf\b)")


def name_words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def named_like_person(name: str) -> bool:
    """Would an identifier of this name number people, and not wards or visits?"""
    return _PERSON.fullmatch("".join(name_words(name))) is not None


@lru_cache(maxsize=10_000)
def named_like_full_name(name: str) -> bool:
    return _FULL_NAME.fullmatch("".join(name_words(name))) is not None


@lru_cache(maxsize=10_000)
def named_like_number(name: str) -> bool:
    """As a registry's or a chart's number is. A visit's number is too, so the values must also be long."""
    return _REGISTRY_NUMBER.fullmatch("".join(name_words(name))) is not None


@lru_cache(maxsize=10_000)  # every analysis asks this of every column
def named_like_id(name: str) -> bool:
    words = name_words(name)
    if not _ID_WORDS.isdisjoint(words) or _ID_NAME.fullmatch("".join(words)):
        return True
    # By themselves, PT is a clotting time and "child" a count.
    return named_like_person(name) and words not in (["pt"], ["pat"], ["child"], ["infant"], ["rand"], ["person"])


def named_only_id(name: str) -> bool:
    words = [word for word in name_words(name) if word not in ("study", "record", "case", "unique", "no", "number")]
    return named_like_id(name) and (len(words) <= 1 and (not words or not _OTHER_UNIT.match(words[0])))


def named_like_other_unit(name: str) -> bool:
    """Would an identifier of this name number places, groups of people, visits or diagnoses?"""
    return any(map(_OTHER_UNIT.match, name_words(name))) or named_like_code(name)


def named_like_code(name: str) -> bool:
    """Diagnosis and postal codes, unless the name says that it measures something about them."""
    words = name_words(name)
    return any(map(_CODE_WORDS.fullmatch, words)) and not any(map(_MEASURE_WORDS.fullmatch, words))


def are_codes(name: str, texts: Sequence[str]) -> bool:
    """Would these digits lose something as numbers?"""
    return (named_like_code(name) and any(len(text) > 2 for text in texts)) or any(map(_ZERO_PADDED.fullmatch, texts))


def _repeat_like_codes(distinct: Array, rows: int) -> bool:
    return len(distinct) <= MOST_CODES and rows >= ROWS_PER_CODE * len(distinct) and not (distinct % 1).any()


def _are_rounded_measurements(variable: Variable, values: Array) -> bool:
    """Few whole numbers that are amounts all the same, such as pressures read to the nearest 10 mmHg."""
    words = name_words(variable.title) + name_words(variable.name)
    if np.median(values) < 10 or any(map(_CODED.fullmatch, words)):
        return False
    if variable.unit or any(map(_MEASURED.fullmatch, words)):
        return True
    # Codes such as 10, 20, 30 count up from their step. Measurements start well above it, and years far above.
    round_values = values[values % 5 == 0]
    steps = np.diff(np.unique(round_values))
    if len(round_values) < 0.9 * len(values) or not len(steps):
        return False
    return bool(3 * steps.min() <= round_values.min() < 1000)


def _numbers_rows(name: str, present: Array) -> bool:
    """Are these whole numbers a label for each row?"""
    glance = present[:GLANCE]
    if (glance % 1).any() or (
        present.dtype.kind == "f" and len(pd.unique(glance)) == len(glance) and (present % 1).any()
    ):
        return False
    if named_like_id(name):
        return len(pd.unique(present)) > 2
    if len(pd.unique(glance)) < NEARLY_ALL * len(glance):
        return False
    low, span = present.min(), float(np.ptp(present)) + 1
    counted = len(present) >= 20 and NEARLY_ALL * len(present) <= span <= len(present) and (low in (0, 1) or low > 1000)
    named = "".join(name_words(name)) in _ID_IF_UNIQUE
    return bool(counted or named) and len(pd.unique(present)) >= max(3, NEARLY_ALL * len(present))


def _may_be_amounts(variable: Variable, present: Array) -> bool:
    """Of numbers from 10,000 up: do they have a unit, the name of a large amount, or the rounding of one?"""
    words = name_words(variable.name) + name_words(variable.label)
    if (
        variable.unit
        or any(map(_LARGE_AMOUNT.fullmatch, words))
        or not np.isfinite(present).all()
        or (present % 1).any()
    ):
        return True
    last_digits = np.bincount((present % 10).astype(int))
    return bool(last_digits.max() > 0.5 * len(present))


def _are_spreadsheet_days(present: Array) -> bool:
    """A date without its format is a count of days since 1900. These span 20 years at most, from 1990 to 2040."""
    return bool(present.min() >= 32_874 and present.max() <= 51_136 and np.ptp(present) <= 7_305 and len(present) >= 20)


def _are_registry_numbers(variable: Variable, present: Array) -> bool:
    """Whole numbers that are long, and all of about one length unless their name leaves no doubt."""
    if named_like_number(variable.name):
        return bool(np.median(present) >= 1e4)
    digits = len(str(int(present.max())))
    # A leading zero that was lost takes a digit off one in ten.
    return bool(digits >= 9 and np.mean(present >= 10.0 ** (digits - 1)) >= 0.85)


def _are_compact_dates(present: Array) -> bool:
    """Such as 20240301."""
    years, months, days = present // 10_000, present // 100 % 100, present % 100
    is_date = (years >= 1880) & (years <= 2100) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    return bool(is_date.all())


def kind_of_numbers(variable: Variable, values: Array) -> Kind:
    name = variable.name
    if sum(value % 1 > 0 for value in set(values[:12].tolist())) > 2 and _DATE_WORDS.isdisjoint(name_words(name)):
        return "continuous"
    glance = values[:GLANCE]
    glance = glance[glance == glance]
    if len(pd.unique(glance)) <= MOST_CODES:
        if values.dtype.kind == "i" and len(values) and int(values.min()) + 1 == values.max():
            return "binary"
        distinct = pd.unique(values)
        distinct = distinct[distinct == distinct]
        if len(distinct) == 2:
            return "binary"
        if len(distinct) and _repeat_like_codes(distinct, int((values == values).sum())):
            return "continuous" if _are_rounded_measurements(variable, values[values == values]) else "categorical"
        glance = distinct
    if len(glance) and not _DATE_WORDS.isdisjoint(name_words(name)) and (np.nanmin(values) >= 3_000):
        return "date"  # a spreadsheet's count of days, or 20240301
    could_label = len(glance) and not (glance % 1).any()
    if could_label and glance.max() >= 1e4 and len(pd.unique(glance)) > 2 and not named_like_id(name):
        present = values[values == values]
        if _are_compact_dates(present):
            return "date"
        if not _may_be_amounts(variable, present):
            if _are_registry_numbers(variable, present):
                return "identifier"
            if _are_spreadsheet_days(present) and not named_like_code(name):
                return "date"
    if could_label and (named_like_id(name) or len(pd.unique(glance)) >= NEARLY_ALL * len(glance)):
        return "identifier" if _numbers_rows(name, values[values == values]) else "continuous"
    return "continuous"


def strays(name: str, texts: Sequence[str], counts: Array) -> list[str]:
    """The entries that keep a column of measurements from being numbers; none if it is not such a column."""
    numeric = np.array([NUMBER.fullmatch(text) is not None for text in texts], bool)
    others = [text for text, is_number in zip(texts, numeric, strict=True) if not is_number]
    if not others or are_codes(name, texts) or all(map(_DIAGNOSIS.fullmatch, others)):
        return []
    numbers = np.array([text for text, is_number in zip(texts, numeric, strict=True) if is_number], float)
    rows = int(counts[numeric].sum())
    if len(others) > 2 * MOST_CODES and all(map(_MEASUREMENT.fullmatch, others)):
        return others
    if not len(numbers):
        return []
    limits = [float(match[1].replace(",", ".")) for text in others if (match := CENSORED.fullmatch(text))]
    if _repeat_like_codes(numbers, rows):
        # "0, 1, 2, >2" are bands; "6, 7, 12, <5" are measurements.
        if any(_SPAN.fullmatch(text) for text in others):
            return []
        steps = np.unique([*numbers, *limits])
        return others if limits and (np.diff(steps) != 1).any() else []
    return others if limits or 2 * rows >= counts.sum() or len(numbers) > MOST_CODES else []


def kind_of_text(name: str, texts: Sequence[str], counts: Array) -> Kind:
    """From the distinct values of a column that is not all numbers, and how often each occurs."""
    distinct, rows = len(texts), int(counts.sum())
    if distinct > 2 and (named_like_id(name) and (distinct > MOST_CODES or distinct == rows)):
        return "identifier"
    if distinct and 2 * sum(DATE.fullmatch(text) is not None for text in texts[:GLANCE]) > min(distinct, GLANCE):
        return "date"
    if strays(name, texts, counts):
        return "non-numeric"
    wordy = sum(map(len, texts[:GLANCE])) > 40 * min(distinct, GLANCE)
    if distinct > MAX_LEVELS or (distinct >= 8 and distinct > (0.5 if wordy or distinct > 50 else 0.8) * rows):
        return "text" if any(" " in text for text in texts[:GLANCE]) else "identifier"
    return "binary" if distinct == 2 else "categorical"


def sort_key(text: str) -> tuple[int, float, str, str]:
    """Numbers by value, then words by the alphabet whatever their case."""
    return (0, float(text), text, "") if NUMBER.fullmatch(text) else (1, 0.0, text.casefold(), text.swapcase())


def _band_limits(text: str) -> tuple[float, float] | None:
    """The limits of a band such as "20-50", "<=20", "Under $11k" or "65+"."""
    text = text.casefold().replace("−", "-")
    if interval := _INTERVAL.fullmatch(text):
        return float(interval[1]), float(interval[2])  # as R's cut() writes it, where the comma marks no thousands
    if not _STARTS_AS_BAND.match(text):
        return None
    found = [number.replace(",", "").replace("k", "e3") for number in _BAND_NUMBER.findall(text)]
    numbers = [float("".join(number.split())) for number in found]
    if len(numbers) > 1:
        return numbers[0], abs(numbers[1]) if numbers[1] < numbers[0] else numbers[1]
    if _BELOW.search(text):
        return -math.inf, numbers[0]
    return numbers[0], math.inf if _ABOVE.search(text) else numbers[0]


def in_order(texts: Iterable[str]) -> list[str]:
    """Levels that have no declared order: numbers and bands by value, then words by the alphabet."""
    ordered = sorted(texts, key=sort_key)
    if len(ordered) == 2 and ordered[0].casefold() in EVENT_WORDS and ordered[1].casefold() in NO_EVENT_WORDS:
        return ordered[::-1]  # Unchecked before Checked, as no stands before yes
    limits = {text: _band_limits(text) for text in ordered}
    bands = {text: pair for text, pair in limits.items() if pair is not None}
    if len(bands) < 2 or all(map(NUMBER.fullmatch, bands)):
        return ordered
    return [*sorted(bands, key=bands.__getitem__), *(text for text in ordered if text not in bands)]
