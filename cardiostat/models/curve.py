"""The effect of a measurement along its range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cardiostat.core.errors import OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import PValue, level_percent
from cardiostat.core.result import Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import sentence_case
from cardiostat.data.column import Column
from cardiostat.data.formula.syntax import names_in
from cardiostat.models import counterfactual, nested
from cardiostat.models.effects import effect_parts
from cardiostat.models.method import RD
from cardiostat.models.model import Model
from cardiostat.models.term_rows import group_sizes
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

POINTS = 100


@dataclass(frozen=True, repr=False)
class EffectCurve(Result):
    """The model's measure at each value of a variable, against a reference value."""

    model: Model
    column: Column
    reference: float
    subject: str
    findings: tuple[Finding, ...]

    def at(self, values: Sequence[float]) -> pd.DataFrame:
        """The effect at these values, with Wald limits."""
        points = np.array(values, float, ndmin=1)
        x = counterfactual.design_at(self.model, self.column.name, np.append(points, self.reference))
        found = self.model.contrasts((x[:, :-1] - x[:, -1:]).T, profile=False)
        scale = np.exp if self.model.method.measure.ratio else np.asarray
        with np.errstate(over="ignore"):
            return pd.DataFrame(
                {"value": points} | {n: scale(getattr(found, n)) for n in ("estimate", "conf_low", "conf_high")}
            )

    def _group_sizes(self) -> tuple[float, ...]:
        return group_sizes(self.model)

    def tidy(self) -> pd.DataFrame:
        """From the 1st to the 99th percentile."""
        low, high = self.model.frame.sample(self.column.values).quantiles([0.01, 0.99])
        return self.at(np.union1d(np.linspace(low, high, POINTS), [self.reference]).tolist())

    def glance(self) -> pd.DataFrame:
        name, model = self.column.name, self.model
        nodes = {node for term in model.terms for node in term if name in names_in(node)}
        overall = nested.compare(model, model.with_terms(term for term in model.terms if nodes.isdisjoint(term)))
        bend = nested.nonlinearity(model, name)
        row = {"variable": name, "reference": self.reference, "p_overall": overall.p_value}
        return pd.DataFrame([row | {"p_nonlinear": bend.p_value if bend else np.nan, "method": overall.method}])

    def _tests(self) -> str:
        tests = self.glance().iloc[0]
        bend = (", non-linearity ", PValue(tests["p_nonlinear"], "p")) * pd.notna(tests["p_nonlinear"])
        return phrase("Overall ", PValue(tests["p_overall"], "p"), *bend)

    def methods(self) -> str:
        method = self.model.method
        return (
            f"The {method.measure.name} along {self.column.variable.running_title} is relative to "
            f"{self.reference:.4g}, "
            f"with Wald {level_percent(method.conf_level)} limits, from {self.model.frame.formula.text}. "
            "Variables that "
            f"interact with it are at their median or reference level.{method.source()}"
        )

    def topics(self) -> tuple[str, ...]:
        return self.model.method.topics

    def _caption(self) -> str:
        return (
            f"{sentence_case(self.model.method.measure.name)} for {self.subject} along "
            f"{self.column.variable.running_title}"
        )

    def _table(self) -> Table:
        method, percentiles = self.model.method, (5, 25, 50, 75, 95)
        points = self.at(
            self.model.frame.sample(self.column.values).quantiles(np.divide(percentiles, 100)).tolist()
        ).to_numpy()
        rows = tuple(
            Row(
                (
                    cell(f"{value:.4g}"),
                    cell(f"{p}th"),
                    cell("Reference") if value == self.reference else cell(*effect_parts(method.measure, *effect)),
                )
            )
            for p, (value, *effect) in zip(percentiles, points, strict=True)
        )
        titles = (
            "Percentile",
            f"{method.measure.symbol}{', %' * (method.measure == RD)} ({level_percent(method.conf_level)} CI)",
        )
        headers = (header(self.column.variable.title_with_unit, align="left"), *map(header, titles))
        return RenderedTable(headers, rows, self._caption(), (f"{self._tests()}. {self.methods()}",))

    def plot(self) -> "Figure":
        """The curve with its limits."""
        from cardiostat.plots.curves import effect_curve

        measure, level = self.model.method.measure, level_percent(self.model.method.conf_level)
        caption = (
            f"{self._caption()}, relative to {self.reference:.4g}, with its {level} band. Grey bars show the patients."
        )
        labels = (self.column.variable.title_with_unit, sentence_case(measure.name), self._tests())
        return effect_curve(self.tidy().to_numpy().T, self.column.values, *labels, caption, log=measure.ratio)


def effect_curve(
    model: Model, name: str, reference: float | None, subject: str, findings: tuple[Finding, ...]
) -> EffectCurve:
    name = model.frame.scope.names.get(name)
    if not nested.curve_nodes(model, name):
        raise OptionError(f"'{name}' is no continuous term of {model.frame.formula.text}. Add it, as in ns({name}, 3).")
    if reference is not None and not math.isfinite(reference):
        raise OptionError(f"reference= takes a value of '{name}', not {reference!r}.")
    column = model.frame.column(name, "continuous")
    if reference is None:
        reference = model.frame.sample(column.values).median()
    return EffectCurve(model, column, float(reference), subject, findings)
