"""Cox models, and the check that their hazards are proportional."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import FormulaError, OptionError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Count, Number, PValue
from cardiostat.core.table import Row, cell, header
from cardiostat.core.words import quoted
from cardiostat.data.follow_up import is_follow_up
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.patients import Cluster
from cardiostat.data.scope import AnyData, Labels, Scope, Several
from cardiostat.models.glm import Fit
from cardiostat.models.method import CI, choose_method
from cardiostat.models.model import Model
from cardiostat.models.study import Request, open_study
from cardiostat.models.term_rows import group_sizes
from cardiostat.models.validity import model_findings
from cardiostat.stats import splines
from cardiostat.stats.cox import cox_problem
from cardiostat.stats.estimate import critical
from cardiostat.stats.pooling import pooled_p
from cardiostat.tables.listing import Illustrated
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

WHOLE, MOST_PANELS = "All terms", 12


def _clock(model: Model) -> tuple[Array, Array]:
    """Each event's time, and the Kaplan-Meier share with the event just before it: a scale that no outlier sways."""
    assert model.sets is not None
    times, place = np.unique(model.sets.times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(place)[::-1])[::-1]
    survival = np.cumprod(1 - np.bincount(place[model.sets.died], minlength=len(times)) / at_risk)
    return model.sets.times[model.sets.died], 1 - np.append(1, survival)[place[model.sets.died]]


def _trend_tests(model: Model) -> dict[str, tuple[float, int]]:
    """Grambsch and Therneau's score tests that each term's coefficients change along the clock."""
    assert model.sets is not None
    kept = np.flatnonzero(~model.fit.aliased)
    x, clock = model.matrix()[kept], _clock(model)[1]
    spread = x.std(axis=1)
    state = cox_problem(x / spread[:, None], model.sets, model.offset).at(model.fit.coefficients[kept] * spread)
    (_, plain), (score, crossed), (_, own) = (state.derivatives((clock - clock.mean()) ** power) for power in range(3))
    variance = own - crossed @ np.linalg.pinv(plain, 1e-10) @ crossed
    spans = {":".join(node.text for node in term): np.isin(kept, span) for term, span in model.design.spans().items()}
    spans[WHOLE] = np.ones(len(kept), bool)
    return {
        name: (float(score[k] @ np.linalg.pinv(variance[np.ix_(k, k)], 1e-10) @ score[k]), int(k.sum()))
        for name, k in spans.items()
        if k.any()
    }


def _picture(model: Model, time: str) -> "Figure":
    from cardiostat.plots.survival import hazard_panels

    assert model.sets is not None
    (times, clock), fit = _clock(model), model.fit
    residuals = cox_problem(model.matrix(), model.sets, model.offset).at(fit.coefficients).schoenfeld()
    scaled = fit.coefficients[:, None] + len(times) * fit.covariance @ residuals
    knots, shown = splines.harrell_knots(clock, 4), np.argsort(times)[np.linspace(0, len(times) - 1, 80).astype(int)]
    design = np.column_stack((np.ones(len(clock)), splines.restricted_cubic(clock, knots) if len(knots) > 2 else clock))
    inverse = np.linalg.pinv(design.T @ design)
    curves, leverage = (
        scaled @ design @ inverse @ design[shown].T,
        (design[shown] @ inverse * design[shown]).sum(axis=1),
    )
    reach = critical(0.95) * np.sqrt(np.outer(len(times) * fit.covariance.diagonal(), leverage))
    bands = {
        model.design.columns[k].name: (
            np.array([times[shown], curves[k], curves[k] - reach[k], curves[k] + reach[k]]),
            fit.coefficients[k],
        )
        for k in np.flatnonzero(fit.estimable)[:MOST_PANELS]
    }
    return hazard_panels(
        bands, time, "Each coefficient over time, from scaled Schoenfeld residuals, beside its constant value."
    )


