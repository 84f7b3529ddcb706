"""Held-out performance, with intervals that allow for overlapping training sets.

Every metric comes with each patient's pull on it. The pulls give the variance that the patients alone would cause;
the folds' deviations give Nadeau and Bengio's (Machine Learning 2003;52:239-281). The larger one is used.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.predict.resampling import Split
from cardiostat.stats import auc, calibration
from cardiostat.stats.estimate import critical, inner, student_p, wilson_interval

METRICS = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "jaccard": "Jaccard index",
    "auc_pooled": "AUC, folds pooled",
}
MOST_FOLDS = 10  # further splits reuse the same patients: they steady an estimate, but must not narrow its limits
CERTAIN = 1e-5
MOST_CERTAIN = 0.2  # a share of the patients
LEAST_INFLATION = 1.5  # of the patients' own variance: a few folds can agree by luck
UNBOUNDED = ("calibration_slope", "calibration_intercept")
# What each of the true negatives, false positives, false negatives and true positives adds above and below the line.
RATIOS = {
    "accuracy": ((1, 0, 0, 1), (1, 1, 1, 1)),
    "sensitivity": ((0, 0, 0, 1), (0, 0, 1, 1)),
    "specificity": ((1, 0, 0, 0), (1, 1, 0, 0)),
    "ppv": ((0, 0, 0, 1), (0, 1, 0, 1)),
    "npv": ((1, 0, 0, 0), (1, 0, 1, 0)),
    "f1": ((0, 0, 0, 2), (0, 1, 1, 2)),
    "jaccard": ((0, 0, 0, 1), (0, 1, 1, 1)),
}


@dataclass(frozen=True)
class Tests:
    """The held-out rows of each split. ``overlap`` is their number over that of the distinct training rows."""

    y: Array
    rows: tuple[Array, ...]
    repeats: tuple[int, ...] = (0,)
    overlap: float = 0.0
    groups: Array | None = None

    @classmethod
    def of(cls, y: Array, splits: Sequence[Split], groups: Array | None) -> "Tests":
        rows = tuple(split.test for split in splits)
        overlap = sum(map(len, rows)) / sum(np.count_nonzero(split.roles > 0) for split in splits)
        places = None if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(y, rows, tuple(split.repeat for split in splits), overlap, places)

    @cached_property
    def by_repeat(self) -> list[list[int]]:
        found: dict[int, list[int]] = {}
        for index, repeat in enumerate(self.repeats):
            found.setdefault(repeat, []).append(index)
        return list(found.values())

    @cached_property
    def stacked(self) -> tuple[Array, Array]:
        """The rows of all splits, end to end, with weights under which each patient counts once."""
        rows = np.concatenate(self.rows)
        return rows, 1 / np.bincount(rows)[rows]

    @cached_property
    def counts(self) -> Array:
        """The non-events and events that are ever held out."""
        rows, weights = self.stacked
        return np.bincount(self.y[rows], weights, 2).round()


@dataclass(frozen=True)
class HeldOut:
    """One model's scores in each split, and the thresholds at which they count as positive."""

    title: str
    scores: tuple[Array, ...]
    thresholds: tuple[float, ...]
    gives_risk: bool = True
    separated: bool = False

    def positive(self) -> list[Array]:
        return [score >= threshold for score, threshold in zip(self.scores, self.thresholds, strict=True)]


@dataclass(frozen=True)
class Measure:
    """``size`` is the number of patients behind a share. ``variance`` replaces the pulls' in a single split."""

    estimate: float
    pulls: Array
    size: float = math.nan
    deviations: Array | None = None
    variance: float | None = None

    def __sub__(self, other: "Measure") -> "Measure":
        deviations = None if self.deviations is None or other.deviations is None else self.deviations - other.deviations
        return Measure(self.estimate - other.estimate, self.pulls - other.pulls, min(self.size, other.size), deviations)


