"""Totals and notes under the table, which would pass for patients."""

import re

import pandas as pd

from cardiostat.data.kinds import MOST_CODES
from cardiostat.data.readers.notation import MISSING, clean, is_number
from cardiostat.data.variable import level_text

FOOTER_WITHIN = 20
_SUMMARY = re.compile(
    r"(?:grand )?(?:totals?|sum|summe|gesamt|mean|mittelwert|moyenne|average|median|sd|stdev|min|max|count)"
    r"\s*(?::|\(.*\))?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"(?:```|[#*†]).*|\w[\w ]*:.*|(?:\S+ ){3,}.*|\(\d+ rows?(?: affected)?\)", re.DOTALL)


def cells_as_text(rows: pd.DataFrame) -> list[list[str]]:
    return [["" if pd.isna(value) else clean(level_text(value)) for value in row] for row in rows.to_numpy(object)]


def _is_footer(cells: list[str], above: list[set[str]], apart: bool) -> bool:
    """``above`` has each column's earlier cells, and ``apart`` is whether an empty row stands between."""
    (place, first), *others = [(place, text) for place, text in enumerate(cells) if text]
    if first in above[place] and not is_number(first):
        return False
    if not others and _NOTE.fullmatch(first):
        return len(cells) > 2 or apart
    # A comma splits a note in a text file. Its pieces then stand, as words, under columns of numbers.
    under_numbers = [text for column, text in others if all(map(is_number, above[column] - {""}))]
    if _NOTE.fullmatch(first) and under_numbers and not any(map(is_number, cells)):
        return True
    is_category = len(above[place]) <= MOST_CODES and not any(map(str.isdigit, "".join(above[place])))
    if is_category and all(cells) and not apart:
        return False  # a complete row whose operation is Total; a true total shows by its sums
    no_words = all(is_number(text) or text in MISSING for _, text in others)
    # Totals without a label show by lacking the words that every patient has.
    lacks_words = any(
        not text and "" not in earlier and not all(map(is_number, earlier))
        for text, earlier in zip(cells, above, strict=True)
    )
    return no_words and bool(_SUMMARY.fullmatch(first) or (apart and lacks_words))


def footer_rows(body: pd.DataFrame) -> list[int]:
    """The labels of the last rows, as far up as they are totals or notes."""
    last_rows = body.tail(3 * FOOTER_WITHIN)
    tail = cells_as_text(last_rows)
    found: list[int] = []
    for index in range(len(tail) - 1, max(0, len(tail) - FOOTER_WITHIN), -1):
        if not any(tail[index]):
            continue
        gap = next((i for i in range(index - 1, max(0, index - 5), -1) if not any(tail[i])), None)
        patients = [row for row in tail[: index if gap is None else gap] if any(row)]
        above = list(map(set, zip(*patients, strict=True)))
        if not patients or not _is_footer(tail[index], above, apart=gap is not None):
            break
        found.insert(0, last_rows.index[index])
    return found
