"""The ROC curve of a score that already exists, and DeLong's comparison of two."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, check_fraction
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Number
from cardiostat.core.style import phrase
from cardiostat.data.cohort import Data
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Scope
from cardiostat.describe.inference import Inference
from cardiostat.describe.ranking.scores import amounts
from cardiostat.describe.samples import complete
from cardiostat.stats import auc
from cardiostat.stats.estimate import Alternative, Estimate

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

Direction = Literal["higher", "lower"]


@dataclass(frozen=True, repr=False)
class Roc(Inference):
    """``curves`` has each score's thresholds with their false and true positive rates."""

    curves: dict[str, tuple[Array, Array, Array]] = field(default_factory=dict, compare=False)

    def coordinates(self) -> pd.DataFrame:
        """Sensitivity and specificity at each threshold. Those of a threshold chosen from here are optimistic."""
        frames = [
            pd.DataFrame({"score": name, "threshold": thresholds, "sensitivity": true, "specificity": 1 - false})
            for name, (thresholds, false, true) in self.curves.items()
        ]
        return pd.concat(frames, ignore_index=True)

    def plot(self) -> "Figure":
        """The ROC curve."""
        from cardiostat.plots.curves import roc_plot

        curves = {
            phrase(name, ", AUC ", Number(float(np.trapezoid(true, false)))): (false, true)
            for name, (_, false, true) in self.curves.items()
        }
        return roc_plot(curves, f"ROC curve{'s' * (len(curves) > 1)}: {self.subject}.")


def _read(
    formula: str, data: Data, event: object, count: int, direction: Direction
) -> tuple[Outcome, dict[str, Array], tuple[Finding, ...]]:
    """The scores come back turned so that higher means the event."""
    scope = Scope(data)
    parsed = read_formula(formula, scope)
    if len(nodes := parsed.single_terms("A ROC analysis")) != count:
        raise FormulaError(f"'{formula}' must look like \"outcome ~ {'score' if count == 1 else 'first + second'}\".")
    outcome = as_outcome(read_response(parsed, scope), event)
    (y, *columns), findings = complete(outcome.column, *(evaluate(node, scope) for node in nodes))
    outcome = Outcome(y).take(slice(None))
    if outcome.column.counts().min() < 2:
        raise DataError("DeLong's limits need at least two patients with the event, and two without.")
    titles = [column.variable.title for column in columns]
    titles = titles if len(set(titles)) == count else [node.text for node in nodes]
    scores = {}
    for title, column in zip(titles, columns, strict=True):
        pair = len(column.levels) == 2 and column.level_numbers() is None
        scores[column.variable.marked_title(title) if pair else title] = amounts(column) if pair else column.numbers()
    return (
        outcome,
        {x: v if direction == "higher" else -v for x, v in scores.items()},
        (*scope.cohort.findings, *findings),
    )


def _about(outcome: Outcome, scores: dict[str, Array], direction: Direction) -> dict:
    sign = 1 if direction == "higher" else -1
    points = {name: auc.roc_points(values, outcome.y.astype(bool)) for name, values in scores.items()}
    return {
        "subject": f"{outcome.column.variable.running_title} by {' and '.join(scores)}",
        "contrast": " − ".join(scores),
        "n": len(outcome.y),
        "notes": (f"{outcome.statement()} A {direction} score counts toward it.",),
        "curves": {name: (sign * thresholds, *rates) for name, (thresholds, *rates) in points.items()},
    }


def _no_spread(numbers: Estimate) -> tuple[Finding, ...]:
    if numbers.conf_high > numbers.conf_low and not np.isnan(numbers.statistic):
        return ()
    message = (
        "DeLong's variance is zero, as when a score is constant or parts the outcomes fully, "
        "so the limits understate the uncertainty."
    )
    return (Finding("no-variance", (), message),)


@checked
def roc(
    formula: str, data: Data, *, event: object = None, direction: Direction = "higher", conf_level: float = 0.95
) -> Roc:
    """The area under the ROC curve of ``"outcome ~ score"`` with DeLong's limits, and the rank-sum test of 0.5.

    A higher score counts toward the event unless ``direction="lower"``; the data never choose the direction.
    DeLong, DeLong and Clarke-Pearson, Biometrics 1988;44:837-845.

    >>> import cardiostat as cs
    >>> round(cs.roc("cad ~ thalach", cs.datasets.cleveland(), direction="lower").estimate, 3)
    0.745
    """
    check_fraction("conf_level", conf_level)
    outcome, scores, findings = _read(formula, data, event, 1, direction)
    numbers = auc.delong(next(iter(scores.values())), outcome.y.astype(bool), conf_level)
    about = _about(outcome, scores, direction)
    return Roc(numbers, findings=findings + _no_spread(numbers), estimate_name="AUC", conf_level=conf_level, **about)


@checked
def roc_test(
    formula: str,
    data: Data,
    *,
    event: object = None,
    direction: Direction = "higher",
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
) -> Roc:
    """DeLong's test that two scores of the same patients, ``"outcome ~ first + second"``, have the same AUC.

    For a score that runs the other way, write ``I(-score)``. It does not suit the fitted values of nested models;
    use :func:`anova` for those. DeLong, DeLong and Clarke-Pearson, Biometrics 1988;44:837-845.

    >>> import cardiostat as cs
    >>> round(cs.roc_test("cad ~ oldpeak + age", cs.datasets.cleveland()).estimate, 3)
    0.098
    """
    check_fraction("conf_level", conf_level)
    outcome, scores, findings = _read(formula, data, event, 2, direction)
    first, second = scores.values()
    numbers = auc.delong_paired(first, second, outcome.y.astype(bool), alternative, conf_level)
    return Roc(
        numbers,
        findings=findings + _no_spread(numbers),
        estimate_name="Difference in AUC",
        statistic_name="z",
        conf_level=conf_level,
        alternative=alternative,
        **_about(outcome, scores, direction),
    )
