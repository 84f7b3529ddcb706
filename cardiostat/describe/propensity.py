"""Propensity weights, and the balance that they bring."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import fewest
from cardiostat.core.errors import DataError, FormulaError
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Number
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, cell, guarded, header
from cardiostat.core.words import join
from cardiostat.data.cleaning.rows import without
from cardiostat.data.cohort import Data
from cardiostat.data.formula.design import plan_design
from cardiostat.data.formula.syntax import Name, names_in, quote
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.model_frame import model_frame
from cardiostat.data.outcome import as_outcome, read_response
from cardiostat.data.patients import Cluster, repeats_among
from cardiostat.data.scope import Scope
from cardiostat.data.survey import Survey, renumbered
from cardiostat.describe.table1 import table1
from cardiostat.stats.logistic import fit_logistic
from cardiostat.stats.sampling import Sampling
from cardiostat.tables.listing import Illustrated
from cardiostat.tables.rendered import RenderedTable

# For each estimand: how much a patient with a given propensity counts toward it, and whom it is about.
ESTIMANDS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], str]] = {
    "ATE": (np.ones_like, "the whole cohort"),
    "ATT": (lambda score: score, "the treated"),
    "overlap": (lambda score: score * (1 - score), "patients who could have had either treatment"),
}
BALANCED, HEAVY = 0.1, 0.05  # an SMD; and one patient's share of a group's weight


@dataclass(frozen=True, repr=False, eq=False)
class Propensity(Survey):
    """A design whose weights come from a model of treatment; see :func:`propensity_weights`."""

    treatment: str
    covariates: tuple[str, ...]
    scores: pd.Series
    treated: np.ndarray
    unadjusted_title = "weighted"  # the weights have already adjusted for the confounders

    def balance(self) -> Illustrated:
        """Each covariate's absolute standardised mean difference before and after weighting, with its plot."""
        from cardiostat.plots.forest import ForestRow, forest_plot

        formula = f"~ {' + '.join(map(quote, self.covariates))} | {self.treatment}"
        tables = (
            table1(formula, rows, cluster=False, p_value=False, overall=False, nonnormal=[])
            for rows in (self.cohort, self)
        )
        before, after = ({each[0].variable.name: each[0] for each in table.summaries} for table in tables)
        frame = pd.DataFrame(
            [(x, before[x].smd, after[x].smd) for x in before], columns=["variable", "before", "after"]
        )
        frame = frame.sort_values("before", ascending=False, kind="stable", ignore_index=True)
        lines = [(before[row.variable].variable.title, row.before, row.after) for row in frame.itertuples()]
        weights, side = self.sampling.weights, self.treated[self.cohort.data.index]
        sizes = [weights[side == k].sum() ** 2 / (weights[side == k] ** 2).sum() for k in (1, 0)]
        description = (
            f"Patients were {self.description}. Balance was judged by absolute standardised mean differences. The "
            f"effective sample sizes were {sizes[0]:,.0f} treated and {sizes[1]:,.0f} untreated."
        )
        findings = list(self.cohort.findings)
        if off := tuple(frame["variable"][frame["after"] > BALANCED]):
            message = (
                f"After weighting, the SMD of {join(off)} is over {BALANCED}. Add curves or interactions to the model."
            )
            findings.append(Finding("imbalance", off, message))
        counts = {name: np.ravel(s.n if s.counts is None else s.counts).tolist() for name, s in before.items()}
        rows = tuple(
            guarded(Row((cell(title), cell(Number(a, 3)), cell(Number(b, 3))), key=(name,)), counts[name])
            for (title, a, b), name in zip(lines, frame["variable"], strict=True)
        )
        headers = (header("Covariate", align="left"), header("Before", spanner="SMD"), header("After", spanner="SMD"))
        caption = "Balance before and after weighting"
        drawn = [
            ForestRow(title, ((a,) * 3, (b,) * 3), (phrase(Number(a, 3)), phrase(Number(b, 3))))
            for title, a, b in lines
        ]
        sides, axis = ["Before", "After"], "Absolute standardised mean difference"
        draw = partial(forest_plot, drawn, sides, sides, axis, f"{caption}. The line is at {BALANCED}.", null=BALANCED)
        summary = {"n": len(self), "effective_treated": sizes[0], "effective_untreated": sizes[1]}
        table = RenderedTable(headers, rows, caption, (description,))
        arms, cells = tuple(np.bincount(side).tolist()), tuple(map(fewest, counts.values()))
        return Illustrated(
            frame, summary, description, table, tuple(findings), ("weights",), arms, draw=draw, drawn_sizes=cells
        )


