"""A score's test where patients repeat. The score itself, and its rank, are those of the rows."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.data.column import Column
from cardiostat.data.patients import Clusters
from cardiostat.describe.ranking.scores import METHODS, Score, amounts, as_codes, is_nominal
from cardiostat.describe.ranking.screen import feature_rows
from cardiostat.stats import auc, ranks, sampling
from cardiostat.stats.estimate import critical
from cardiostat.stats.logistic import fit_logistic
from cardiostat.stats.regression import sandwich


def _logistic(score: Score, column: Column, y: Array, adjusters: Array, clusters: Clusters) -> Score:
    """Wald's test and limits from clustered errors."""
    x = np.vstack((adjusters, feature_rows(column)))
    fit = fit_logistic(x, y * 1.0)
    tested = np.flatnonzero(fit.estimable & (np.arange(len(x)) >= len(adjusters)))
    if score.flag or len(tested) >= clusters.count():
        return score
    residuals = y - special.expit(fit.coefficients @ x)
    covariance = sandwich(fit.covariance, x * residuals, clusters.numbers)[np.ix_(tested, tested)]
    statistic = fit.coefficients[tested] @ np.linalg.pinv(covariance) @ fit.coefficients[tested]
    score = replace(score, p_value=special.chdtrc(len(tested), statistic))
    if len(column.levels) > 2:
        return score
    half_width = critical(0.95) * math.sqrt(covariance[0, 0])
    return replace(score, conf_low=score.score - half_width, conf_high=score.score + half_width)


def _regressors(column: Column, method: str) -> Array:
    """What the method sets the outcome against (terms × rows)."""
    values = amounts(column)
    if method in ("pearson", "cohens_d"):
        return values[None] / values.std()
    centred = ranks.midranks(values) / len(values) - 0.5
    has_squares = method == "spearman2" and len(np.unique(values)) > 2
    return np.array([centred, centred**2] if has_squares else [centred])


def clustered_score(
    score: Score, column: Column, y: Array, method: str, bins: int | None, adjusters: Array | None, clusters: Clusters
) -> Score:
    """Limits are given only where they have a clustered form: for the AUC and the logistic model."""
    if math.isnan(score.p_value):
        return score
    score = replace(score, conf_low=math.nan, conf_high=math.nan, p_value=math.nan)
    known = ~column.missing()
    column, y, clusters = column.take(known), y[known], clusters.take(known)
    if clusters.count() < 2:
        return score
    if method == "logistic":
        return _logistic(score, column, y, np.ones((1, len(y))) if adjusters is None else adjusters[:, known], clusters)
    if method == "auc" and not is_nominal(column):
        area = auc.delong_clustered(amounts(column), y.astype(bool), clusters.numbers)
        return replace(score, conf_low=area.conf_low, conf_high=area.conf_high, p_value=area.p_value)
    if METHODS[method].binned or is_nominal(column) or len(column.levels) == 2:
        codes = pd.factorize(as_codes(column, y, bins)[0])[0]
        test = sampling.rao_scott(codes, y.astype(int), clusters.design())
    else:
        test = sampling.slopes_test(y * 1.0, _regressors(column, method), clusters.design(), "")
    return replace(score, p_value=test.p_value, shape=score.shape if test.p_value < 0.05 else "")
