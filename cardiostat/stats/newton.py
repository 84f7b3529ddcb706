"""Newton's method for many models at once. Every logistic fit goes through here.

A design is stored as terms × rows. Models may differ in their weights (folds, bootstrap samples),
in which coefficients are free (subsets), or in their last term (one predictor each).
"""

from dataclasses import dataclass
from functools import cache, reduce
from typing import Protocol

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.parallel import cores, in_threads

MAX_ITERATIONS = 300
SETTLED = 1e-6  # converged, once a step moves even an extreme row's log odds by no more than this
BLOCK = 98_304  # values in the arrays of one pass, so that they stay in the cache
MOST_TERMS_FOR_PAIRS = 80
WORTH_THREADS = 2_000_000  # values
Derivatives = tuple[Array, Array, Array]
_pairs = cache(np.triu_indices)


class Likelihood(Protocol):
    @property
    def x(self) -> Array: ...

    def of(self, models: Array) -> "Likelihood":
        """The same for these models alone."""

    def evaluate(self, coefficients: Array) -> Derivatives:
        """The deviance, score and information of each model at its coefficients."""


@cache
def _places(p: int, packed: bool) -> Array:
    """Where each cell of a p × p symmetric matrix stands in a list of its pairs, or of all its cells."""
    places, pairs = np.arange(p * p).reshape(p, p), _pairs(p)
    if packed:
        places[pairs] = places[pairs[::-1]] = np.arange(len(pairs[0]))
    return places


