"""The ROC curve of a score that already exists, and DeLong's comparison of two."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError, check_fraction
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Number, round_half_up
from cardiostat.core.style import phrase
from cardiostat.core.words import join, sentence_case
from cardiostat.data.cohort import Data
from cardiostat.data.column import continuous, crossed_sizes
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.patients import Cluster, Clusters
from cardiostat.data.scope import Scope
from cardiostat.describe.inference import Inference
from cardiostat.describe.ranking.scores import amounts
from cardiostat.describe.samples import amounts_of, complete, repeats_in
from cardiostat.stats import auc
from cardiostat.stats.estimate import Alternative, Estimate

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

Direction = Literal["higher", "lower"]
_SIGNS = {"higher": 1, "lower": -1}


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


@dataclass(frozen=True)
class _Scores:
    """The complete rows. ``by_title`` has each score as it was given, and ``names`` its column."""

    outcome: Outcome
    by_title: dict[str, Array]
    names: tuple[str, ...]
    clusters: Clusters | None
    findings: tuple[Finding, ...]

    @property
    def event(self) -> Array:
        return self.outcome.y.astype(bool)

    def sizes(self) -> tuple[int, ...]:
        """Patients with and without the event. A yes/no score parts them again, and its AUC gives those counts away."""
        sides = (self.event, ~self.event)
        sizes = [self.clusters.count(side) if self.clusters else int(side.sum()) for side in sides]
        for title, values in self.by_title.items():
            sizes += crossed_sizes([continuous(title, values)], self.event)
        return tuple(sizes)

    def area(self, values: Array, conf_level: float = 0.95) -> Estimate:
        if self.clusters:
            return auc.delong_clustered(values, self.event, self.clusters.numbers, conf_level)
        return auc.delong(values, self.event, conf_level)

    def turned(self, directions: Sequence[Direction]) -> list[Array]:
        """So that higher means the event."""
        return [_SIGNS[way] * values for way, values in zip(directions, self.by_title.values(), strict=True)]


def _read(formula: str, data: Data, event: object, count: int, cluster: Cluster) -> _Scores:
    scope = Scope(data)
    parsed = read_formula(formula, scope)
    if len(nodes := parsed.single_terms("A ROC analysis")) != count:
        raise FormulaError(f"'{formula}' must look like \"outcome ~ {'score' if count == 1 else 'first + second'}\".")
    outcome = as_outcome(read_response(parsed, scope), event)
    columns = [outcome.column, *(evaluate(node, scope) for node in nodes)]
    clusters = repeats_in(scope, cluster, columns)
    (y, *columns), findings = complete(*columns)
    outcome = Outcome(y).take(slice(None))
    if outcome.column.counts().min() < 2:
        raise DataError("DeLong's limits need at least two patients with the event, and two without.")
    titles = [column.variable.title for column in columns]
    titles = titles if len(set(titles)) == count else [node.text for node in nodes]
    scores = {}
    for title, column in zip(titles, columns, strict=True):
        pair = len(column.levels) == 2 and column.level_numbers() is None
        scores[column.variable.marked_title(title) if pair else title] = amounts(column) if pair else amounts_of(column)
    findings = (*scope.cohort.findings, *findings, *([clusters.finding()] if clusters else []))
    return _Scores(outcome, scores, tuple(column.name for column in columns), clusters, findings)


def _about(scores: _Scores, directions: Sequence[Direction]) -> dict:
    titles, curves, areas = list(scores.by_title), {}, []
    for title, way, values in zip(titles, directions, scores.turned(directions), strict=True):
        thresholds, *rates = auc.roc_points(values, scores.event)
        curves[title] = (_SIGNS[way] * thresholds, *rates)
        if len(titles) > 1:  # one score's AUC is the estimate itself
            areas.append(f"{round_half_up(auc.area(values, scores.event), 3)} for {title}")
    ways = join(f"a {way} {title}" for way, title in zip(directions, titles, strict=True))
    note = f"A {directions[0]} score counts" if len(set(directions)) == 1 else f"{sentence_case(ways)} count"
    note = f"{scores.outcome.statement()} {note} toward it."
    if areas:
        note += f" The AUC is {join(areas)}."
    return {
        "subject": f"{scores.outcome.column.variable.running_title} by {' and '.join(titles)}",
        "contrast": " − ".join(titles),
        "n": len(scores.event),
        "group_sizes": scores.sizes(),
        "notes": (note,),
        "curves": curves,
    }


def _directions(scores: _Scores) -> tuple[list[Direction], tuple[Finding, ...]]:
    """Higher, unless a score's limits lie wholly under one half. So clear a direction cannot bias its AUC."""
    directions: list[Direction] = []
    findings = []
    for name, values in zip(scores.names, scores.by_title.values(), strict=True):
        is_reversed = scores.area(values).conf_high < 0.5
        directions.append("lower" if is_reversed else "higher")
        if is_reversed:
            message = f"Lower values of '{name}' clearly go with the event, so it was taken that way round."
            findings.append(Finding("reversed-score", (name,), f"{message} To choose, pass direction=."))
    return directions, tuple(findings)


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
    formula: str,
    data: Data,
    *,
    event: object = None,
    direction: Direction = "higher",
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Roc:
    """The area under the ROC curve of ``"outcome ~ score"`` with DeLong's limits, and the rank-sum test of 0.5.

    A higher score counts toward the event unless ``direction="lower"``; the data never choose the direction.
    DeLong, DeLong and Clarke-Pearson, Biometrics 1988;44:837-845.
    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> round(cs.roc("cad ~ thalach", cs.datasets.cleveland(), direction="lower").estimate, 3)
    0.745
    """
    check_fraction("conf_level", conf_level)
    scores = _read(formula, data, event, 1, cluster)
    numbers = scores.area(scores.turned([direction])[0], conf_level)
    findings = scores.findings + _no_spread(numbers)
    return Roc(numbers, findings=findings, estimate_name="AUC", conf_level=conf_level, **_about(scores, [direction]))


@checked
def roc_test(
    formula: str,
    data: Data,
    *,
    event: object = None,
    direction: Direction | Sequence[Direction] | None = None,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    cluster: Cluster = None,
) -> Roc:
    """DeLong's test that two scores of the same patients, ``"outcome ~ first + second"``, have the same AUC.

    ``direction`` says whether higher or lower values go with the event, for both scores or for each. By default it is
    higher, unless a score's limits lie wholly under one half. The test does not suit the fitted values of nested
    models; use :func:`anova` for those. DeLong, DeLong and Clarke-Pearson, Biometrics 1988;44:837-845.
    Where patients repeat, the test is clustered by them; ``cluster`` is as in :func:`glm`.

    >>> import cardiostat as cs
    >>> round(cs.roc_test("cad ~ oldpeak + age", cs.datasets.cleveland()).estimate, 3)
    0.098
    """
    check_fraction("conf_level", conf_level)
    scores = _read(formula, data, event, 2, cluster)
    findings = scores.findings
    if direction is None:
        directions, reversals = _directions(scores)
        findings += reversals
    else:
        directions = [direction, direction] if isinstance(direction, str) else list(direction)
    if len(directions) != 2:
        raise OptionError("direction= takes one direction for both scores, or one for each.")
    first, second = scores.turned(directions)
    clusters = scores.clusters.numbers if scores.clusters else None
    numbers = auc.delong_paired(first, second, scores.event, alternative, conf_level, clusters)
    return Roc(
        numbers,
        findings=findings + _no_spread(numbers),
        estimate_name="Difference in AUC",
        statistic_name="z",
        conf_level=conf_level,
        alternative=alternative,
        **_about(scores, directions),
    )
