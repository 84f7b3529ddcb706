"""SHAP values for the event, by the cohort's own variables."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import import_extra
from cardiostat.core.progress import progress
from cardiostat.data.column import Column
from cardiostat.predict.estimators import Linear
from cardiostat.predict.features import Features
from cardiostat.predict.predictor import Predictor

MOST_ROWS, MOST_SLOW_ROWS, BACKGROUND = 5_000, 500, 50
_TREE_SCALES = {
    "DecisionTreeClassifier": "probability",
    "RandomForestClassifier": "probability",
    "ExtraTreesClassifier": "probability",
    "GradientBoostingClassifier": "log odds",
    "HistGradientBoostingClassifier": "log odds",
    "XGBClassifier": "log odds",
}


@dataclass(frozen=True)
class Shapley:
    """``values`` is patients × variables, for the ``rows`` whose ``features`` these are."""

    values: Array
    baseline: float
    scale: str
    how: str
    rows: Array
    features: Features


def _sample(rows: int, most: int, seed: int) -> Array:
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _by_column(model: Predictor, x: Array) -> tuple[Array, float, str, str]:
    estimator, trained = model.estimator, model.trained
    if isinstance(estimator, Linear):
        centre = trained.shaped(trained.prepared.coding.centre[:, None])
        baseline = float(estimator.decision_function(centre)[0])
        return (x - centre) * estimator.coefficients[1:], baseline, "log odds", "exactly, from the coefficients"
    found = import_extra("shap", "shap", "SHAP for this learner").TreeExplainer(estimator)(x)
    values, baseline = (
        (found.values[..., 1], found.base_values[0, 1])
        if found.values.ndim == 3
        else (found.values, found.base_values[0])
    )
    return values, float(baseline), _TREE_SCALES[type(estimator).__name__], "exactly, by TreeSHAP"


def _by_permutation(model: Predictor, features: Features, seed: int) -> tuple[Array, float]:
    """The whole recipe is the function to explain, so that a step that mixes variables is seen through."""
    shap = import_extra("shap", "shap", "SHAP for this model")
    columns = {name: feature.column for name, feature in features.by_name.items()}

    def table(source: Features) -> Array:
        return np.column_stack([source.column(name).values for name in columns]).astype(float)

    def score(rows: Array) -> Array:
        own = {
            x: Column(c.variable, v.astype(c.values.dtype)) for (x, c), v in zip(columns.items(), rows.T, strict=True)
        }
        return model.trained.score(replace(features.with_columns(own), rows=len(rows)))

    training = model.workflow.features
    masker = shap.maskers.Independent(table(training.take(_sample(training.rows, BACKGROUND, seed))), BACKGROUND)
    # shap takes values within 1e-8 of each other for equal, which in small units they are not.
    masker.invariants = lambda row: (row == masker.data) | (np.isnan(row) & np.isnan(masker.data))
    state = np.random.get_state()  # noqa: NPY002 - shap seeds NumPy's global generator, which is the user's
    try:
        explainer, rows = shap.PermutationExplainer(score, masker, seed=seed), table(features)
        evaluations = (2 * len(columns) + 1) * (4 if len(columns) < 30 else 1)
        each = (explainer(row[None], max_evals=evaluations, batch_size=evaluations, silent=True) for row in rows)
        found: list[Any] = list(progress(each, len(rows), "Explaining"))
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return np.vstack([own.values for own in found]), float(found[0].base_values[0])


def shapley(model: Predictor, features: Features, seed: int) -> Shapley:
    trained, names = model.trained, list(features.by_name)
    slots = trained.prepared.coding.used(model.learner.shape)
    exact = isinstance(model.estimator, Linear) or type(model.estimator).__name__ in _TREE_SCALES
    exact &= all(len(slot.sources) == 1 for slot in slots)
    rows = _sample(features.rows, MOST_ROWS if exact else MOST_SLOW_ROWS, seed)
    features = features.take(rows)
    with warnings.catch_warnings(action="ignore"):  # shap's remarks on its own versions and dependencies
        if not exact:
            values, baseline = _by_permutation(model, features, seed)
            how = f"by permutation against {BACKGROUND} training patients (seed {seed})"
            return Shapley(
                values, baseline, "probability" if trained.fitted.gives_risk else "score", how, rows, features
            )
        by_column, baseline, scale, how = _by_column(model, trained.shaped(trained.prepared.matrix(features)))
    owner = np.array([[slot.sources == (name,) for name in names] for slot in slots], float).reshape(-1, len(names))
    return Shapley(by_column @ owner, baseline, scale, how, rows, features)
