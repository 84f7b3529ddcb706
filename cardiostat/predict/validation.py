"""One model, validated on its own cohort or on another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import special

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError, check_fraction
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Number
from cardiostat.core.result import DEFAULT_SEED
from cardiostat.core.style import phrase
from cardiostat.core.words import plural, quoted, sentence_case
from cardiostat.data.cohort import Data
from cardiostat.data.column import complete_rows
from cardiostat.data.encode import as_factor
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.model_frame import NewData, check_levels
from cardiostat.data.outcome import Outcome
from cardiostat.data.scope import Scope, Several
from cardiostat.models.glm import Fit
from cardiostat.predict.assessment import Assessment
from cardiostat.predict.comparison import Entry, assess
from cardiostat.predict.estimators import with_intercept
from cardiostat.predict.features import Training
from cardiostat.predict.learners import Learner, Model
from cardiostat.predict.optimism import Optimism, Refit, RefitDesign, Resampling, correct
from cardiostat.predict.performance import HeldOut, Tests, rests_on_separation
from cardiostat.predict.predictor import Predictor
from cardiostat.predict.resampling import Bootstraps, Plan, Resamples, Split, bootstraps, vfold
from cardiostat.predict.steps.base import Step
from cardiostat.predict.subjects import Subject, as_predictor, as_subject, task_of
from cardiostat.predict.task import Task, together
from cardiostat.predict.workflow import Rule, Threshold, Trained, train, unchecked
from cardiostat.stats import newton
from cardiostat.stats.basis import condition
from cardiostat.stats.logistic import fit_logistic

RESAMPLES = 200
FEWEST_EVENTS_A_COLUMN = 3  # under which the bootstrap leaves much of the optimism in
FEWEST_EXTERNAL_EVENTS = 100
DOUBTFUL_GAP = 0.05
CALIBRATION_INDICES = ("calibration_slope", "calibration_intercept", "joint_intercept")


def _log_odds(model: Trained, x: Array) -> Array:
    return model.fitted.estimator.decision_function(model.shaped(x))


@dataclass(frozen=True)
class _RefitRecipe:
    steps: Sequence[Step]
    learner: Learner
    whole: Training

    def __call__(self, splits: Sequence[Split]) -> Array:
        with unchecked():
            models = (train(self.steps, [self.learner], self.whole.part(split), Rule())[0] for split in splits)
            return np.array([_log_odds(model, model.prepared.matrix(self.whole.features)) for model in models])


@dataclass(frozen=True)
class _RefitFirth:
    x: Array
    y: Array
    offset: Array
    intercept: bool

    def __call__(self, splits: Sequence[Split]) -> Array:
        fits = (
            fit_logistic(self.x[:, rows], self.y[rows], intercept=self.intercept, offset=self.offset[rows], firth=True)
            for rows in (split.train for split in splits)
        )
        return np.array([fit.coefficients for fit in fits]) @ self.x + self.offset


def _fixed_design(x: Array, y: Array, intercept: bool = True, offset: Array | None = None) -> RefitDesign:
    problem = newton.Problem(condition(x, intercept).columns, y.astype(float), offset=offset)
    whole = newton.fit(problem, np.zeros((1, len(problem.x))))
    return RefitDesign(problem, whole.coefficients[0] * whole.converged[0])


def _refit(model: Fit | Predictor, task: Task) -> tuple[Array, Refit, str]:
    """The model's log odds, the way to get them again from a sample, and what that repeats."""
    if isinstance(model, Fit):
        own, x = model.model, model.model.matrix()
        refit: Refit = _fixed_design(x, own.y, own.design.intercept, own.offset)
        if own.method.firth:
            refit = _RefitFirth(
                x, own.y, np.zeros(len(own.y)) if own.offset is None else own.offset, own.design.intercept
            )
        return own.linear_predictor(x), refit, f"{own.method.model_name()} for {own.frame.formula.text}"
    workflow, x = model.workflow, model.trained.prepared.matrix(model.workflow.features)
    what = f"{model.learner.describe()} for {workflow.recipe.formula}, with all preparation ({workflow.describe()})"
    learns = len(workflow.steps) > 1 or any(f.column.missing().any() for f in workflow.features.by_name.values())
    # A sample with fewer distinct rows than columns leaves the fit open, and the cohort's basis must not settle it.
    if model.learner.is_plain_logistic and not learns and 2 * len(x) < len(task.y):
        return _log_odds(model.trained, x), _fixed_design(with_intercept(model.trained.shaped(x)), model.task.y), what
    return _log_odds(model.trained, x), _RefitRecipe(workflow.steps, model.learner, task.training(workflow)), what


