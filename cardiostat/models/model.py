"""A regression model fitted to a model frame: its estimates, tests and findings."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import FormulaError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural, quoted
from cardiostat.data.formula.design import Design, plan_design
from cardiostat.data.formula.terms import Term
from cardiostat.data.model_frame import ModelFrame, total_offset
from cardiostat.stats.estimate import critical
from cardiostat.stats.logistic import LogisticFit, fit_logistic

ENOUGH_EVENTS = 10


@dataclass(frozen=True)
class Coefficients:
    """On the link scale, with NaN where a term has no estimate."""

    estimate: Array
    std_error: Array
    conf_low: Array
    conf_high: Array
    p_value: Array


@dataclass(frozen=True)
class Model:
    frame: ModelFrame
    y: Array
    design: Design
    conf_level: float

    def _fit(self, design: Design) -> LogisticFit:
        offset = total_offset(self.frame.formula, self.frame.values)
        return fit_logistic(
            design.matrix(self.frame.values, self.frame.n), self.y, intercept=design.intercept, offset=offset
        )

    @cached_property
    def fit(self) -> LogisticFit:
        return self._fit(self.design)

    def with_terms(self, terms: list[Term]) -> "Model":
        """Another model on the same rows."""
        return replace(self, design=plan_design(replace(self.frame.formula, terms=tuple(terms)), self.frame.values))

    @cached_property
    def coefficients(self) -> Coefficients:
        fit = self.fit
        estimate = np.where(fit.estimable, fit.coefficients, np.nan)
        error = np.sqrt(np.where(fit.estimable, fit.covariance.diagonal(), np.nan))
        reach = critical(self.conf_level) * error
        return Coefficients(
            estimate, error, estimate - reach, estimate + reach, 2 * special.ndtr(-np.abs(estimate / error))
        )

    def term_p(self, term: Term) -> float:
        """The likelihood-ratio test of a term, in the model without any interaction that contains it."""
        others = [other for other in self.design.spans() if not set(term) <= set(other)]
        whole = len(others) + 1 == len(self.design.spans())
        larger, smaller = (self if whole else self.with_terms([*others, term])).fit, self.with_terms(others).fit
        df = larger.rank - smaller.rank
        return special.chdtrc(df, max(smaller.deviance - larger.deviance, 0.0)) if df else math.nan

    def _named(self, flags: Array) -> tuple[tuple[str, ...], str]:
        """The variables of the flagged columns, and a phrase for those columns."""
        columns = [column for column, flag in zip(self.design.columns, flags, strict=True) if flag and column.pieces]
        variables = dict.fromkeys(piece.variable.name for column in columns for piece in column.pieces)
        shown = (f"{c.variable} = {c.level}" if c.level and c.name != c.variable else c.variable for c in columns)
        return tuple(variables), quoted(dict.fromkeys(shown))

    def findings(self) -> list[Finding]:
        fit, findings = self.fit, []
        if fit.aliased.any():
            variables, terms = self._named(fit.aliased)
            message = f"No estimate for {terms}: aliased, which means fixed by the terms before it. Leave one out."
            findings.append(Finding("aliased", variables, message))
        if fit.separated.any():
            variables, terms = self._named(fit.separated)
            message = (
                f"No finite estimate for {terms}: separation, which means that some patients' outcomes are predicted "
                'perfectly. Merge rare levels, or pass method="firth".'
            )
            findings.append(Finding("separation", variables, message))
        fewer, parameters = int(min(self.y.sum(), len(self.y) - self.y.sum())), fit.rank - self.design.intercept
        if fewer < ENOUGH_EVENTS * parameters:
            message = (
                f"The rarer outcome has {plural(fewer, 'patient')} for {plural(parameters, 'coefficient')}, fewer than "
                f"{ENOUGH_EVENTS} each, so estimates may be too extreme. Use fewer terms."
            )
            findings.append(Finding("few-events", (self.frame.response.name,), message))
        return findings


def build_model(frame: ModelFrame, y: Array, conf_level: float) -> Model:
    design = plan_design(frame.formula, frame.values)
    if not design.columns:
        raise FormulaError(f"'{frame.formula.text}' has nothing to estimate. Add a term or the intercept.")
    return Model(frame, y.astype(float), design, conf_level)
