"""A recipe and learners, trained together. Nothing here is handed a held-out row until it is asked to predict."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError, check_choice, check_fraction
from cardiostat.core.numbers import level_percent
from cardiostat.core.parallel import run_tasks
from cardiostat.predict.coding import Coding, learn_coding
from cardiostat.predict.features import Features, Training, Transform
from cardiostat.predict.learners import Fitted, Learner
from cardiostat.predict.steps.base import Step
from cardiostat.stats import auc

Threshold: TypeAlias = float | Literal["youden", "prevalence"]


def unchecked() -> AbstractContextManager[None]:
    """Our matrices are finite, so scikit-learn need not look."""
    from sklearn import config_context

    return config_context(assume_finite=True)


@dataclass(frozen=True)
class Prepared:
    """A recipe that has learnt. ``terms`` are those that reach the learner."""

    transforms: tuple[Transform, ...]
    coding: Coding

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(slot.term for slot in self.coding.slots))

    def features(self, raw: Features) -> Features:
        return reduce(lambda done, transform: transform(done), self.transforms, raw)

    def matrix(self, raw: Features) -> Array:
        return self.coding.matrix(self.features(raw))


def run_steps(steps: Sequence[Step], training: Training) -> tuple[tuple[Transform, ...], Training, Array]:
    """The transformations, the training rows after them, and which rows those are."""
    transforms, rows = [], np.arange(len(training.y))
    for step in steps:
        learnt = step.learn(training)
        if learnt.kept is not None:
            training, rows = training.take(np.flatnonzero(learnt.kept)), rows[learnt.kept]
            if not len(rows) or np.ptp(training.y) == 0:
                raise DataError(f"After {step.describe()}, a training set lacks one of the outcomes. Cap them instead.")
        transforms.append(learnt.apply)
        training = replace(training, features=learnt.apply(training.features))
    return tuple(transforms), training, rows


def prepare(steps: Sequence[Step], training: Training) -> tuple[Prepared, Array, Training]:
    """The learnt recipe, the training matrix, and the rows of that matrix."""
    transforms, training, _ = run_steps(steps, training)
    coding, x = learn_coding(training.features)
    return Prepared(transforms, coding), x, training


@dataclass(frozen=True)
class Rule:
    """How a score becomes a verdict."""

    threshold: Threshold = 0.5
    sensitivity: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.threshold, Real):
            check_fraction("threshold", self.threshold)
        else:
            check_choice("threshold, unless it is a risk,", self.threshold, ("youden", "prevalence"))
        if self.sensitivity is not None:
            check_fraction("sensitivity", self.sensitivity)
            if self.threshold != 0.5:
                raise OptionError("sensitivity= chooses the threshold. Leave out threshold=.")

    @property
    def needs_folds(self) -> bool:
        return self.threshold == "youden" or self.sensitivity is not None

    def choose(self, scores: Array, y: Array) -> float:
        thresholds, false, true = auc.roc_points(scores, y.astype(bool))
        best = 1 + int((true - false if self.sensitivity is None else true >= self.sensitivity - 1e-12)[1:].argmax())
        return float(thresholds[best : best + 2].mean())

    def describe(self) -> str:
        if self.sensitivity is not None:
            return f"the threshold that gave {level_percent(self.sensitivity)} sensitivity within the training rows"
        return {
            "youden": "the threshold with the best Youden index within the training rows",
            "prevalence": "the training rows' share of events",
        }.get(str(self.threshold), f"a risk of {self.threshold}")


@dataclass(frozen=True)
class Trained:
    """``learner`` has the options that tuning chose. ``dropped`` counts the training rows that a step left out."""

    prepared: Prepared
    learner: Learner
    fitted: Fitted
    threshold: float
    dropped: int = 0

    def shaped(self, x: Array) -> Array:
        return self.prepared.coding.shaped(x, self.learner.shape)

    def score(self, features: Features) -> Array:
        return self.fitted.score(self.shaped(self.prepared.matrix(features)))


@dataclass(frozen=True)
class _InnerFolds:
    """Gives a learner's held-out scores in inner folds, each of which learns the recipe afresh."""

    steps: Sequence[Step]
    training: Training

    @cached_property
    def folds(self) -> list[tuple[Array, Coding, Array, Training, Array]]:
        made = []
        for split in self.training.folds():
            prepared, x, own = prepare(self.steps, self.training.part(split))
            made.append((split.test, prepared.coding, x, own, prepared.matrix(self.training.features.take(split.test))))
        return made

    def __call__(self, learner: Learner) -> tuple[Array, bool]:
        found, risks = np.empty(len(self.training.y)), True
        for rows, coding, x, own, held in self.folds:
            fitted = learner.fit(coding.shaped(x, learner.shape), own.y, own.seed, own.folds)
            found[rows], risks = fitted.score(coding.shaped(held, learner.shape)), risks and fitted.gives_risk
        return found, risks


def tuned(learner: Learner, inner: Callable[[Learner], tuple[Array, bool]], y: Array) -> Learner:
    """By the Brier score; or by the AUC, for a learner whose own scores are no risks."""

    def loss(scores: Array, risks: bool) -> float:
        if not risks or learner.calibrate:
            return -auc.area(scores, y.astype(bool))
        return float(np.average((scores - y) ** 2, weights=learner.weights(y).get("sample_weight")))

    candidates = learner.candidates()
    found = run_tasks(inner, [(replace(own, calibrate=False),) for own in candidates], "Tuning", None)
    return candidates[int(np.argmin([loss(*own) for own in found]))]


def train(steps: Sequence[Step], learners: Sequence[Learner], training: Training, rule: Rule) -> list[Trained]:
    prepared, x, kept = prepare(steps, training)
    inner, trained = _InnerFolds(steps, training), []
    for learner in learners:
        chosen = tuned(learner, inner, training.y) if learner.tune else learner
        fitted = chosen.fit(prepared.coding.shaped(x, chosen.shape), kept.y, kept.seed, kept.folds)
        if rule.needs_folds:
            threshold = rule.choose(inner(chosen)[0], training.y)
        elif fitted.gives_risk:
            threshold = float(training.y.mean() if rule.threshold == "prevalence" else rule.threshold)
        elif rule.threshold == 0.5:
            threshold = 0.0
        else:
            raise OptionError(f"'{learner.name}' gives no risks to set a threshold on. Pass calibrate=True to it.")
        trained.append(Trained(prepared, chosen, fitted, threshold, len(training.y) - len(kept.y)))
    return trained
