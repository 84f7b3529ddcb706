"""The score of a subset of terms: one cache, and one way to score, for every search."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.parallel import WORTH_STARTING, cluster, in_threads, one_blas_thread, run_tasks
from cardiostat.predict.coding import Coding, learn_coding, typical
from cardiostat.predict.features import Training
from cardiostat.predict.learners import Learner
from cardiostat.predict.resampling import Split, inner_splits
from cardiostat.predict.workflow import Rule, train, unchecked
from cardiostat.stats import auc
from cardiostat.stats.subsets import Batch, batches

# Each metric's title, and 1 if more of it is better.
METRICS = {
    "auc": ("AUC", 1),
    "accuracy": ("Accuracy", 1),
    "sensitivity": ("Sensitivity", 1),
    "specificity": ("Specificity", 1),
    "brier": ("Brier score", -1),
    "aic": ("AIC", -1),
    "bic": ("BIC", -1),
}
CRITERIA = ("aic", "bic")


def for_searching(learner: Learner, metric: str) -> Learner:
    """Platt's scaling costs five more fits and changes no order, so only the Brier score gets it."""
    return replace(learner, calibrate=learner.calibrate and metric == "brier")


def _metric(name: str, scores: Array, threshold: float, y: Array, weights: Array) -> Array:
    """Along the last axis, where ``weights`` is 0 for padding. NaN where a fold lacks the outcome that is needed."""
    if name == "auc":
        return auc.areas(scores, y, [weights])[0]
    own = (scores - y) ** 2 if name == "brier" else (scores >= threshold) == y
    weights = weights * {"sensitivity": y, "specificity": 1 - y}.get(name, 1)
    with np.errstate(invalid="ignore"):
        return (own * weights).sum(axis=-1) / weights.sum(axis=-1)


@dataclass(frozen=True)
class _Fold:
    """One split's matrices, prepared from its training rows."""

    x: Array
    y: Array
    groups: Array | None
    held_x: Array
    held_y: Array


def _score_by_learner(learner: Learner, metric: str, fold: _Fold, masks: Array, seed: int) -> list[float]:
    found = []
    with unchecked():
        for mask in masks:
            fitted = learner.fit(fold.x[:, mask], fold.y, seed, lambda: inner_splits(fold.y, fold.groups, 5, seed))
            scores = fitted.score(fold.held_x[:, mask])
            found.append(float(_metric(metric, scores, 0.5 * fitted.gives_risk, fold.held_y, np.ones(len(scores)))))
    return found


@dataclass(frozen=True)
class _SharedFolds:
    """Splits whose gaps get the same values, so that their logistic models share one design."""

    places: list[int]
    x: Array
    weights: Array
    held_x: Array
    held_y: Array
    held_weights: Array


