"""Numbers that were stored with few bits, as the decimals that were typed.

In single precision 5.7 is 5.6999998, which falls below a cut point of 5.7. Each such value becomes the shortest
decimal that is stored the same way, which moves it by less than its own rounding error.
"""

import math

import numpy as np

from cardiostat.core.arrays import Array

SAMPLE = 200
SURE_DIGITS = 6  # any decimal of this many significant digits survives single precision
BLOCK = 1 << 16  # values at a time, so that the working copies stay small


def _rounded(values: Array, digits: int) -> Array:
    """To this many significant digits. Whole numbers stay as they are."""
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values)))
        # Powers of ten are exact up to 1e22, so the quotient is the number that the decimal itself would be read as.
        scale = 10.0 ** np.clip(decimals, 0, 22)
        return np.where(values == np.rint(values), values, np.rint(values * scale) / scale)


def _from_short_floats(stored: Array) -> Array:
    values = stored.astype(float)
    sure_digits = np.finfo(stored.dtype).precision
    for start in range(0, len(values), BLOCK):
        block = slice(start, start + BLOCK)
        longer = _rounded(values[block], sure_digits + 1)
        shorter = _rounded(values[block], sure_digits)
        for decimals in (longer, shorter):
            np.copyto(values[block], decimals, where=decimals.astype(stored.dtype) == stored[block])
    return values


def _as_single(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def as_typed(values: Array) -> Array:
    """Doubles, from single or half precision, or from doubles that are all single-precision values.

    >>> as_typed(np.float32([5.7, 0.1])).tolist()
    [5.7, 0.1]
    """
    if values.dtype.kind != "f":
        return values
    if values.dtype.itemsize < 8:
        return _from_short_floats(values)
    # A single-precision value has 24 binary digits. The first few values rule out nearly every other column.
    if any(math.frexp(value)[0] * 2**24 % 1 > 0 for value in values[:8].tolist()):
        return values
    sizes = np.abs(values)
    if not (np.trunc(sizes) < sizes).any():
        return values
    single = _as_single(values)
    return _from_short_floats(single) if np.array_equal(single, values, equal_nan=True) else values


def _show_single_precision(values: Array) -> bool:
    """Is each value a short decimal to within single precision, and some of them no closer than that?"""
    decimals = _rounded(values, SURE_DIGITS)
    if not np.array_equal(_as_single(decimals), _as_single(values), equal_nan=True):
        return False
    with np.errstate(invalid="ignore"):
        return bool((np.abs(decimals - values) > 1e-12 * np.abs(values)).any())


def as_typed_in_file(values: Array) -> Array:
    """As :func:`as_typed`, and also where such values were printed, as in the 5.6999998 of Stata's CSV files."""
    values = as_typed(values)
    if values.dtype.kind != "f":
        return values
    sample = values[:: max(1, len(values) // SAMPLE)]
    if np.count_nonzero(sample == sample) < SAMPLE / 10:
        sample = values
    if _show_single_precision(sample) and _show_single_precision(values):
        return _rounded(values, SURE_DIGITS)
    return values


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
