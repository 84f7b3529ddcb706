"""Text that would pass for a category, but tells of one patient: names, comments, and a remark typed among levels."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.data import kinds
from cardiostat.data.column import Column
from cardiostat.data.shapes import rows_named
from cardiostat.data.variable import EVENT_WORDS, NO_EVENT_WORDS, Kind, Variable

MOST_ROWS_OF_A_PATIENT = 200
FEWEST_ROWS = 20  # under which any level may well have one patient
FEWEST_NAMES, MOST_REMARKS = 8, 7

_CONTACT = re.compile(r"names?|nom|nombre|(?:home|street|postal|e?mail)?address|e?mail|(?:tele)?phone|mobile|initials")
_COMMENT = re.compile(
    r"(?:comment|remark|note|annotation|commentaire|remarque|comentario)s?\d*|freetext|specify|narrative"
    r"|(?:be|an)merkung(?:en)?|kommentare?|notiz(?:en)?|observaciones"
)
_NAME_PART = r"[^\W\d_a-z][^\W\d_]*(?:['’-][^\W\d_]+)*\.?"
_FULL_NAME = re.compile(rf"{_NAME_PART},?(?: (?:van|von|de|der|di|la|{_NAME_PART})){{0,2}} {_NAME_PART}")
_ONE_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE_SIGNS = re.compile(r"[,;:!?@]| - |\d")
_ANSWERS = EVENT_WORDS | NO_EVENT_WORDS | {"y", "n", "m", "f", "male", "female", "man", "woman", "men", "women"}
# The words of levels that are rare and yet usual.
_USUAL_WORDS = re.compile(
    r"others?|unknown|not|no|non|none|known|stated|recorded|reported|specified|applicable|available|done|assessed"
    r"|measured|documented|data|missing|refused|declined|prefers?|to|say|answer|do|don|t|does|know|sure|unsure|unclear"
    r"|uncertain|maybe|possible|probable|borderline|equivocal|indeterminate|inconclusive|pending|former|current|never"
    r"|ex|smoker|yes|or|and|more|than|one|two|both|binary|nonbinary|intersex|diverse|trans\w*|male|female|gender|race"
    r"|races|mixed|multiple|multiracial|american|indian|alaskan?|native|hawaiian|pacific|islander|african|asian|black"
    r"|white|hispanic|latin[oa]|middle|eastern|south|east|north|caribbean|aboriginal|torres|strait|indigenous"
)


def patient_numbers(frame: pd.DataFrame) -> Array | None:
    """Each row's patient, where a column that is named as their identifier repeats."""
    for name in frame.columns:
        if kinds.named_like_id(name) and (kinds.named_like_person(name) or kinds.named_only_id(name)):
            numbers, patients = pd.factorize(frame[name])
            if len(patients) < np.count_nonzero(numbers >= 0) and len(patients) >= FEWEST_NAMES:
                return np.where(numbers < 0, len(patients) + np.arange(len(numbers)), numbers)
    return None


@lru_cache(maxsize=10_000)
def _kind_by_name(name: str) -> Kind | None:
    words = kinds.name_words(name)
    if kinds.named_like_full_name(name) or _CONTACT.fullmatch("".join(words)):
        return "identifier"
    return "text" if any(map(_COMMENT.fullmatch, words)) else None


def _patients_at_each_level(column: Column, patients: Array) -> Array:
    known = ~column.missing()
    pairs = pd.unique(patients[known] * len(column.levels) + column.values[known])
    return np.bincount(pairs % len(column.levels), minlength=len(column.levels))


def _are_names(name: str, levels: list[str], rows: int, patients: Array) -> bool:
    """``patients`` counts those at each level."""
    if len(levels) <= 2:
        return False
    if len(levels) >= FEWEST_NAMES and np.count_nonzero(patients == 1) > 0.8 * patients.sum():
        return True
    if _kind_by_name(name) == "identifier":
        return kinds.named_like_full_name(name) or rows <= 50 * len(levels)
    if sum(_FULL_NAME.fullmatch(level) is not None for level in levels) < 0.9 * len(levels):
        return False
    if kinds.named_like_person(name):
        return True
    is_of_a_place = kinds.named_like_other_unit(name)
    return not is_of_a_place and len(levels) >= 20 and patients.sum() <= 12 * len(levels)


