"""A model's design with one variable set to other values."""

from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.data.column import Column
from cardiostat.data.formula.design import reference_level
from cardiostat.data.formula.evaluate import evaluate_term
from cardiostat.data.formula.syntax import Node, names_in
from cardiostat.data.formula.values import Curve
from cardiostat.data.model_frame import ModelFrame
from cardiostat.models.model import Estimates, Model, wald


@dataclass(frozen=True)
class _Altered:
    frame: ModelFrame
    name: str
    values: Array
    is_raw = False
    weights = None

    def column(self, name: str, kind: str | None = None) -> Column:
        if name == self.name:
            return replace(self.frame.column(name, "continuous"), values=self.values)
        own = self.frame.column(name, kind)
        return own if len(self.values) == self.frame.n else _typical(own, len(self.values), self.frame)


def _typical(value: Column, count: int, frame: ModelFrame) -> Column:
    usual: float
    if value.is_factor:
        usual = value.variable.levels.index(reference_level(value.variable))
    else:
        usual = frame.sample(value.values).where(~value.missing()).median()
    return replace(value, values=np.full(count, usual, value.values.dtype))


def design_at(model: Model, name: str, values: Array, everyone: bool = False) -> Array:
    """With the column at these values, and the rest as observed (``everyone``) or at their medians and references."""
    frame, found = model.frame, {}
    padded = values if everyone or len(values) != frame.n else np.append(values, values[0])
    for node in dict.fromkeys(node for term in model.terms for node in term):
        own = frame.values[node]
        if name in names_in(node) or (isinstance(own, Curve) and not everyone):
            found[node] = evaluate_term(node, _Altered(frame, name, padded), frame.inputs.learnt)
        else:
            found[node] = own if everyone or isinstance(own, Curve) else _typical(own, len(padded), frame)
    return model.design.matrix(found, len(padded))[:, : len(values)]


def design_at_level(model: Model, node: Node, level: str) -> Array:
    own = model.frame.values[node]
    everyone = replace(own, values=np.full(model.frame.n, own.variable.levels.index(level)))
    return model.design.matrix(model.frame.values | {node: everyone}, model.frame.n)


def design_raised(model: Model, name: str, step: float) -> Array:
    return design_at(model, name, model.frame.column(name, "continuous").values + step, everyone=True)


def difference_and_gradient(
    model: Model, exposed: Array, unexposed: Array, among: Array | slice = slice(None)
) -> tuple[float, Array]:
    """The mean risk of some rows under one design less that under another, with its gradient in the coefficients.

    The gradient is missing where the delta method gives no error.
    """
    shares = np.zeros(model.frame.n)
    shares[among] = 1.0 if model.weights is None else model.weights[among]
    shares /= shares.sum()
    difference, gradient = 0.0, np.zeros(len(exposed))
    for sign, x in ((1, exposed), (-1, unexposed)):
        risk = model.method.family.mean(model.linear_predictor(x))
        difference += sign * float(shares @ risk)
        gradient += sign * x @ (shares * risk * (1 - risk))
    change = (exposed - unexposed)[:, among]
    if change[model.fit.aliased].any():
        difference = np.nan
    # A separated level's risk is 0 or 1, which the delta method would take as known exactly.
    if model.fit.unbounded(change.T).all() or model.lacks_error(gradient[None])[0]:
        gradient[:] = np.nan
    return difference, gradient


def risk_difference(model: Model, exposed: Array, unexposed: Array) -> Estimates:
    """The mean risk under one design less that under another, with its error by the delta method."""
    difference, gradient = difference_and_gradient(model, exposed, unexposed)
    variance = float(gradient @ model.covariance @ gradient)
    return wald(
        np.array([difference]),
        np.array([variance if variance > 1e-14 * difference**2 else np.nan]),
        model.df,
        model.method.conf_level,
    )