def rests_on_separation(risk: Array) -> bool:
    """For a separated model: are so many log odds infinite that calibration would tell where the solver stopped?"""
    return bool((np.minimum(risk, 1 - risk) < CERTAIN).mean() > MOST_CERTAIN)


def _calibration(risk: Array, y: Array, separated: bool) -> Iterator[tuple[str, Measure]]:
    if separated and rests_on_separation(risk):
        return
    # Under separation the most extreme risks are 0 or 1 in truth, and short of it only where the solver stopped.
    odds = calibration.log_odds(np.where(separated & (np.minimum(risk, 1 - risk) < CERTAIN), risk.round(), risk))
    line, shift = calibration.recalibrate(odds[None], y)
    if line.converged[0]:
        (intercept, slope), covariance = line.coefficients[0], np.linalg.inv(line.information[0])
        pulls = (covariance[1, 0] + covariance[1, 1] * odds) * (y - special.expit(intercept + slope * odds))
        yield "calibration_slope", Measure(slope, pulls, variance=covariance[1, 1])
    if shift.converged[0]:
        variance = 1 / shift.information[0, 0, 0]
        pulls = variance * (y - special.expit(shift.coefficients[0, 0] + odds))
        yield "calibration_intercept", Measure(shift.coefficients[0, 0], pulls, variance=variance)


def _pooled(
    score: Array, positive: Array, y: Array, model: HeldOut, wanted: Iterable[str]
) -> Iterator[tuple[str, Measure]]:
    """The metrics that exist on these rows."""
    cells, wanted = 2 * y + positive, set(wanted)
    counts = np.bincount(cells, minlength=4)
    for name in wanted.intersection(RATIOS):
        above, below = np.array(RATIOS[name])
        if total := below @ counts:
            value = above @ counts / total
            yield name, Measure(value, ((above - value * below) / total)[cells], (below > 0) @ counts)
    if model.gives_risk and "brier" in wanted:
        squares = (score - y) ** 2
        yield "brier", Measure(value := squares.mean(), (squares - value) / len(y), len(y))
    if not 0 < y.sum() < len(y):
        return
    if "average_precision" in wanted:
        yield "average_precision", Measure(*auc.average_precision(score, y), y.sum())
    if "auc_pooled" in wanted:
        yield "auc_pooled", Measure(*auc.influence(score, y.astype(bool)))
    if model.gives_risk and wanted.intersection(UNBOUNDED):
        yield from _calibration(score, y, model.separated)


class _Mean:
    """The mean of a metric over the sets of rows in which it exists."""

    def __init__(self, tests: Tests) -> None:
        self.values: list[float] = []
        self.size, self.pulls, self.folds = 0.0, np.zeros(len(tests.y)), np.full(len(tests.rows), np.nan)
        self.variance: float | None = None

    def add(self, own: Measure, rows: Array, splits: list[int], starts: Array) -> None:
        self.values.append(own.estimate)
        self.pulls[rows] += own.pulls
        self.size, self.variance = max(own.size, self.size), own.variance
        self.folds[splits] = own.estimate + len(splits) * np.add.reduceat(own.pulls, starts)

    def result(self) -> Measure:
        mean = float(np.mean(self.values))
        return Measure(mean, self.pulls / len(self.values), self.size, self.folds - mean, self.variance)


