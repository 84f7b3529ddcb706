"""One column of typed cells into numbers, dates, categories or text."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.core.words import join, quoted
from cardiostat.data import kinds
from cardiostat.data.column import code_type
from cardiostat.data.encode import distinct_texts, kind_at_a_glance
from cardiostat.data.readers.dates import read_dates
from cardiostat.data.readers.notation import MISSING, MISSING_AMONG_NUMBERS, Notation, clean, is_number
from cardiostat.data.variable import Variable

_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")  # AA, Aa and aa are three levels


def _spelling_key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return text if _GENOTYPE.fullmatch(key) else key


def _one_spelling(name: str, counts: dict[str, int]) -> tuple[dict[str, str], list[Finding]]:
    """Map Yes, yes and YES to whichever is commonest."""
    alike = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        alike[_spelling_key(text)].append(text)
    merged = [f"{quoted(texts[1:])} as '{texts[0]}'" for texts in alike.values() if len(texts) > 1]
    message = f"In '{name}', spellings that differ only in case or spacing were merged: {join(merged, 4)}."
    spelling = {text: texts[0] for texts in alike.values() for text in texts}
    return spelling, [Finding("merged-levels", (name,), message)] if merged else []


def _spread(places: Array, texts: list[str], values: dict[str, object], dtype: object) -> Array:
    return np.array([*(values.get(text) for text in texts), None], dtype)[places]  # type: ignore[call-overload]


def whole_if_possible(numbers: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return numbers.astype(np.int64) if ((numbers % 1 == 0) & (np.abs(numbers) < 2**53)).all() else numbers


def read_cells(series: pd.Series, entry: Variable, notation: Notation, na: tuple[str, ...]) -> tuple[object, Variable]:
    """The column's values, and its entry with whatever the cells added to it."""
    name, gaps = entry.name, MISSING.union(na) - set(entry.levels)
    if kind_at_a_glance(series, entry) in ("identifier", "text"):
        stripped = series.astype("string").str.strip()
        return stripped.mask(stripped.isin(gaps)).array, entry
    places, texts = distinct_texts(series)
    texts = list(map(clean, texts))
    counts: dict[str, int] = defaultdict(int)
    for text, count in zip(texts, np.bincount(places + 1, minlength=len(texts) + 1)[1:].tolist(), strict=True):
        if count and text not in gaps:
            counts[text] += count

    amounts = [text for text in counts if text not in MISSING_AMONG_NUMBERS and text not in entry.missing]
    as_typed = entry.kind in ("identifier", "text") or (entry.kind != "continuous" and kinds.are_codes(name, amounts))
    if not as_typed and (amounts or not counts) and (parsed := notation.numbers(name, amounts)):
        numbers = _spread(places, texts, dict(zip(amounts, map(float, parsed[0]), strict=True)), float)
        return whole_if_possible(numbers), replace(entry, unit=entry.unit or parsed[1])

    kind = entry.kind or kinds.kind_of_text(name, list(counts), np.array(list(counts.values())))
    if kind == "date":
        dates, findings = read_dates(name, list(counts))
        entry = replace(entry, findings=(*entry.findings, *findings))
        if dates is not None:
            return _spread(places, texts, dict(zip(counts, dates, strict=True)), "datetime64[us]"), entry
    spelling: dict[str, object] = {text: text for text in counts}
    if kind == "non-numeric":
        # Spell the numbers plainly, so that only the true strays stand in the way.
        numeric = list(filter(is_number, amounts))
        plain, _ = notation.numbers(name, numeric) or (numeric, "")
        spelling = {text: text for text in amounts} | dict(zip(numeric, plain, strict=True))
    elif kind in ("binary", "categorical"):
        merged, findings = _one_spelling(name, counts)
        levels = kinds.in_order(set(merged.values()))
        place = {level: index for index, level in enumerate(levels)}
        lookup: Array = np.array([*(place.get(merged.get(text, ""), -1) for text in texts), -1], code_type(len(levels)))
        return pd.Categorical.from_codes(lookup.take(places), levels, validate=False), replace(
            entry, findings=(*entry.findings, *findings)
        )
    return _spread(places, texts, spelling, object), entry