def _is_remark(text: str, common: list[str]) -> bool:
    """Is this value of one patient unlike the levels that others share?"""
    words = _ONE_WORD.findall(text.casefold())
    has_digits = any(map(str.isdigit, text))
    in_other_levels = set(_ONE_WORD.findall(" ".join(common).casefold()))
    says_nothing_new = all(word in in_other_levels or _USUAL_WORDS.fullmatch(word) for word in words)
    if len(text) < 7 or (says_nothing_new and not has_digits):
        return False
    if all(level.casefold() in _ANSWERS for level in common):
        return True
    if _ONE_WORD.fullmatch(text):
        return False
    if _SENTENCE_SIGNS.search(text) and not any(map(_SENTENCE_SIGNS.search, common)):
        return True
    return len(text) > 2 * max(map(len, common))


def _without_values(column: Column, kind: Kind) -> Column:
    old = column.variable
    return Column(Variable(old.name, old.label, old.unit, kind, missing=old.missing), np.empty(0))


def _with_remarks(column: Column, remarks: list[str]) -> Column:
    variable = column.variable
    rows = {text: int((column.values == column.levels.index(text)).argmax()) + 1 for text in remarks}
    labels = {text: f"(remark in row {row})" for text, row in rows.items()}
    findings = list(variable.findings)
    for text, label in labels.items():
        findings = [replace(finding, message=finding.message.replace(f"'{text}'", label)) for finding in findings]
    message = (
        f"'{variable.name}' has text that reads like a remark on a patient in {rows_named(sorted(rows.values()))}. It "
        "counts as a level, and is not printed. Correct it; or, if it is a level, list it among the codebook's."
    )
    variable = replace(variable, remarks=(*variable.remarks, *labels.items()), findings=tuple(findings))
    return Column(variable.noting("remark-as-level", message), column.values)


def screened(column: Column, declared: Variable, find_patients: Callable[[], Array | None]) -> Column:
    """A category of texts: as an identifier or free text if that is what it is, else with its remarks marked."""
    counts = column.counts()
    present = np.flatnonzero(counts)
    if not len(present) or counts[present].min() > MOST_ROWS_OF_A_PATIENT:
        return column
    numbers = find_patients()
    patients = counts[present] if numbers is None else _patients_at_each_level(column, numbers)[present]
    levels = [column.levels[place] for place in present]
    are_names = _are_names(column.name, levels, int(counts.sum()), patients)
    # Stata's encode keeps names as value labels, so declared levels do not rule them out.
    if are_names and declared.kind is None and (not declared.levels or kinds.named_like_full_name(column.name)):
        return _without_values(column, "identifier")

    lone = [level for level, count in zip(levels, patients, strict=True) if count == 1 and level not in declared.levels]
    if not lone or are_names:
        return column
    common = [level for level, count in zip(levels, patients, strict=True) if count > 1]
    is_large = len(column.values) >= FEWEST_ROWS
    remarks = [text for text in lone if is_large and _is_remark(text, common)]
    is_comment = _kind_by_name(column.name) == "text" and not all(text.casefold() in _ANSWERS for text in lone)
    is_free_text = is_comment or len(remarks) > MOST_REMARKS or (is_large and not common)
    if is_free_text and declared.kind is None and not declared.levels:
        return _without_values(column, "text")
    return _with_remarks(column, remarks) if remarks else column


def for_print(column: Column) -> Column:
    """The column with a stand-in for each remark. The remark stays as the level's code, so formulas can name it."""
    variable = column.variable
    if not variable.remarks or not column.is_factor:
        return column
    label_of = dict(variable.remarks)
    levels = tuple(label_of.get(level, level) for level in variable.levels)
    return Column(replace(variable, levels=levels, codes=variable.codes or variable.levels), column.values)
