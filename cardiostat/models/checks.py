"""Checks of a fitted model's assumptions."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Number, PValue
from cardiostat.core.result import Result
from cardiostat.core.table import Cell, Row, Table, cell, header
from cardiostat.core.words import quoted
from cardiostat.data.column import Column
from cardiostat.data.formula.syntax import Node, names_in
from cardiostat.data.formula.values import Curve
from cardiostat.models import nested
from cardiostat.models.glm import Fit
from cardiostat.models.model import Model
from cardiostat.models.term_rows import group_sizes
from cardiostat.models.validity import ENOUGH_EVENTS, events_and_parameters
from cardiostat.stats import calibration, splines
from cardiostat.stats.multiplicity import p_adjust
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

MOST_INFLATION, MOST_COOK, KNOTS = 5.0, 0.5, 4
_TITLES = {
    "events_per_parameter": f"Events a coefficient (at least {ENOUGH_EVENTS})",
    "separation": "Separated coefficients (none)",
    "vif": f"Variance inflation, GVIF^(1/df) (under {MOST_INFLATION:g})",
    "linearity": "Linearity, χ² against a spline",
    "influence": f"Largest Cook's distance (under {MOST_COOK:g})",
    "calibration": "Calibration, Hosmer-Lemeshow χ²",
}
_ADVICE = {
    "vif": (
        "collinear",
        "The other terms all but fix {}, which widens the limits. Drop or combine variables, or centre them.",
    ),
    "linearity": ("non-linear", "A spline fits {} better than a straight line. Use ns() or rcs()."),
    "influence": (
        "influential",
        "At least one patient moves the estimates much. See influential(), and check the record.",
    ),
    "calibration": ("miscalibrated", "Observed and predicted risks differ. Look for a missing curve or interaction."),
}


def variance_inflation(model: Model) -> list[dict]:
    """Fox and Monette's generalised VIF (JASA 1992;87:178-183), from the coefficients' correlation as in car."""
    usable = model.fit.estimable & [bool(column.pieces) for column in model.design.columns]
    spread = np.sqrt(model.fit.covariance.diagonal()[usable])
    correlation = model.fit.covariance[np.ix_(usable, usable)] / np.outer(spread, spread)

    def log_size(mask: Array) -> float:
        return float(np.linalg.slogdet(correlation[np.ix_(mask, mask)])[1])

    spans = {term: np.isin(np.flatnonzero(usable), span) for term, span in model.design.spans().items()}
    spans = {term: own for term, own in spans.items() if own.any()}
    shared = [name for node in {node: None for term in spans for node in term} for name in set(names_in(node))]
    rows = []
    for term, own in spans.items() if len(spans) > 1 else ():
        gvif, df = math.exp(log_size(own) + log_size(~own) - log_size(own | ~own)), int(own.sum())
        # Products and powers of a variable are correlated by construction, which is no fault.
        built = any(set(term) & set(other) for other in spans if other != term) or any(
            shared.count(n) > 1 for n in names_in(term[0])
        )
        rows.append(
            {
                "check": "vif",
                "term": ":".join(n.text for n in term),
                "value": gvif,
                "df": df,
                "ok": built or gvif ** (1 / df) < MOST_INFLATION,
            }
        )
    return rows


def _bent(model: Model, node: Node) -> Model | None:
    """The model with a spline in place of this straight line, if its values allow one."""
    value = model.frame.values[node]
    alone = [other for term in model.terms for other in term if set(names_in(other)) & set(names_in(node))] == [node]
    if (
        not isinstance(value, Column)
        or value.is_factor
        or not alone
        or len(knots := splines.harrell_knots(value.values, KNOTS)) < 3
    ):
        return None
    curve = Curve(value.variable, splines.restricted_cubic(value.values, knots))
    return model.with_terms(model.terms, lambda frame: {node: curve})


def _cook(model: Model) -> Array:
    x = model.matrix()
    multiplier, weight = model.method.family.working(model.linear_predictor(x), model.y)
    leverage = np.minimum(model.leverage(x, weight), 1 - 1e-10)
    dispersion = model.pearson_dispersion if model.method.estimates_dispersion else 1.0
    return multiplier**2 / np.maximum(weight, 1e-300) * leverage / ((1 - leverage) ** 2 * dispersion * model.fit.rank)


@dataclass(frozen=True, repr=False)
class ModelChecks(Result):
    """``bends`` holds, for each straight-line term, the model with a spline in its place."""

    model: Model
    checks: pd.DataFrame
    cook: Array
    bends: dict[Node, Model]
    findings: tuple[Finding, ...]

    def _group_sizes(self) -> tuple[float, ...]:
        return group_sizes(self.model)

    def tidy(self) -> pd.DataFrame:
        """For ``vif``, ``value`` is the GVIF itself. ``ok`` judges linearity after Holm's adjustment."""
        return self.checks.copy()

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame(
            [{"n": self.model.frame.n, "checks": len(self.checks), "failed": int((~self.checks["ok"]).sum())}]
        )

    def influential(self, top: int = 10) -> pd.Series:
        """The largest Cook's distances, by the data's own index. No table or report holds them."""
        frame = self.model.frame
        return pd.Series(self.cook, frame.scope.cohort.data.index[frame.rows], name="cooks_distance").nlargest(top)

    def methods(self) -> str:
        return (
            "The model was checked for collinearity (generalised variance inflation), linearity (each straight line "
            f"against a restricted cubic spline with {KNOTS} knots, Holm-adjusted) and influence (Cook's distance)"
            + ", and for its events a coefficient, separation and calibration in tenths of risk"
            * self.model.method.binary
            + "."
        )

    def _table(self) -> Table:
        rows = []
        for check, block in self.checks.groupby("check", sort=False):
            rows += [Row((cell(_TITLES[check]),))] * bool(block["term"].iloc[0])
            for row in block.itertuples():
                value = Number(
                    row.value ** (1 / row.df) if check == "vif" else row.value, 0 if check == "separation" else 2
                )
                p = Cell() if math.isnan(row.p_value) else cell(PValue(row.p_value))
                verdict = Cell(("passes",)) if row.ok else Cell(("check",), bold=True)
                rows.append(Row((cell(row.term or _TITLES[check]), cell(value), p, verdict), int(bool(row.term))))
        headers = (header("Check", align="left"), *map(header, ("Value", "p", "Verdict")))
        return RenderedTable(headers, tuple(rows), f"Checks of {self.model.frame.formula.text}", (self.methods(),))

    def _shape(self, node: Node) -> tuple[str, Array, Array]:
        """Along one variable: the spline's effect with its limits, and the straight line's."""
        bent, value = self.bends[node], self.model.frame.values[node]
        order = np.argsort(value.values)[np.linspace(0.01 * bent.frame.n, 0.99 * bent.frame.n - 1, 81).astype(int)]
        curves = []
        for model in (bent, self.model):
            rows, span = np.zeros((len(order), len(model.design.columns))), model.design.spans()[(node,)]
            own = model.frame.values[node].values[order].reshape(len(order), -1)
            rows[:, span] = own - own[len(order) // 2]
            curves.append(model.contrasts(rows, profile=False))
        band = np.array([value.values[order], curves[0].estimate, curves[0].conf_low, curves[0].conf_high])
        return value.variable.title_with_unit, band, curves[1].estimate

    def plot(self) -> "Figure":
        """Panels of calibration, collinearity, influence, and the linearity of the least straight variables."""
        from cardiostat.plots.diagnostics import check_panels

        model, by_check = self.model, dict(list(self.checks.groupby("check")))
        risk = model.method.family.mean(model.linear_predictor())
        groups = calibration.in_groups(risk, model.y) if "calibration" in by_check else None
        inflation = (
            {row.term: row.value ** (1 / row.df) for row in by_check["vif"].itertuples()} if "vif" in by_check else {}
        )
        nodes = {node.text: node for node in self.bends}
        worst = by_check["linearity"].sort_values("p_value")["term"][:3] if nodes else []
        shapes = [self._shape(nodes[term]) for term in worst]
        scale = "Log odds" if model.method.is_logistic else "Linear predictor"
        caption = (
            "Checks of the model. Dashed lines mark perfect calibration, the limits of concern, "
            "and the fitted straight line."
        )
        return check_panels(groups, inflation, MOST_INFLATION, (risk, self.cook), shapes, scale, caption)


@checked
def check_model(fit: Fit) -> ModelChecks:
    """Check a model's events a coefficient, separation, collinearity, linearity, influence and calibration.

    Calibration is judged on the fitted rows, where it shows misfit but not overfitting. Hosmer, Lemeshow and
    Sturdivant, Applied Logistic Regression (2013); Fox and Monette, JASA 1992;87:178-183.

    >>> import cardiostat as cs
    >>> cs.check_model(cs.glm("cad ~ thalach + sex", cs.datasets.cleveland())).tidy()["check"].unique().tolist()
    ['events_per_parameter', 'separation', 'vif', 'linearity', 'influence', 'calibration']
    """
    if isinstance(fit, Fit) and fit.model.method.topics:
        raise OptionError(
            "check_model takes a plain glm, without weights or imputations. For a Cox model, use cox_zph."
        )
    if not isinstance(fit, Fit) or fit.model.method.strata:
        raise OptionError("check_model takes an unmatched model fitted by cs.glm().")
    model, rows, bends = fit.model, [], {}
    if model.method.binary:
        fewer, parameters = events_and_parameters(model)
        # Firth's estimates are finite even then, but they rest on the penalty.
        plain = replace(model, method=replace(model.method, firth=False)) if model.method.firth else model
        ratio, separated = fewer / max(parameters, 1), int(plain.fit.separated.sum())
        rows.append({"check": "events_per_parameter", "value": ratio, "ok": ratio >= ENOUGH_EVENTS})
        rows.append({"check": "separation", "value": separated, "ok": not separated})
    rows += variance_inflation(model)
    tests = {}
    for node in (term[0] for term in model.terms if len(term) == 1):
        try:
            if (bent := _bent(model, node)) and (test := nested.compare(bent, model)).df:
                bends[node], tests[node.text] = bent, test
        except DataError:  # the spline has no valid fit, so there is nothing to compare
            continue
    for (term, test), q in zip(tests.items(), p_adjust([t.p_value for t in tests.values()]), strict=True):
        rows.append(
            {
                "check": "linearity",
                "term": term,
                "value": test.statistic,
                "df": test.df,
                "p_value": test.p_value,
                "ok": not q < 0.05,
            }
        )
    cook = _cook(model)
    rows.append({"check": "influence", "value": cook.max(), "ok": cook.max() < MOST_COOK})
    if model.method.family.name == "binomial":
        test = calibration.hosmer_lemeshow(model.method.family.mean(model.linear_predictor()), model.y)
        rows += [
            {
                "check": "calibration",
                "value": test.statistic,
                "df": test.df,
                "p_value": test.p_value,
                "ok": test.p_value >= 0.05,
            }
        ] * (test.df > 0)
    checks = (
        pd.DataFrame(rows, columns=["check", "term", "value", "df", "p_value", "ok"])
        .astype({"term": object})
        .fillna({"term": ""})
    )
    findings = list(fit.findings)
    for check, (code, advice) in _ADVICE.items():
        if len(failed := checks[(checks["check"] == check) & ~checks["ok"]]):
            terms = tuple(filter(None, failed["term"]))
            findings.append(Finding(code, terms, advice.format(quoted(terms))))
    return ModelChecks(model, checks, cook, bends, distinct(findings))