class Evaluator:
    """Scores subsets of ``terms``, all on the same rows. A gain is a score turned so that more is better."""

    def __init__(
        self,
        training: Training,
        terms: Sequence[str],
        learner: Learner,
        metric: str,
        splits: Sequence[Split],
        workers: int | None = None,
    ) -> None:
        if learner.tune:  # once, on all the terms; tuning for every subset would multiply the search
            learner = train((), [learner], training, Rule())[0].learner
        self.training, self.metric, self.splits, self.workers = training, metric, splits, workers
        self.learner = for_searching(learner, metric)
        self.coding, self._x = learn_coding(training.features)
        self.batched = learner.is_plain_logistic
        # With one of a category's levels left out, or all in, a logistic model fits the same.
        self._slots = np.array([not (self.batched and slot.reference) for slot in self.coding.slots], bool)
        place = {term: index for index, term in enumerate(terms)}
        self._owner = np.array([place[slot.term] for slot in self.coding.slots], int)[self._slots]
        self.widths = np.bincount(self._owner, minlength=len(terms))
        self.cache: dict[bytes, float] = {}
        self.count, self._seconds = 0, 0.0

    @property
    def penalty(self) -> float:
        return math.log(len(self.training.y)) if self.metric == "bic" else 2.0

    def seconds_each(self) -> float:
        """About what one subset of half the terms takes."""
        rows, columns = len(self.training.y), len(self._owner) + 1
        fits = 1 if self.metric in CRITERIA else len(self.splits)
        if self.batched:
            return fits * (1e-5 + rows * (2e-8 + 4e-11 * columns**2) + 1e-11 * columns**3)
        return fits * max(self.learner.least_seconds(rows), 1e-3 * max(1.0, rows / 1_000))

    def _coding_of(self, split: Split) -> Coding:
        columns = ((name, self.training.features.column(name)) for name in self._gappy)
        return replace(self.coding, fills=self.coding.fills | {x: typical(c.take(split.train)) for x, c in columns})

    @cached_property
    def _gappy(self) -> list[str]:
        return [name for name in self.coding.fills if self.training.features.column(name).missing().any()]

    def _design(self, x: Array) -> Array:
        scaled = (x - self.coding.centre[:, None]) / self.coding.spread[:, None]
        return np.vstack((np.ones(x.shape[1]), scaled[self._slots]))

    @cached_property
    def _whole(self) -> tuple[Array, Array, Array]:
        """The design, the outcome, and the coefficients of the model with no term."""
        x, y = self._design(self._x), self.training.y.astype(float)
        return x, y, np.append(special.logit(y.mean()), np.zeros(len(x) - 1))

    @cached_property
    def _shared(self) -> list[_SharedFolds]:
        alike: dict[tuple, tuple[Coding, list[int]]] = {}
        for place, coding in enumerate(map(self._coding_of, self.splits)):
            alike.setdefault(tuple(coding.fills[name] for name in self._gappy), (coding, []))[1].append(place)
        shared = []
        for coding, places in alike.values():
            same = coding.fills == self.coding.fills
            x = self._whole[0] if same else self._design(coding.matrix(self.training.features))
            tests, counts = [self.splits[k].test for k in places], np.array([self.splits[k].counts for k in places])
            real = np.arange(max(map(len, tests))) < np.array(list(map(len, tests)))[:, None]
            rows = np.zeros(real.shape, int)
            rows[real] = np.concatenate(tests)
            held = np.ascontiguousarray(x[:, rows].swapaxes(0, 1)), self._whole[1][rows][:, None], real[:, None] * 1.0
            shared.append(_SharedFolds(places, x, counts > 0 if counts.max() == 1 else counts * 1.0, *held))
        return shared

    @cached_property
    def _folds(self) -> list[_Fold]:
        folds, whole = [], self.training
        for split in self.splits:
            coding, own = self._coding_of(split), whole.part(split)
            x = coding.matrix(own.features)
            coding = replace(coding, centre=x.mean(axis=1), spread=np.where(np.ptp(x, axis=1) > 0, x.std(axis=1), 1.0))
            shape = "one-hot" if self.learner.shape == "dummy" else self.learner.shape
            held = coding.shaped(coding.matrix(whole.features.take(split.test)), shape)
            folds.append(_Fold(coding.shaped(x, shape), own.y, own.groups, held, whole.y[split.test]))
        return folds

    def _logistic(self, masks: Array, shared: list[_SharedFolds]) -> Array:
        """Each subset is fitted to all rows first, from where each fold has only a short way to go."""
        x, y, start = self._whole
        (on_all,), (deviance,) = (batch := Batch(x, y, masks)).fit(start)
        if self.metric in CRITERIA:
            return (deviance + self.penalty * masks.sum(axis=1))[:, None]
        found = np.empty((len(masks), len(self.splits)))
        for folds in shared:
            own = batch if folds.x is x else Batch(folds.x, y, masks)
            odds = (own.fit(on_all, folds.weights)[0] @ folds.held_x).round(9)
            scores = special.expit(odds) if self.metric == "brier" else odds
            found[:, folds.places] = _metric(self.metric, scores, 0.0, folds.held_y, folds.held_weights).T
        return found

    def by_fold(self, subsets: Array) -> Array:
        """The metric for each subset in each split."""
        masks, self.count = subsets[:, self._owner], self.count + len(subsets)
        if self.batched:
            masks, y = np.column_stack((np.ones(len(masks), bool), masks)), self._whole[1]
            groups = list(batches(masks, len(y) * (1 if self.metric in CRITERIA else len(self.splits))))
            shared = [] if self.metric in CRITERIA else self._shared
            if cluster() is not None and self.workers != 1:
                jobs = [(masks[rows], shared) for rows in groups]
                parts = run_tasks(self._logistic, jobs, "Scoring subsets", self.workers)
            else:
                with one_blas_thread():
                    parts = in_threads(lambda rows: self._logistic(masks[rows], shared), groups, len(groups) > 3)
            return np.vstack(parts)[np.argsort(np.concatenate(groups))]
        began, each = time.monotonic(), self.seconds_each() / len(self.splits)
        size = max(1, int(0.2 / each))
        pieces = [masks[start : start + size] for start in range(0, len(masks), size)]
        tasks = [(self.learner, self.metric, fold, own, self.training.seed) for fold in self._folds for own in pieces]
        # Many short rounds can add up to enough work for other cores, though no single round does.
        workers = -1 if self.workers is None and self._seconds > WORTH_STARTING else self.workers
        found = run_tasks(_score_by_learner, tasks, "Scoring subsets", workers, each * len(pieces[0]))
        self._seconds += time.monotonic() - began
        return np.concatenate(found).reshape(len(self.splits), -1).T

    def gains(self, subsets: Array, remember: bool = True) -> Array:
        """Rounded, so that only a real difference breaks a tie."""
        keys = list(map(bytes, np.packbits(subsets, axis=1))) if remember else []
        new = list({key: row for row, key in enumerate(keys) if key not in self.cache}.values())
        if remember and not new:
            return np.array([self.cache[key] for key in keys])
        folds = self.by_fold(subsets[new] if remember else subsets)
        if not (usable := ~np.isnan(folds[0])).any():
            raise DataError(f"No held-out set has the outcomes that {self.metric} needs. Use cs.vfold().")
        found = (METRICS[self.metric][1] * folds[:, usable].mean(axis=1)).round(5 if self.metric in CRITERIA else 10)
        if not remember:
            return found
        self.cache.update(zip((keys[row] for row in new), found, strict=True))
        return np.array([self.cache[key] for key in keys])
