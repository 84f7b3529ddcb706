"""A model trained on all rows, for new patients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError, check_count
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Count, Number, Percent, decimals_for
from cardiostat.core.result import DEFAULT_SEED, Result
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, Table, cell, guarded, header
from cardiostat.core.words import plural
from cardiostat.data.cohort import Data, as_cohort
from cardiostat.data.column import crossed_sizes
from cardiostat.data.scope import Scope, Several
from cardiostat.predict.estimators import Linear, with_intercept
from cardiostat.predict.features import Features
from cardiostat.predict.learners import Learner, Model, learner
from cardiostat.predict.recipe import Recipe, as_recipe
from cardiostat.predict.resampling import VFold
from cardiostat.predict.task import Task, Workflow, new_features, open_task
from cardiostat.predict.workflow import Rule, Threshold, Trained, train
from cardiostat.stats.estimate import critical
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

_FLAGS = {
    "separation": "met separation{}, so some of its risks are 0 or 1. Fewer predictors or a penalty would suit better.",
    "not-converged": "stopped before it converged{}. Raise its max_iter, or its penalty.",
}


def fit_findings(title: str, model: Learner, flags: Sequence[str]) -> Iterator[Finding]:
    """``flags`` has an entry for each time that the model was trained."""
    for code, message in _FLAGS.items():
        if count := flags.count(code):
            where = f" in {count} of {len(flags)} training sets" * (len(flags) > 1)
            yield Finding(code, (), f"{title} {message.format(where)}")
    if model.class_weight:
        message = (
            f"{title} weights the classes, so its scores are not the patients' risks. A threshold needs no weights."
        )
        yield Finding("miscalibrated", (), message)


def outlier_findings(dropped: Sequence[int]) -> Iterator[Finding]:
    """``dropped`` counts the rows that the recipe left out of each training set."""
    if most := max(dropped):
        count = f"{min(dropped):,} to " * (min(dropped) < most) + plural(most, "row")
        where = "each training set; no held-out row was" if len(dropped) > 1 else "training"
        yield Finding("rows-dropped", (), f"As outliers, {count} {'was' if most == 1 else 'were'} left out of {where}.")


@dataclass(frozen=True, repr=False, eq=False)
class Predictor(Result):
    """A recipe and a learner, trained on a whole cohort; see :func:`fit_model`. It holds that cohort."""

    covers = ("model",)
    task: Task
    workflow: Workflow
    learner: Learner
    rule: Rule
    trained: Trained
    findings: tuple[Finding, ...]

    @property
    def estimator(self) -> Any:
        """The fitted classifier, whose columns are the terms of :meth:`tidy`."""
        return self.trained.fitted.estimator

    @property
    def selected(self) -> list[str]:
        """The variables that the model uses."""
        return list(self.trained.prepared.terms)

    @property
    def has_interval(self) -> bool:
        """Only an unpenalised model has Wald limits, and only if the outcome did not choose its terms."""
        chosen = any(step.sees_outcome for step in self.workflow.steps)
        return getattr(self.estimator, "likelihood", None) is not None and not chosen and self.task.patients is None

    @property
    def inputs(self) -> list[str]:
        """The cohort's variables that a prediction needs."""
        used = {source for slot in self.trained.prepared.coding.slots for source in slot.sources}
        mixed = any(step.mixes for step in self.workflow.steps)
        return [name for name in self.workflow.variables if mixed or name in used]

    def features(self, newdata: Data | None) -> tuple[Features, pd.Index]:
        if newdata is None:
            return self.workflow.features, self.task.index
        return new_features(newdata, self.workflow.variables, self.inputs), as_cohort(newdata).data.index

    def predict(
        self, newdata: Data | None = None, type: Literal["response", "class"] = "response", *, interval: bool = False
    ) -> pd.Series | pd.DataFrame:
        """Each row's risk, or its class at the model's threshold. Gaps are filled as they were in training.

        With ``interval``, a frame that also has 95% Wald limits; they are missing where the model has none.
        """
        features, index = self.features(newdata)
        x = self.trained.shaped(self.trained.prepared.matrix(features))
        score = pd.Series(self.trained.fitted.score(x), index, name=type)
        if isinstance(self.estimator, Linear):  # a score draws far log odds in, which only a ranking needs
            score[:] = special.expit(self.estimator.decision_function(x))
        if type == "class":
            called = (score >= self.trained.threshold).astype(int)
            return pd.Series(pd.Categorical.from_codes(called, self.task.outcome.column.levels), index, name=type)
        if not self.trained.fitted.gives_risk:
            raise OptionError(f'{self.learner.title} gives no risks. Pass type="class", or calibrate=True to it.')
        if not interval:
            return score
        limits = np.full((2, len(score)), np.nan)
        if self.has_interval:
            design, fit = with_intercept(x), self.estimator.likelihood
            reach = critical(0.95) * np.sqrt(np.maximum(((fit.covariance @ design) * design).sum(axis=0), 0))
            reach[fit.unbounded(design.T)] = np.nan
            limits = special.expit(self.estimator.decision_function(x) + np.array([[-1], [1]]) * reach)
        return pd.DataFrame({"estimate": score, "conf_low": limits[0], "conf_high": limits[1]})

    def _group_sizes(self) -> tuple[float, ...]:
        return self.task.group_sizes

    def tidy(self) -> pd.DataFrame:
        """The model's columns, with their coefficients (log odds) if it has any. There are no p-values."""
        slots = self.trained.prepared.coding.used(self.learner.shape)
        frame = pd.DataFrame([(slot.name, slot.term) for slot in slots], columns=["term", "variable"])
        if not isinstance(self.estimator, Linear):
            return frame.assign(estimate=np.nan)
        first = pd.DataFrame({"term": ["(Intercept)"], "variable": "(Intercept)"})
        return pd.concat([first, frame], ignore_index=True).assign(estimate=self.estimator.coefficients)

    def glance(self) -> pd.DataFrame:
        y, tuned = self.task.y, {key: self.trained.learner.options[key] for key in self.learner.tune}
        row = {"model": self.learner.name, "n": len(y), "events": int(y.sum()), "event": self.task.outcome.event}
        return pd.DataFrame([row | {"threshold": self.trained.threshold} | tuned])

    def methods(self) -> str:
        chosen = "".join(f" Tuning chose {key} = {self.trained.learner.options[key]}." for key in self.learner.tune)
        if self.rule != Rule():
            chosen += f" A patient counts as positive at or above {self.rule.describe()}."
        used = f"{len(self.task.y) - self.trained.dropped:,} of" if self.trained.dropped else "all"
        return (
            f"The final model was {self.learner.describe()} for {self.workflow.recipe.formula}, trained on "
            f"{used} {plural(len(self.task.y), 'row')} (seed {self.task.seed}) after {self.workflow.describe()}."
            f"{chosen} {self.task.outcome.statement()}"
        )

    def _sizes_by_coefficient(self) -> list[tuple[int, ...]]:
        """For a level's coefficient, the patients with and without the event at each level of its variable."""
        prepared = self.trained.prepared
        features = prepared.features(self.workflow.features)
        slots = prepared.coding.used(self.learner.shape)
        return [
            () if slot.place is None else crossed_sizes([features.column(slot.feature)], self.task.y) for slot in slots
        ]

    def _table(self) -> Table:
        linear = isinstance(self.estimator, Linear)
        rows = tuple(
            Row((cell(row.term), *[cell(Number(row.estimate, decimals_for(row.estimate, 3)))] * linear))
            for row in self.tidy().itertuples()
        )
        if linear:
            rows = (rows[0], *map(guarded, rows[1:], self._sizes_by_coefficient()))
        headers = (header("Term", align="left"), *[header("Coefficient, log odds", align="right")] * linear)
        return RenderedTable(headers, rows, f"{self.learner.title} for {self.task.subject}", (self.methods(),))

    def plot_tree(self, depth: int = 4) -> "Figure":
        """A decision tree's rules, down to ``depth`` splits."""
        from cardiostat.plots.tree import Branch, tree_plot

        check_count("depth", depth)
        if not hasattr(self.estimator, "tree_"):
            raise OptionError(f'{self.learner.title} is no single tree. Fit model="tree" to draw one.')
        tree, prepared, shape = self.estimator.tree_, self.trained.prepared, self.learner.shape
        features, slots = prepared.features(self.workflow.features), prepared.coding.used(shape)

        def conditions(index: int, threshold: float) -> tuple[str, str]:
            slot, coding = slots[index], prepared.coding
            entry = features.column(slot.feature).variable
            if slot.place is not None:
                level, others = entry.levels[slot.place], [x for k, x in enumerate(entry.levels) if k != slot.place]
                return f"{entry.title}: {others[0] if len(others) == 1 else 'not ' + level}", f"{entry.title}: {level}"
            if shape == "scaled" and slot.scalable:
                threshold = threshold * coding.spread[index] + coding.centre[index]
            elif shape == "tree":
                threshold *= coding.tree_units()[index]
            limit = f"{threshold:.4g} {'(scaled)' if not slot.scalable else entry.unit}".strip()
            return f"{entry.title} ≤ {limit}", f"{entry.title} > {limit}"

        counts: list[int] = []

        def branch(node: int, condition: str, left: int) -> Branch:
            risk, sides = float(tree.value[node, 0, 1]), (tree.children_left[node], tree.children_right[node])
            summary = phrase("n = ", Count(tree.n_node_samples[node]), ", ", Percent(100 * risk, 0), "%")
            patients = tree.n_node_samples[node]
            counts.extend((patients, round(risk * patients), round((1 - risk) * patients)))
            if not left or sides[0] < 0:
                return Branch(condition, summary, risk)
            texts = conditions(tree.feature[node], tree.threshold[node])
            return Branch(condition, summary, risk, tuple(map(branch, sides, texts, [left - 1] * 2)))

        caption = (
            f"A decision tree for {self.task.subject}. Each box gives its training patients and their share of events."
        )
        figure = tree_plot(branch(0, "All patients", min(depth, 7)), caption)
        figure.counts = counts
        return figure


