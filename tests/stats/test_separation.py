"""Every estimator calls unbounded just the coefficients that a linear programme does (Konis, 2007)."""

import numpy as np
import pytest
from scipy import optimize, special

from cardiostat.stats.cox import RiskSets, fit_cox
from cardiostat.stats.families import Family, fit_family
from cardiostat.stats.logistic import fit_conditional, fit_logistic


def by_linear_programme(gains, held=None):
    """Can a coefficient move while no row of ``gains`` loses, and no row of ``held`` changes?"""
    gains = np.unique(gains, axis=0)
    equal = {} if held is None else {"A_eq": held, "b_eq": np.zeros(len(held))}

    def moves(direction):
        return optimize.linprog(-direction, -gains, np.zeros(len(gains)), bounds=(-1, 1), **equal).fun < -1e-7

    return [moves(unit) or moves(-unit) for unit in np.eye(gains.shape[1])]


def fit_and_answer(estimator, x, y, rng):
    """``x`` is terms × rows, the intercept first."""
    weights = rng.lognormal(0, 1, len(y)) if "weighted" in estimator else None
    weights = None if weights is None else weights / weights.mean()
    name = estimator.removeprefix("weighted ")
    if name == "cox":
        times = rng.integers(1, 12, len(y)) * 1.0
        fit = fit_cox(x[1:].copy(), RiskSets(times, y, None, weights, True), None)
        pairs = (y[:, None] == 1) & (times[:, None] <= times)
    elif name == "conditional":
        sets = np.arange(len(y)) // 6
        mixed = np.isin(np.bincount(sets, y), [0, 6], invert=True)[sets]
        x, y, sets = x[:, mixed], y[mixed], np.unique(sets[mixed], return_inverse=True)[1]
        fit = fit_conditional(x[1:], y, sets)
        pairs = (y[:, None] > y) & (sets[:, None] == sets)
    elif name == "logit":
        fit = fit_logistic(x, y, weights=weights)
    else:
        family = Family("poisson", "log") if name == "poisson" else Family("binomial", name)
        fit = fit_family(x, y, family, intercept=True, offset=None, weights=weights)
    if name in ("cox", "conditional"):
        rows = x[1:][~fit.aliased].T
        return fit, by_linear_programme((rows[:, None] - rows)[pairs])
    rows = x[~fit.aliased].T
    if name == "poisson":
        return fit, by_linear_programme(-rows[y == 0], rows[y == 1])
    return fit, by_linear_programme(rows * (2 * y - 1)[:, None])


ESTIMATORS = ["logit", "probit", "cloglog", "poisson", "conditional", "cox"]
ESTIMATORS += ["weighted logit", "weighted probit", "weighted poisson", "weighted cox"]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_small_sparse_cohorts(estimator, seeds=range(20)):
    separated = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        x = np.vstack((np.ones(24), rng.random((4, 24)) < 0.2, rng.normal(size=(seed % 3, 24))))
        y = (rng.random(24) < special.expit(2 * x[1] - 2 * x[2] - 0.5)).astype(float)
        fit, expected = fit_and_answer(estimator, x, y, rng)
        assert fit.separated[~fit.aliased].tolist() == expected, seed
        separated += any(expected)
    assert 0 < separated < len(seeds)


def large_fit(estimator, x, y, rng):
    weights = rng.uniform(0.2, 1.8, len(y)) if "weighted" in estimator else None
    name = estimator.removeprefix("weighted ")
    if name == "cox":
        return fit_cox(x[1:].copy(), RiskSets(rng.exponential(size=len(y)), y, None, weights, True), None)
    if name == "conditional":
        return fit_conditional(x[1:], y, np.arange(len(y)) // 4)
    if name == "logit":
        return fit_logistic(x, y, weights=weights)
    family = Family("poisson", "log") if name == "poisson" else Family("binomial", name)
    return fit_family(x, y, family, intercept=True, offset=None, weights=weights)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_rare_flag_in_a_large_cohort_and_a_typing_slip(estimator, rng, n=20_000):
    """Three holders of a flag, none with the event, have no estimate. A slip of 10,000 SDs still has one."""
    y = np.tile([1.0, 0, 0, 0], n // 4)
    flag = np.isin(np.arange(n), [1, 6, 11])
    marker = rng.normal(size=n)
    marker[[2, 4]] = 1e4
    fit = large_fit(estimator, np.vstack((np.ones(n), marker, flag)), y, rng)
    assert fit.separated[-2:].tolist() == [False, True]
