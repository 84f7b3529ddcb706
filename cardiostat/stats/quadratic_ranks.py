"""A binary outcome against a variable's ranks and their squares, as Hmisc's ``spearman2(p = 2)``.

Harrell, Regression Modeling Strategies, 2015, section 4.1. All of it follows from a table with one entry for each
distinct value, in rising order: its number of ``rows``, and its number of ``events``.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import inner

Shape = Literal["rising", "falling", "U-shaped", "inverted U", "curved", ""]
BENT = ("U-shaped", "inverted U", "curved")
SHORTEST_ARM = 0.05  # a share of the rows
CLEAR, CLEAR_ONE_SIDED = 1.96, 1.645  # normal deviates


@dataclass(frozen=True)
class RankFit:
    """``linear`` is Spearman's correlation; ``bend`` is the correlation with what the squares add to the ranks."""

    n: int
    linear: float
    bend: float
    df: int
    shape: Shape

    @property
    def r_squared(self) -> float:
        return min(self.linear**2 + self.bend**2, 1.0)

    @property
    def has_direction(self) -> bool:
        """It has none where the risk turns back, and that outweighs any trend."""
        return self.shape not in BENT or abs(self.linear) > abs(self.bend)


def f_test(r_squared: float, df: int, n: int) -> float:
    """The p-value of a regression with ``df`` slopes."""
    residual_df = n - df - 1
    if residual_df < 1:
        return math.nan
    return (
        0.0 if r_squared >= 1 else float(special.fdtrc(df, residual_df, r_squared / df / (1 - r_squared) * residual_df))
    )


def adjusted(r_squared: float, df: int, n: int) -> float:
    """Less what ``df`` slopes explain by chance."""
    return 1 - (1 - r_squared) * (n - 1) / (n - df - 1) if n > df + 1 else 0.0


def _centred_ranks(rows: Array) -> Array:
    """Mid-ranks, from -1/2 to 1/2."""
    return (np.cumsum(rows) - rows / 2) / rows.sum() - 0.5


def _correlation(centred: Array, rows: Array, events: Array) -> float:
    outcome_squares = events.sum() * (1 - events.sum() / rows.sum())
    squares = inner(centred * centred, rows) * outcome_squares
    return inner(centred, events) / math.sqrt(squares) if squares > 0 else 0.0


def _trend_deviate(rows: Array, events: Array) -> float:
    if len(rows) < 2:
        return 0.0
    return _correlation(_centred_ranks(rows), rows, events) * math.sqrt(rows.sum() - 1)


def _turns_back(turn: int, sign: float, rows: Array, events: Array) -> bool:
    """A parabola also fits a risk that is flat and then climbs. In a true U, the risk clearly falls before it rises."""
    if min(rows[:turn].sum(), rows[turn + 1 :].sum()) < SHORTEST_ARM * rows.sum():
        return False
    before = _trend_deviate(rows[: turn + 1], events[: turn + 1])
    after = _trend_deviate(rows[turn:], events[turn:])
    return -sign * before > CLEAR_ONE_SIDED and sign * after > CLEAR_ONE_SIDED


def fit(rows: Array, events: Array) -> RankFit:
    """With two distinct values the squares add nothing, and this is Spearman's correlation."""
    rows, events = rows.astype(float), events.astype(float)
    n, ranks = int(rows.sum()), _centred_ranks(rows)
    linear = _correlation(ranks, rows, events)
    direction: Shape = "rising" if linear > 0 else "falling"
    if len(rows) < 3:
        return RankFit(n, linear, 0.0, 1, "")

    squares = ranks * ranks
    rank_variance = inner(squares, rows) / n
    squares -= rank_variance + ranks * inner(squares * ranks, rows) / (n * rank_variance)
    bend = _correlation(squares, rows, events)
    if not f_test(linear**2 + bend**2, 2, n) < 0.05:
        return RankFit(n, linear, bend, 2, "")

    fitted = ranks * inner(ranks, events) / (n * rank_variance)
    fitted += squares * inner(squares, events) / inner(squares * squares, rows)
    sign = math.copysign(1, bend)
    if abs(bend) * math.sqrt(n) > CLEAR and _turns_back(int((sign * fitted).argmin()), sign, rows, events):
        return RankFit(n, linear, bend, 2, "U-shaped" if bend > 0 else "inverted U")
    has_direction = abs(linear) * math.sqrt(n) > CLEAR or abs(linear) > abs(bend)
    return RankFit(n, linear, bend, 2, direction if has_direction else "curved")
