"""Generalised linear models from a formula."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.errors import check_choice, check_fraction
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import level_percent
from cardiostat.core.result import Result
from cardiostat.core.table import Table
from cardiostat.data.cohort import Data, as_cohort
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.model_frame import model_frame, total_offset
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Scope, Several
from cardiostat.models.effects import Effect, EffectRow, EffectTable
from cardiostat.models.model import Model, build_model
from cardiostat.models.term_rows import term_rows

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """A fitted regression model."""

    model: Model
    outcome: Outcome
    index: pd.Index
    findings: tuple[Finding, ...]

    def tidy(self, exponentiate: bool = False) -> pd.DataFrame:
        """One row a coefficient. ``exponentiate`` gives ratios; ``std_error`` stays on the link scale."""
        columns = self.model.design.columns
        names = {
            "term": [c.name for c in columns],
            "variable": [c.variable for c in columns],
            "level": [c.level for c in columns],
        }
        frame = pd.DataFrame(names | vars(self.model.coefficients))
        if exponentiate:
            scaled = ["estimate", "conf_low", "conf_high"]
            with np.errstate(over="ignore"):
                frame[scaled] = np.exp(frame[scaled])
        return frame

    def glance(self) -> pd.DataFrame:
        model, fit, n = self.model, self.model.fit, self.model.frame.n
        row = {
            "n": n,
            "events": int(model.y.sum()),
            "event": self.outcome.event,
            "null_deviance": model.with_terms([]).fit.deviance,
            "deviance": fit.deviance,
            "df_residual": n - fit.rank,
            "log_lik": -fit.deviance / 2,
            "aic": fit.deviance + 2 * fit.rank,
            "bic": fit.deviance + math.log(n) * fit.rank,
        }
        return pd.DataFrame([row])

    def predict(self, newdata: Data | None = None, type: Literal["response", "link"] = "response") -> pd.Series:
        """Each row's probability of the event, or its log odds; missing where an input is missing."""
        check_choice("type", type, ("response", "link"))
        frame = self.model.frame
        if newdata is None:
            values, unknown, index = frame.values, np.zeros(frame.n, bool), self.index
        else:
            (values, unknown), index = frame.inputs.evaluate(newdata), as_cohort(newdata).data.index
        link = self.model.fit.coefficients @ self.model.design.matrix(values, len(index))
        if (offset := total_offset(frame.formula, values)) is not None:
            link += offset
        link[unknown] = np.nan
        return pd.Series(special.expit(link) if type == "response" else link, index, name=type)

    def methods(self) -> str:
        return (
            f"Odds ratios are from the logistic model {self.model.frame.formula.text}, fitted to "
            f"{self.model.frame.n:,} complete rows, with Wald {level_percent(self.model.conf_level)} limits and Wald "
            f"p-values. {self.outcome.statement()}"
        )

    def _effects(self) -> EffectTable:
        model = self.model
        rows = [row for term in model.frame.formula.terms for row in term_rows(term, {"": model}, {})]
        if not rows:
            odds = Effect(*self.tidy(exponentiate=True).loc[0, ["estimate", "conf_low", "conf_high", "p_value"]])
            rows = [EffectRow("(Intercept)", None, "Baseline odds", model.frame.n, model.y.sum(), {"": odds})]
        caption = f"Odds ratios for {self.outcome.column.variable.running_title}"
        return EffectTable(tuple(rows), ("",), caption, self.methods(), model.conf_level, self.findings)

    def _table(self) -> Table:
        return self._effects().table()

    def plot(self, limits: tuple[float, float] | None = None) -> "Figure":
        """A forest plot of the coefficients."""
        return self._effects().plot(limits=limits)


def glm(
    formula: str,
    data: Data,
    *,
    family: Literal["binomial"] = "binomial",
    event: object = None,
    conf_level: float = 0.95,
    categorical: Several = None,
    continuous: Several = None,
) -> Fit:
    """Fit an unpenalised logistic model to the complete rows, as R's ``glm(family = binomial)``.

    A term that is aliased or separated has no estimate, and a finding says why. McCullagh and Nelder,
    Generalized Linear Models (1989); Albert and Anderson, Biometrika 1984;71:1-10.

    >>> import cardiostat as cs
    >>> fit = cs.glm("cad ~ age + sex + cp + thalach + exang + oldpeak", cs.datasets.cleveland())
    >>> float(fit.tidy(exponentiate=True).set_index("term")["estimate"]["sexmale"].round(4))
    5.4354
    """
    check_choice("family", family, ("binomial",))
    check_fraction("conf_level", conf_level)
    scope = Scope(data, categorical, continuous)
    parsed = read_formula(formula, scope)
    outcome = as_outcome(read_response(parsed, scope), event)
    frame = model_frame(parsed, scope)
    outcome = outcome.take(frame.rows)
    model = build_model(frame, outcome.y, conf_level)
    findings = distinct((*scope.cohort.findings, *frame.findings, *model.findings()))
    return Fit(model, outcome, scope.cohort.data.index[frame.rows], findings)
