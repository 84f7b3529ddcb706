"""What a model's predictions rest on: held-out permutation importance, and SHAP values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError, check_count
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Number, decimals_for, with_interval
from cardiostat.core.parallel import run_tasks
from cardiostat.core.result import DEFAULT_SEED, Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import plural
from cardiostat.data.cohort import Data
from cardiostat.data.column import Column
from cardiostat.data.scope import Several
from cardiostat.describe.ranking.features import score_columns
from cardiostat.describe.ranking.scores import amounts, is_nominal
from cardiostat.predict.features import Features, Training
from cardiostat.predict.learners import Learner, Model
from cardiostat.predict.performance import Measure, Tests, difference
from cardiostat.predict.predictor import Predictor
from cardiostat.predict.resampling import Resamples, Split, vfold
from cardiostat.predict.shapley import Shapley, shapley
from cardiostat.predict.steps.base import Step
from cardiostat.predict.subjects import Subject, as_predictor, as_subject, task_of
from cardiostat.predict.validation import outcome_among
from cardiostat.predict.workflow import Rule, Trained, train, unchecked
from cardiostat.stats import auc
from cardiostat.stats.ranks import midranks
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

ROWS_A_CALL = 200_000


@dataclass(frozen=True, repr=False, eq=False)
class Importance(Result):
    """Each variable's importance to a model, beside its own Cohen's d; see :func:`explain`."""

    model: Predictor
    frame: pd.DataFrame
    heading: str
    description: str
    findings: tuple[Finding, ...]

    def _group_sizes(self) -> tuple[float, ...]:
        return self.model.task.group_sizes

    def tidy(self) -> pd.DataFrame:
        return self.frame[["variable", "importance", "conf_low", "conf_high", "cohens_d", "rank"]].copy()

    def glance(self) -> pd.DataFrame:
        return pd.DataFrame([{"model": self.model.learner.name, "measure": self.heading, "variables": len(self.frame)}])

    def methods(self) -> str:
        return f"{self.description} {self.model.task.outcome.statement()}"

    def _texts(self) -> list[tuple[tuple, tuple]]:
        decimals = decimals_for(self.frame["importance"].abs().max(), 2, 2)
        return [
            (with_interval(row.importance, row.conf_low, row.conf_high, decimals), (Number(row.cohens_d),))
            for row in self.frame.itertuples()
        ]

    def _table(self) -> Table:
        unsigned = "A category with three or more levels has Yang and Dalton's standardised difference, with no sign."
        rows = tuple(
            Row((cell(row.label), cell(*own), cell(*d, note=unsigned if row.nominal else None)))
            for row, (own, d) in zip(self.frame.itertuples(), self._texts(), strict=True)
        )
        headers = (header("Variable", align="left"), header(self.heading), header("Cohen's d"))
        note = "Cohen's d is each variable's own difference between patients with and without the event."
        caption = f"Importance of variables for {self.model.task.subject}: {self.model.learner.title}"
        return RenderedTable(headers, rows, caption, (self.methods(), note))

    def plot(self, top: int = 20) -> "Figure":
        """The variables in order of importance."""
        from cardiostat.plots.forest import ForestRow, forest_plot

        check_count("top", top)
        rows = [
            ForestRow(row.label, ((row.importance, row.conf_low, row.conf_high),), tuple(phrase(*t) for t in texts))
            for row, texts in zip(self.frame.head(top).itertuples(), self._texts(), strict=False)
        ]
        axis = self.heading.partition(" (")[0]
        return forest_plot(rows, [self.heading, "Cohen's d"], [""], axis, self._table().caption + ".", null=0.0)


def _shades(column: Column) -> Array:
    """From 0 to 1 by rank; NaN where there is no order."""
    values, shades = amounts(column), np.full(len(column.values), np.nan)
    if not is_nominal(column) and (known := ~np.isnan(values)).any():
        ranks = values[known] if column.is_factor else midranks(values[known])
        shades[known] = (ranks - ranks.min()) / (np.ptp(ranks) or 1.0)
    return shades


@dataclass(frozen=True, repr=False, eq=False)
class Attribution(Importance):
    """SHAP values for the event. A patient's ``values`` add up, from ``baseline``, to the prediction on ``scale``."""

    shap: Shapley
    index: pd.Index

    @property
    def values(self) -> pd.DataFrame:
        """The SHAP values, by patient and variable."""
        return pd.DataFrame(self.shap.values, self.index[self.shap.rows], list(self.shap.features.by_name))

    @property
    def baseline(self) -> float:
        """The prediction that the SHAP values are added to."""
        return self.shap.baseline

    @property
    def scale(self) -> str:
        """The scale of the SHAP values."""
        return self.shap.scale

    def plot(self, top: int = 20) -> "Figure":
        """The summary plot: a dot for each patient and variable."""
        from cardiostat.plots.attributions import summary_plot

        check_count("top", top)
        values, shown = self.values, self.frame.head(top)
        rows = [
            (label, values[name].to_numpy(), _shades(self.shap.features.column(name)))
            for name, label in zip(shown["variable"], shown["label"], strict=True)
        ]
        caption = (
            f"SHAP values for {self.model.task.subject}: {self.model.learner.title}. Each dot is a patient; "
            "grey marks a missing value, or a category without an order."
        )
        return summary_plot(rows, self.scale, caption)

    def waterfall(self, row: int = 0, top: int = 10) -> "Figure":
        """How the prediction for one row of :attr:`values`, by position, comes about. It shows that patient's data."""
        from cardiostat.plots.attributions import waterfall_plot

        check_count("row", row, least=0)
        check_count("top", top)
        if row >= len(self.shap.values):
            raise OptionError(f"row counts from 0, and there are {plural(len(self.shap.values), 'row')}.")
        own, columns = self.shap.values[row], [feature.column for feature in self.shap.features.by_name.values()]

        def label(column: Column) -> str:
            value, entry = column.values[row], column.variable
            shown = (
                "missing"
                if column.missing()[row]
                else entry.levels[value]
                if column.is_factor
                else f"{value:.4g} {entry.unit}"
            )
            return f"{entry.title} = {shown}".strip()

        order = np.argsort(-np.abs(own), kind="stable")
        labels, values = [label(columns[index]) for index in order[:top]], own[order[:top]]
        if len(rest := order[top:]):
            labels, values = [*labels, plural(len(rest), "other variable")], np.append(values, own[rest].sum())
        caption = f"One patient's SHAP values for {self.model.task.subject}: {self.model.learner.title}."
        return waterfall_plot(labels, values, self.baseline, self.scale, caption)


