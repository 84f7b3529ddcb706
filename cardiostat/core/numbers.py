"""Numbers as they are printed. Tables hold these parts, and a style turns them into text."""

import math
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal

NO_VALUE = "—"
_WIDE = Context(prec=700)


@dataclass(frozen=True)
class Number:
    value: float
    decimals: int = 2


@dataclass(frozen=True)
class Ratio:
    """An odds, risk or hazard ratio: two decimals, more when tiny or next to 1, fewer when large."""

    value: float
    decimals: int = 2


@dataclass(frozen=True)
class Count:
    value: float


@dataclass(frozen=True)
class Percent:
    """A percentage, without its sign. Only none prints as 0 and only all as 100."""

    value: float
    decimals: int = 1


@dataclass(frozen=True)
class PValue:
    """A p-value; with a ``name`` it prints as a statement, such as ``p < 0.001``."""

    value: float
    name: str = ""


@dataclass(frozen=True)
class Interval:
    low: Number | Ratio | Percent
    high: Number | Ratio | Percent


Part = str | Number | Ratio | Count | Percent | PValue | Interval


def round_half_up(value: float, decimals: int) -> str:
    """The value with halves rounded away from zero, as people round them.

    >>> round_half_up(6.25, 1), round_half_up(2.675, 2), round_half_up(-0.004, 2)
    ('6.3', '2.68', '0.00')
    """
    if math.isnan(value):
        return NO_VALUE
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    # Fourteen digits absorb binary error, by which 2.675 is stored just under the half.
    rounded = Decimal(f"{value:.14g}").quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP, _WIDE)
    return f"{rounded if rounded else abs(rounded):{',' if abs(rounded) >= 10_000 else ''}f}"


def decimals_for(scale: float, figures: int = 2, least: int = 0) -> int:
    """How many decimals show ``figures`` significant figures of a number of this size."""
    if not math.isfinite(scale) or scale == 0:
        return max(least, 1)
    return max(least, figures - 1 - math.floor(math.log10(abs(scale)) + 1e-12))


def level_percent(conf_level: float) -> str:
    return f"{100 * conf_level:.6g}%"


def with_interval(estimate: float, low: float, high: float, decimals: int = 2, ratio: bool = False) -> tuple[Part, ...]:
    """``estimate (low to high)``, less whatever does not exist."""
    kind = Ratio if ratio else Number
    if math.isnan(estimate) or (math.isnan(low) and math.isnan(high)):
        return (kind(estimate, decimals),)
    return (kind(estimate, decimals), " (", Interval(kind(low, decimals), kind(high, decimals)), ")")


def ratio_decimals(low: float, high: float) -> int:
    """Two decimals, or enough to tell apart the limits of a ratio for a small unit."""
    width = high - low
    return 2 if not 0 < width < 0.03 or high < 0.1 else min(decimals_for(width, 1, 3), 8)
