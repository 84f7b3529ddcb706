"""Text that would pass for a category, but tells of one patient: names, comments, and a remark typed among levels."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.data import kinds
from cardiostat.data.column import Column
from cardiostat.data.encode import encode
from cardiostat.data.identifiers import in_index, of_patients, possible_identifiers
from cardiostat.data.shapes import rows_named
from cardiostat.data.variable import EVENT_WORDS, NO_EVENT_WORDS, Kind, Variable

MOST_ROWS_OF_A_PATIENT = 200
FEWEST_ROWS = 20  # under which any level may well have one patient
FEWEST_NAMES, MOST_REMARKS = 8, 7

_CONTACT = re.compile(r"names?|nom|nombre|(?:home|street|postal|e?mail)?address|e?mail|(?:tele)?phone|mobile|initials")
_POSTCODE = re.compile(r"post(?:al)?code|zip(?:code)?|plz")
_CLINICAL = re.compile(
    r"diagnos\w*|dx|disease|condition|cause|indication|procedure|operation|drug|medication|treatment"
)
_COMMENT = re.compile(
    r"(?:comment|remark|note|annotation|commentaire|remarque|comentario)s?\d*|freetext|specify|narrative"
    r"|(?:be|an)merkung(?:en)?|kommentare?|notiz(?:en)?|observaciones"
)
_NAME_PART = r"[^\W\d_a-z][^\W\d_]*(?:['’-][^\W\d_]+)*\.?"
_FULL_NAME = re.compile(rf"{_NAME_PART},?(?: (?:van|von|de|der|di|la|{_NAME_PART})){{0,2}} {_NAME_PART}")
_WORD = re.compile(r"[^\W\d_]+")
# Signs of a remark, each of which counts only where the shared levels lack it. The first are beyond doubt.
_SURE_SIGNS = (
    re.compile(
        r"\b(?:mrs?|ms|miss|dr|wife|husband|son|daughter|mother|father|relative|neighbou?r|he|she|his|her|pt|is|was"
        r"|see|ask|says?|said|told|rang|called|phoned?|tel|letter|born)\b\W+\w",
        re.IGNORECASE,
    ),
    re.compile(r"\d{4}|\w@\w"),
)
_LIKELY_SIGNS = (re.compile(r"[,;:!?]| - "), re.compile(r"(?<=.)[A-Z]"), re.compile(r"^(?=.*\d).{10}"))
_ANSWERS = EVENT_WORDS | NO_EVENT_WORDS | {"y", "n", "m", "f", "male", "female", "man", "woman", "men", "women"}
# The words of levels that are rare and yet usual.
_USUAL_WORDS = re.compile(
    r"others?|unknown|not|no|non|none|known|stated|recorded|reported|specified|applicable|available|done|assessed"
    r"|measured|documented|data|missing|refused|declined|prefers?|to|say|answer|do|don|t|does|know|sure|unsure|unclear"
    r"|uncertain|maybe|possible|probable|borderline|equivocal|indeterminate|inconclusive|pending|former|current|never"
    r"|ex|occasional|smoker|yes|or|and|more|than|one|two|both|mild|moderate|severe|very|low|high|lost|follow|up|inf"
    r"|binary|nonbinary|intersex|diverse|trans\w*|male|female|gender|race|races|mixed|multiple|multiracial|american"
    r"|indian|alaskan?|native|hawaiian|pacific|islander|african|asian|black|white|hispanic|latin[oa]|middle|eastern"
    r"|south|east|north|caribbean|aboriginal|torres|strait|indigenous"
)


def _is_identifier(name: str, values: pd.Series) -> bool:
    return encode(values, Variable(name)).variable.kind == "identifier"


def patient_numbers(frame: pd.DataFrame, declared: list[str]) -> Array | None:
    """Each row's patient, where some have several rows. ``declared`` are the identifiers by the codebook."""
    columns = {name: frame[name] for name in possible_identifiers(frame.columns, declared)}
    # A column called "participant" may only say yes or no.
    columns = {name: values for name, values in columns.items() if name in declared or _is_identifier(name, values)}
    columns |= {name: frame.index.get_level_values(name).to_series() for name in in_index(frame.index, frame.columns)}
    name = of_patients({name: pd.Index(values.dropna()) for name, values in columns.items()})
    if name is None:
        return None
    numbers, patients = pd.factorize(columns[name])
    return np.where(numbers < 0, len(patients) + np.arange(len(numbers)), numbers)


