"""Bases for curves, with the same columns as R's ``poly`` and ``ns`` and rms's ``rcs``."""

import numpy as np

from cardiostat.core.arrays import Array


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


def harrell_knots(x: Array, count: int) -> Array:
    """Harrell's default quantiles; under 100 values, the outer knots are the fifth from each end."""
    outer = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    knots = np.quantile(x, np.linspace(outer, 1 - outer, count))
    if 10 <= len(x) < 100:
        knots[[0, -1]] = np.sort(x)[[4, -5]]
    return np.unique(knots)


def restricted_cubic(x: Array, knots: Array) -> Array:
    """The first column is ``x`` itself; the others are its departures from a line."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3 / (knots[-1] - knots[0]) ** 2
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return np.column_stack((x, cubes[:, :-2] - cubes[:, [-2]] * share + cubes[:, [-1]] * (share - 1)))
