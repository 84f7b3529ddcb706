"""One logistic model by maximum likelihood, with aliased and separated terms told apart."""

from dataclasses import replace

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.stats import newton
from cardiostat.stats.basis import Basis, condition
from cardiostat.stats.conditional import MatchedProblem, within_sets
from cardiostat.stats.firth import FirthProblem
from cardiostat.stats.profile import Peak
from cardiostat.stats.regression import RegressionFit, assemble_fit, from_information, without_terms

CERTAIN = 9.0  # log odds past which a row may be perfectly predicted
PILOT_FROM = 60_000  # rows
_NO_FIT = (
    "The logistic model did not converge: the predictors all but determine the outcome. "
    'Use fewer terms, merge rare levels, or pass method="firth".'
)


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


def _peak(problem: newton.Likelihood, fits: newton.Fits) -> Peak:
    if not fits.converged[0]:
        raise DataError(_NO_FIT)
    return Peak(problem, fits.coefficients[0], float(fits.deviance[0]), np.linalg.inv(fits.information[0]))


def _rows(problem: newton.Problem, rows: Array | slice, x: Array) -> newton.Problem:
    weights, offset = (None if values is None else values[rows] for values in (problem.weights, problem.offset))
    return newton.Problem(x, problem.y[rows], weights, offset)


def _limit(basis: Basis, problem: newton.Problem, theta: Array) -> RegressionFit:
    """The limit of a drifting fit: the ordinary fit to the rows that are not perfectly predicted."""
    rest = ~_perfectly_predicted(problem.x, problem.y, theta)
    varying, flat = _split_space(problem.x[:, rest])
    reduced = _rows(problem, rest, varying.T @ problem.x[:, rest])
    if varying.size:
        peak = _peak(reduced, newton.fit(reduced, (theta @ varying)[None]))
    else:
        peak = Peak(reduced, np.zeros(0), 2 * np.log(2) * rest.sum(), np.zeros((0, 0)))
    return assemble_fit(basis, varying @ peak.theta + flat @ (flat.T @ theta), peak, varying, flat)


def _warm_start(problem: newton.Problem, start: Array) -> Array:
    """On many rows, most of the way is cheaper to go on a few."""
    if len(problem.y) < PILOT_FROM:
        return start
    pilot = _rows(problem, slice(None, None, 7), np.ascontiguousarray(problem.x[:, ::7]))
    fits = newton.fit(pilot, _warm_start(pilot, start), settled_at=2.0)
    return fits.coefficients if fits.converged[0] and np.abs(fits.coefficients).max() < 10 else start


def fit_logistic(
    design: Array,
    y: Array,
    *,
    intercept: bool = True,
    offset: Array | None = None,
    weights: Array | None = None,
    firth: bool = False,
    overwrite: bool = False,
) -> RegressionFit:
    """``design`` is terms × rows, with any intercept first; ``y`` is 0 or 1."""
    if not intercept and not design.any():
        loss = -2 * special.log_expit((2 * y - 1) * (0.0 if offset is None else offset))
        return without_terms(len(design), float((loss if weights is None else loss * weights).sum()))
    basis = condition(design, intercept, overwrite)
    problem, start = newton.Problem(basis.columns, y, weights, offset), np.zeros((1, len(basis.columns)))
    if intercept:
        start[0, 0] = special.logit(np.clip(y.mean(), 1e-6, 1 - 1e-6)) - (0 if offset is None else offset.mean())
    if firth:
        penalised = FirthProblem(problem)
        peak = _peak(penalised, newton.fit(penalised, start, settled_at=1e-9))
        return assemble_fit(basis, peak.theta, peak)
    fits = newton.fit(problem, _warm_start(problem, start), settled_at=1e-8 if len(y) < PILOT_FROM else newton.SETTLED)
    if not fits.converged[0]:
        return _limit(basis, problem, fits.coefficients[0])
    return assemble_fit(basis, fits.coefficients[0], _peak(problem, fits))


def fit_conditional(design: Array, y: Array, sets: Array, offset: Array | None = None) -> RegressionFit:
    """Conditional logistic regression. ``design`` has no intercept, and every set holds both outcomes."""
    design = within_sets(design, sets) if len(design) else design
    if not design.any():
        return without_terms(
            len(design), MatchedProblem(np.zeros((1, len(y))), y, sets, offset).evaluate(np.zeros((1, 1)))[0][0]
        )
    basis, shift = condition(design, intercept=False), np.zeros(len(y)) if offset is None else offset
    problem = MatchedProblem(basis.columns, y, sets, shift)
    fits = newton.fit(problem, np.zeros((1, len(basis.columns))))
    return from_information(
        basis,
        fits.coefficients[0],
        fits.deviance[0],
        fits.information[0],
        lambda x, more: replace(problem, x=x, offset=shift + more),
    )
