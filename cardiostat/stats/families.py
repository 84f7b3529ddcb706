"""Generalised linear models other than the logistic, fitted by statsmodels."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.stats import newton
from cardiostat.stats.basis import condition
from cardiostat.stats.regression import RegressionFit, peak_or_limit, without_terms

_FAMILIES = {"binomial": "Binomial", "poisson": "Poisson", "quasipoisson": "Poisson", "gaussian": "Gaussian"}
_LINKS = {"logit": "Logit", "log": "Log", "identity": "Identity", "probit": "Probit", "cloglog": "CLogLog"}


@dataclass(frozen=True)
class Family:
    name: str = "binomial"
    link: str = "logit"

    def statsmodels(self) -> Any:
        from statsmodels.genmod import families

        return getattr(families, _FAMILIES[self.name])(getattr(families.links, _LINKS[self.link])(), check_link=False)

    def mean(self, eta: Array) -> Array:
        return special.expit(eta) if self.link == "logit" else self.statsmodels().link.inverse(eta)

    def working(self, eta: Array, y: Array) -> tuple[Array, Array]:
        """Each row's multiplier in the score, and its weight in the information."""
        mean = self.mean(eta)
        if self.link == "logit":
            return y - mean, mean * (1 - mean)
        family = self.statsmodels()
        slope = family.link.inverse_deriv(eta)
        ratio = slope / np.maximum(family.variance(mean), 1e-300)
        return (y - mean) * ratio, slope * ratio


@dataclass(frozen=True)
class FamilyProblem:
    """The likelihood again, for profiling."""

    x: Array
    y: Array
    offset: Array
    weights: Array
    family: Family

    def of(self, models: Array) -> "FamilyProblem":
        return self

    def evaluate(self, coefficients: Array) -> newton.Derivatives:
        family, parts = self.family.statsmodels(), []
        with np.errstate(all="ignore"):
            etas = coefficients @ self.x + self.offset
            # A mean that underflows to 0 would make the deviance undefined.
            for eta in np.maximum(etas, -600) if self.family.link == "log" else etas:
                multiplier, weight = (part * self.weights for part in self.family.working(eta, self.y))
                deviance = family.deviance(self.y, self.family.mean(eta), self.weights)
                parts.append((deviance, self.x @ multiplier, (self.x * weight) @ self.x.T))
        deviances, scores, informations = map(np.array, zip(*parts, strict=True))
        return deviances, scores, informations


def fit_family(
    design: Array, y: Array, family: Family, *, intercept: bool, offset: Array | None, weights: Array | None = None
) -> RegressionFit:
    """The covariance is for a dispersion of 1."""
    from statsmodels.genmod.generalized_linear_model import GLM

    shift, weights = np.zeros(len(y)) if offset is None else offset, np.ones(len(y)) if weights is None else weights
    if not design.any():
        mean = family.mean(shift)
        # With no terms, these links give a mean of 0 or a risk of 1, which statsmodels would move just inside.
        rules_out_data = ((mean <= 0) & (y > 0)) | ((mean >= 1) & (y < 1) & (family.name == "binomial"))
        if family.name != "gaussian" and rules_out_data.any():
            return without_terms(len(design), np.inf)
        return without_terms(len(design), family.statsmodels().deviance(y, mean, weights))
    basis, start = condition(design, intercept), None
    if intercept and (family.name, family.link) not in (("poisson", "log"), ("gaussian", "identity")):
        start = np.eye(len(basis.columns))[0] * (family.statsmodels().link(y.mean()) - shift.mean())
    # The deviance and the information carry the outcome's units, so each tolerance must too.
    size = 1.0 if family.name == "binomial" else float(np.abs(y).mean()) or 1.0
    small = min(size, 1.0) ** (2 if family.name == "gaussian" else 1)
    powers = {"log": 2, "identity": 0} if family.name == "gaussian" else {"log": 1, "identity": -1}
    usual_weight = (
        1.0 if family.name == "binomial" or family == Family("poisson", "log") else size ** powers[family.link]
    )
    problem = FamilyProblem(basis.columns, y, shift, weights, family)
    is_rate = _FAMILIES[family.name] == "Poisson" and family.link == "log"
    unrestricted = is_rate or family.link in ("probit", "cloglog")  # every linear predictor gives a possible mean

    def is_peak(theta: Array) -> bool:
        with np.errstate(all="ignore"):
            mean = family.mean(theta @ basis.columns + shift)
        impossible = family.name != "gaussian" and (mean.min() < 0 or (family.name == "binomial" and mean.max() > 1))
        (deviance,), (score,), (information,) = problem.evaluate(theta[None])
        if impossible or not (np.isfinite(deviance) and np.isfinite(information).all()):
            return False
        return bool(abs(score @ np.linalg.lstsq(information, score)[0]) < 1e-6 * (small + deviance))

    try:
        # statsmodels warns of separation and of its domain; both are judged below.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            model = GLM(y, basis.columns.T, family.statsmodels(), offset=shift, var_weights=weights, hasconst=intercept)
            theta = model.fit(start, maxiter=200, tol=1e-14 * small, rtol=1e-13, scale=1.0).params
    except (ValueError, np.linalg.LinAlgError):
        theta = np.full(len(basis.columns), np.nan)
    if unrestricted and not is_peak(theta):
        # Under separation statsmodels runs on until the means underflow. Our solver stops once it only drifts.
        first = np.zeros((1, len(basis.columns)))
        if intercept and is_rate:
            first[0, 0] = np.log(size) - shift.mean()
        theta = newton.fit(problem, first).coefficients[0]
    if not is_peak(theta):
        other_link = 'Use the default link; for risks, use table2 with measure="RR" or measure="RD".'
        raise DataError(
            f"The {family.name} model with the {family.link} link has no valid fit to these data. "
            + ("Use fewer terms, or merge rare levels." if unrestricted else other_link)
        )
    deviance, _, information = problem.evaluate(theta[None])
    # statsmodels calls a separated fit converged. Only a linear model cannot be separated.
    stopped = newton.Fits(theta[None], deviance, information, np.array([family == Family("gaussian", "identity")]))
    return peak_or_limit(
        basis, stopped, lambda x, more: FamilyProblem(x, y, shift + more, weights, family), usual_weight
    )