def _drops(model: Trained, features: Features, y: Array, repeats: int, seed: int) -> tuple[Array, Array]:
    """For each variable, how far shuffling it lowers the AUC; and each row's pull on that (variables × rows)."""
    rng, n, event = np.random.default_rng(seed), features.rows, y.astype(bool)
    whole, pulls = auc.influence(model.score(features), event)
    jobs = [(index, name) for index, name in enumerate(features.by_name) for _ in range(repeats)]
    drops, gaps = np.zeros(len(features.by_name)), np.zeros((len(features.by_name), n), np.float32)
    size = max(1, ROWS_A_CALL * 20 // max(len(drops), 20) // n)
    for batch in (jobs[start : start + size] for start in range(0, len(jobs), size)):
        copies = features.take(np.tile(np.arange(n), len(batch)))
        for place, (_, name) in enumerate(batch):
            rng.shuffle(copies.column(name).values[place * n : (place + 1) * n])
        for (index, _), score in zip(batch, model.score(copies).reshape(len(batch), n), strict=True):
            area, own = auc.influence(score, event)
            drops[index] += (whole - area) / repeats
            gaps[index] += (pulls - own) / repeats
    return drops, gaps


def _drops_in_split(
    steps: Sequence[Step], learner: Learner, whole: Training, split: Split, repeats: int, seed: int
) -> tuple[Array, Array]:
    with unchecked():
        (model,) = train(steps, [learner], whole.part(split), Rule())
        return _drops(model, whole.features.take(split.test), whole.y[split.test], repeats, seed)


def _permutation(
    model: Predictor, newdata: Data | None, resamples: Resamples, repeats: int, seed: int, workers: int | None
) -> tuple[Array, str]:
    """The drops with their limits (variables × 3), and where they were measured."""
    if newdata is not None:
        outcome = outcome_among(model, newdata)
        known = np.flatnonzero(~outcome.column.missing())
        y, where = outcome.take(known).y, f"among {plural(len(known), 'other patient')}"
        tests = Tests(y, (np.arange(len(y)),))
        found = [_drops(model.trained, model.features(newdata)[0].take(known), y, repeats, seed)]
    else:
        task = task_of(model, seed, resamples)
        plan = task.plan(
            vfold(min(10, max(2, int(task.outcome.column.counts().min())))) if resamples is None else resamples
        )
        splits = [split for split in task.splits(plan) if np.ptp(task.y[split.test])]
        tests, where = (
            Tests.of(task.y, splits, task.patients),
            f"in held-out rows, under {plan.describe()}",
        )
        shared = (model.workflow.steps, model.learner, task.training(model.workflow))
        tasks = [(*shared, split, repeats, seed + index) for index, split in enumerate(splits)]
        found = run_tasks(_drops_in_split, tasks, "Shuffling", workers, model.learner.least_seconds(len(task.y)))
    limits = []
    for index, drops in enumerate(np.array([drops for drops, _ in found]).T):
        pulls = np.bincount(tests.stacked[0], np.concatenate([gaps[index] for _, gaps in found]), len(tests.y))
        limits.append(
            difference("auc", Measure(drops.mean(), pulls / len(found), deviations=drops - drops.mean()), tests, 0.95)
        )
    return np.array(limits)[:, :3], where


def _frame(model: Predictor, numbers: Array) -> pd.DataFrame:
    columns = [feature.column for feature in model.workflow.features.by_name.values()]
    frame = pd.DataFrame(numbers, columns=["importance", "conf_low", "conf_high"]).assign(
        variable=list(model.workflow.features.by_name),
        label=[c.variable.marked_title(c.variable.title) if len(c.levels) == 2 else c.variable.title for c in columns],
        nominal=list(map(is_nominal, columns)),
        cohens_d=[score.score for score in score_columns(columns, model.task.y, "cohens_d")],
    )
    frame["rank"] = frame["importance"].round(12).rank(ascending=False, method="min").astype(int)
    return frame.sort_values("rank", kind="stable", ignore_index=True)


@checked
def explain(
    formula: Subject,
    data: Data | None = None,
    *,
    method: Literal["permutation", "shap"] = "permutation",
    model: Model | None = None,
    newdata: Data | None = None,
    resamples: Resamples = None,
    repeats: int = 5,
    event: object = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Importance:
    """Which of the cohort's own variables a model relies on. It takes a model as :func:`validate` does.

    ``"permutation"`` is the fall in held-out AUC when a variable is shuffled, ``repeats`` times a fold (Breiman,
    Machine Learning 2001;45:5-32). ``"shap"`` shares out each patient's prediction among the variables (Lundberg
    and Lee, NeurIPS 2017); beyond regressions it needs the ``shap`` extra. Neither shows a cause.

    >>> import cardiostat as cs
    >>> cs.explain("cad ~ age + thal + fbs", cs.datasets.cleveland()).tidy()["variable"].tolist()
    ['thal', 'age', 'fbs']
    """
    check_count("repeats", repeats)
    own = as_predictor(as_subject(formula, data, model, event, seed, resamples, categorical, continuous))
    what = f"{own.learner.describe()} for {own.workflow.recipe.formula}"
    if method == "permutation":
        numbers, where = _permutation(own, newdata, resamples, repeats, seed, workers)
        description = (
            f"The importance of a variable to {what} is the fall in AUC when it is shuffled "
            f"({plural(repeats, 'time')}, seed {seed}), {where}. Correlated variables share their importance."
        )
        return Importance(own, _frame(own, numbers), "Fall in AUC (95% CI)", description, own.findings)
    features, index = own.features(newdata)
    shap = shapley(own, features, seed)
    numbers = np.full((shap.values.shape[1], 3), np.nan)
    numbers[:, 0] = np.abs(shap.values).mean(axis=0)
    sample = f" in a random sample of {len(shap.rows):,} patients" * (len(shap.rows) < features.rows)
    description = f"SHAP values of {what} were found {shap.how}{sample}, as {shap.scale} of the event."
    return Attribution(own, _frame(own, numbers), f"Mean |SHAP|, {shap.scale}", description, own.findings, shap, index)
