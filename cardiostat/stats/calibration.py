"""How predicted risks agree with observed outcomes."""

import math

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats import newton, splines
from cardiostat.stats.estimate import Estimate, critical, wilson_interval
from cardiostat.stats.logistic import fit_logistic


def _tally(risk: Array, y: Array, count: int) -> tuple[Array, Array, Array]:
    """Rows, expected events and observed events in quantile groups. Equal risks share a group."""
    rounded = risk.round(12)
    edges = np.unique(np.quantile(rounded, np.arange(1, count) / count))
    group = np.unique(np.searchsorted(edges, rounded), return_inverse=True)[1]
    return np.bincount(group), np.bincount(group, risk), np.bincount(group, y)


def in_groups(risk: Array, y: Array, count: int = 10) -> Array:
    """Four rows: each group's mean risk, and its observed share with Wilson's 95% limits."""
    n, expected, observed = _tally(risk, y, count)
    limits = np.array(
        [wilson_interval(share, size, critical(0.95)) for share, size in zip(observed / n, n, strict=True)]
    )
    return np.vstack((expected / n, observed / n, limits.T))


def hosmer_lemeshow(risk: Array, y: Array, count: int = 10) -> Estimate:
    n, expected, observed = _tally(risk, y, count)
    statistic, df = ((observed - expected) ** 2 / np.maximum(expected * (1 - expected / n), 1e-12)).sum(), len(n) - 2
    return Estimate("Hosmer-Lemeshow test", statistic=statistic, df=df, p_value=special.chdtrc(df, statistic))


def log_odds(risk: Array) -> Array:
    """A risk of exactly 0 or 1, as a tree gives, counts as half a patient from it, or as the nearest other risk."""
    # Risks round to 1 long before they round to 0, so one limit serves both ends.
    low, high = risk < 1e-15, risk > 1 - 1e-15
    odds, half = special.logit(np.where(low | high, 0.5, risk)), special.logit(0.5 / risk.shape[-1])
    return np.where(low, min(half, odds.min()), np.where(high, max(-half, odds.max()), odds))


def recalibrate(odds: Array, y: Array, weights: Array | None = None) -> tuple[newton.Fits, newton.Fits]:
    """For each row of log odds (models × patients): the line through them, and the shift that fits with slope 1."""
    ones, y = np.ones((1, len(y))), y.astype(float)
    # Far from its peak a likelihood is too flat for Newton's method, so wild log odds start from a lower slope.
    slope = np.minimum(1.0, 12 / np.maximum(np.abs(odds).max(axis=1), 1.0))
    line = newton.fit(newton.Problem(ones, y, weights, own=odds), np.column_stack((0 * slope, slope)), settled_at=1e-4)
    line.converged[np.ptp(odds, axis=1) < 1e-9] = False
    return line, newton.fit(newton.Problem(ones, y, weights, offset=odds), np.zeros((len(odds), 1)), settled_at=1e-4)


def smooth(risk: Array, y: Array, weights: Array) -> Array:
    """Four rows: risks; the observed share at each, by a spline in the log odds; and its 95% limits."""
    odds = log_odds(risk)
    low, high = special.expit(np.quantile(odds, [0.005, 0.995]))
    grid = special.logit(np.linspace(low, high, 120))
    rarer = min(weights @ y, weights @ (1 - y))
    knots = splines.harrell_knots(odds, 3 if rarer < 100 else 4 if rarer < 1000 else 5)

    def design(x: Array) -> Array:
        return np.vstack(
            (np.ones(len(x)), splines.restricted_cubic(x, knots).T if len(knots) > 2 and rarer >= 20 else x)
        )

    fit, at = fit_logistic(design(odds), y.astype(float), weights=weights), design(grid)
    reach = critical(0.95) * np.sqrt(np.maximum(((fit.covariance @ at) * at).sum(axis=0), 0))
    fitted, reach = fit.coefficients @ at, reach * (math.nan if fit.flat.size else 1.0)
    return special.expit(np.vstack((grid, fitted, fitted - reach, fitted + reach)))


def lowess(risk: Array, y: Array, at: Array) -> Array:
    """The observed share at these risks by R's ``lowess(iter = 0)``, which rms draws; missing beyond the data."""
    from statsmodels.nonparametric.smoothers_lowess import lowess as smooth_line

    if not np.ptp(risk) > 1e-12:
        return np.full(len(at), np.nan)
    with np.errstate(all="ignore"):
        risks, shares = smooth_line(y, risk, frac=2 / 3, it=0, delta=0.01 * np.ptp(risk)).T
    # Refitted risks that should equal an end of the grid may miss it by rounding.
    inside = (at > risks[0] - 1e-9) & (at < risks[-1] + 1e-9)
    return np.where(inside, np.interp(at, risks, shares), np.nan)


def net_benefit(risk: Array, y: Array, weights: Array, thresholds: Array) -> Array:
    """True positives less false positives at the odds of each threshold, a patient (Vickers and Elkin, 2006)."""
    passed = np.searchsorted(thresholds, risk, "right")
    true, false = (
        np.cumsum(np.bincount(passed, weights * side, len(thresholds) + 1)[::-1])[-2::-1] for side in (y, 1 - y)
    )
    return (true - false * thresholds / (1 - thresholds)) / weights.sum()
