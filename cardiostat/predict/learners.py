"""Learners by name. Each takes training rows and gives held-out rows a probability of the event."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats.logistic import fit_logistic

Predictions = tuple[Array, str]  # the probabilities, and the code of any finding about the fit


def _logistic(x: Array, y: Array, new: Array, seed: int) -> Predictions:
    fit = fit_logistic(np.vstack((np.ones(len(y)), x.T)), y.astype(float))
    return special.expit(fit.coefficients[0] + new @ fit.coefficients[1:]), "separation" if fit.separated.any() else ""


def _svm(x: Array, y: Array, new: Array, seed: int) -> Predictions:
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.svm import SVC

    model = CalibratedClassifierCV(SVC(), ensemble=False, cv=int(min(5, np.bincount(y).min())))
    return model.fit(x, y).predict_proba(new)[:, 1], ""


def _forest(x: Array, y: Array, new: Array, seed: int) -> Predictions:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(300, min_samples_leaf=3, random_state=seed).fit(x, y).predict_proba(new)[:, 1], ""


@dataclass(frozen=True)
class Learner:
    title: str
    description: str
    predict: Callable[[Array, Array, Array, int], Predictions]


LEARNERS = {
    "logistic": Learner("Logistic regression", "unpenalised logistic regression", _logistic),
    "svm": Learner(
        "Support vector machine", "a radial support vector machine, scored on Platt-scaled probabilities", _svm
    ),
    "forest": Learner("Random forest", "a random forest of 300 trees with at least 3 patients a leaf", _forest),
}
