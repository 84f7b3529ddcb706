"""Profile-likelihood limits and likelihood-ratio tests of linear combinations of coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats import newton
from cardiostat.stats.estimate import falling_root

QUICK_STEPS = 25


def null_space(rows: Array) -> Array:
    """Orthonormal columns that these independent rows map to zero."""
    return np.linalg.qr(rows.T, mode="complete")[0][:, len(rows) :]


@dataclass(frozen=True)
class Peak:
    """A likelihood at its maximum. A contrast is a row that, times ``theta``, gives a quantity of interest."""

    problem: newton.Likelihood
    theta: Array
    deviance: float
    covariance: Array

    def _lowest(self, starts: Array, directions: Array) -> Array:
        if not directions.shape[2]:
            return self.problem.evaluate(starts)[0]
        return newton.fit(self.problem, starts, directions).deviance

    def _held(self, contrasts: Array, values: Array) -> Array:
        """The least deviance with each contrast held at its value."""
        lean = contrasts @ self.covariance
        shift = (values - contrasts @ self.theta) / (lean * contrasts).sum(axis=1)
        # The quadratic guess can be wild for a far value; the point nearest the origin never is.
        guesses = self.theta + shift[:, None] * lean, contrasts * (values / (contrasts**2).sum(axis=1))[:, None]
        wild = ~(self.problem.evaluate(guesses[0])[0] < self.problem.evaluate(guesses[1])[0])
        starts = np.where(wild[:, None], guesses[1], guesses[0])
        return self._lowest(starts, np.array([null_space(row[None]) for row in contrasts]))

    def p_values(self, contrasts: Array) -> Array:
        return special.chdtrc(1, np.maximum(self._held(contrasts, np.zeros(len(contrasts))) - self.deviance, 0))

    def loss_within(self, span: Array) -> float:
        """How much the deviance rises when ``theta`` must lie in the span of these columns."""
        return max(float(self._lowest(np.zeros((1, len(span))), span[None])[0]) - self.deviance, 0.0)

    def limits(self, contrasts: Array, conf_level: float) -> Array:
        """Lower and upper limits (2 × contrasts), all at once by Venzon and Moolgavkar's steps (1988)."""
        rise = special.chdtri(1, 1 - conf_level)
        rows, sides = np.vstack((contrasts, contrasts)), np.repeat([-1.0, 1.0], len(contrasts))
        lean = rows @ self.covariance
        errors = np.sqrt((lean * rows).sum(axis=1))
        points = self.theta + (sides * np.sqrt(rise) / errors)[:, None] * lean
        active = np.arange(len(rows))
        for _ in range(QUICK_STEPS):
            deviance, score, information = self.problem.evaluate(points[active])
            uphill, along = np.moveaxis(newton.solve(information, np.stack((score, rows[active]), axis=2)), 2, 0)
            room = self.deviance + rise - deviance + (score * uphill).sum(axis=1)
            with np.errstate(all="ignore"):
                step = uphill + (sides[active] * np.sqrt(room / (rows[active] * along).sum(axis=1)))[:, None] * along
                size = np.sqrt(np.einsum("mi,mij,mj->m", step, information, step))
                points[active] += np.nan_to_num(step * np.minimum(1, 2 / size)[:, None])
            if not len(active := active[~(size < 1e-7)]):
                break
        found, centres = (points * rows).sum(axis=1), rows @ self.theta
        # Sparse data can defeat the quick steps; bracketing never fails.
        for index in {*active.tolist(), *np.flatnonzero(~((found - centres) * sides > 0)).tolist()}:
            found[index] = self._bracketed(rows[index], centres[index], sides[index] * errors[index], rise)
        return found.reshape(2, -1)

    def _bracketed(self, contrast: Array, centre: float, stride: float, rise: float) -> float:
        def room(strides: float) -> float:
            return self.deviance + rise - self._held(contrast[None], np.array([centre + strides * stride]))[0]

        return centre + stride * falling_root(room, 0.0, 1.0)
