"""Limits beyond which values count as outliers. None of them looks at an outcome."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError, check_fraction


def tukey_limits(values: Array, k: float) -> tuple[float, float]:
    """``k`` interquartile ranges beyond the quartiles. There are none if the quartiles coincide."""
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.25, 0.75]) if len(known) else (0.0, 0.0)
    # The allowance keeps a value that lies on a limit inside it, whatever the rounding.
    reach = k * (high - low) * (1 + 1e-12)
    return (float(low - reach), float(high + reach)) if high > low else (-np.inf, np.inf)


@dataclass(frozen=True)
class Ellipsoid:
    """The region within a squared Mahalanobis distance of ``limit``. Arrays are variables × rows."""

    centre: Array
    whitening: Array
    limit: float

    def distances(self, x: Array) -> Array:
        """Squared; NaN for an incomplete row."""
        return ((self.whitening @ (x - self.centre[:, None])) ** 2).sum(axis=0)

    def pulled_in(self, x: Array) -> Array:
        """Each row outside, moved toward the centre until it reaches the boundary."""
        excess = self.distances(x) / self.limit
        outside = excess > 1
        pulled = x.copy()
        pulled[:, outside] = self.centre[:, None] + (x[:, outside] - self.centre[:, None]) / np.sqrt(excess[outside])
        return pulled


def ellipsoid(x: Array, alpha: float) -> Ellipsoid | None:
    """From the complete rows, at the chi-squared quantile 1 − ``alpha``; None if they are too few."""
    complete = x[:, ~np.isnan(x).any(axis=0)]
    if complete.shape[1] <= len(x) + 1 or not np.ptp(complete, axis=1).any():
        return None
    spread = np.where(np.ptp(complete, axis=1) > 0, complete.std(axis=1, ddof=1), np.inf)
    sizes, directions = np.linalg.eigh(np.atleast_2d(np.cov(complete / spread[:, None])))
    kept = sizes > 1e-10
    whitening = (directions[:, kept] / np.sqrt(sizes[kept])).T / spread
    return Ellipsoid(complete.mean(axis=1), whitening, float(special.chdtri(kept.sum(), alpha)))


@dataclass(frozen=True)
class Box:
    """``limits`` has a row of (lowest, highest) for each variable."""

    limits: Array

    def pulled_in(self, x: Array) -> Array:
        return np.clip(x, self.limits[:, :1], self.limits[:, 1:])


def check_rule(method: str, k: float, alpha: float) -> None:
    check_fraction("alpha", alpha)
    if not isinstance(k, Real) or not k > 0:
        raise OptionError(f"k must be above 0, not {k!r}.")


def rule_in_words(method: str, k: float, alpha: float) -> str:
    return {
        "iqr": f"more than {k:g} IQR beyond the quartiles",
        "range": "outside the plausible range",
        "mahalanobis": f"Mahalanobis distance beyond p = {alpha:g}",
    }[method]
