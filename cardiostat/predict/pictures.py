"""Held-out performance as figures."""

from collections.abc import Callable

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError
from cardiostat.core.numbers import Number
from cardiostat.core.style import phrase
from cardiostat.plots.curves import calibration_plot, decision_plot, precision_plot, roc_plot
from cardiostat.plots.figure import Figure
from cardiostat.plots.matrices import confusion_plot
from cardiostat.predict.assessment import Assessment
from cardiostat.stats import auc, calibration

MOST_POINTS = 2_000
CALIBRATION_KEY = (
    "The curve is a restricted cubic spline with its 95% band, the dots are tenths of risk, "
    "and the grey bars show where the patients are."
)


def _label(result: Assessment, name: str, metric: str, symbol: str) -> str:
    return phrase(result.models[name].title, f", {symbol} ", Number(result.estimate(name, metric)))


def _thinned(*curve: Array) -> tuple[Array, Array]:
    kept = np.unique(np.linspace(0, len(curve[0]) - 1, MOST_POINTS).round().astype(int))
    return curve[0][kept], curve[1][kept]


def _roc(result: Assessment) -> Figure:
    grid, event, curves = np.linspace(0, 1, 501), result.task.y.astype(bool), {}
    for name, model in result.models.items():
        folds = [(score, event[rows]) for score, rows in zip(model.scores, result.tests.rows, strict=True)]
        points = [auc.roc_points(score, own)[1:] for score, own in folds if own.any() and not own.all()]
        mean = np.mean([np.interp(grid, *curve) for curve in points], axis=0)
        curve = _thinned(*points[0]) if len(points) == 1 else (np.append(0, grid), np.append(0, mean))
        curves[_label(result, name, "auc", "AUC")] = curve
    averaged = ", averaged over the splits" * (len(result.tests.rows) > 1)
    return roc_plot(curves, f"ROC curves for {result.task.subject} in held-out patients{averaged}.")


def _precision(result: Assessment) -> Figure:
    (rows, weights), curves = result.tests.stacked, {}
    for name, model in result.models.items():
        recall, precision = _thinned(*auc.precision_points(np.concatenate(model.scores), result.task.y[rows], weights))
        steps = np.append(0, recall).repeat(2)[1:-1], precision.repeat(2)
        curves[_label(result, name, "average_precision", "AP")] = steps
    caption = f"Precision-recall curves for {result.task.subject} in held-out patients. AP, average precision."
    return precision_plot(curves, float(np.average(result.task.y[rows], weights=weights)), caption)


def calibration_panel(risk: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    return calibration.smooth(risk, y, weights), calibration.in_groups(risk, y), risk


def _calibration(result: Assessment) -> Figure:
    rows, weights = result.tests.stacked
    risks = {model.title: np.concatenate(model.scores) for model in result.models.values() if model.gives_risk}
    if not risks:
        raise OptionError("None of these models gives risks, so there is no calibration to draw.")
    each = {title: calibration_panel(risk, result.task.y[rows], weights) for title, risk in risks.items()}
    return calibration_plot(each, f"Calibration for {result.task.subject} in held-out patients. {CALIBRATION_KEY}")


def _decision(result: Assessment) -> Figure:
    benefit = result.net_benefit()
    grid = benefit.index.to_numpy()
    curves = {model.title: (grid, benefit[name].to_numpy()) for name, model in result.models.items()}
    caption = (
        f"Decision curves for {result.task.subject} in held-out patients. Net benefit is the share of true "
        "positives, less that of false positives weighted by the odds of the threshold."
    )
    return decision_plot(curves, (grid, benefit["treat all"].to_numpy()), caption)


def _confusion(result: Assessment) -> Figure:
    counts, column = result.confusion(), result.task.outcome.column
    matrices = {model.title: counts.loc[name].to_numpy().reshape(2, 2) for name, model in result.models.items()}
    caption = f"Held-out patients by observed and predicted outcome, positive at or above {result.rule}."
    caption += " Counts are means over the repeats." * (len(result.tests.by_repeat) > 1)
    return confusion_plot(matrices, column.levels, column.variable.title, caption)


PICTURES: dict[str, Callable[[Assessment], Figure]] = {
    "roc": _roc,
    "pr": _precision,
    "calibration": _calibration,
    "decision": _decision,
    "confusion": _confusion,
}
