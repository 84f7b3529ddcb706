"""Bases for curves, with the same columns as R's ``poly`` and ``ns`` and rms's ``rcs``."""

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats.summaries import Sample

HEAP = 0.05  # the share of all values from which one value counts as a heap


def learn_polynomials(x: Array, degree: int) -> tuple[Array, Array]:
    """The centres and squared norms of the three-term recurrence that is orthogonal on ``x``."""
    centres, norms = np.zeros(degree), np.ones(degree + 2)
    norms[1] = len(x)
    previous, current = np.zeros_like(x), np.ones_like(x)
    for k in range(degree):
        centres[k] = (x * current**2).sum() / norms[k + 1]
        previous, current = current, (x - centres[k]) * current - norms[k + 1] / norms[k] * previous
        norms[k + 2] = (current**2).sum()
    return centres, norms


def polynomials(x: Array, centres: Array, norms: Array) -> Array:
    columns = [np.zeros_like(x), np.ones_like(x)]
    for k, centre in enumerate(centres):
        columns.append((x - centre) * columns[-1] - norms[k + 1] / norms[k] * columns[-2])
    return np.stack(columns[2:], axis=1) / np.sqrt(norms[2:])


def natural_spline(x: Array, knots: Array) -> Array:
    """``knots`` holds the boundary knots too. The curve is straight beyond them."""
    from scipy.interpolate import BSpline

    size, ends = len(knots) + 2, knots[[0, -1]]
    padded = np.concatenate((np.repeat(ends[0], 3), knots, np.repeat(ends[1], 3)))
    curvature = BSpline(padded, np.eye(size)[:, 1:], 3)(ends, nu=2)
    spline = BSpline(padded, np.eye(size)[:, 1:] @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:], 3)
    inside = np.clip(x, *ends)
    return spline(inside) + (x - inside)[:, None] * spline(ends, nu=1)[(x > ends[1]).astype(int)]


def harrell_knots(x: Array, count: int, weights: Array | None = None) -> Array:
    """The knots of Hmisc's ``rcspline.eval``: fixed quantiles, with its rules for small samples and for ties."""
    distinct, ties = np.unique(x, return_counts=True)
    if len(distinct) <= count + 2:
        return distinct[1:-1]
    outer = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    sample = Sample(x, weights)

    # A heap at an end, such as many zeros, gets a knot on the next value, and the rest share the other knots.
    heaped = ties / len(x) >= HEAP
    first = [distinct[1]] if heaped[0] and not heaped[1:-1].any() else []
    last = [distinct[-2]] if heaped[-1] and not heaped[1:-1].any() else []
    if first:
        sample = sample.where(sample.values > first[0])
    if last:
        sample = sample.where(sample.values < last[0])
    count -= len(first) + len(last)
    if count == 1:
        return np.array([*first, sample.median(), *last])

    knots = sample.quantiles(np.linspace(0.5 if count == 2 else outer, 1 - outer, count))
    if len(np.unique(knots)) < min(count, 3):
        knots = sample.quantiles(np.linspace(outer, 1 - outer, 2 * count))
    if 6 <= len(sample.values) < 100:
        ordered = np.sort(sample.values)
        knots[0] = knots[0] if first else ordered[4]
        knots[count - 1] = knots[count - 1] if last else ordered[-5]
    return np.unique([*first, *knots, *last])


def restricted_cubic(x: Array, knots: Array) -> Array:
    """The first column is ``x`` itself; the others are its departures from a line."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3 / (knots[-1] - knots[0]) ** 2
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return np.column_stack((x, cubes[:, :-2] - cubes[:, [-2]] * share + cubes[:, [-1]] * (share - 1)))
