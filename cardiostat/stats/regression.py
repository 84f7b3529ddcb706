"""What every regression fit gives, and the steps that all of them share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import newton, separation
from cardiostat.stats.basis import Basis
from cardiostat.stats.profile import Peak


@dataclass(frozen=True)
class RegressionFit:
    """``coefficients`` always predict; they are estimates only where a term is neither aliased nor separated.

    ``transform`` takes the peak's ``theta`` to the coefficients. ``flat`` spans the directions in which the
    coefficients are unbounded.
    """

    coefficients: Array
    covariance: Array
    aliased: Array
    flat: Array
    deviance: float
    peak: Peak | None = None
    transform: Array | None = None
    scales: Array | None = None

    @property
    def rank(self) -> int:
        return int((~self.aliased).sum())

    @property
    def separated(self) -> Array:
        return self.unbounded(np.eye(len(self.aliased))) if self.flat.size else np.zeros(len(self.aliased), bool)

    @property
    def estimable(self) -> Array:
        return ~(self.aliased | self.separated)

    def unbounded(self, contrasts: Array) -> Array:
        """Which combinations of the coefficients have no finite estimate."""
        if self.scales is None or not self.flat.size:
            return np.zeros(len(contrasts), bool)
        return np.linalg.norm(contrasts @ self.flat, axis=1) > 1e-6 * (np.abs(contrasts) @ self.scales)


def assemble_fit(
    basis: Basis, theta: Array, peak: Peak, varying: Array | None = None, flat: Array | None = None
) -> RegressionFit:
    """From the basis back to the design. Under separation the peak lives in the ``varying`` directions alone."""
    whole = np.zeros((len(basis.kept), len(theta)))
    whole[basis.kept] = basis.transform
    transform = whole if varying is None else whole @ varying
    unbounded = whole[:, :0] if flat is None else whole @ flat
    covariance = transform @ peak.covariance @ transform.T
    scales = np.linalg.norm(whole, axis=1)
    return RegressionFit(whole @ theta, covariance, ~basis.kept, unbounded, peak.deviance, peak, transform, scales)


def without_terms(size: int, deviance: float) -> RegressionFit:
    return RegressionFit(np.zeros(size), np.zeros((size, size)), np.ones(size, bool), np.zeros((size, 0)), deviance)


def peak_or_limit(
    basis: Basis,
    stopped: newton.Fits,
    problem_of: Callable[[Array, Array], newton.Likelihood],
    usual_weight: float = 1.0,
) -> RegressionFit:
    """The fit at which a solver ``stopped``: its maximum, or under separation the limit that it is heading for.

    ``problem_of`` makes the likelihood from a design and an offset to add. ``usual_weight`` is what an ordinary row
    adds to the information.
    """
    theta, information = stopped.coefficients[0], stopped.information[0]
    rows = basis.columns.shape[1]
    problem = problem_of(basis.columns, np.zeros(rows))
    further, information_further = theta, information
    if not stopped.converged[0]:
        further, information_further = separation.walk_on(problem, theta)
    varying, flat = separation.split_directions(information, information_further, usual_weight * rows)
    if not flat.size:
        return assemble_fit(basis, theta, Peak(problem, theta, float(stopped.deviance[0]), np.linalg.inv(information)))

    # The unbounded part is held far out, as an offset, and the rest is an ordinary fit.
    held = flat @ (flat.T @ further)
    rest = problem_of(varying.T @ basis.columns, held @ basis.columns)
    covariance = np.linalg.inv(varying.T @ information_further @ varying)
    peak = Peak(rest, theta @ varying, float(stopped.deviance[0]), covariance)
    return assemble_fit(basis, varying @ peak.theta + held, peak, varying, flat)


def sandwich(bread: Array, scores: Array, clusters: Array | None = None, corrected: bool = True) -> Array:
    """The robust covariance from each row's score (terms × rows); with clusters, as sandwich's ``vcovCL``."""
    if clusters is not None:
        count = len(np.unique(clusters))
        scores = np.array([np.bincount(clusters, row) for row in scores]) * np.sqrt(count / (count - corrected))
    pulls = bread @ scores
    return pulls @ pulls.T
