"""A recipe as a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.data.codebook import Entries
from cardiostat.data.cohort import Cohort
from cardiostat.data.formula.syntax import Call, names_in, parse
from cardiostat.data.model_frame import as_trained
from cardiostat.data.scope import Scope
from cardiostat.predict.coding import Shape, learn_coding
from cardiostat.predict.features import Training
from cardiostat.predict.learners import Fitted, Learner, Model, learner
from cardiostat.predict.recipe import Recipe
from cardiostat.predict.resampling import inner_splits
from cardiostat.predict.task import new_features, raw_features, read_predictors
from cardiostat.predict.workflow import Prepared, run_steps, tuned


def _classes(y: Any) -> tuple[Array, Array]:
    if y is None or pd.isna(y := np.asarray(y)).any() or len(classes := np.unique(y)) != 2:
        raise DataError("y needs exactly two values, and no gaps. Drop the rows whose outcome is not known.")
    return classes, (y == classes[1]).astype(np.int8)


class RecipeTransformer(TransformerMixin, BaseEstimator):
    """Learns a recipe from a DataFrame. The outcome's column, if it is there, is never read."""

    def __init__(self, recipe: Recipe, codebook: Entries, shape: Shape, seed: int) -> None:
        self.recipe, self.codebook, self.shape, self.seed = recipe, codebook, shape, seed

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        cohort, tree = Cohort(X, self.codebook), parse(self.recipe.formula)
        for name in names_in(tree.arguments[0]) if isinstance(tree, Call) and len(tree.arguments) == 2 else ():
            if Scope(cohort).names.find(name) is None:
                cohort.data[name] = 0
        scope = Scope(cohort)
        formula = read_predictors(self.recipe.formula, scope)
        features = raw_features(formula, scope, slice(None))
        steps = self.recipe.compiled(formula, features.by_name)
        blind = y is None and not any(step.sees_outcome for step in steps)
        outcome = np.arange(scope.rows) % 2 if blind else _classes(y)[1]
        if len(outcome) != scope.rows:
            raise DataError(f"X has {scope.rows:,} rows and y has {len(outcome):,}. Pass one outcome for each row.")
        # Declared levels are known even where these rows lack them.
        self.variables_ = {name: as_trained(scope.column(name)) for name in features.by_name}
        features = new_features(cohort, self.variables_)
        transforms, training, self.rows_ = run_steps(steps, Training(features, outcome, self.seed))
        self.prepared_ = Prepared(transforms, learn_coding(training.features)[0])
        return self

    def get_feature_names_out(self, input_features: object = None) -> Array:
        return np.array([slot.name for slot in self.prepared_.coding.used(self.shape)], object)

    def transform(self, X: pd.DataFrame) -> Array:
        x = self.prepared_.matrix(new_features(X, self.variables_))
        return self.prepared_.coding.shaped(x, self.shape)


class LearnerClassifier(ClassifierMixin, BaseEstimator):
    """A named learner. As everywhere in scikit-learn, the second of the sorted classes is the event."""

    def __init__(self, learner: Learner, seed: int) -> None:
        self.learner, self.seed = learner, seed

    def _fitted(self, chosen: Learner, x: Array, y: Array) -> Fitted:
        return chosen.fit(x, y, self.seed, lambda: inner_splits(y, None, 5, self.seed))

    def fit(self, X: Array, y: Any) -> Self:
        x, (self.classes_, y) = np.asarray(X), _classes(y)

        def held_out(candidate: Learner) -> tuple[Array, bool]:
            scores = np.empty(len(y))
            for split in inner_splits(y, None, 5, self.seed):
                scores[split.test] = self._fitted(candidate, x[split.train], y[split.train]).score(x[split.test])
            return scores, candidate.gives_risk

        self.fitted_ = self._fitted(tuned(self.learner, held_out, y) if self.learner.tune else self.learner, x, y)
        return self

    @available_if(lambda self: self.learner.gives_risk)
    def predict_proba(self, X: Array) -> Array:
        risk = self.fitted_.score(np.asarray(X))
        return np.column_stack((1 - risk, risk))

    def decision_function(self, X: Array) -> Array:
        return self.fitted_.score(np.asarray(X)) - 0.5 * self.fitted_.gives_risk

    def predict(self, X: Array) -> Array:
        return self.classes_[(self.decision_function(X) >= 0).astype(int)]


class RecipePipeline(Pipeline):
    """A pipeline whose later steps are fitted without the training rows that the recipe drops."""

    def fit(self, X: pd.DataFrame, y: Any = None, **params: Any) -> Self:
        first = self.steps[0][1]
        if len(self.steps) == 1 or not isinstance(first, RecipeTransformer):
            return super().fit(X, y, **params)
        rows = first.fit(X, y).rows_
        own = {
            key: np.asarray(value)[rows] if key.endswith("sample_weight") else value for key, value in params.items()
        }
        self.steps[1:] = Pipeline(self.steps[1:]).fit(first.transform(X)[rows], np.asarray(y)[rows], **own).steps
        return self


def pipeline(recipe: Recipe, model: Model | None, codebook: Entries, seed: int) -> Pipeline:
    if model is None:
        return RecipePipeline([("recipe", RecipeTransformer(recipe, codebook, "scaled", seed))])
    chosen = learner(model)
    last = model if hasattr(model, "get_params") else LearnerClassifier(chosen, seed)
    return RecipePipeline([("recipe", RecipeTransformer(recipe, codebook, chosen.shape, seed)), ("model", last)])
