"""Tests of a model against a smaller one on the same rows."""

import math

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.data.formula.syntax import Name, Node, names_in
from cardiostat.data.formula.terms import Term
from cardiostat.data.formula.values import Curve
from cardiostat.models.model import Model
from cardiostat.models.pooled import Pooled
from cardiostat.stats.basis import condition
from cardiostat.stats.estimate import Estimate
from cardiostat.stats.pooling import pooled_wald
from cardiostat.stats.profile import null_space


def _embedding(larger: Model, smaller: Model) -> Array:
    """The larger model's coefficients that make each of the smaller one's columns."""
    basis, inner = condition(larger.matrix(), larger.design.intercept), smaller.matrix()[~smaller.fit.aliased]
    solution = np.linalg.lstsq(basis.columns.T, inner.T)[0]
    if (np.linalg.norm(solution.T @ basis.columns - inner, axis=1) > 1e-6 * np.linalg.norm(inner, axis=1)).any():
        raise DataError("The models are not nested: the smaller has a term that the larger lacks. Compare them by AIC.")
    embedding = np.zeros((len(basis.kept), len(inner)))
    embedding[basis.kept] = basis.transform @ solution
    return embedding


def _restricted(larger: Model, smaller: Model) -> tuple[Array, Array] | None:
    """What the smaller model sets to 0, with its covariance, in each copy; None if that has no estimate."""
    fit = larger.fit
    kept = ~fit.aliased
    scales = fit.scales[kept] if fit.scales is not None else 1.0
    rows = np.zeros((fit.rank - smaller.fit.rank, len(kept)))
    rows[:, kept] = null_space(_embedding(larger, smaller)[kept].T / scales).T / scales
    variances = np.array([rows @ own.covariance @ rows.T for own in larger.copies])
    if fit.unbounded(rows).any() or not np.isfinite(variances).all() or np.linalg.cond(variances).max() > 1e12:
        return None
    if larger.copies[0].lacks_error(rows, jointly=True).any():
        return None
    return np.array([rows @ own.fit.coefficients for own in larger.copies]), variances


def denominator_df(model: Model) -> float:
    """For an F test; infinite where χ² serves. A Cox model's limits are normal, but survey's regTermTest has an F."""
    if model.sampling is None:
        return model.df
    residual_df = model.sampling.df + 1 - model.fit.rank
    return residual_df if residual_df > 0 else math.nan


def referred(name: str, statistic: float, df: int, residual_df: float) -> Estimate:
    """A χ² statistic with its p-value; as an F if the ``residual_df`` are finite."""
    if math.isinf(residual_df):
        return Estimate(name, statistic=statistic, df=df, p_value=special.chdtrc(df, statistic))
    f = statistic / df
    return Estimate(name, statistic=f, df=df, p_value=special.fdtrc(df, residual_df, f), df_denominator=residual_df)


def compare(larger: Model, smaller: Model, check: bool = False, fullest: Model | None = None) -> Estimate:
    """By likelihood ratio where the likelihood holds; by F where a dispersion is estimated; else by Wald's test.

    As in R, an F test takes its dispersion from the ``fullest`` model of the table that it stands in.
    """
    method, fit, df = larger.method, larger.fit, larger.fit.rank - smaller.fit.rank
    name = "Wald test" if method.robust else "F test" if method.estimates_dispersion else "likelihood-ratio test"
    name = "penalised " * method.firth + "design-based " * bool(method.design) + name
    if check:
        _embedding(larger, smaller)
    if df <= 0:
        return Estimate(name, df=0)
    if isinstance(larger, Pooled):
        found = _restricted(larger, smaller)
        return Estimate("pooled Wald test (D1)", df=df) if found is None else pooled_wald(*found, larger.complete_df)
    if method.robust:
        found = _restricted(larger, smaller)
        statistic = math.nan if found is None else float(found[0][0] @ np.linalg.solve(found[1][0], found[0][0]))
    elif method.firth and fit.peak and fit.transform is not None:
        span = np.linalg.solve(fit.transform[~fit.aliased], _embedding(larger, smaller)[~fit.aliased])
        statistic = fit.peak.loss_within(np.linalg.qr(span)[0])
    else:
        statistic = max(smaller.fit.deviance - fit.deviance, 0.0)
    if method.robust or not method.estimates_dispersion:
        return referred(name, statistic, df, denominator_df(larger))
    fullest = fullest or larger
    dispersion = fullest.pearson_dispersion
    return referred(name, statistic / dispersion if dispersion > 0 else math.nan, df, fullest.df)


def term_test(model: Model, term: Term) -> Estimate:
    """The term, in the model without any interaction that contains it: car's type II."""
    others = [other for other in model.terms if not set(term) <= set(other)]
    larger = model if len(others) + 1 == len(model.terms) else model.with_terms([*others, term])
    return compare(larger, model.with_terms(others), fullest=model)


def curve_nodes(model: Model, name: str) -> list[Node]:
    """The continuous expressions of this column alone."""
    nodes = dict.fromkeys(node for term in model.terms for node in term)
    return [node for node in nodes if set(names_in(node)) == {name} and not model.frame.values[node].is_factor]


def nonlinearity(model: Model, name: str) -> Estimate | None:
    """The model against one in which this column is a straight line; None if it is no curve."""
    nodes, line = curve_nodes(model, name), Name(name)
    if not any(isinstance(model.frame.values[node], Curve) for node in nodes) and len(nodes) < 2:
        return None
    terms = [tuple(dict.fromkeys(line if node in nodes else node for node in term)) for term in model.terms]
    try:
        return compare(
            model, model.with_terms(terms, lambda frame: {line: frame.column(name, "continuous")}), check=True
        )
    except DataError:  # as for ns(log(x), 3), which holds no straight line in x
        return None
