"""One logistic model by maximum likelihood, with aliased and separated terms told apart."""

from dataclasses import replace

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.stats import newton
from cardiostat.stats.basis import condition
from cardiostat.stats.conditional import MatchedProblem, within_sets
from cardiostat.stats.firth import FirthProblem
from cardiostat.stats.profile import Peak
from cardiostat.stats.regression import RegressionFit, assemble_fit, peak_or_limit, without_terms

PILOT_FROM = 60_000  # rows
_NO_FIT = (
    "The logistic model did not converge: the predictors all but determine the outcome. "
    'Use fewer terms, merge rare levels, or pass method="firth".'
)


def _peak(problem: newton.Likelihood, fits: newton.Fits) -> Peak:
    if not fits.converged[0]:
        raise DataError(_NO_FIT)
    return Peak(problem, fits.coefficients[0], float(fits.deviance[0]), np.linalg.inv(fits.information[0]))


def _rows(problem: newton.Problem, rows: Array | slice, x: Array) -> newton.Problem:
    weights, offset = (None if values is None else values[rows] for values in (problem.weights, problem.offset))
    return newton.Problem(x, problem.y[rows], weights, offset)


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
    shift = 0.0 if offset is None else offset
    return peak_or_limit(basis, fits, lambda x, more: replace(problem, x=x, offset=shift + more))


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
    return peak_or_limit(basis, fits, lambda x, more: replace(problem, x=x, offset=shift + more))
