"""Drawing one variable's missing values from the others, with the uncertainty of the model itself.

Designs are terms × rows, standardised, with the intercept first.
"""

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats import newton
from cardiostat.stats.shrinkage import Shrunk

DONORS = 5
PRIOR_SD = 2.5  # of a standardised log odds ratio: next to nothing, but it keeps a separated model finite


def _around(centre: Array, precision: Array, rng: np.random.Generator, scale: float = 1.0) -> Array:
    return centre + scale * np.linalg.solve(np.linalg.cholesky(precision).T, rng.normal(size=len(centre)))


def by_matching(known: Array, y: Array, unknown: Array, rng: np.random.Generator) -> Array:
    """Predictive mean matching (Little, J Bus Econ Stat 1988;6:287-296): each gets a near donor's value."""
    gram, n, centred = known @ known.T, len(y), y - y.mean()
    gram[np.diag_indices(len(gram))] += 1e-5 * n
    slopes = np.linalg.solve(gram, known @ centred)
    fitted = slopes @ known
    sd = np.sqrt(((centred - fitted) ** 2).sum() / rng.chisquare(max(n - len(gram), 1)))
    wanted, count = _around(slopes, gram, rng, sd) @ unknown, min(DONORS, n)
    # Donors with one prediction stand in random order, and a recipient at a random place among them.
    order = (shuffled := rng.permutation(n))[np.argsort(fitted[shuffled])]
    ordered = fitted[order]
    start = np.clip(np.searchsorted(ordered, wanted) - count, 0, max(n - 2 * count, 0))
    near = start[:, None] + np.arange(min(2 * count, n))
    ranked = np.argsort(np.abs(ordered[near] - wanted[:, None]), axis=1)
    each = np.arange(len(wanted))
    value = ordered[near[each, ranked[each, rng.integers(0, count, len(wanted))]]]
    return y[order[rng.integers(np.searchsorted(ordered, value), np.searchsorted(ordered, value, "right"))]]


def by_logits(
    known: Array, y: Array, unknown: Array, levels: Array, starts: dict[int, Array], rng: np.random.Generator
) -> Array:
    """A category, as a run of logistic models: each of ``levels`` against those after it. ``starts`` is kept warm."""
    drawn, open_ = np.full(unknown.shape[1], levels[-1]), np.ones(unknown.shape[1], bool)
    penalties = np.append(0.01, np.full(len(known) - 1, PRIOR_SD**-2))
    for level in levels[:-1]:
        own = y == level
        problem = Shrunk(newton.Problem(known, own * 1.0), penalties)
        fits = newton.fit(problem, starts.get(level, np.zeros((1, len(known)))), settled_at=0.5)
        starts[level] = fits.coefficients
        chosen = open_ & (
            rng.random(len(drawn)) < special.expit(_around(fits.coefficients[0], fits.information[0], rng) @ unknown)
        )
        drawn[chosen], open_ = level, open_ & ~chosen
        known, y = known.compress(~own, axis=1), y[~own]
    return drawn
