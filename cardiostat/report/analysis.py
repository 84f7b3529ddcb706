"""The main job: from a cohort and its outcome to a whole report."""

from dataclasses import replace
from typing import Any

import numpy as np

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import any_small, discreet
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.style import Style, get_style
from cardiostat.core.words import as_list, plural
from cardiostat.data.cohort import Data
from cardiostat.data.formula.design import plan_design
from cardiostat.data.formula.terms import Formula, read_formula
from cardiostat.data.model_frame import model_frame
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Scope, Several
from cardiostat.describe.audit import audit
from cardiostat.describe.audit.outcome import FEWEST_EVENTS
from cardiostat.describe.ranking import rank_features
from cardiostat.describe.table1 import table1
from cardiostat.models.table2 import table2
from cardiostat.predict.comparison import compare_models
from cardiostat.predict.resampling import vfold
from cardiostat.report import plain_words
from cardiostat.report.document import Report, report

FEWEST_EVENTS_TO_PREDICT = 10
MOST_FOREST_ROWS, MOST_FORESTS = 48, 10


def _why_not_adjust(formula: Formula, scope: Scope, outcome: Outcome) -> Finding | None:
    """Decided by counts alone, never by a p-value."""
    ask = "so the odds ratios are crude. Name the confounders, chosen from what you know of the subject, with adjust=."
    known = int((outcome.y >= 0).sum())
    try:
        frame = model_frame(formula, scope)
        complete, parameters = frame.n, len(plan_design(formula, frame.values).columns) - 1
    except DataError:
        complete = 0
    if 2 * complete < known:
        return Finding("rows-dropped", (), f"Only {complete:,} of {known:,} patients have every predictor, {ask}")
    fewer = int(np.bincount(outcome.y[frame.rows], minlength=2).min())
    if fewer < FEWEST_EVENTS * parameters and len(formula.terms) > 1:
        message = f"{plural(fewer, 'patient')} with the rarer outcome cannot support {parameters} coefficients, {ask}"
        return Finding("few-events", (outcome.name,), message)
    return None


@checked
def analyze(
    formula: str,
    data: Data,
    *,
    event: object = None,
    adjust: Several = None,
    title: str | None = None,
    style: str | Style = "default",
    seed: int = DEFAULT_SEED,
    categorical: Several = None,
    continuous: Several = None,
) -> Report:
    """An audit, Table 1, a feature ranking, odds ratios and prediction baselines for one outcome, as a report.

    The odds ratios are adjusted for all other predictors if there are at least 5 events a coefficient and half of
    the rows are complete (Vittinghoff and McCulloch, Am J Epidemiol 2007;165:710-718). Otherwise they are crude
    until ``adjust`` names the confounders.

    >>> import cardiostat as cs
    >>> cs.analyze("cad ~ age + sex", cs.datasets.cleveland()).title
    'Analysis of coronary artery disease'
    """
    scope = Scope(data, categorical, continuous)
    parsed, cohort = read_formula(formula, scope), scope.cohort
    outcome = as_outcome(read_response(parsed, scope), event)
    limit = get_style(style).hide_below
    kinds: dict[str, Any] = {"categorical": as_list(categorical), "continuous": as_list(continuous)}
    refusal = _why_not_adjust(parsed, scope, outcome) if adjust is None else None

    checked = audit(formula, cohort, event=event, **kinds)
    ranking = rank_features(formula, cohort, event=event, **kinds)
    effects = table2(formula, cohort, event=event, per="auto", adjust=[] if refusal else adjust, **kinds)
    summary = [
        *[plain_words.about_cohort(outcome)] * (not any_small(outcome.column.counts(), limit)),
        plain_words.about_ranking(ranking),
        plain_words.about_effects(effects, limit),
    ]
    if refusal:
        effects = replace(effects, findings=(refusal, *effects.findings))
        summary.append(refusal.message)
    items: list[Any] = [
        "# Patients",
        table1(formula, cohort, seed=seed, **kinds),
        "# Features",
        ranking,
        "# Odds ratios",
        effects,
    ]
    items += [page.plot() for page in effects.pages(MOST_FOREST_ROWS)[:MOST_FORESTS]]

    fewer = int(outcome.column.counts().min())
    if fewer < FEWEST_EVENTS_TO_PREDICT:
        summary.append(
            f"No prediction model was tried: {plural(fewer, 'patient')} with the rarer outcome cannot validate one."
        )
    else:
        folds = vfold(10 if fewer >= 30 else 5)
        comparison = compare_models(formula, cohort, event=event, resamples=folds, seed=seed, **kinds)
        differences = comparison.differences(metrics=["auc", "brier"])
        summary += plain_words.about_prediction(comparison, differences)
        items += ["# Prediction", comparison, differences, comparison.plot("roc")]
        items += [comparison.plot("calibration"), comparison.plot("decision")]
    problems = [
        discreet(finding, limit).message for finding in checked.findings
    ] or "No check found a problem in the data."
    flow = [cohort.flow()] if cohort.log else []
    opening = ["# Audit", problems, "# Summary", summary, "# Data", *flow, checked]
    return report(*opening, *items, title=title or f"Analysis of {outcome.column.variable.running_title}", style=style)
