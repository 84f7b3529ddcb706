"""What a reader must know before trusting a fitted model."""

import math

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural, quoted
from cardiostat.models.model import Model

ENOUGH_EVENTS, ENOUGH_CLUSTERS, OVERDISPERSED = 10, 30, 1.5


def _named(model: Model, flags: Array) -> tuple[tuple[str, ...], str]:
    """The variables of the flagged columns, and a phrase for those columns."""
    columns = [column for column, flag in zip(model.design.columns, flags, strict=True) if flag and column.pieces]
    variables = dict.fromkeys(piece.variable.name for column in columns for piece in column.pieces)
    shown = (f"{c.variable} = {c.level}" if c.level and c.name != c.variable else c.variable for c in columns)
    return tuple(variables), quoted(dict.fromkeys(shown)) or "the intercept"


def events_and_parameters(model: Model) -> tuple[int, int]:
    events = model.y.sum()
    return int(
        events if model.method.timed else min(events, len(model.y) - events)
    ), model.fit.rank - model.design.intercept


def model_findings(model: Model) -> list[Finding]:
    fit, method, findings = model.fit, model.method, list(model.frame.findings)
    if fit.aliased.any():
        variables, terms = _named(model, fit.aliased)
        cause = "the terms before it" + f" or by the {'strata' if method.timed else 'matching'}" * bool(method.strata)
        findings.append(
            Finding(
                "aliased", variables, f"No estimate for {terms}: aliased, which means fixed by {cause}. Leave it out."
            )
        )
    if fit.separated.any():
        variables, terms = _named(model, fit.separated)
        firth = ', or pass method="firth"' * (method.is_logistic and not method.strata)
        message = (
            f"No finite coefficient for {terms}: separation, "
            "which means that some patients' outcomes are predicted perfectly."
        )
        findings.append(Finding("separation", variables, f"{message} Merge rare levels{firth}."))
    if (lone := model.lacks_error(np.eye(len(fit.aliased))) & fit.estimable).any():
        variables, terms = _named(model, lone)
        unit = "cluster" if method.cluster else "sampling unit" if method.design else "patient"
        message = f"No robust error for {terms}: one {unit} alone decides the estimate. Merge rare levels."
        findings.append(Finding("too-few", variables, message))
    if model.sampling is not None and math.isnan(model.df):
        message = "The design has fewer sampling units than the model needs, so there are no limits. Use fewer terms."
        findings.append(Finding("few-clusters", (), message))
    fewer, parameters = events_and_parameters(model)
    if method.binary and fewer < ENOUGH_EVENTS * parameters:
        rarer = (
            f"The model has {plural(fewer, 'event')}"
            if method.timed
            else f"The rarer outcome has {plural(fewer, 'patient')}"
        )
        message = (
            f"{rarer} for {plural(parameters, 'coefficient')}, fewer than "
            f"{ENOUGH_EVENTS} each, so estimates may be unstable. Use fewer terms."
        )
        findings.append(Finding("few-events", (model.frame.response.name,), message))
    if method.cluster and model.groups is not None and (count := int(np.max(model.groups)) + 1) < ENOUGH_CLUSTERS:
        message = (
            f"'{method.cluster}' has only {count} clusters, "
            f"and under {ENOUGH_CLUSTERS} the errors tend to be too small. Consider it as a term."
        )
        findings.append(Finding("few-clusters", (method.cluster,), message))
    if (
        method.family.name == "poisson"
        and not (method.binary or method.robust)
        and model.pearson_dispersion > OVERDISPERSED
    ):
        message = (
            f"The counts vary {model.pearson_dispersion:.1f} times as much as Poisson counts would, so the limits are "
            'too narrow. Pass family="quasipoisson" or robust=True.'
        )
        findings.append(Finding("overdispersion", (model.frame.response.name,), message))
    return findings