def pair_products(x: Array) -> Array:
    """The product of each pair of terms, in the order of the upper triangle."""
    products, done = np.empty((len(x) * (len(x) + 1) // 2, x.shape[1])), 0
    for index, row in enumerate(x):
        np.multiply(row, x[index:], out=products[done : (done := done + len(x) - index)])
    return products


def _log_sums(factors: Array) -> Array:
    """Each row's sum of logarithms, taking one logarithm for eight factors."""
    whole = factors.shape[1] // 8 * 8
    with np.errstate(over="ignore"):
        products = factors[:, :whole].reshape(len(factors), 8, -1).prod(axis=1)
    sums = np.log(products).sum(axis=1) + np.log(factors[:, whole:]).sum(axis=1)
    return sums if np.isfinite(sums).all() else np.log(factors).sum(axis=1)


@dataclass(frozen=True)
class Problem:
    """Logistic models that share the design ``x``. ``weights`` and ``offset`` are rows, or models × rows.

    ``own`` (models × rows) gives each model one more term, its last. ``products`` keeps ``pair_products(x)``.
    """

    x: Array
    y: Array
    weights: Array | None = None
    offset: Array | None = None
    own: Array | None = None
    products: Array | None = None

    def of(self, models: Array) -> "Problem":
        def pick(values: Array | None) -> Array | None:
            return values if values is None or values.ndim == 1 or len(values) == len(models) else values[models]

        return Problem(self.x, self.y, pick(self.weights), pick(self.offset), pick(self.own), self.products)

    def _block(self, coefficients: Array, rows: slice, pairs: tuple[Array, ...] | None) -> list[Array]:
        x, own = self.x[:, rows], None if self.own is None else self.own[:, rows]
        eta = coefficients[:, : len(x)] @ x
        if own is not None:
            eta += coefficients[:, -1:] * own
        if self.offset is not None:
            eta += self.offset[..., rows]
        # Work with the log odds against the observed outcome, where nothing cancels.
        sign = 1 - 2 * self.y[rows]
        eta *= sign
        wrong = np.exp(np.minimum(eta, 600.0, out=eta), out=eta)
        marks = self.weights is not None and self.weights.dtype == bool
        if self.weights is not None and marks:
            wrong *= self.weights[..., rows]
        right = 1 + wrong
        if self.weights is None or marks:
            loss = _log_sums(right)
            wrong *= np.reciprocal(right, out=right)
        else:
            loss = (np.log(right) * self.weights[..., rows]).sum(axis=1)
            wrong *= np.reciprocal(right, out=right) * self.weights[..., rows]
        variance = np.multiply(wrong, right, out=right)
        wrong *= -sign
        if pairs:  # all the information matrices are one product with the pairs of terms
            information = variance @ (pair_products(x) if self.products is None else self.products[:, rows]).T
        else:
            information = np.array([scaled @ scaled.T for scaled in (x * root for root in np.sqrt(variance))])
        if own is None:
            return [2 * loss, wrong @ x.T, information]
        variance *= own
        last = np.column_stack((variance @ x.T, np.vecdot(variance, own)))
        return [2 * loss, np.column_stack((wrong @ x.T, np.vecdot(wrong, own))), information, last]

    def evaluate(self, coefficients: Array, columns: Array | None = None) -> Derivatives:
        """With ``columns`` (models × some terms), the score and information are those terms' alone."""
        (models, width), (p, n) = coefficients.shape, self.x.shape
        pairs = _pairs(p) if models > p / 4 and p <= MOST_TERMS_FOR_PAIRS else None
        size = max(256, int(BLOCK // (max(models, p * p // 8 * (self.products is None)) if pairs else max(p / 4, 1))))

        def add_up(starts: range) -> list[Array]:
            blocks = (self._block(coefficients, slice(start, start + size), pairs) for start in starts)
            return reduce(lambda total, block: list(map(np.add, total, block)), blocks)

        # A fixed split of the rows keeps the sums the same on any number of cores.
        shares = 8 if n * max(models, p) > WORTH_THREADS and n > 8 * size else 1
        parts = in_threads(add_up, [range(k * size, n, shares * size) for k in range(shares)], cores() > 1)
        deviance, score, shared, *last = (sum(each[1:], each[0]) for each in zip(*parts, strict=True))
        if columns is not None:
            each, place = np.arange(models)[:, None], _places(p, pairs is not None)
            cells = place[columns[:, :, None], columns[:, None, :]] + shared[0].size * each[:, :, None]
            return deviance, score[each, columns], shared.take(cells)
        information = np.empty((models, width, width))
        if pairs:
            information[:, pairs[0], pairs[1]] = information[:, pairs[1], pairs[0]] = shared
        else:
            information[:, :p, :p] = shared
        if last:
            information[:, -1] = information[:, :, -1] = last[0]
        return deviance, score, information


@dataclass(frozen=True)
class Fits:
    """One entry per model. A model that has not ``converged`` is heading for an infinite estimate."""

    coefficients: Array
    deviance: Array
    information: Array
    converged: Array


def solve(information: Array, right_side: Array) -> Array:
    """Solve each system, with a ridge too small to matter unless it is singular."""
    ridge = 1e-14 * np.trace(information, axis1=1, axis2=2) + 1e-300
    return np.linalg.solve(information + ridge[:, None, None] * np.eye(information.shape[1]), right_side)


def _step(score: Array, information: Array, allowed: Array | None) -> Array:
    if allowed is None:
        return solve(information, score[:, :, None])[:, :, 0]
    if allowed.ndim == 2:
        information = np.where(allowed[:, :, None] & allowed[:, None, :], information, np.eye(score.shape[1]))
        return solve(information, (score * allowed)[:, :, None])[:, :, 0]
    across = np.swapaxes(allowed, 1, 2)
    return (allowed @ solve(across @ information @ allowed, across @ score[:, :, None]))[:, :, 0]


def _reach(problem: Likelihood, models: int) -> Array:
    """The most that a unit of each coefficient moves any row."""

    def extent(rows: Array) -> Array:
        return np.maximum(rows.max(axis=-1), -rows.min(axis=-1))

    x, own = problem.x, getattr(problem, "own", None)
    shared = np.array(in_threads(extent, list(x))) if x.size > WORTH_THREADS else extent(x)
    reach = shared[problem.columns] if hasattr(problem, "columns") else np.broadcast_to(shared, (models, len(x)))
    return reach if own is None else np.column_stack((reach, extent(own)))


def fit(problem: Likelihood, start: Array, allowed: Array | None = None, settled_at: float = SETTLED) -> Fits:
    """Maximise each likelihood from ``start`` (models × terms).

    ``allowed`` restricts the steps: to the coefficients that it marks (models × terms), or to the directions
    that it spans (models × terms × directions).
    """
    models, p = start.shape
    n, reach = problem.x.shape[1], _reach(problem, models)
    fits = Fits(start.astype(float), np.full(models, np.inf), np.zeros((models, p, p)), np.zeros(models, bool))
    step = np.zeros((models, p))
    active = np.arange(models)
    for _ in range(MAX_ITERATIONS):
        deviance, score, information = problem.of(active).evaluate(fits.coefficients[active] + step[active])
        better = deviance <= fits.deviance[active] + 1e-10 * (1 + np.abs(fits.deviance[active]))
        overshot, moved = active[~better], active[better]
        step[overshot] /= 2
        fits.coefficients[moved] += step[moved]
        fits.deviance[moved], fits.information[moved] = deviance[better], information[better]

        step[moved] = _step(score[better], information[better], None if allowed is None else allowed[moved])
        gain, distance = (score[better] * step[moved]).sum(axis=1), np.linalg.norm(step[moved] * reach[moved], axis=1)
        settled = (distance < settled_at) | ((gain < 1e-18 * n) & (distance < 1e-2))
        # Long steps that gain nothing are the mark of separation.
        drifting = (gain < max(1e-9, 1e-12 * n)) & (distance > 0.5)
        fits.converged[moved[settled]] = True
        fits.coefficients[moved[settled]] += step[moved[settled]]
        fits.deviance[moved[settled]] -= gain[settled]
        active = np.sort(np.concatenate((overshot, moved[~(settled | drifting)])))
        if not len(active):
            break
    return fits