def _is_separated(model: Fit | Predictor) -> bool:
    return bool(model.model.fit.flat.size) if isinstance(model, Fit) else model.trained.fitted.flag == "separation"


def _bootstrap(
    model: Fit | Predictor, task: Task, plan: Plan, splits: list[Split], conf_level: float, workers: int | None
) -> Optimism:
    odds, refit, what = _refit(model, task)
    frame, unseen = correct(odds, task.y, refit, splits, conf_level, workers)
    name, findings = "logistic" if isinstance(model, Fit) else model.learner.name, [*model.findings, *task.findings]
    if frame["estimate"].iloc[0] - unseen > DOUBTFUL_GAP:
        message = phrase(
            "Patients left out of each sample gave an AUC of ", Number(unseen), ", so some optimism may remain."
        )
        findings.append(Finding("optimistic", (), f"{message} Confirm with resamples=cs.vfold(10, repeats=5)."))
    description = (
        f"Optimism was estimated from {plan.describe()} (seed {task.seed}) by Efron and Harrell's method, and taken "
        f"off the apparent performance. Each sample repeated the whole fit: {what}. Limits are those of rms, widened "
        "for the AUC."
    )
    if _is_separated(model) and rests_on_separation(special.expit(odds)):
        frame.loc[frame["metric"].isin(CALIBRATION_INDICES), "apparent":"rms_high"] = np.nan
    resampling = Resampling(refit, splits, workers)
    frame = frame.assign(model=name)
    return Optimism(task, name, odds, frame, unseen, description, conf_level, distinct(findings), resampling)


def outcome_among(model: Fit | Predictor, newdata: Data) -> Outcome:
    """The model's outcome in other patients, with the same event."""
    task = task_of(model, DEFAULT_SEED)
    response = (model.study.formula if isinstance(model, Fit) else model.workflow.formula).response
    assert response is not None
    column = evaluate(response, NewData(newdata, {name: task.scope.variable(name) for name in names_in(response)}))
    column = column if column.is_factor else as_factor(column)
    check_levels(task.outcome.column.variable, column)
    return Outcome(column.with_levels(task.outcome.column.levels))


def _seen_before(trained: Task, new: Task) -> int:
    """How many new rows equal a training row in every shared column, where rows are too varied to match by chance."""
    frames = [task.scope.cohort.data for task in (trained, new)]
    shared = [name for name in frames[0].columns if name in frames[1].columns]
    shared = [name for name in shared if not any(infer_dtype(frame[name]).startswith("mixed") for frame in frames)]
    if not shared:
        return 0
    old, own = (
        pd.util.hash_pandas_object(frame[shared].iloc[task.rows], index=False)
        for frame, task in zip(frames, (trained, new), strict=True)
    )
    count, repeats = int(own.isin(old).sum()), old.duplicated().mean()
    # A new row matches by chance about twice as often as a training row repeats an earlier one.
    return count if count > max(1, len(own) * (0.05 + 4 * repeats)) else 0


def _external(model: Fit | Predictor, newdata: Data, rule: Rule | None, conf_level: float) -> Assessment:
    scope, outcome, findings = Scope(newdata), outcome_among(model, newdata), []
    if rule and rule != Rule(rule.threshold if isinstance(rule.threshold, Real) else 0.5):
        raise OptionError(
            "A threshold must not be chosen on new patients. Give a risk, or choose it in cs.fit_model()."
        )
    if isinstance(model, Fit):
        score, name, title = model.predict(newdata).to_numpy(), "logistic", model.model.method.model_name()
        threshold, gives_risk, learnt = 0.5, True, Rule()
        missing = {
            x.name: v.missing() for v in model.model.frame.inputs.evaluate(newdata)[0].values() for x in [v.variable]
        }
    else:
        features = model.features(newdata)[0]
        score, name, title = model.trained.score(features), model.learner.name, model.learner.title
        threshold, gives_risk, learnt, missing = (
            model.trained.threshold,
            model.trained.fitted.gives_risk,
            model.rule,
            {},
        )
        if gaps := [x for x in model.inputs if features.column(x).missing().any()]:
            findings.append(
                Finding("imputed", tuple(gaps), f"Missing values of {quoted(gaps)} were imputed as in training.")
            )
    unknown = np.isnan(score) & ~np.logical_or.reduce([outcome.column.missing(), *missing.values()])
    kept, dropped = complete_rows({outcome.name: outcome.column.missing()} | missing | {"the prediction": unknown})
    task = Task(scope, outcome.take(kept), np.arange(scope.rows)[kept], None, None, DEFAULT_SEED, ())
    if (rarer := int(task.outcome.column.counts().min())) < FEWEST_EXTERNAL_EVENTS:
        message = f"Only {plural(rarer, 'patient')} had the rarer outcome; a precise validation needs 100 or more."
        findings.append(Finding("few-events", (outcome.name,), message))
    if seen := _seen_before(task_of(model, DEFAULT_SEED), task):
        message = (
            f"{seen:,} of {len(task.y):,} rows are also among those that the model was trained on, which flatters it. "
            "Leave them out, or validate without newdata=."
        )
        findings.append(Finding("optimistic", (), message))
    if (patients := together(task, ())).groups is not None:
        message = f"'{patients.group}' repeats, so the limits take each {patients.group}'s rows as one cluster."
        findings.append(Finding("grouped", (str(patients.group),), message))
    threshold = float(rule.threshold) if rule else threshold
    held = HeldOut(sentence_case(title), (score[kept],), (threshold,), gives_risk, _is_separated(model))
    places = None if patients.groups is None else np.unique(patients.groups, return_inverse=True)[1]
    return Assessment(
        task,
        Tests(task.y, (np.arange(len(task.y)),), groups=places),
        {name: held},
        (),
        f"External validation of a model for {task_of(model, DEFAULT_SEED).subject}",
        f"The model was applied, unchanged, to {plural(len(task.y), 'other patient')} with "
        f"{plural(task.y.sum(), 'event')}.",
        (rule or learnt).describe(),
        conf_level,
        distinct((*scope.cohort.findings, *dropped, *findings)),
    )