def fit_predictor(task: Task, workflow: Workflow, model: Learner, rule: Rule) -> Predictor:
    (trained,) = train(workflow.steps, [model], task.training(workflow), rule)
    findings = (*task.findings, *workflow.findings(), *fit_findings(model.title, model, [trained.fitted.flag]))
    return Predictor(task, workflow, model, rule, trained, distinct((*findings, *outlier_findings([trained.dropped]))))


@checked
def fit_model(
    formula: str | Recipe,
    data: Data,
    *,
    model: Model = "logistic",
    event: object = None,
    threshold: Threshold = 0.5,
    sensitivity: float | None = None,
    group: str | None = None,
    seed: int = DEFAULT_SEED,
    categorical: Several = None,
    continuous: Several = None,
) -> Predictor:
    """Train a recipe and a learner on all rows, to predict for new patients. :func:`validate` says how well.

    The final model should use all the data (Steyerberg, Clinical Prediction Models, 2019). ``group`` names the
    patient identifier, where a patient has several rows.

    >>> import cardiostat as cs
    >>> model = cs.fit_model("cad ~ age + sex", cs.datasets.cleveland())
    >>> model.predict({"age": 60, "sex": "male"}).round(2).tolist()
    [0.65]
    """
    recipe, chosen, rule = as_recipe(formula), learner(model), Rule(threshold, sensitivity)
    task = open_task(recipe, Scope(data, categorical, continuous), event, seed, VFold(5, group=group))
    return fit_predictor(task, task.workflow(recipe), chosen, rule)
