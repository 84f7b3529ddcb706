"""Numbers that were stored with few bits, as the decimals that were typed.

In single precision 5.7 is 5.6999998, which falls below a cut point of 5.7. Each such value becomes the shortest
decimal that is stored the same way, which moves it by less than its own rounding error.
"""

import math
from functools import cache

import numpy as np

from cardiostat.core.arrays import Array

SAMPLE = 200
SURE_DIGITS = 6  # any decimal of this many significant digits survives single precision
LOWEST_EXPONENT = -150  # of single precision
BLOCK = 1 << 14  # values at a time, so that the working copies stay small


def _rounded(values: Array, digits: int) -> Array:
    """To this many significant digits. Whole numbers stay as they are."""
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values)))
        # Powers of ten are exact up to 1e22, so the quotient is the number that the decimal itself would be read as.
        scale = 10.0 ** np.clip(decimals, 0, 22)
        return np.where(values == np.rint(values), values, np.rint(values * scale) / scale)


@cache
def _finest_scales(dtype: np.dtype) -> Array:
    """For each binary exponent from the lowest: the finest power of ten whose steps this type keeps apart."""
    exponents = np.arange(LOWEST_EXPONENT, -LOWEST_EXPONENT)
    spacing = 2.0 ** (exponents - 1 - np.finfo(dtype).nmant)
    return 10.0 ** np.clip(np.floor(-np.log10(spacing)), 0, 22)


def _from_short_floats(stored: Array) -> Array:
    values, scales = stored.astype(float), _finest_scales(stored.dtype)
    for start in range(0, len(values), BLOCK):
        block = slice(start, start + BLOCK)
        with np.errstate(all="ignore"):
            scale = scales.take(np.frexp(stored[block])[1] - LOWEST_EXPONENT, mode="clip")
            decimals = np.rint(values[block] * scale) / scale
            values[block] = np.where(decimals.astype(stored.dtype) == stored[block], decimals, values[block])
    return values


def _as_single(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _restored(values: Array) -> Array | None:
    """If most of these doubles are short decimals to within single precision, and some no closer: the decimals."""
    decimals, single = _rounded(values, SURE_DIGITS), _as_single(values)
    is_short = _as_single(decimals) == single
    with np.errstate(invalid="ignore"):
        is_fraction = np.abs(values - np.trunc(values)) > 0
        was_single = is_short & (np.abs(values - single) < np.abs(values - decimals))
    if not was_single.any() or is_short[is_fraction].mean() < 0.8:
        return None
    return np.where(was_single, decimals, values)


def as_typed_in_file(values: Array) -> Array:
    """As :func:`as_typed`, and also where such values were printed, as in the 5.6999998 of Stata's CSV files."""
    if values.dtype.kind != "f":
        return values
    if values.dtype.itemsize < 8:
        return _from_short_floats(values)
    sample = values[:: max(1, len(values) // SAMPLE)]
    if np.count_nonzero(np.trunc(np.abs(sample)) < np.abs(sample)) < SAMPLE / 10:
        sizes = np.abs(values)
        sample = values[np.trunc(sizes) < sizes][: 10 * SAMPLE]
    restored = None if _restored(sample) is None else _restored(values)
    return values if restored is None else restored


def _has_more_bits(value: float, bits: int) -> bool:
    return math.frexp(value)[0] * 2**bits % 1 > 0


def as_typed(values: Array) -> Array:
    """Doubles, from single or half precision, or from doubles that were made of single-precision values.

    >>> as_typed(np.float32([5.7, 0.1])).tolist()
    [5.7, 0.1]
    """
    if values.dtype == np.float64:
        # Every analysis asks this of every column, and a few values rule out nearly all. A single has 24 bits.
        few = [value for value in values[:: max(1, len(values) // 16)].tolist() if _has_more_bits(value, 16)]
        if len(few) > 3 and all(_has_more_bits(value, 24) for value in few):
            return values
    return as_typed_in_file(values)


def from_truncated(values: Array, stored_bytes: int) -> Array:
    """SAS stores a number in under 8 bytes by cutting off its last bits, so that 5.7 can become 5.699997."""
    bits = 8 * stored_bytes - 12
    most_digits = math.floor(bits * math.log10(2))
    restored = values.copy()
    for digits in (most_digits, most_digits - 1):
        decimals = _rounded(values, digits)
        lost = np.abs(decimals) - np.abs(values)
        np.copyto(restored, decimals, where=(lost >= 0) & (lost < np.abs(values) * 2.0**-bits))
    return restored