def _bootstrap_suits(model: Fit | Predictor) -> bool:
    """Not for a learner that can memorise its patients, nor for far more columns than the events support."""
    if isinstance(model, Fit):
        return True
    columns = sum(max(len(f.column.levels) - 1, 1) for f in model.workflow.features.by_name.values())
    return model.learner.is_regression and model.task.outcome.column.counts().min() >= FEWEST_EVENTS_A_COLUMN * columns


@checked
def validate(
    formula: Subject,
    data: Data | None = None,
    *,
    newdata: Data | None = None,
    model: Model | None = None,
    resamples: int | Resamples = None,
    event: object = None,
    threshold: Threshold | None = None,
    seed: int = DEFAULT_SEED,
    conf_level: float = 0.95,
    workers: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Optimism | Assessment:
    """How well one model will predict: one from :func:`glm` or :func:`fit_model`, or a formula or recipe with data.

    A regression is corrected for optimism as by ``rms::validate``, with the whole recipe repeated in each of
    ``resamples`` bootstrap samples (Harrell, Lee and Mark, Stat Med 1996;15:361-387). That method flatters other
    learners, and recipes with under 3 events a candidate column, so they are cross-validated. With ``newdata`` the
    model is applied, unchanged, to another cohort.

    >>> import cardiostat as cs
    >>> fit = cs.glm("cad ~ age + sex + cp + thalach + exang + oldpeak", cs.datasets.cleveland())
    >>> round(cs.validate(fit).estimate("auc"), 2)
    0.88
    """
    check_fraction("conf_level", conf_level)
    resamples = bootstraps(resamples) if isinstance(resamples, Integral) else resamples  # type: ignore[arg-type]
    fitted = as_subject(formula, data, model, event, seed, resamples, categorical, continuous)
    rule = None if threshold is None else Rule(threshold)
    if newdata is not None:
        if resamples is not None:
            raise OptionError("With newdata= the model is not refitted. Leave out resamples=.")
        return replace(_external(fitted, newdata, rule, conf_level), validated=fitted)
    if isinstance(fitted, Fit) and not fitted.model.method.is_logistic:
        raise OptionError("Only a logistic model can be refitted for validation. For another link, pass newdata=.")
    task = task_of(fitted, seed, resamples)
    if resamples is None:
        rarer = int(task.outcome.column.counts().min())
        folds = vfold(min(10, max(rarer, 2)), repeats=5 if len(task.y) < 2_000 else 1)
        resamples = Bootstraps(RESAMPLES) if _bootstrap_suits(fitted) else folds
    plan = task.plan(resamples)
    splits = task.splits(plan)
    if any(split.has_copies for split in splits) and (isinstance(fitted, Fit) or fitted.learner.is_regression):
        if rule:
            raise OptionError("The bootstrap's metrics use no threshold. Leave it out, or pass resamples=cs.vfold(10).")
        return replace(_bootstrap(fitted, task, plan, splits, conf_level, workers), validated=fitted)
    own = as_predictor(fitted)
    entry = Entry(own.learner.name, own.learner.title, own.workflow, own.learner)
    return replace(assess(task, [entry], plan, splits, rule or own.rule, conf_level, workers), validated=fitted)
