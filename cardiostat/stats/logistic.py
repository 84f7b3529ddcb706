"""One logistic model by maximum likelihood, with aliased and separated terms told apart."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.stats import newton
from cardiostat.stats.basis import Basis, condition

CERTAIN = 9.0  # log odds past which a row may be perfectly predicted


@dataclass(frozen=True)
class LogisticFit:
    """``coefficients`` always predict; they are estimates only where a term is neither aliased nor separated."""

    coefficients: Array
    covariance: Array
    aliased: Array
    separated: Array
    deviance: float

    @property
    def rank(self) -> int:
        return int((~self.aliased).sum())

    @property
    def estimable(self) -> Array:
        return ~(self.aliased | self.separated)


def _split_space(columns: Array) -> tuple[Array, Array]:
    """The directions in which these rows vary, and those in which they do not."""
    if not columns.shape[1]:
        return np.empty((len(columns), 0)), np.eye(len(columns))
    _, sizes, directions = np.linalg.svd(np.linalg.qr(columns.T, mode="r"))
    rank = int((sizes > 1e-8 * sizes[0]).sum())
    return directions[:rank].T, directions[rank:].T


def _perfectly_predicted(x: Array, y: Array, theta: Array) -> Array:
    """The rows that some direction predicts ever better at no cost to any other row."""
    sign = 2 * y - 1
    candidates = sign * (theta @ x) > CERTAIN
    _, flat = _split_space(x[:, ~candidates])
    perfect = np.zeros(len(y), bool)
    if not flat.size or not candidates.any():
        return perfect
    gains = (flat.T @ x[:, candidates] * sign[candidates]).T
    gains[np.abs(gains) < 1e-8] = 0.0
    movable = gains.any(axis=1)
    rows, gains = np.flatnonzero(candidates)[movable], gains[movable]
    perfect[rows] = True if (gains @ (flat.T @ theta) > 1e-6).all() else _can_gain(gains)
    return perfect


def _can_gain(gains: Array) -> Array:
    """Konis's linear programme: which rows can gain while none loses?"""
    from scipy import sparse
    from scipy.optimize import linprog

    distinct, place = np.unique(gains.round(9), axis=0, return_inverse=True)
    m, k = distinct.shape
    solution = linprog(
        np.concatenate((np.zeros(k), -np.ones(m))),
        A_ub=sparse.hstack((-distinct, sparse.eye(m))),
        b_ub=np.zeros(m),
        bounds=[(-1e5, 1e5)] * k + [(0, 1)] * m,
    )
    return solution.x[k:][place.ravel()] > 0.5


def _limit(basis: Basis, y: Array, offset: Array | None, theta: Array) -> tuple[Array, Array, Array, float]:
    """The limit of a drifting fit: the ordinary fit to the rows that are not perfectly predicted."""
    rest = ~_perfectly_predicted(basis.columns, y, theta)
    varying, flat = _split_space(basis.columns[:, rest])
    unit = basis.transform / np.linalg.norm(basis.transform, axis=1, keepdims=True)
    separated = np.linalg.norm(unit @ flat, axis=1) > 1e-7
    if not rest.any():
        return theta, np.zeros((len(theta), len(theta))), separated, 0.0
    problem = newton.Problem(
        varying.T @ basis.columns[:, rest], y[rest], offset=None if offset is None else offset[rest]
    )
    fits = newton.fit(problem, (theta @ varying)[None])
    if not fits.converged[0]:
        raise DataError(
            "The logistic model did not converge: the predictors all but determine the outcome. "
            'Use fewer terms, merge rare levels, or pass method="firth".'
        )
    covariance = varying @ np.linalg.inv(fits.information[0]) @ varying.T
    return varying @ fits.coefficients[0] + flat @ (flat.T @ theta), covariance, separated, float(fits.deviance[0])


def fit_logistic(design: Array, y: Array, *, intercept: bool = True, offset: Array | None = None) -> LogisticFit:
    """``design`` is terms × rows, with any intercept first; ``y`` is 0 or 1."""
    if not len(design):
        link, none = np.zeros(len(y)) if offset is None else offset, np.zeros(0, bool)
        return LogisticFit(np.zeros(0), np.zeros((0, 0)), none, none, -2 * special.log_expit((2 * y - 1) * link).sum())
    basis = condition(design, intercept)
    start = np.zeros((1, len(basis.columns)))
    if intercept:
        start[0, 0] = special.logit(np.clip(y.mean(), 1e-6, 1 - 1e-6)) - (0 if offset is None else offset.mean())
    fits = newton.fit(newton.Problem(basis.columns, y, offset=offset), start)
    theta, deviance = fits.coefficients[0], float(fits.deviance[0])
    p, kept = len(design), basis.kept
    coefficients, covariance, separated = np.zeros(p), np.zeros((p, p)), np.zeros(p, bool)
    if fits.converged[0]:
        inverse = np.linalg.inv(fits.information[0])
    else:
        theta, inverse, separated[kept], deviance = _limit(basis, y, offset, theta)
    coefficients[kept] = basis.transform @ theta
    covariance[np.ix_(kept, kept)] = basis.transform @ inverse @ basis.transform.T
    return LogisticFit(coefficients, covariance, ~kept, separated, deviance)
