"""Cox's partial likelihood with Efron's ties, weights and strata, in time that grows as the rows do."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import newton
from cardiostat.stats.basis import condition
from cardiostat.stats.conditional import within_sets
from cardiostat.stats.regression import RegressionFit, peak_or_limit, without_terms


class RiskSets:
    """The rows by stratum and from the latest time back, so that those at risk are a running sum.

    A moment is a time within a stratum. Under Efron's rule the k-th of d tied events sees k/d of each gone.
    """

    def __init__(self, times: Array, events: Array, strata: Array | None, weights: Array | None, efron: bool) -> None:
        self.order = np.argsort(-times) if strata is None else np.lexsort((-times, strata))
        self.times, layers = times[self.order], np.zeros(len(times), int) if strata is None else strata[self.order]
        self.weights = np.ones(len(times)) if weights is None else weights[self.order]
        self.died = np.flatnonzero(events[self.order])
        new_layer = np.append(True, layers[1:] != layers[:-1])
        new = new_layer | np.append(True, self.times[1:] != self.times[:-1])
        self.starts, self.moment = np.flatnonzero(new), np.cumsum(new) - 1
        self.layer, self.layer_starts = np.cumsum(new_layer[self.starts]) - 1, np.flatnonzero(new_layer[self.starts])
        self.when = self.moment[self.died]
        tied = np.bincount(self.when)[self.when]
        self.gone = (np.arange(len(tied)) - np.searchsorted(self.when, self.when)) / tied * efron
        self.has_ties, self.tied = bool(self.gone.any()), tied
        self.mean_weight = np.bincount(self.when, self.weights[self.died])[self.when] / tied

    def _running(self, values: Array, backward: bool = False) -> Array:
        """Sums over the moments of each stratum."""
        if len(self.layer_starts) == 1:
            return np.cumsum(values[::-1])[::-1] if backward else np.cumsum(values)
        import pandas as pd

        step = -1 if backward else 1
        return pd.Series(values[::step]).groupby(self.layer[::step]).cumsum().to_numpy()[::step]

    def by_moment(self, of_events: Array) -> Array:
        return np.bincount(self.when, of_events, len(self.starts))

    def at_risk(self, values: Array) -> Array:
        """For each event, the sum of the rows' values over its risk set."""
        merged = values if len(self.starts) == len(values) else np.add.reduceat(values, self.starts)
        total = self._running(merged)[self.when]
        return total - self.gone * self.by_moment(values[self.died])[self.when] if self.has_ties else total

    def exposed_to(self, values: Array) -> Array:
        """For each row, the sum of the events' values over the risk sets that it is in."""
        total = self._running(self.by_moment(values), backward=True)[self.moment]
        if self.has_ties:
            total[self.died] -= self.by_moment(values * self.gone)[self.when]
        return total


@dataclass(frozen=True)
class _State:
    """The sums at one value of the coefficients. ``means`` is terms × events."""

    problem: "CoxProblem"
    eta: Array

    @cached_property
    def risks(self) -> Array:
        return self.problem.sets.weights * np.exp(np.maximum(self.eta, -600))

    @cached_property
    def totals(self) -> Array:
        return self.problem.sets.at_risk(self.risks)

    @cached_property
    def means(self) -> Array:
        sums = [self.problem.sets.at_risk(row * self.risks) for row in self.problem.x]
        return np.reshape(sums, (len(sums), len(self.totals))) / self.totals

    def derivatives(self, emphasis: Array | float = 1.0) -> tuple[Array, Array]:
        """The score and the information, with each event counting ``emphasis`` times."""
        sets, x = self.problem.sets, self.problem.x
        counted = sets.mean_weight * emphasis
        expected = self.risks * sets.exposed_to(counted / self.totals)
        score = x[:, sets.died] @ (sets.weights[sets.died] * emphasis) - self.means @ counted
        return score, (x * expected) @ x.T - (self.means * counted) @ self.means.T

    def schoenfeld(self) -> Array:
        sets = self.problem.sets
        centres = [sets.by_moment(row)[sets.when] / sets.tied for row in self.means]
        return self.problem.x[:, sets.died] - np.reshape(centres, self.means.shape)

    def row_scores(self) -> Array:
        """Each row's part of the score (terms × rows), in the rows' own order."""
        sets, x = self.problem.sets, self.problem.x
        hazards = sets.mean_weight / self.totals
        met = np.reshape([sets.exposed_to(row * hazards) for row in self.means], x.shape)
        scores = -self.risks * (x * sets.exposed_to(hazards) - met)
        scores[:, sets.died] += sets.weights[sets.died] * self.schoenfeld()
        return scores[:, np.argsort(sets.order)]


@dataclass(frozen=True)
class CoxProblem:
    """``x`` and ``offset`` are in the order of ``sets``."""

    x: Array
    offset: Array
    sets: RiskSets

    def of(self, models: Array) -> "CoxProblem":
        return self

    def at(self, coefficients: Array) -> _State:
        eta = coefficients @ self.x + self.offset
        return _State(self, eta - eta.max())

    def evaluate(self, coefficients: Array) -> newton.Derivatives:
        parts, died = [], self.sets.died
        for state in map(self.at, coefficients):
            fitted = np.vecdot(self.sets.weights[died], state.eta[died])
            parts.append((2 * (np.vecdot(self.sets.mean_weight, np.log(state.totals)) - fitted), *state.derivatives()))
        deviances, scores, informations = map(np.array, zip(*parts, strict=True))
        return deviances, scores, informations


def cox_problem(design: Array, sets: RiskSets, offset: Array | None) -> CoxProblem:
    """Centred within strata, which changes no estimate."""
    x, layers = design.take(sets.order, axis=1), sets.layer[sets.moment]
    centred = within_sets(x, layers) if len(x) else x
    return CoxProblem(centred, np.zeros(len(layers)) if offset is None else offset[sets.order], sets)


def fit_cox(design: Array, sets: RiskSets, offset: Array | None) -> RegressionFit:
    """``design`` has no intercept."""
    plain = cox_problem(design, sets, offset)
    if not plain.x.any():
        return without_terms(len(design), plain.evaluate(np.zeros((1, len(design))))[0][0])
    basis = condition(plain.x, intercept=False, overwrite=True)
    problem = replace(plain, x=basis.columns)
    fits = newton.fit(problem, np.zeros((1, len(basis.columns))), settled_at=1e-7)
    return peak_or_limit(basis, fits, lambda x, more: replace(problem, x=x, offset=problem.offset + more))
