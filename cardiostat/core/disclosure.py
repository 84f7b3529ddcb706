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


def any_small(counts: Iterable[float], limit: int) -> bool:
    return any(0 < count < limit for count in counts)


@dataclass(frozen=True)
class Tally:
    """A guard that hides a cell if any of these counts is small."""

    counts: tuple[float, ...]

    def __call__(self, limit: int) -> int | None:
        return NOTHING if any_small(self.counts, limit) else ALL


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


def without_small_counts(text: str, limit: int) -> str:
    """A sentence in which a small number of rows or patients is not given."""

    def masked(found: re.Match[str]) -> str:
        return HIDDEN if 0 < int(found[0]) < limit else found[0]

    return _TALLY.sub(masked, text) if limit else text


def discreet(finding: Finding, limit: int) -> Finding:
    """The finding with no count at all if it has a small one, which the others could give away."""
    if without_small_counts(finding.message, limit) == finding.message:
        return finding
    return replace(finding, message=re.sub(r"(?<![\w.'])\d[\d,]*(?:\.\d+)?(?![\w'])", HIDDEN, finding.message))
