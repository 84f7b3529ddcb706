"""The one rule by which every estimator tells a finite estimate from separation.

At a true maximum, Newton's method stands still. Under separation it walks on for ever, and each step divides the
information along its way by about e (Albert and Anderson, Biometrika 1984;71:1-10). So we walk further, and see in
which directions the information goes. The rule compares a fit with itself, so it depends neither on the number of rows
nor on weights or units.
"""

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import newton

FURTHER_STEPS = 12
VANISHING = 0.1  # the share of its information that an unbounded direction keeps, at most, after those steps
STILL_GAINING = 1e-5  # a share of the deviance, which no step gains near a maximum or a limit
ROUNDING = 1e-13  # information below this share of an ordinary direction's is rounding error


def walk_on(problem: newton.Likelihood, theta: Array) -> tuple[Array, Array]:
    """Where further steps like Newton's next one lead, and the information there."""
    (deviance,), score, information = problem.evaluate(theta[None])
    step = newton.solve(information, score[:, :, None])[0, :, 0]
    if not abs(score[0] @ step) < STILL_GAINING * (1 + abs(deviance)):
        # The solver ran out of floating-point range, as when a Cox model puts all events in their order.
        return theta, np.zeros_like(information[0])
    further = theta + FURTHER_STEPS * step
    with np.errstate(all="ignore"):
        information_further = problem.evaluate(further[None])[2][0]
    if not np.isfinite(information_further).all():  # the steps left the range of the link
        return theta, information[0]
    return further, information_further


def split_directions(information: Array, information_further: Array, ordinary: float) -> tuple[Array, Array]:
    """Orthonormal columns for the directions that have a finite estimate, and for those that have none.

    ``ordinary`` is the information that a well-determined direction would have.
    """
    kept, directions = np.linalg.eigh(information_further)
    before = (directions * (information @ directions)).sum(axis=0)
    unbounded = (kept < VANISHING * before) | (kept < ROUNDING * ordinary)
    return directions[:, ~unbounded], directions[:, unbounded]