@checked
def propensity_weights(
    formula: str,
    data: Data,
    *,
    estimand: Literal["ATE", "ATT", "overlap"] = "ATE",
    event: object = None,
    cluster: Cluster = None,
) -> Propensity:
    """Weights from a logistic model of ``"treatment ~ confounders"``, as a design for Table 1 and regression.

    ``event`` is the treated level. Errors take the weights as known, which for the ATE is conservative (Li, Morgan and
    Zaslavsky, JASA 2018;113:390-400). They are clustered by ``cluster``, as in :func:`glm`.

    >>> import cardiostat as cs
    >>> design = cs.propensity_weights("exang ~ age + sex + cp", cs.datasets.cleveland(), estimand="overlap")
    >>> round(float(design.balance().tidy()["after"].max()), 6)
    0.0
    """
    scope = Scope(data)
    parsed = read_formula(formula, scope)
    if not parsed.terms or not parsed.intercept or parsed.offsets or parsed.response is None:
        raise FormulaError(f"'{formula}' must look like \"treatment ~ age + sex\".")
    frame = model_frame(parsed, scope)
    outcome = as_outcome(read_response(parsed, scope), event).take(frame.rows)
    x = plan_design(parsed, frame.values).matrix(frame.values, frame.n)
    fit = fit_logistic(x, outcome.y * 1.0)
    score, (tilt, whom) = special.expit(fit.coefficients @ x), ESTIMANDS[estimand]
    lone = fit.unbounded(x.T) & ((outcome.y == 1) | (estimand == "ATE"))
    if lone.all() or (lone.any() and estimand != "overlap"):
        raise DataError(
            f"{lone.sum():,} patients have no counterpart under the other treatment, so the {estimand} cannot be "
            'estimated. Merge rare levels, exclude those patients, or pass estimand="overlap".'
        )
    weights = tilt(score) / np.where(outcome.y, score, 1 - score)
    findings = []
    if (share := (weights / np.bincount(outcome.y, weights)[outcome.y]).max()) > max(
        HEAVY, 10 / outcome.column.counts().min()
    ):
        message = (
            f'One patient carries {share:.0%} of a group\'s weight, so estimates are unstable. Try estimand="overlap".'
        )
        findings.append(Finding("extreme-weights", (), message))
    cohort = scope.cohort
    if frame.n < scope.rows:
        cohort = without(cohort, ~frame.used(), "Treatment or a confounder missing", 0)
        findings += [finding for finding in frame.findings if finding.code == "rows-dropped"]
    covariates = tuple(dict.fromkeys(name for node in parsed.factors for name in names_in(node)))
    description = (
        f"weighted to represent {whom} ({estimand}), by propensity scores for {outcome.name} = {outcome.event} from "
        f"logistic regression on {join(covariates, 40)}"
    )
    treatment = quote(parsed.response.text) if isinstance(parsed.response, Name) else parsed.response.text
    sampling = Sampling(weights, np.arange(frame.n), np.zeros(frame.n, int))
    if clusters := repeats_among(scope, cluster, frame.rows):
        sampling = replace(clusters.design(), weights=weights)
        findings.append(clusters.finding())
    return Propensity(
        renumbered(cohort, *findings), sampling, description, (), treatment, covariates, pd.Series(score), outcome.y
    )
