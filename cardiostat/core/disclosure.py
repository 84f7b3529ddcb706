"""Hiding small counts of patients, and the numbers from which they could be worked out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding

HIDDEN = "‡"
ALL, COUNT_ONLY, NOTHING = None, 1, 0
# For a limit: how many of a cell's parts may be shown.
Guard = Callable[[int], int | None]
_TALLY = re.compile(
    r"(?<![\d.,])(\d+)(?= (?:of \d|rows?\b|patients?\b|events?\b|records?\b|(?:\w+ )?values?\b))|(?<=' )(\d+)(?=[,;)])"
    r"|(?:(?<=\b[nN]=)|(?<=\b[nN] = ))(\d+)(?![\d]|[.,]\d)"
)
_ROWS = re.compile(r"\brows? \d+(?:, \d+)*(?: and \d[\d,]*(?P<more> more)?)?(?! of '| of the sheet|\d)")
_CUT_POINT = r"\w\w ?[<>≤≥]=? ?-?[\d.]+|[\d.]+ IQR"
_STATISTIC = re.compile(
    rf"(?P<kept>{_CUT_POINT})|(?<![\w.·])\d*[.·]\d+(?![\d%]|\.\d)|(?<=[ (])\d[\d,]*(?= (?:events|treated|untreated)\b)"
)


def any_small(counts: Iterable[float], limit: int) -> bool:
    return any(0 < count < limit for count in counts)


@dataclass(frozen=True)
class Tally:
    """A guard that hides a cell if any of these counts is small, and leaves it to ``otherwise`` if none is."""

    counts: tuple[float, ...]
    otherwise: Guard | None = None

    def __call__(self, limit: int) -> int | None:
        if any_small(self.counts, limit):
            return NOTHING
        return self.otherwise(limit) if self.otherwise else ALL


def to_hide(counts: Array, limit: int) -> Array:
    """Which cells of a table to hide. Its first column is the sum of the others, and each column's sum is known.

    A cell is safe once it is a corner of a hidden rectangle, since patients can then be moved around the corners
    without changing any sum. Each small cell gets the rectangle that hides the least.
    """
    hidden = (counts > 0) & (counts < limit)
    for row, column in np.argwhere(hidden):
        price = np.where(hidden, 0.0, 1 + counts / (1 + counts.max()))
        cost = price + price[:, [column]] + price[[row]]
        # Corners that hold 0 or 1 cannot give a patient away, which would pin the small cell down.
        beside, total = counts[[row]], (np.arange(counts.shape[1]) == 0) | (column == 0)
        can_rise = (counts[:, [column]] > 1) & (np.where(total, counts, beside) > 1)
        cost += 10 * ~can_rise + 10 * ((counts == 0) | (beside == 0) | (counts[:, [column]] == 0))
        cost[row], cost[:, column] = np.inf, np.inf
        if np.isfinite(cost.min()):
            other, across = np.unravel_index(cost.argmin(), cost.shape)
            hidden[np.ix_([row, other], [column, across])] = True
    return hidden


def fewest(counts: Iterable[float]) -> float:
    """The smallest count that is not zero, which is all that a limit needs to know of them."""
    return min((count for count in counts if count > 0), default=0)


def without_small_counts(text: str, limit: int) -> str:
    """A sentence in which a small number of rows or patients is not given, nor a short list of rows."""

    def masked_count(found: re.Match[str]) -> str:
        return HIDDEN if 0 < int(found[0]) < limit else found[0]

    def masked_rows(found: re.Match[str]) -> str:
        numbers = re.findall(r"\d[\d,]*", found[0])
        count = len(numbers) - 1 + int(numbers[-1].replace(",", "")) if found["more"] else len(numbers)
        return f"{HIDDEN} rows" if count < limit else found[0]

    return _ROWS.sub(masked_rows, _TALLY.sub(masked_count, text)) if limit else text


def without_statistics(text: str) -> str:
    """For the notes of a result that rests on a small group, where even an AUC or a ratio could give it away."""
    return _STATISTIC.sub(lambda found: found["kept"] or HIDDEN, text)


def discreet(finding: Finding, limit: int, counts: Iterable[float] = ()) -> Finding:
    """The finding with no number at all if it has a small count, or if its result rests on one among ``counts``."""
    if without_small_counts(finding.message, limit) == finding.message and not any_small(counts, limit):
        return finding
    message = _ROWS.sub(f"{HIDDEN} rows", finding.message)
    return replace(finding, message=re.sub(r"(?<![\w.'])\d[\d,]*(?:\.\d+)?(?![\w'])", HIDDEN, message))
