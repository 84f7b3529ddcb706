"""A regression model on the rows of a model frame: its fit, its covariance and its estimates."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.data.formula.design import Design, plan_design
from cardiostat.data.formula.terms import Term
from cardiostat.data.model_frame import ModelFrame, Values, total_offset
from cardiostat.models.method import Method
from cardiostat.stats.cox import RiskSets, cox_problem, fit_cox
from cardiostat.stats.estimate import critical, tail_area
from cardiostat.stats.families import fit_family
from cardiostat.stats.logistic import fit_conditional, fit_logistic
from cardiostat.stats.regression import RegressionFit, sandwich
from cardiostat.stats.sampling import Sampling

MOST_UNSEEN = 0.05  # the share of an estimate's variance that robust errors may miss


@dataclass(frozen=True)
class Estimates:
    """On the link scale, with NaN where there is no estimate."""

    estimate: Array
    std_error: Array
    conf_low: Array
    conf_high: Array
    p_value: Array
    df: Array | None = None  # these two, where imputations were pooled
    fmi: Array | None = None


def wald(estimate: Array, variance: Array, df: float | Array, conf_level: float) -> Estimates:
    error = np.sqrt(np.maximum(variance, 0))
    normal = np.ndim(df) == 0 and math.isinf(df)
    reach = (critical(conf_level) if normal else -special.stdtrit(df, tail_area(conf_level))) * error
    with np.errstate(divide="ignore", invalid="ignore"):
        size = -np.abs(estimate / error)
    p = 2 * (special.ndtr(size) if normal else special.stdtr(df, size))
    return Estimates(estimate, error, estimate - reach, estimate + reach, p)


def relative_weights(sampling: Sampling | None) -> Array | None:
    """With a mean of 1, so that no tolerance depends on the size of the population."""
    return None if sampling is None else sampling.weights / sampling.weights.mean()


@dataclass(frozen=True)
class Model:
    """``groups`` numbers each row's cluster or matched set. ``sets`` makes it a Cox model."""

    frame: ModelFrame
    y: Array
    method: Method
    terms: tuple[Term, ...]
    groups: Array | None = None
    sets: RiskSets | None = None
    sampling: Sampling | None = None

    @property
    def copies(self) -> tuple["Model", ...]:
        """The model in each imputed copy; itself, if there are none."""
        return (self,)

    def combined(self, find: Callable[["Model"], Estimates]) -> Estimates:
        return find(self)

    @property
    def weights(self) -> Array | None:
        return relative_weights(self.sampling)

    @property
    def weighted_risk(self) -> float:
        """Under a design, the share of the population that has the event."""
        known = self.sampling is not None and self.method.binary
        return float(np.average(self.y, weights=self.weights)) if known else math.nan

    @cached_property
    def design(self) -> Design:
        design = plan_design(replace(self.frame.formula, terms=self.terms), self.frame.values)
        return Design(tuple(column for column in design.columns if column.pieces or self.method.has_intercept))

    def matrix(self) -> Array:
        return self.design.matrix(self.frame.values, self.frame.n)

    @property
    def offset(self) -> Array | None:
        return total_offset(self.frame.formula, self.frame.values)

    def with_terms(self, terms: Iterable[Term], values: Callable[[ModelFrame], Values] | None = None) -> "Model":
        """Another model on the same rows. ``values`` gives some to add to the frame's, or to replace."""
        frame = replace(self.frame, values=self.frame.values | values(self.frame)) if values else self.frame
        return replace(self, frame=frame, terms=merged(terms))

    @cached_property
    def fit(self) -> RegressionFit:
        method, x, intercept = self.method, self.matrix(), self.design.intercept
        if method.strata and self.groups is not None and not method.timed:
            return fit_conditional(x, self.y, self.groups, self.offset)
        if self.sets is not None:
            fit = fit_cox(x, self.sets, self.offset)
        elif method.is_logistic:
            fit = fit_logistic(
                x,
                self.y,
                intercept=intercept,
                offset=self.offset,
                weights=self.weights,
                firth=method.firth,
                overwrite=True,
            )
        else:
            fit = fit_family(x, self.y, method.family, intercept=intercept, offset=self.offset, weights=self.weights)
        # The peak holds a copy of the design, which only profiling needs.
        return fit if method.profile or method.firth else replace(fit, peak=None)

    def linear_predictor(self, x: Array | None = None) -> Array:
        offset = self.offset
        return self.fit.coefficients @ (self.matrix() if x is None else x) + (0.0 if offset is None else offset)

    @cached_property
    def pearson_dispersion(self) -> float:
        multiplier, weight = self.method.family.working(self.linear_predictor(), self.y)
        spare = self.frame.n - self.fit.rank
        return float((multiplier**2 / np.maximum(weight, 1e-300)).sum() / spare) if spare else math.nan

    def leverage(self, x: Array, weight: Array) -> Array:
        return weight * ((self.fit.covariance @ x) * x).sum(axis=0)

    @cached_property
    def covariance(self) -> Array:
        fit, method, n = self.fit, self.method, self.frame.n
        if not method.robust:
            return fit.covariance * (self.pearson_dispersion if method.estimates_dispersion else 1.0)
        x = self.matrix()
        if self.sets is not None:
            scores = cox_problem(x, self.sets, self.offset).at(fit.coefficients).row_scores()
            if self.sampling is not None:
                return self.sampling.covariance(fit.covariance @ scores)
            return sandwich(fit.covariance, scores, self.groups, corrected=False)
        multiplier, weight = method.family.working(self.linear_predictor(x), self.y)
        if self.sampling is not None:
            return self.sampling.covariance(fit.covariance @ (x * multiplier * self.weights))
        if method.robust == "HC1":
            multiplier = multiplier * math.sqrt(n / max(n - fit.rank, 1))
        elif method.robust != "HC0":
            multiplier = multiplier / np.maximum(1 - self.leverage(x, weight), 1e-8) ** (
                1 if method.robust == "HC3" else 0.5
            )
        return sandwich(fit.covariance, x * multiplier, self.groups)

    @cached_property
    def _lone(self) -> Array:
        """The directions, each of unit variance, that a single row or cluster decides.

        The residuals vanish there by construction, so a sandwich takes them as known exactly.
        """
        covariance, x = self.fit.covariance, self.matrix()
        if self.sets is None:
            weight = self.method.family.working(self.linear_predictor(x), self.y)[1]
            return self._decided_by_one(covariance, x, weight if self.weights is None else weight * self.weights)
        # The baseline hazard does an intercept's work, and which rows stand alone depends on the terms only.
        x = (x - x.mean(axis=1, keepdims=True)) * ~self.fit.aliased[:, None]
        spread = np.where(x.any(axis=1), x.std(axis=1), 1.0)[:, None]
        x = np.vstack((np.ones(self.frame.n), x / spread))
        found = self._decided_by_one(np.linalg.pinv(x @ x.T, 1e-12), x, np.ones(self.frame.n))[1:]
        information = np.linalg.pinv(covariance * spread * spread.T, 1e-14)
        sizes, directions = np.linalg.eigh(found.T @ information @ found)
        return found @ (directions[:, sizes > 1e-9] / np.sqrt(sizes[sizes > 1e-9])) / spread

    def _decided_by_one(self, covariance: Array, x: Array, weight: Array) -> Array:
        spread = np.sqrt(np.maximum(covariance.diagonal(), 0))
        spread[spread == 0] = 1.0
        sizes, directions = np.linalg.eigh(covariance / np.outer(spread, spread))
        root = spread[:, None] * directions * np.sqrt(np.maximum(sizes, 0))
        white = root.T @ x * np.sqrt(weight)
        groups = (
            self.sampling.units if self.sampling else np.arange(self.frame.n) if self.groups is None else self.groups
        )
        found = [root[:, :0]]
        for group in np.flatnonzero(np.bincount(groups, (white**2).sum(axis=0)) > 1 - 1e-6):
            own = white[:, groups == group]
            shares, directions = np.linalg.eigh(own @ own.T)
            found.append(root @ directions[:, shares > 1 - 1e-6])
        return np.hstack(found)

    def lacks_error(self, rows: Array, jointly: bool = False) -> Array:
        """Which combinations of the coefficients have no robust error; ``jointly``, of all that these span."""
        if not self.method.robust:
            return np.zeros(len(rows), bool)
        if jointly and self._lone.size:
            reach = rows @ self._lone
            rows = np.linalg.lstsq(rows @ self.fit.covariance @ rows.T, reach)[0].T @ rows
            return (rows @ self._lone).diagonal() > MOST_UNSEEN
        variance = ((rows @ self.fit.covariance) * rows).sum(axis=1)
        return (((rows @ self._lone) ** 2).sum(axis=1) > MOST_UNSEEN * variance) & (variance > 0)

    @property
    def df(self) -> float:
        """For t and F; infinite where the normal and χ² serve."""
        if self.sampling is not None and not self.method.timed:
            return spare if (spare := self.sampling.df + 1 - self.fit.rank) > 0 else math.nan
        return self.frame.n - self.fit.rank if self.method.estimates_dispersion and not self.method.robust else math.inf

    def unsupported(self, x: Array) -> Array:
        """Which rows of a new design break a relation that aliased some terms, so that the fit says nothing of them."""
        aliased = self.fit.aliased
        if not self.method.has_intercept or aliased.all() or not aliased.any():
            return np.zeros(x.shape[1], bool)
        own = self.matrix()
        sizes = np.abs(own).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1.0
        own, x = own / sizes, x / sizes
        relation = np.linalg.lstsq(own[~aliased].T, own[aliased].T)[0].T
        return (np.abs(x[aliased] - relation @ x[~aliased]) > 1e-6 * np.abs(x).max(axis=0)).any(axis=0)

    def contrasts(self, rows: Array, profile: bool | None = None) -> Estimates:
        """Linear combinations of the coefficients, one a row."""
        fit = self.fit
        missing = fit.unbounded(rows) | (rows[:, fit.aliased] != 0).any(axis=1)
        estimate, variance = (
            np.where(missing, np.nan, v)
            for v in (rows @ fit.coefficients, ((rows @ self.covariance) * rows).sum(axis=1))
        )
        variance[self.lacks_error(rows)] = np.nan
        found = wald(estimate, variance, self.df, self.method.conf_level)
        wanted = variance > 0
        if (
            (self.method.profile if profile is None else profile)
            and fit.peak
            and fit.transform is not None
            and wanted.any()
        ):
            own = rows[wanted] @ fit.transform
            found.conf_low[wanted], found.conf_high[wanted] = fit.peak.limits(own, self.method.conf_level)
            found.p_value[wanted] = fit.peak.p_values(own)
        return found

    @cached_property
    def coefficients(self) -> Estimates:
        return self.contrasts(np.eye(len(self.design.columns)))


def merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Each term once, main effects first."""
    first: dict[frozenset, Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return tuple(sorted(first.values(), key=len))
