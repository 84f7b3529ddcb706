"""Newton's method for many logistic models at once. Every logistic fit goes through here.

A design is stored as terms × rows. Models may differ in their weights (folds, bootstrap samples),
in which coefficients are free (subsets), or in their whole design (one predictor each).
"""

from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array

MAX_ITERATIONS = 100
SETTLED = 1e-7  # converged, once a step can move no row's log odds further than this
BLOCK = 65_536  # values in the arrays of one pass, so that they stay in the cache
MOST_TERMS_FOR_PAIRS = 80


@dataclass(frozen=True)
class Problem:
    """``x`` is terms × rows, or models × terms × rows. ``weights`` and ``offset`` are rows, or models × rows."""

    x: Array
    y: Array
    weights: Array | None = None
    offset: Array | None = None

    def of(self, models: Array) -> "Problem":
        def pick(values: Array | None, shared_ndim: int) -> Array | None:
            shared = values is None or values.ndim == shared_ndim or len(values) == len(models)
            return values if shared or values is None else values[models]

        return replace(self, x=pick(self.x, 2), weights=pick(self.weights, 1), offset=pick(self.offset, 1))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Fits:
    """One entry per model. A model that has not ``converged`` is heading for an infinite estimate."""

    coefficients: Array
    deviance: Array
    information: Array
    converged: Array


def evaluate(problem: Problem, coefficients: Array) -> tuple[Array, Array, Array]:
    """The deviance, score and information of each model at its coefficients."""
    models, p = coefficients.shape
    n, shared = len(problem.y), problem.x.ndim == 2
    # With a shared design, all information matrices are one product of weights with pairs of terms.
    by_pairs = shared and models > 2 and p <= MOST_TERMS_FOR_PAIRS
    first, second = np.triu_indices(p if by_pairs else 0)
    deviance, score = np.zeros(models), np.zeros((models, p))
    information = np.zeros((models, len(first)) if by_pairs else (models, p, p))
    size = max(256, BLOCK // (max(models, p) if by_pairs else models * p))
    for start in range(0, n, size):
        rows = slice(start, start + size)
        x, y = problem.x[..., rows], problem.y[rows]
        eta = coefficients @ x if shared else (coefficients[:, None, :] @ x)[:, 0]
        if problem.offset is not None:
            eta += problem.offset[..., rows]
        # Work with the log odds against the observed outcome, where nothing cancels.
        sign = 1 - 2 * y
        eta *= sign
        odds = np.exp(np.minimum(eta, 600.0))
        right = 1 / (1 + odds)
        loss = np.maximum(-np.log(right), eta)
        wrong = odds * right
        if problem.weights is not None:
            loss *= problem.weights[..., rows]
            wrong *= problem.weights[..., rows]
        variance = wrong * right
        wrong *= sign
        deviance += 2 * loss.sum(axis=1)
        score -= wrong @ x.T if shared else (x @ wrong[:, :, None])[:, :, 0]
        if by_pairs:
            information += variance @ (x[first] * x[second]).T
        else:
            information += (x * variance[:, None, :]) @ np.swapaxes(x, -1, -2)
    if by_pairs:
        packed, information = information, np.empty((models, p, p))
        information[:, first, second] = information[:, second, first] = packed
    return deviance, score, information


def solve(information: Array, right_side: Array) -> Array:
    """Solve each system, with a ridge too small to matter unless it is singular."""
    ridge = 1e-14 * np.trace(information, axis1=1, axis2=2) + 1e-300
    return np.linalg.solve(information + ridge[:, None, None] * np.eye(information.shape[1]), right_side)


def fit(problem: Problem, start: Array, free: Array | None = None) -> Fits:
    """Maximise each likelihood from ``start`` (models × terms), moving only the ``free`` coefficients."""
    models, p = start.shape
    n = len(problem.y)
    reach = np.broadcast_to(np.maximum(problem.x.max(axis=-1), -problem.x.min(axis=-1)), start.shape)
    fits = Fits(start.astype(float), np.full(models, np.inf), np.zeros((models, p, p)), np.zeros(models, bool))
    step = np.zeros((models, p))
    active = np.arange(models)
    for _ in range(MAX_ITERATIONS):
        deviance, score, information = evaluate(problem.of(active), fits.coefficients[active] + step[active])
        better = deviance <= fits.deviance[active] * (1 + 1e-10) + 1e-10
        overshot, moved = active[~better], active[better]
        step[overshot] /= 2
        fits.coefficients[moved] += step[moved]
        fits.deviance[moved], fits.information[moved] = deviance[better], information[better]

        score, information = score[better], information[better]
        if free is not None:
            score = score * free[moved]
            information = np.where(free[moved, :, None] & free[moved, None, :], information, np.eye(p))
        step[moved] = solve(information, score[:, :, None])[:, :, 0]
        gain, distance = (score * step[moved]).sum(axis=1), (np.abs(step[moved]) * reach[moved]).sum(axis=1)
        settled = (distance < SETTLED) | ((gain < 1e-18 * n) & (distance < 1e-2))
        # Long steps that gain nothing are the mark of separation.
        drifting = (gain < max(1e-9, 1e-12 * n)) & (distance > 0.5)
        fits.converged[moved[settled]] = True
        fits.coefficients[moved[settled]] += step[moved[settled]]
        active = np.sort(np.concatenate((overshot, moved[~(settled | drifting)])))
        if not len(active):
            break
    return fits
