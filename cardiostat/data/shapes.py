"""How a document speaks of one patient's cell: by its row and its shape, never by what it says."""

import re
from collections.abc import Iterable

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.words import join, plural
from cardiostat.data.kinds import CENSORED

MOST_ROWS_NAMED = 5
_DIGITS_AND_MARKS = re.compile(r"[\d\W]{1,24}")


def rows_named(numbers: Iterable[int]) -> str:
    """``row 6``, or ``rows 6 and 9``."""
    listed = list(numbers)
    return f"{'row' if len(listed) == 1 else 'rows'} {join(listed, MOST_ROWS_NAMED)}"


def rows_where(is_meant: Array) -> str:
    """The rows of a cohort, counted from 1."""
    return rows_named((np.flatnonzero(is_meant) + 1).tolist())


def shape_of(text: str) -> str:
    """A limit such as <0.5 belongs to the assay and not to a patient, so it alone is quoted.

    >>> [shape_of(text) for text in ("13/01/40", "haemolysed, see note", "<0.5")]
    ["the form '##/##/##'", 'text of 20 characters', "'<0.5'"]
    """
    if CENSORED.fullmatch(text):
        return f"'{text}'"
    if _DIGITS_AND_MARKS.fullmatch(text):
        masked = re.sub(r"\d", "#", text)
        return f"the form '{masked}'"
    return f"text of {plural(len(text), 'character')}"
