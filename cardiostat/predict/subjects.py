"""The models that can be validated, explained or served: from glm, from fit_model, or still to be fitted."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.data.cohort import Data
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.scope import Scope, Several
from cardiostat.models.glm import Fit
from cardiostat.predict.learners import Model, learner
from cardiostat.predict.predictor import Predictor, fit_predictor
from cardiostat.predict.recipe import Recipe, as_recipe
from cardiostat.predict.resampling import LeaveSiteOut, Plan, Resamples
from cardiostat.predict.task import Task, open_task, together
from cardiostat.predict.workflow import Rule

Subject: TypeAlias = str | Recipe | Fit | Predictor


def as_subject(
    given: Subject,
    data: Data | None = None,
    model: Model | None = None,
    event: object = None,
    seed: int = DEFAULT_SEED,
    resamples: Resamples = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Fit | Predictor:
    if isinstance(given, str | Recipe):
        if data is None:
            raise OptionError("A formula or a recipe needs data to be fitted to. Pass them second.")
        recipe, chosen = as_recipe(given), learner("logistic" if model is None else model)
        task = open_task(recipe, Scope(data, categorical, continuous), event, seed, resamples)
        return fit_predictor(task, task.workflow(recipe), chosen, Rule())
    if not isinstance(given, Fit | Predictor):
        raise OptionError(
            f"A model from cs.glm() or cs.fit_model() is needed, or a formula with data, not {type(given).__name__}."
        )
    if any(option is not None for option in (data, model, event, categorical, continuous)):
        raise OptionError("A fitted model has its own data, learner and event. For other patients, pass newdata=.")
    if isinstance(given, Fit) and given.model.method.topics:
        raise OptionError("This cannot honour follow-up time, weights or imputations. Fit a plain glm, or a recipe.")
    if isinstance(given, Fit) and (given.model.method.family.name != "binomial" or given.model.method.strata):
        raise OptionError("Only an unmatched binomial model gives each patient a risk. Fit one with cs.glm().")
    return given


def task_of(model: Fit | Predictor, seed: int, resamples: Resamples = None) -> Task:
    """The rows that the model was fitted to, under another seed or grouping."""
    group = resamples.group if isinstance(resamples, Plan) else None
    if isinstance(model, Predictor):
        task = replace(model.task, seed=seed)
        if task.by_site and group is None:  # the sites belonged to one comparison's plan, not to the model
            columns = [task.scope.column(name) for name in model.workflow.variables]
            return together(replace(task, group=None, groups=None, by_site=False), columns)
    else:
        frame, outcome = model.model.frame, model.study.outcome
        assert outcome is not None
        rows = np.arange(frame.scope.rows)[frame.rows]
        task = Task(frame.scope, outcome.take(frame.rows), rows, None, None, seed, model.findings)
        group = group or model.model.method.cluster
        if group is None:
            return together(task, [frame.scope.column(x) for node in frame.values for x in names_in(node)])
    if group is None:
        return task
    labels = task.scope.labels(group).take(task.rows)
    if labels.missing().any():
        raise DataError(f"'{labels.name}' is missing in some of the model's rows. Exclude them, and fit it again.")
    return replace(
        task, group=labels.name, groups=labels.values.astype(int), by_site=isinstance(resamples, LeaveSiteOut)
    )


def as_predictor(model: Fit | Predictor) -> Predictor:
    """A logistic ``glm`` as the same model with a recipe, on the same rows."""
    if isinstance(model, Predictor):
        return model
    method, formula = model.model.method, model.study.formula
    if not method.is_logistic or not formula.intercept:
        raise OptionError("This needs a logistic model with an intercept.")
    task = task_of(model, DEFAULT_SEED)
    chosen = learner("logistic", firth=True) if method.firth else learner("logistic")
    return fit_predictor(task, task.workflow(Recipe(formula.text)), chosen, Rule())
