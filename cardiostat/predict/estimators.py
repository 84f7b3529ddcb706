"""The classifiers that scikit-learn lacks, or fits otherwise than R does. Matrices are rows × columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.stats import newton
from cardiostat.stats.logistic import fit_logistic
from cardiostat.stats.regression import RegressionFit
from cardiostat.stats.shrinkage import Shrunk

FAR = 25.0  # log odds

LARGE_CONSTANT = 1_000.0


def both_risks(odds: Array) -> Array:
    """Rows × 2. Past log odds of 37 a risk rounds to 1, and patients would tie; so far ones are drawn in, in order."""
    size = np.abs(odds)
    if (size > FAR).any():
        odds = np.sign(odds) * (np.minimum(size, FAR) + np.log1p(np.maximum(size - FAR, 0)) / 4)
    risk = special.expit(odds)
    return np.column_stack((1 - risk, risk))


class Linear:
    """A model whose log odds are ``coefficients`` (intercept first) times the columns."""

    coefficients: Array
    likelihood: RegressionFit | None = None  # where there are Wald limits
    separated = False

    def decision_function(self, x: Array) -> Array:
        return self.coefficients[0] + x @ self.coefficients[1:]

    def predict_proba(self, x: Array) -> Array:
        return both_risks(self.decision_function(x))


def with_intercept(x: Array) -> Array:
    """Terms × rows, as the solver takes them."""
    design = np.empty((x.shape[1] + 1, len(x)))
    design[0], design[1:] = 1.0, x.T
    return design


@dataclass
class Logistic(Linear):
    firth: bool = False

    def fit(self, x: Array, y: Array, sample_weight: Array | None = None) -> Self:
        try:
            fit = fit_logistic(with_intercept(x), y * 1.0, weights=sample_weight, firth=self.firth, overwrite=True)
        except DataError:  # no limit was found, but the way toward it still predicts
            self.coefficients, self.separated = Ridge(1e-9).fit(x, y, sample_weight).coefficients, True
            return self
        self.coefficients, self.separated = fit.coefficients, bool(fit.flat.size)
        self.likelihood = replace(fit, peak=None) if sample_weight is None else None
        return self


@dataclass
class _Penalised(Linear):
    """``penalty`` is glmnet's lambda: it weighs against the mean loss, on standardised columns."""

    penalty: float = 0.01

    def _solve(self, z: Array, y: Array, weights: Array | None, strength: float) -> Array:
        raise NotImplementedError

    def fit(self, x: Array, y: Array, sample_weight: Array | None = None) -> Self:
        if not self.penalty > 0:
            raise ValueError(f"penalty must be above 0, not {self.penalty}")
        centre, spread = x.mean(axis=0), x.std(axis=0)
        spread[spread == 0] = 1.0
        total = len(y) if sample_weight is None else sample_weight.sum()
        found = self._solve((x - centre) / spread, y * 1.0, sample_weight, self.penalty * total)
        slopes = found[1:] / spread
        self.coefficients = np.append(found[0] - slopes @ centre, slopes)
        return self


class Ridge(_Penalised):
    def _solve(self, z: Array, y: Array, weights: Array | None, strength: float) -> Array:
        # With more columns than rows, the solution lies in the span of the rows.
        span = np.linalg.qr(z.T)[0] if z.shape[1] > len(z) else None
        design = with_intercept(z if span is None else z @ span)
        problem = Shrunk(newton.Problem(design, y, weights), np.append(0.0, np.full(len(design) - 1, strength)))
        found = newton.fit(problem, np.zeros((1, len(design)))).coefficients[0]
        return found if span is None else np.append(found[0], span @ found[1:])


def lasso_coefficients(z: Array, y: Array, weights: Array | None, strength: float) -> Array:
    from sklearn.linear_model import LogisticRegression

    # liblinear penalises the intercept too; a large constant column makes that negligible.
    model = LogisticRegression(l1_ratio=1, fit_intercept=False, tol=1e-6, random_state=0)
    if hasattr(model, "alpha"):  # scikit-learn 1.10 deprecates both C and liblinear
        model.set_params(alpha=strength, solver="newton-cd")
    else:
        model.set_params(C=1 / strength, solver="liblinear")
    found = model.fit(np.column_stack((z, np.full(len(z), LARGE_CONSTANT))), y, weights).coef_[0]
    return np.append(LARGE_CONSTANT * found[-1], found[:-1])


class Lasso(_Penalised):
    def _solve(self, z: Array, y: Array, weights: Array | None, strength: float) -> Array:
        return lasso_coefficients(z, y, weights, strength)


@dataclass
class MixedBayes:
    """Naive Bayes with Bernoulli indicators and normal amounts."""

    alpha: float = 1.0

    def fit(self, x: Array, y: Array, sample_weight: Array | None = None) -> Self:
        from sklearn.naive_bayes import BernoulliNB, GaussianNB

        binary, share = np.isin(x, (0, 1)).all(axis=0), np.average(y, weights=sample_weight)
        kinds = ((binary, BernoulliNB(alpha=self.alpha, binarize=0.5)), (~binary, GaussianNB(var_smoothing=1e-6)))
        self.parts: list[tuple[Any, Any]] = [
            (own, model.fit(x[:, own], y, sample_weight)) for own, model in kinds if own.any()
        ]
        self.prior = special.logit(share)
        return self

    def predict_proba(self, x: Array) -> Array:
        evidence = (np.diff(model.predict_joint_log_proba(x[:, own]))[:, 0] - self.prior for own, model in self.parts)
        return both_risks(self.prior + sum(evidence))