@checked
def cox_zph(fit: Fit) -> Illustrated:
    """Test each term of a Cox model for proportional hazards, as R's ``cox.zph``; ``plot()`` shows the course.

    Grambsch and Therneau, Biometrika 1994;81:515-526.

    >>> import cardiostat as cs
    >>> cs.cox_zph(cs.coxph("Surv(age, cad) ~ sex", cs.datasets.cleveland())).tidy()["term"].tolist()
    ['sex', 'All terms']
    """
    if not isinstance(fit, Fit) or fit.study.follow_up is None or not fit.model.fit.rank:
        raise OptionError("cox_zph takes a model from cs.coxph() that has at least one estimate.")
    if fit.model.sampling is not None:
        raise OptionError("The test of proportional hazards cannot honour weights. Check the unweighted model.")
    each, records = list(map(_trend_tests, fit.model.copies)), []
    for name, (statistic, df) in each[0].items():
        p = special.chdtrc(df, [own[name][0] for own in each if name in own])
        records.append((name, statistic, df, p[0]) if len(p) == 1 else (name, np.nan, df, pooled_p(p, df)))
    frame, findings = pd.DataFrame(records, columns=["term", "statistic", "df", "p_value"]), []
    if records[-1][-1] < 0.05:
        names = tuple(name for name, *_, p in records[:-1] if p < 0.05)
        message = (
            f"The hazards of {quoted(names) or 'the model'} are not proportional, so a hazard ratio is an average over "
            "the follow-up. See cs.cox_zph(fit).plot(); a confounder can go into strata()."
        )
        findings.append(Finding("non-proportional", names, message))
    description = (
        "Proportional hazards were tested by Grambsch and Therneau's score test, on the Kaplan-Meier time scale."
    )
    if len(each) > 1:
        description += f" Tests are pooled over {len(each)} imputations (D2), and a plot shows the first."
    rows = tuple(Row((cell(name), cell(Number(x)), cell(Count(df)), cell(PValue(p)))) for name, x, df, p in records)
    headers = (header("Term", align="left"), *map(header, ("χ²", "df", "p")))
    table = RenderedTable(headers, rows, "Tests of proportional hazards", (description,))
    draw = partial(_picture, fit.model.copies[0], fit.study.follow_up.time.variable.title_with_unit)
    summary, sizes = frame.iloc[-1, 1:].to_dict(), group_sizes(fit.model, fit.model.terms)
    return Illustrated(frame, summary, description, table, tuple(findings), ("sensitivity",), sizes, draw=draw)


def with_hazard_check(fit: Fit) -> Fit:
    if fit.model.sampling is not None or not fit.model.fit.rank:
        return fit
    return replace(fit, findings=(*fit.findings, *cox_zph(fit).findings))


@checked
def coxph(
    formula: str,
    data: AnyData,
    *,
    event: object = None,
    ties: Literal["efron", "breslow"] = "efron",
    strata: Labels | None = None,
    ci: CI | None = None,
    robust: bool | None = None,
    cluster: Cluster = None,
    conf_level: float = 0.95,
    categorical: Several = None,
    continuous: Several = None,
) -> Fit:
    """Fit Cox's model to ``"Surv(time, status) ~ terms"``, as R's ``coxph``. Cox, JRSS B 1972;34:187-220.

    ``strata(site)`` in the formula, or ``strata="site"``, gives each level its own baseline hazard. A finding says if
    :func:`cox_zph` rejects proportional hazards. The other options are :func:`glm`'s.

    >>> import cardiostat as cs
    >>> cs.coxph("Surv(age, cad) ~ sex", cs.datasets.cleveland()).tidy()["term"].tolist()
    ['sexmale']
    """
    method = replace(choose_method(ci=ci, robust=robust, conf_level=conf_level), ties=ties)
    scope = Scope(data, categorical, continuous, special=True)
    if not is_follow_up(read_formula(formula, scope)):
        raise FormulaError(f"'{formula}' must begin with Surv(time, status).")
    study = open_study(Request(formula, method, event, cluster, strata), scope)
    model = study.model()
    return with_hazard_check(Fit(study, model, distinct((*scope.cohort.findings, *model_findings(model)))))
