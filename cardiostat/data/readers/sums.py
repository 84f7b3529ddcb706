"""Whether a row's numbers are the sums or the means of the rows above it, beyond what chance would give."""

import numpy as np

from cardiostat.core.arrays import Array

FEWEST_SUMMED = 5  # rows, where nothing but the arithmetic marks a sum
MOST_BLOCKS, SAMPLE = 20, 2_000
MOST_CHANCE = 1e-3  # that any patient in the file agrees as well as this


def large_enough_for_sums(amounts: list[Array]) -> Array:
    """The rows that are in no column less than the last few above them together, and in some column large."""
    amounts = [values for values in amounts if not (values[:SAMPLE] < 0).any()]
    if not amounts:
        return np.empty(0, int)
    first = amounts[0]
    found = np.flatnonzero(~(first[2:] < 0.99 * (first[1:-1] + first[:-2]))) + 2
    found = found[found >= FEWEST_SUMMED]
    is_large = np.zeros(len(found), bool)
    for values in amounts:
        above = sum(values[found - step] for step in range(1, FEWEST_SUMMED + 1))
        is_kept = ~(values[found] < 0.99 * above)
        positive = values[:SAMPLE][values[:SAMPLE] > 0]
        if len(positive):
            is_large |= values[found] > 2 * np.median(positive)
        found, is_large = found[is_kept], is_large[is_kept]
    return found[is_large]


def _half_last_digit(values: Array) -> Array:
    """How far each value may be from what it was before it was rounded for print."""
    rounding = np.full(values.shape, 0.5e-6)
    for decimals in range(5, -1, -1):
        rounding[np.round(values, decimals) == values] = 0.5 * 10.0**-decimals
    return rounding + 1e-9 * np.abs(values)


def _chance_of_value(values: Array, rounding: Array, of_patients: Array) -> Array:
    """For each value, about how likely a patient is to have it."""
    ordered = np.sort(of_patients[np.isfinite(of_patients)])
    if len(ordered) < 2:
        return np.ones(len(values))
    alike = np.searchsorted(ordered, values + rounding, "right") - np.searchsorted(ordered, values - rounding)
    spread = np.ptp(np.quantile(ordered, [0.25, 0.75])) or np.ptp(ordered) or 1.0
    chance = np.minimum(np.maximum(alike / len(ordered), rounding / spread), 1)
    # Well above the largest patient, a heavy tail is assumed, whose density falls with the fourth power.
    largest = max(ordered[-1], 1)
    in_tail = 0.2 / largest * (largest / np.maximum(values, largest)) ** 4
    return np.where(values > 1.5 * largest, in_tail, chance)


def _between(amounts: list[Array], stops: Array) -> Array:
    """For each stop, down to the next: the sum and the count of each column's known values."""
    sums = [np.add.reduceat(np.where(np.isfinite(values), values, 0.0), stops) for values in amounts]
    known = [np.add.reduceat(np.isfinite(values), stops, dtype=int) for values in amounts]
    return np.stack((np.column_stack(sums), np.column_stack(known)), axis=1)


def _agrees(row: Array, rounding: Array, blocks: Array) -> bool:
    """Is each of the row's numbers the sum, the mean or the count of one and the same block?"""
    sums, known = blocks[:, 0], blocks[:, 1]
    is_sum = np.abs(row - sums) <= rounding
    is_mean = np.abs(row - sums / np.maximum(known, 1)) <= rounding
    fits = is_sum | is_mean | (row == known) | ~np.isfinite(row)
    return bool((fits.all(axis=1) & (known.max(axis=1) > 1)).any())


def adding_up(amounts: list[Array], candidates: Array, sure: set[int], after_gap: Array) -> set[int]:
    """The ``sure`` rows, and the candidates that add up. A block starts at the top, or below a gap or a total."""
    if not amounts or not len(candidates):
        return set(sure)
    gaps = np.flatnonzero(after_gap)[-SAMPLE:] if after_gap.mean() < 1 / 3 else np.empty(0, int)
    stops = np.unique(np.concatenate(([0], candidates, gaps, sorted(sure)))).astype(int)
    rows = np.column_stack([values[stops] for values in amounts]).astype(float)
    rows[~np.isfinite(rows)] = np.nan
    rounding = _half_last_digit(rows)

    is_patient = np.ones(len(after_gap), bool)
    doubtful = candidates if len(candidates) <= len(after_gap) / 3 else large_enough_for_sums(amounts)
    is_patient[[*doubtful.tolist(), *sure]] = False
    patients = np.flatnonzero(is_patient)
    patients = patients[:: max(1, len(patients) // (50 * SAMPLE))]
    chances = [_chance_of_value(rows[:, k], rounding[:, k], values[patients]) for k, values in enumerate(amounts)]
    chance = np.where(np.isnan(rows), 1, np.column_stack(chances)).prod(axis=1)
    would_tell = np.isin(stops, candidates) & (chance * len(candidates) < MOST_CHANCE)
    if not would_tell.any():
        return set(sure)

    found, tallies = set(sure), _between(amounts, stops)
    so_far = np.zeros((2, len(amounts)))
    starts = [so_far]
    for index, stop in enumerate(stops.tolist()):
        if would_tell[index] and stop not in found:
            blocks = so_far - np.array([starts[0], *starts[-MOST_BLOCKS:]])
            if _agrees(rows[index], rounding[index], blocks):
                found.add(stop)
        if stop in found or after_gap[stop]:
            starts.append(so_far)
        so_far = so_far + tallies[index]
        if stop in found:  # a total counts in no later one
            so_far = so_far - [np.nan_to_num(rows[index]), np.isfinite(rows[index])]
    return found
