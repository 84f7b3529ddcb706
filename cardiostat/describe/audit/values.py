"""Checks on one column's values."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural
from cardiostat.data.column import Column
from cardiostat.data.missing_codes import undeclared_codes
from cardiostat.data.shapes import rows_where
from cardiostat.data.variable import level_text
from cardiostat.stats.outliers import tukey_limits
from cardiostat.stats.ranks import quantiles

FAR = 3.0  # interquartile ranges
MOST_LEVELS_COMPARED = 200
_NEVER_ZERO = re.compile(
    r"(?:^|[^a-z])(?:t?chol\w*|[hl]dl|[sd]?bp|trestbps|bmi|weight|height|glucose|hba1c|pulse|creatinine|tg|triglycerides?|albumin|sodium"
    r"|ha?emoglobin|lvef)(?:$|[^a-z])"
)
_AS_MISSING = "If so, list it among the codebook's missing codes."


def _finding(code: str, column: Column, problem: str) -> Finding:
    return Finding(code, (column.name,), f"'{column.name}' {problem}")


def _zero_means_missing(column: Column, ordered: Array) -> bool:
    others, limits = ordered[ordered != 0], column.variable.range
    if len(others) == len(ordered) or (column.is_factor and len(others)):
        return False
    if limits is not None:
        return limits[0] > 0
    named = _NEVER_ZERO.search(column.name.lower()) is not None
    if not len(others) or (
        named and others[0] > 0 and not column.name.lower().endswith(("change", "loss", "gain", "diff"))
    ):
        return named
    low, q1, median, q3 = quantiles(others, (0.01, 0.25, 0.5, 0.75))
    # A true zero has neighbours: counts and doses run down to it.
    return len(np.unique(others)) >= 10 and others[0] > 0 and low > max(q3 - q1, median / 4)


def _likely_codes(column: Column, ordered: Array) -> list[float]:
    """The codes that stop an analysis, and doubtful ones: in a single row, -1 beside 0, or 9 beside 0 and 1."""
    codes = list(undeclared_codes(column, fewest_rows=1))
    others = ordered[~np.isin(ordered, codes)]
    negatives, rest = others[others < 0], np.unique(others[others >= 0])
    if len(negatives) > 2 and (negatives == -1).all() and not column.is_factor and not column.variable.range:
        codes.append(-1)
    if column.is_factor and len(rest) > 1 and rest[-1] == 9 and rest[-2] < 6:
        codes.append(9)
    return codes


def _far_outliers(ordered: Array) -> Array:
    """Far out on the log scale too, where there is one, so that mere skew raises no alarm."""
    low, high = tukey_limits(ordered, FAR)
    outside = (ordered < low) | (ordered > high)
    if outside.any() and ordered[0] >= 0:
        logs = np.log(ordered + (ordered[ordered > 0][0] if ordered[0] == 0 else 0))
        low, high = tukey_limits(logs, FAR)
        outside &= (logs < low) | (logs > high)
    return ordered[outside]


def _sides(odd: Array, middle: float) -> str:
    sides = [side for side, is_there in (("below", odd.min() < middle), ("above", odd.max() > middle)) if is_there]
    return " or ".join(sides)


def _implausible(column: Column, odd: Array, ordered: Array) -> Finding:
    """It names the rows and the side. The values are single patients', and stay out of a report."""
    where = rows_where(np.isin(column.numbers(), odd))
    if limits := column.variable.range:
        side = _sides(odd, float(np.clip(0, *limits)))
        problem = (
            f"has {plural(len(odd), 'value')} {side} its plausible range, {limits[0]:g} to {limits[1]:g} ({where})."
        )
        return _finding("out-of-range", column, f"{problem} Correct them, or make them missing.")
    side = _sides(odd, ordered[len(ordered) // 2])
    problem = f"has {plural(len(odd), 'value')} far {side} the rest ({where}). Check them against the records."
    return _finding("outliers", column, problem)


def check_numbers(column: Column, ordered: Array) -> tuple[list[Finding], Array]:
    """The findings, and the values that are implausible or far out. ``ordered`` has the known values, sorted."""
    findings = []
    if _zero_means_missing(column, ordered):
        problem = f"is 0 in {plural((ordered == 0).sum(), 'row')}, which probably means not measured. {_AS_MISSING}"
        findings.append(_finding("zero-as-missing", column, problem))
    for code in _likely_codes(column, ordered):
        rows = plural((ordered == code).sum(), "row")
        problem = f"is {level_text(code)} in {rows}, which probably means not known. {_AS_MISSING}"
        findings.append(_finding("code-as-missing", column, problem))
        ordered = ordered if column.variable.range else ordered[ordered != code]
    odd = np.empty(0)
    if limits := column.variable.range:
        odd = ordered[(ordered < limits[0]) | (ordered > limits[1])]
    elif not column.is_factor and len(ordered):
        measured = ordered[ordered != 0] if _zero_means_missing(column, ordered) else ordered
        odd = _far_outliers(measured)
    # More than one in a hundred are a tail of the distribution, not slips.
    if len(odd) and (limits or len(odd) <= max(2, len(ordered) / 100)):
        findings.append(_implausible(column, odd, ordered))
    return findings, odd


def _alike(first: str, second: str, one_is_rare: bool) -> bool:
    a, b = sorted((re.sub(r"[\s_.,'’]|(?<=[a-z])-(?=[a-z])", "", text.casefold()) for text in (first, second)), key=len)
    if a == b or (len(a) == 1 and a.isalpha() and len(b) > 1 and b in ("yes", "no", "male", "female") and b[0] == a):
        return True
    # Stage II and stage III, or type A and type B, differ on purpose.
    marks = [re.findall(r"\d+|[<>≤≥+]|\b[ivx]+\b|\b\w\b", text.casefold()) for text in (first, second)]
    one_slip = len(a) >= 3 and len(b) - len(a) <= 1 and marks[0] == marks[1]
    return one_is_rare and one_slip and (sorted(a) == sorted(b) or SequenceMatcher(None, a, b).ratio() >= 0.8)


def check_levels(column: Column) -> Iterator[Finding]:
    seen = [(level, count) for level, count in zip(column.levels, column.counts(), strict=True) if count]
    if column.level_numbers() is None and len(seen) <= MOST_LEVELS_COMPARED:
        pairs = [
            f"'{a}' and '{b}'" for (a, m), (b, n) in combinations(seen, 2) if _alike(a, b, 10 * min(m, n) <= max(m, n))
        ]
        if pairs:
            problem = (
                f"has levels that may be one and the same: {'; '.join(pairs[:5])}. If so, merge them with recode()."
            )
            yield _finding("similar-levels", column, problem)
