"""Customary codes for "not known", such as 999 or -9, that nobody has declared."""

from collections.abc import Collection, Container
from itertools import takewhile

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.words import join, plural
from cardiostat.data.column import Column
from cardiostat.data.variable import level_text

FEWEST_OTHERS = 5
NEIGHBOURS = 5


def _customary_codes() -> frozenset[float]:
    codes: list[float] = [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 666, 6666, 996, 9996]
    for digits in range(2, 10):
        nines = 10**digits - 1
        codes += [nines, nines - 1, nines - 2, nines // 9 * 8, nines // 9 * 7]
    return frozenset([*codes, *(-code for code in codes), *range(-9, 0)])


_CODES = _customary_codes()


def _only_negatives_are_codes(codes: Array, repeats: Array, others: Array) -> bool:
    """Nothing else is negative. Yet a scale such as -2, -1, 0, 1 runs on below zero without a break."""
    step = np.median(np.diff(others[:NEIGHBOURS]))
    gap = others[0] - codes[-1]
    if gap > 2 * step or (gap == 2 * step and others[0] > 0):
        return True
    # Surveys often use -1 and -2 together with -8 and -9.
    return bool(repeats[codes <= -7].sum() >= 3 and not ((codes > -7) & (codes < -3)).any())


def _stand_apart(codes: Array, repeats: Array, others: Array, counts: Array) -> bool:
    """Both ``codes`` and ``others`` are distinct values that run inward, from the least or from the greatest."""
    if codes[-1] < 0 <= others[0]:
        return _only_negatives_are_codes(codes, repeats, others)
    gap = abs(codes[-1] - others[0])
    is_widest_gap = gap > 2 * np.abs(np.diff(others)).max()
    is_heap = repeats.sum() >= 3 * counts[:NEIGHBOURS].max()
    if not (is_widest_gap or is_heap):
        return False
    spread = abs(others[0] - others[-1])
    if repeats.sum() < 3:
        return bool(gap > spread / 2)
    # Ages, weights and percentages do reach 77 to 99.
    return bool(gap > spread / (4 if abs(codes[-1]) < 100 else 10))


def _codes_at_end(distinct: Array, counts: Array, fewest_rows: int) -> list[float]:
    """The codes with which ``distinct`` starts."""
    run = len(list(takewhile(_CODES.__contains__, distinct)))
    for end in range(run, 0, -1):
        enough_others = len(distinct) - end >= 2 and counts[end:].sum() >= FEWEST_OTHERS
        if not enough_others or counts[:end].sum() < fewest_rows:
            continue
        if _stand_apart(distinct[:end], counts[:end], distinct[end:], counts[end:]):
            return distinct[:end].tolist()
    return []


def _distinct_numbers(column: Column) -> tuple[Array, Array] | None:
    """The sorted values and their counts, unless it is plain at a glance that neither end is a code."""
    if column.is_factor:
        numbers = column.level_numbers()
        if numbers is None or column.variable.codes or _CODES.isdisjoint(numbers):
            return None
        counts = column.counts()
        order = [place for place in np.argsort(numbers) if counts[place]]
        return numbers[order], counts[order]
    if not len(column.values):
        return None
    ends = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    if _CODES.isdisjoint(ends):
        return None
    return np.unique(column.values[np.isfinite(column.values)], return_counts=True)


def undeclared_codes(column: Column, fewest_rows: int = 2) -> dict[float, int]:
    """The repeated customary codes that stand apart from all other values, with their numbers of rows.

    A value inside the codebook's plausible range, or among a model's training values, is an amount.
    """
    if (found := _distinct_numbers(column)) is None:
        return {}
    distinct, counts = found
    high = [code for code in _codes_at_end(distinct[::-1], counts[::-1], fewest_rows) if code > 0]
    rest = slice(len(distinct) - len(high))
    low = [code for code in _codes_at_end(distinct[rest], counts[rest], fewest_rows) if code < 0]
    spans = [span for span in (column.variable.range, column.variable.trained_span) if span]
    codes = sorted(code for code in (*low, *high) if not any(lowest <= code <= highest for lowest, highest in spans))
    return {code: int(counts[distinct == code][0]) for code in codes}


def codes_known_elsewhere(column: Column, known: Collection[float]) -> dict[float, int]:
    """Once other columns show that a file uses a code, a single row will do, and so will the only negative value."""
    found = {code: rows for code, rows in undeclared_codes(column, fewest_rows=1).items() if code in known}
    if (table := _distinct_numbers(column)) is not None and not column.variable.range:
        distinct, counts = table
        if len(distinct) > 1 and distinct[0] in known and distinct[0] < -1 and distinct[1] >= 0:
            found[float(distinct[0])] = int(counts[0])
    return found


def describe_codes(name: str, codes: dict[float, int]) -> str:
    return f"'{name}' is " + join(f"{level_text(code)} in {plural(rows, 'row')}" for code, rows in codes.items())


def refuse_codes(column: Column, dealt_with: Container[float] = ()) -> Column:
    """The column, unless it holds a code that would pass for an amount. ``dealt_with`` has codes without their sign."""
    codes = {code: rows for code, rows in undeclared_codes(column).items() if abs(code) not in dealt_with}
    if not codes:
        return column
    listed = ", ".join(map(level_text, codes))
    raise DataError(
        f"{describe_codes(column.name, codes)}, apart from all other values, which looks like a code for not known. "
        f'If so, use cs.Cohort(data).declare("{column.name}", missing=[{listed}]). '
        "If it is a true amount, declare a range=(lowest, highest) that admits it."
    )