def _patients_at_each_level(column: Column, patients: Array) -> Array:
    known = ~column.missing()
    pairs = pd.unique(patients[known] * len(column.levels) + column.values[known])
    return np.bincount(pairs % len(column.levels), minlength=len(column.levels))


def _are_names(name: str, levels: list[str], patients: Array) -> bool:
    """``patients`` counts those at each level, or their rows where they cannot be told apart."""
    words, per_level = kinds.name_words(name), patients.mean()
    if len(levels) <= 2:
        return False
    if len(levels) >= FEWEST_NAMES and np.count_nonzero(patients == 1) > 0.8 * patients.sum():
        return True
    if _CONTACT.fullmatch("".join(words)) and per_level <= (50 if len(levels) >= FEWEST_NAMES else 2):
        return True
    if _POSTCODE.fullmatch("".join(words)):
        return bool(per_level < 5)
    are_full_names = sum(_FULL_NAME.fullmatch(level) is not None for level in levels) >= 0.9 * len(levels)
    if not are_full_names or kinds.named_like_other_unit(name) or any(map(_CLINICAL.fullmatch, words)):
        return False
    is_named_so = kinds.named_like_person(name) or words == ["name"]
    return bool(is_named_so or per_level <= (12 if len(levels) >= 20 else 2))


def _has_sign(text: str, signs: tuple[re.Pattern[str], ...], shared: list[str]) -> bool:
    return any(sign.search(text) and not any(map(sign.search, shared)) for sign in signs)


def _reads_like_remark(text: str, shared: list[str], is_alone: bool) -> bool:
    words = _WORD.findall(text)
    if words and _has_sign(text, _SURE_SIGNS, shared):
        return True
    if not is_alone:
        return False
    if _has_sign(text, _LIKELY_SIGNS, shared):
        return True
    if all(level.casefold() in _ANSWERS for level in shared):
        return len(words) > 1
    return len(words) > 3 and len(text) > 2 * max(map(len, shared))


def _is_remark(text: str, shared: list[str], is_alone: bool) -> bool:
    """Is this value of one or two patients unlike the levels that others share? ``is_alone``: one among many."""
    if len(text) < 7 or not _reads_like_remark(text, shared, is_alone):
        return False
    known = set(_WORD.findall(" ".join(shared).casefold()))
    has_new_word = any(not (word in known or _USUAL_WORDS.fullmatch(word)) for word in _WORD.findall(text.casefold()))
    return has_new_word or re.search(r"\d{4}", text) is not None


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
    # Stata's encode keeps names as value labels, so declared levels do not rule this out.
    if declared.kind is None and len(column.levels) > 2 and kinds.named_like_full_name(column.name):
        return _without_values(column, "identifier")
    counts = column.counts()
    present = np.flatnonzero(counts)
    is_users_scale = column.variable.ordered and not declared.levels  # an ordered pandas categorical
    if is_users_scale or not len(present) or counts[present].min() > MOST_ROWS_OF_A_PATIENT:
        return column
    numbers = find_patients()
    patients = counts[present] if numbers is None else _patients_at_each_level(column, numbers)[present]
    patients_at = {column.levels[place]: count for place, count in zip(present, patients.tolist(), strict=True)}
    is_undeclared = declared.kind is None and not declared.levels
    if _are_names(column.name, list(patients_at), patients):
        return _without_values(column, "identifier") if is_undeclared else column

    rare = [level for level, count in patients_at.items() if count <= 2 and level not in declared.levels]
    lone = [level for level in rare if patients_at[level] == 1]
    shared = [level for level in patients_at if level not in rare]
    is_large = len(column.values) >= FEWEST_ROWS
    remarks = [text for text in rare if _is_remark(text, shared, is_alone=is_large and text in lone)]
    words = [word for word in kinds.name_words(column.name) if not word.isdigit()]
    is_comment = any(map(_COMMENT.fullmatch, words[-1:])) and not all(text.casefold() in _ANSWERS for text in lone)
    shares_nothing = is_large and len(lone) == len(patients_at)
    if is_undeclared and (is_comment or shares_nothing or len(remarks) > MOST_REMARKS):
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
