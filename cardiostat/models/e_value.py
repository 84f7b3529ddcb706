"""E-values: how strong unmeasured confounding would have to be."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import ALL, NOTHING, Guard
from cardiostat.core.errors import OptionError
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Ratio, with_interval
from cardiostat.core.result import Result
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.models.effects import EffectTable
from cardiostat.models.glm import Fit
from cardiostat.tables.rendered import RenderedTable

RARE = 0.15
COLUMNS = ["variable", "level", "estimate", "conf_low", "conf_high"]


def _as_risk_ratio(value: float, measure: str, rare: bool) -> float:
    if rare or measure not in ("OR", "HR") or not 0 < value < math.inf:
        return value
    return math.sqrt(value) if measure == "OR" else (1 - 0.5 ** math.sqrt(value)) / (1 - 0.5 ** math.sqrt(1 / value))


def _bound(ratio: float) -> float:
    ratio = max(ratio, 1 / ratio) if ratio else math.inf
    return ratio + math.sqrt(ratio * (ratio - 1))


@dataclass(frozen=True, repr=False)
class EValues(Result):
    covers = ("sensitivity",)
    effects: pd.DataFrame
    measure: str
    rare: bool
    findings: tuple[Finding, ...] = ()
    guards: tuple[Guard | None, ...] = ()  # for each effect, what hides it in the table that it came from

    def tidy(self) -> pd.DataFrame:
        """``e_value_limit`` is for the confidence limit nearer to 1, and is 1 if the interval holds 1."""
        ratios = (
            self.effects[COLUMNS[2:]].astype(float).map(lambda value: _as_risk_ratio(value, self.measure, self.rare))
        )
        nearest = ratios["conf_low"].where(ratios["estimate"] > 1, ratios["conf_high"])
        nearest = nearest.mask((nearest - 1) * (ratios["estimate"] - 1) <= 0, 1.0)
        return self.effects[COLUMNS].assign(e_value=ratios["estimate"].map(_bound), e_value_limit=nearest.map(_bound))

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame([{"measure": self.measure, "rare": self.rare, "effects": len(self.effects)}])

    def methods(self) -> str:
        converted = (
            "taken as a risk ratio, the outcome being rare"
            if self.rare
            else "converted to a risk ratio for a common outcome"
        )
        return (
            "An E-value is the least risk ratio that an unmeasured confounder would need with both exposure "
            "and outcome "
            "to explain the association away (VanderWeele and Ding)."
            + f" The {self.measure} was {converted}."
            * (self.measure in ("OR", "HR"))
        )

    def _table(self) -> Table:
        guards = self.guards or (None,) * len(self.effects)
        rows = tuple(
            Row(
                (
                    cell(label),
                    cell(*with_interval(r.estimate, r.conf_low, r.conf_high, ratio=True), guard=guard),
                    cell(Ratio(r.e_value), guard=guard),
                    cell(Ratio(r.e_value_limit), guard=guard),
                )
            )
            for label, r, guard in zip(self.effects["label"], self.tidy().itertuples(), guards, strict=True)
        )
        headers = (
            header("Effect", align="left"),
            header(f"{self.measure} (CI)"),
            header("Estimate", spanner="E-value"),
            header("Limit", spanner="E-value"),
        )
        return RenderedTable(headers, rows, "E-values", (self.methods(),))


def _any_hides(guards: list[Guard], limit: int) -> int | None:
    return NOTHING if any(guard(limit) is not None for guard in guards) else ALL


def _of_counts(result: Result) -> EValues:
    """For the risk ratio of a 2×2 or a stratified analysis."""
    tidy = result.tidy()
    if "measure" not in tidy or not len(ratio := tidy[tidy["measure"] == "risk_ratio"]):
        raise OptionError("e_value takes a ratio, a fit, a table of effects, or a 2×2 analysis with a risk ratio.")
    effects = ratio.assign(variable=None, level=None, label="Risk ratio").reset_index(drop=True)
    guards = [own.guard for row in result.table().rows for own in row.cells if own.guard]
    return EValues(effects[[*COLUMNS, "label"]], "RR", False, guards=(partial(_any_hides, guards),) * len(effects))


@checked
def e_value(
    estimate: float | Result,
    conf_low: float | None = None,
    conf_high: float | None = None,
    *,
    measure: Literal["RR", "OR", "HR"] = "RR",
    rare: bool | None = None,
) -> EValues:
    """E-values for a published ratio, a 2×2 analysis, or each effect in the last model of a table or a fit.

    An odds or hazard ratio needs ``rare``: is the outcome's risk under 15%? A table knows that from its counts.
    VanderWeele and Ding, Ann Intern Med 2017;167:268-274.

    >>> import cardiostat as cs
    >>> cs.e_value(3.9, 1.8, 8.7).tidy()[["e_value", "e_value_limit"]].round(1).to_numpy().tolist()
    [[7.3, 3.0]]
    """
    if isinstance(estimate, EffectTable | Fit):
        table = estimate.effects() if isinstance(estimate, Fit) else estimate
        if table.measure.symbol not in ("RR", "OR", "HR", "IRR"):
            raise OptionError(f"E-values need a ratio of risks, odds or rates, and this is a {table.measure.name}.")
        if isinstance(estimate, Fit) and not (estimate.model.terms and estimate.study.formula.intercept):
            raise OptionError("E-values need a comparison. Fit a model with a predictor and the intercept.")
        if table.matched and rare is None:
            raise OptionError("Matched sets do not show how rare the outcome is. Pass rare=True or rare=False.")
        whole, records = table.glance().iloc[0], []
        for label, row, effect in table.estimates():
            records.append((row.variable, row.level, effect.estimate, effect.conf_low, effect.conf_high, label))
        risk = whole["events"] / whole["n"] if math.isnan(table.weighted_risk) else table.weighted_risk
        frame, tallies = pd.DataFrame(records, columns=[*COLUMNS, "label"]), table.tallies()
        guards = tuple(tallies[variable] for variable in frame["variable"])
        return EValues(frame, table.measure.symbol, bool(risk < RARE) if rare is None else rare, guards=guards)
    if isinstance(estimate, Result):
        return _of_counts(estimate)
    conf_low, conf_high = (math.nan if limit is None else limit for limit in (conf_low, conf_high))
    if not estimate > 0 or conf_low > estimate or conf_high < estimate or conf_low < 0:
        raise OptionError(f"A ratio is above 0 and between its limits, unlike {estimate} ({conf_low} to {conf_high}).")
    if rare is None and measure != "RR":
        raise OptionError(
            f"An {measure} stands for a risk ratio only if the outcome is rare (under 15%). "
            "Pass rare=True or rare=False."
        )
    frame = pd.DataFrame([(None, None, estimate, conf_low, conf_high, "As given")], columns=[*COLUMNS, "label"])
    return EValues(frame, measure, bool(rare))
