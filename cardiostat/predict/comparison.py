"""Several models on the same folds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, OptionError, check_choice, check_fraction
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.parallel import run_tasks
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.words import join, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import Column
from cardiostat.data.formula.terms import read_formula
from cardiostat.data.scope import Scope, Several
from cardiostat.predict.assessment import Assessment
from cardiostat.predict.features import Training
from cardiostat.predict.learners import Learner, Model, as_learners
from cardiostat.predict.performance import HeldOut, Tests
from cardiostat.predict.predictor import Predictor, fit_findings, fit_predictor, outlier_findings
from cardiostat.predict.recipe import Recipe, as_recipe
from cardiostat.predict.resampling import Plan, Resamples, Split, vfold
from cardiostat.predict.steps.base import Step
from cardiostat.predict.task import Task, Workflow, open_task, split_findings
from cardiostat.predict.workflow import Rule, Threshold, train, unchecked

Recipes = str | Recipe | Sequence[str | Recipe] | Mapping[str, str | Recipe]
EXPERT = "expert"
MOST_FOR_SVM, MOST_FOR_FOREST = 5_000, 20_000  # rows, by default


@dataclass(frozen=True)
class Entry:
    """One line of a comparison: a learner on a recipe."""

    name: str
    title: str
    workflow: Workflow
    learner: Learner


@dataclass(frozen=True)
class _Outcome:
    """What one model did in one split."""

    score: Array
    threshold: float
    gives_risk: bool
    flag: str
    terms: tuple[str, ...]
    options: Mapping[str, Any]
    dropped: int = 0


def _run_split(
    steps: Sequence[Step], learners: Sequence[Learner], whole: Training, split: Split, rule: Rule
) -> list[_Outcome]:
    with unchecked():
        models = train(steps, learners, whole.part(split), rule)
        x = models[0].prepared.matrix(whole.features.take(split.test))
        return [
            _Outcome(
                model.fitted.score(model.shaped(x)),
                model.threshold,
                model.fitted.gives_risk,
                model.fitted.flag,
                model.prepared.terms,
                {key: model.learner.options[key] for key in learner.tune},
                model.dropped,
            )
            for model, learner in zip(models, learners, strict=True)
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Assessment):
    """Models judged on the same held-out patients; see :func:`compare_models`."""

    entries: dict[str, Entry]
    outcomes: dict[str, list[_Outcome]]
    threshold: Rule

    def folds(self) -> pd.DataFrame:
        """For each model and split, what was chosen in training: the terms, the tuned options and the threshold."""
        records = [
            (name, index, own.terms, dict(own.options), own.threshold)
            for name, outcomes in self.outcomes.items()
            for index, own in enumerate(outcomes)
        ]
        return pd.DataFrame(records, columns=["model", "split", "selected", "tuned", "threshold"])

    def fit(self, model: str | None = None) -> Predictor:
        """One of the models, by default the first, trained on all rows to predict for new patients."""
        check_choice("model", model := model or next(iter(self.entries)), self.entries)
        entry = self.entries[model]
        return fit_predictor(self.task, entry.workflow, entry.learner, self.threshold)


def _describe(entries: Sequence[Entry], plan: Plan, seed: int) -> str:
    learners = dict.fromkeys(entry.learner.describe() for entry in entries)
    recipes = dict.fromkeys(f"{e.workflow.recipe.formula}: {e.workflow.describe()}" for e in entries)
    same = ", with the same splits for every model" * (len(entries) > 1)
    return (
        f"Prediction was judged by {plan.describe()} (seed {seed}){same}. The "
        f"{'models were' if len(learners) > 1 else 'model was'} {join(learners, 20)}. All preparation was learnt "
        f"from the training rows alone ({'; and '.join(recipes)})."
    )


def assess(
    task: Task,
    entries: Sequence[Entry],
    plan: Plan,
    splits: list[Split],
    rule: Rule,
    conf_level: float,
    workers: int | None,
) -> Comparison:
    check_fraction("conf_level", conf_level)
    shared: dict[int, list[Entry]] = {}  # learners on one recipe share its work
    for entry in entries:
        shared.setdefault(id(entry.workflow), []).append(entry)
    tasks = [
        (own[0].workflow.steps, [entry.learner for entry in own], task.training(own[0].workflow), split, rule)
        for own in shared.values()
        for split in splits
    ]
    guess = sum(entry.learner.least_seconds(len(task.y)) for entry in entries) / len(shared)
    done = iter(run_tasks(_run_split, tasks, "Validating", workers, guess))
    outcomes: dict[str, list[_Outcome]] = {entry.name: [] for entry in entries}
    for own in shared.values():
        for _ in splits:
            for entry, outcome in zip(own, next(done), strict=True):
                outcomes[entry.name].append(outcome)
    findings, models = [*task.findings, *(f for own in shared.values() for f in own[0].workflow.findings())], {}
    findings += split_findings(task, splits)
    for entry in entries:
        found = outcomes[entry.name]
        scores, thresholds = tuple(o.score for o in found), tuple(o.threshold for o in found)
        models[entry.name] = HeldOut(
            entry.title,
            scores,
            thresholds,
            all(o.gives_risk for o in found),
            any(o.flag == "separation" for o in found),
        )
        findings += fit_findings(entry.title, entry.learner, [o.flag for o in found])
        findings += outlier_findings([o.dropped for o in found])
    return Comparison(
        task,
        Tests.of(task.y, splits, task.patients),
        models,
        (),
        f"Prediction of {task.subject} in held-out patients",
        _describe(entries, plan, task.seed),
        rule.describe(),
        conf_level,
        distinct(findings),
        {entry.name: entry for entry in entries},
        outcomes,
        rule,
    )


def _baselines(rows: int) -> tuple[list[str], list[Finding]]:
    if rows <= MOST_FOR_SVM:
        return ["logistic", "svm", "forest"], []
    forest = rows <= MOST_FOR_FOREST
    slow = "the support vector machine" + " and the forest" * (not forest)
    message = f"With {rows:,} rows, gradient boosting stands in for {slow}, which would take too long."
    return ["logistic", "boosting", *["forest"] * forest], [Finding("large-cohort", (), message)]


def _named_recipes(given: Recipes, scope: Scope) -> dict[str, Recipe]:
    if isinstance(given, Mapping):
        recipes = {str(name): as_recipe(each) for name, each in given.items()}
    elif isinstance(given, list | tuple):
        recipes = {f"recipe {number}": as_recipe(each) for number, each in enumerate(given, 1)}
    else:
        return {"": as_recipe(given)}  # type: ignore[arg-type]
    if len({read_formula(recipe.formula, scope).response for recipe in recipes.values()}) != 1:
        raise FormulaError("The recipes to compare need one outcome, the same in all.")
    return recipes


def _verdict(scope: Scope, name: str, positive: object) -> Column:
    """As 0 and 1, the positive verdict second."""
    column = scope.column(scope.names.get(name)).observed()[0]
    if len(column.levels) != 2:
        raise DataError(f"The verdict '{column.name}' needs two values. Recode it, or derive one from a condition.")
    chosen = column.variable.known_event() if positive is None else column.variable.level(positive)
    if chosen is None:
        raise DataError(
            f"Either of {quoted(column.levels)} in '{column.name}' could be a positive verdict. "
            f'Pass positive="{column.levels[0]}" or positive="{column.levels[1]}".'
        )
    return column.with_levels(sorted(column.levels, key=chosen.__eq__))


def _lineup(
    task: Task, recipes: Mapping[str, Recipe], learners: Sequence[Learner], expert: Column | None
) -> Iterator[tuple[Entry, list[str]]]:
    """Each entry, with the entries that it is to be set against."""
    base = next((each for each in learners if each.kind == "logistic"), learners[0])
    verdict, first = expert.name if expert else None, next(iter(recipes))

    def name(label: str, learner: Learner, helped: bool) -> str:
        return f"{label}: " * bool(label) + learner.name + f" + {EXPERT}" * helped

    for label, recipe in recipes.items():
        for helped in (False, True)[: 1 + bool(expert)]:
            workflow = task.workflow(recipe, verdict, verdict if helped else None)
            for learner in learners:
                title = name(label, replace(learner, name=learner.title), helped)
                against = [name(label, learner if helped else base, False), name(first, learner, helped)]
                yield Entry(name(label, learner, helped), title, workflow, learner), against + [EXPERT] * bool(expert)


@checked
def compare_models(
    formula: Recipes,
    data: Data,
    *,
    models: Model | Iterable[Model] | Mapping[str, Model] | None = None,
    resamples: Resamples = None,
    event: object = None,
    threshold: Threshold = 0.5,
    sensitivity: float | None = None,
    expert: str | None = None,
    positive: object = None,
    seed: int = DEFAULT_SEED,
    conf_level: float = 0.95,
    workers: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Comparison:
    """Judge models on the same held-out patients, by default in ten folds. All that is learnt, is learnt in training.

    ``formula`` is a formula, a :func:`recipe`, or several of them in a list or by name. ``models`` are names,
    :func:`learner` objects or scikit-learn classifiers. ``threshold`` is a risk, ``"prevalence"`` or ``"youden"``;
    or ``sensitivity`` gives a target. ``expert`` names a clinician's verdict, to be judged alone and added to each
    model. Intervals follow Nadeau and Bengio, Machine Learning 2003;52:239-281.

    >>> import cardiostat as cs
    >>> result = cs.compare_models("cad ~ .", cs.datasets.cleveland(), models=["logistic", "tree"])
    >>> round(result.estimate("logistic", "auc"), 1)
    0.9
    """
    rule, scope = Rule(threshold, sensitivity), Scope(data, categorical, continuous)
    usual, swapped = _baselines(scope.rows)
    learners = as_learners(usual if models is None else models)
    recipes, resamples = _named_recipes(formula, scope), vfold(10) if resamples is None else resamples
    if positive is not None and expert is None:
        raise OptionError("positive= is the positive verdict of expert=. For the outcome, pass event=.")
    verdict = None if expert is None else _verdict(scope, expert, positive)
    first, *rivals = recipes.values()
    task = open_task(first, scope, event, seed, resamples, [verdict] if verdict else [], rivals)
    if verdict and verdict.name == task.outcome.name:
        raise OptionError(f"'{expert}' is the outcome itself. Name the column of the clinician's verdict.")
    lineup = list(_lineup(task, recipes, learners, verdict))
    if verdict and any(entry.name == EXPERT for entry, _ in lineup):
        raise OptionError(f"'{EXPERT}' is the name of the verdict alone. Give the model another.")
    plan = task.plan(resamples)
    result = assess(task, [entry for entry, _ in lineup], plan, task.splits(plan), rule, conf_level, workers)
    result = replace(result, findings=(*result.findings, *swapped * (models is None)))
    pairs = tuple((entry.name, x) for entry, against in lineup for x in dict.fromkeys(against) if x != entry.name)
    if verdict is None:
        return replace(result, pairs=pairs)
    calls = tuple(verdict.values[task.rows][rows] * 1.0 for rows in result.tests.rows)
    alone = HeldOut("Expert alone", calls, (0.5,) * len(calls), gives_risk=False)
    said = f" The expert's verdict was positive where {verdict.name} = {verdict.levels[1]}."
    return replace(result, models={EXPERT: alone} | result.models, pairs=pairs, description=result.description + said)