def measures(model: HeldOut, tests: Tests, wanted: Iterable[str] = METRICS) -> dict[str, Measure]:
    """The AUC is a mean over folds, whose models need not share a scale. The rest pool the folds of a repeat."""
    wanted, positive = list(wanted), model.positive()
    means = {name: _Mean(tests) for name in wanted}
    for index, (rows, score) in enumerate(zip(tests.rows, model.scores, strict=True)):
        if "auc" in wanted and 0 < (event := tests.y[rows].astype(bool)).sum() < len(rows):
            means["auc"].add(Measure(*auc.influence(score, event)), rows, [index], np.zeros(1, int))
    for splits in tests.by_repeat if wanted != ["auc"] else ():
        if not (splits := [index for index in splits if len(tests.rows[index])]):
            continue
        rows, score, called = (
            np.concatenate([part[i] for i in splits]) for part in (tests.rows, model.scores, positive)
        )
        starts = np.cumsum([0, *(len(tests.rows[index]) for index in splits[:-1])])
        for name, own in _pooled(score, called, tests.y[rows], model, wanted):
            if name in means:
                means[name].add(own, rows, splits, starts)
    return {name: mean.result() for name, mean in means.items() if mean.values}


def _spread(measure: Measure, tests: Tests) -> tuple[float, float]:
    """The variance, and its degrees of freedom."""
    pulls = measure.pulls if tests.groups is None else np.bincount(tests.groups, measure.pulls)
    variance = inner(pulls, pulls)
    folds = np.zeros(0) if measure.deviations is None else measure.deviations[~np.isnan(measure.deviations)]
    if len(folds) < 2:
        by_model = len(tests.rows) == 1 and tests.groups is None and measure.variance is not None
        return float(measure.variance or 0.0) if by_model else variance, math.inf
    between = (1 / min(len(folds), MOST_FOLDS) + tests.overlap) * folds.var(ddof=1)
    # A variance has few degrees of freedom only as far as it exceeds what the patients are known to cause.
    doubt = max(1 - variance / between, 0.0) if between > 0 else 0.0
    return max(LEAST_INFLATION * variance, between), (len(folds) - 1) / doubt**2 if doubt else math.inf


def interval(name: str, measure: Measure, tests: Tests, conf_level: float) -> tuple[float, float, float]:
    """The estimate and its limits: Wilson's for a share, at the sample size that its variance implies."""
    value, (variance, df) = measure.estimate, _spread(measure, tests)
    z, is_area = critical(conf_level, df), name.startswith("auc")
    if name in UNBOUNDED or (is_area and len(tests.rows) == 1 and variance > 0):
        low, high = value - z * math.sqrt(variance), value + z * math.sqrt(variance)
        return (value, max(low, 0.0), min(high, 1.0)) if is_area else (value, low, high)
    inside = min(max(value, 1e-9), 1 - 1e-9)
    if is_area:  # DeLong's variance vanishes when a few patients happen to be ranked perfectly
        variance = max(variance, auc.hanley_mcneil_variance(inside, tests.counts[1], tests.counts[0]))
    size = inside * (1 - inside) / variance if variance > 1e-20 else measure.size
    if name == "average_precision":
        size = min(size, measure.size)
    return value, *wilson_interval(min(max(value, 0.0), 1.0), size, z)


def difference(name: str, gap: Measure, tests: Tests, conf_level: float) -> tuple[float, float, float, float]:
    """A difference between two models on the same rows, with its limits and p-value."""
    variance, df = _spread(gap, tests)
    if name in RATIOS:  # half a discordant patient each way, as Agresti and Min add (Stat Med 2005;24:729-740)
        variance += 1 / gap.size**2
    if variance < 1e-24:
        return (0.0, 0.0, 0.0, 1.0) if abs(gap.estimate) < 1e-12 else (gap.estimate, math.nan, math.nan, math.nan)
    error = math.sqrt(variance)
    reach = critical(conf_level, df) * error
    return gap.estimate, gap.estimate - reach, gap.estimate + reach, student_p(gap.estimate / error, df)


def among(model: HeldOut, tests: Tests, chosen: Array) -> tuple[HeldOut, Tests]:
    """The same for the patients that ``chosen`` marks."""
    masks = [chosen[rows] for rows in tests.rows]
    scores, rows = (
        tuple(own[mask] for own, mask in zip(part, masks, strict=True)) for part in (model.scores, tests.rows)
    )
    return replace(model, scores=scores), replace(tests, rows=rows)
