"""Learners by name, with their options, and the fitting of one to a matrix."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from numbers import Real
from pkgutil import resolve_name
from typing import Any, TypeAlias

import numpy as np

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import CardiostatError, DataError, OptionError, check_choice, import_extra, suggest
from cardiostat.core.terminal import for_terminal
from cardiostat.core.words import join, plural
from cardiostat.predict.coding import Shape
from cardiostat.predict.estimators import Logistic
from cardiostat.predict.resampling import Split

MOST_CANDIDATES = 1_000
_MOST_ROWS = {"svm": 50_000, "knn": 500_000}  # their time grows with the square of the rows
_SECONDS = {"forest": 6e-4, "adaboost": 6e-4, "xgboost": 2e-4, "boosting": 0.03, "neural_net": 0.03, "svm": 0.003}


@dataclass(frozen=True)
class Fitted:
    """``score`` gives risks if ``gives_risk``; else a score that is positive where the event is predicted."""

    estimator: Any
    flag: str = ""

    @property
    def gives_risk(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def score(self, x: Array) -> Array:
        found = self.estimator.predict_proba(x)[:, 1] if self.gives_risk else self.estimator.decision_function(x)
        return np.asarray(found, float)


@dataclass(frozen=True, repr=False)
class Learner:
    """A kind of model with its options; see :func:`learner`. ``source`` is a class's path, or a classifier to copy."""

    name: str
    title: str
    source: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    shape: Shape = "scaled"
    tune: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    calibrate: bool = False
    class_weight: float | str | None = None
    kind: str = ""

    @property
    def is_regression(self) -> bool:
        return self.kind in ("logistic", "ridge", "lasso")

    @property
    def is_plain_logistic(self) -> bool:
        return self.kind == "logistic" and not (self.tune or self.class_weight or any(self.options.values()))

    @property
    def gives_risk(self) -> bool:
        return self.calibrate or hasattr(self.build(0), "predict_proba")

    def least_seconds(self, rows: int) -> float:
        """A low guess at one fit, by which work is sent to other cores without trying it first."""
        once = _SECONDS.get(self.kind, 0.0) * max(1.0, rows / 1_500) * self.options.get("n_estimators", 1)
        return once * (6 if self.calibrate else 1) * (5 * len(self.candidates()) if self.tune else 1)

    def candidates(self) -> list["Learner"]:
        """One learner for each combination of the values to tune."""
        grid = (dict(zip(self.tune, values, strict=True)) for values in product(*self.tune.values()))
        return [replace(self, options={**self.options, **chosen}, tune={}) for chosen in grid]

    def build(self, seed: int) -> Any:
        if not isinstance(self.source, str):
            from sklearn.base import clone

            copy = clone(self.source).set_params(**self.options)
            unseeded = [
                key for key, value in copy.get_params().items() if key.endswith("random_state") and value is None
            ]
            return copy.set_params(**dict.fromkeys(unseeded, seed))
        if self.kind == "xgboost":
            import_extra("xgboost", "xgboost", "The xgboost learner")
        make = resolve_name(self.source)
        seeded = self.kind == "xgboost" or "random_state" in inspect.signature(make).parameters
        return make(**({"random_state": seed} if seeded else {}) | dict(self.options))

    def weights(self, y: Array) -> dict[str, Array]:
        if self.class_weight is None:
            return {}
        ratio = (len(y) - y.sum()) / y.sum() if self.class_weight == "balanced" else self.class_weight
        weights = np.where(y, ratio, 1.0)
        return {"sample_weight": weights / weights.mean() if self.class_weight == "balanced" else weights}

    def fit(self, x: Array, y: Array, seed: int, folds: Callable[[], list[Split]]) -> Fitted:
        """``folds`` splits these rows, for Platt's scaling."""
        if not x.shape[1]:
            return Fitted(Logistic().fit(x, y, **self.weights(y)))
        if len(y) > (most := _MOST_ROWS.get(self.kind, len(y))):
            raise DataError(
                f'{self.title} takes at most {most:,} training rows, not {len(y):,}. Use "boosting" or "logistic".'
            )
        estimator = self.build(seed)
        if self.kind == "knn" and isinstance(estimator.n_neighbors, Real):
            estimator.n_neighbors = min(estimator.n_neighbors, len(y))
        if self.calibrate:
            from sklearn.calibration import CalibratedClassifierCV

            estimator = CalibratedClassifierCV(estimator, ensemble=False, cv=[(s.train, s.test) for s in folds()])
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                estimator.fit(x, y, **self.weights(y))
            except CardiostatError:
                raise
            except (TypeError, ValueError) as error:
                raise DataError(f"{self.title} could not be fitted: {str(error).rstrip('.')}.") from error
        stopped = any(warning.category.__name__ == "ConvergenceWarning" for warning in caught)
        return Fitted(estimator, "separation" if getattr(estimator, "separated", False) else "not-converged" * stopped)

    def describe(self) -> str:
        details = [f"{key} = {value}" for key, value in self.options.items() if key not in (*self.tune, "firth")]
        details += [f"{key} tuned over {plural(len(own), 'value')} in inner folds" for key, own in self.tune.items()]
        if self.class_weight:
            details.append(
                "classes balanced" if self.class_weight == "balanced" else f"events weighted {self.class_weight:g}:1"
            )
        if self.calibrate:
            details.append("scored on probabilities from Platt's scaling in inner folds")
        elif not self.gives_risk:
            details.append("scored on its decision function")
        what = "logistic regression with Firth's penalty" if self.options.get("firth") else _DESCRIPTIONS.get(self.kind)
        return (what or type(self.source).__name__) + f" ({', '.join(details)})" * bool(details)

    def __repr__(self) -> str:
        return for_terminal(f"Learner '{self.name}': {self.describe()}")


Model: TypeAlias = str | Learner | Any
_OWN = "cardiostat.predict.estimators:"
_BOOSTED = {"max_depth": 3, "learning_rate": 0.05}
# Name: title, description, class, default options, and what else differs from the defaults of Learner.
_KINDS: dict[str, tuple[str, str, str, dict[str, Any], dict[str, Any]]] = {
    "logistic": ("Logistic regression", "unpenalised logistic regression", _OWN + "Logistic", {}, {"shape": "dummy"}),
    "ridge": (
        "Ridge regression",
        "logistic regression with a ridge penalty",
        _OWN + "Ridge",
        {},
        {"shape": "one-hot", "tune": {"penalty": (30, 3, 1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4)}},
    ),
    "lasso": (
        "Lasso",
        "logistic regression with a lasso penalty",
        _OWN + "Lasso",
        {},
        {"shape": "one-hot", "tune": {"penalty": (0.3, 0.1, 0.05, 0.025, 0.012, 0.006, 0.003, 1e-3, 3e-4)}},
    ),
    "tree": (
        "Decision tree",
        "a classification tree",
        "sklearn.tree:DecisionTreeClassifier",
        {"max_depth": 4, "min_samples_leaf": 10},
        {"shape": "tree"},
    ),
    "forest": (
        "Random forest",
        "a random forest",
        "sklearn.ensemble:RandomForestClassifier",
        {"n_estimators": 300, "min_samples_leaf": 3},
        {"shape": "tree"},
    ),
    "knn": (
        "Nearest neighbours",
        "k nearest neighbours",
        "sklearn.neighbors:KNeighborsClassifier",
        {"n_neighbors": 15},
        {},
    ),
    "naive_bayes": ("Naive Bayes", "naive Bayes with Bernoulli and normal features", _OWN + "MixedBayes", {}, {}),
    "svm": (
        "Support vector machine",
        "a support vector machine",
        "sklearn.svm:SVC",
        {"kernel": "rbf"},
        {"calibrate": True},
    ),
    "neural_net": (
        "Neural network",
        "a neural network",
        "sklearn.neural_network:MLPClassifier",
        {"hidden_layer_sizes": 8, "activation": "tanh", "alpha": 3.0, "solver": "lbfgs", "max_iter": 1000},
        {},
    ),
    "adaboost": (
        "AdaBoost",
        "AdaBoost with stumps",
        "sklearn.ensemble:AdaBoostClassifier",
        {"n_estimators": 50, "learning_rate": 0.5},
        {"shape": "tree", "calibrate": True},
    ),
    "boosting": (
        "Gradient boosting",
        "gradient-boosted trees",
        "sklearn.ensemble:HistGradientBoostingClassifier",
        {"max_iter": 100, **_BOOSTED, "early_stopping": False},
        {"shape": "tree"},
    ),
    "xgboost": (
        "XGBoost",
        "XGBoost",
        "xgboost:XGBClassifier",
        {"n_estimators": 100, **_BOOSTED, "n_jobs": 1},
        {"shape": "tree"},
    ),
}
_DESCRIPTIONS = {name: kind[1] for name, kind in _KINDS.items()}


def _base(model: Model) -> Learner:
    if isinstance(model, Learner):
        return model
    if isinstance(model, str):
        check_choice("A model", model, _KINDS)
        title, _, source, options, rest = _KINDS[model]
        return Learner(model, title, source, options, kind=model, **rest)
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise OptionError(
            f"A model is a name such as 'forest', or a scikit-learn classifier such as SVC(), not {model!r}."
        )
    name = type(model).__name__
    if not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
        raise OptionError(f"{name} gives neither probabilities nor a decision function. Use a classifier that does.")
    return Learner(name, name, model, calibrate=not hasattr(model, "predict_proba"))


def _event_weight(given: object) -> float | str | None:
    if isinstance(given, Mapping) and set(given) == {0, 1} and given[0] > 0:
        given = given[1] / given[0]
    if given is None or given == "balanced":
        return None if given is None else "balanced"
    if not isinstance(given, Real) or not float(given) > 0:
        raise OptionError(
            f'class_weight is "balanced", or the weight of an event against 1 for a non-event, not {given!r}.'
        )
    return float(given)


@checked
def learner(
    model: Model,
    *,
    tune: Mapping[str, Iterable[Any]] | None = None,
    class_weight: float | str | Mapping[int, float] | None = None,
    calibrate: bool | None = None,
    label: str | None = None,
    **options: Any,
) -> Learner:
    """A learner with options. ``model`` is a name, or any scikit-learn classifier.

    The names are logistic, ridge, lasso, tree, forest, knn, naive_bayes, svm, neural_net, adaboost, boosting and
    xgboost. ``options`` are those of the class behind the name; ridge and lasso take glmnet's lambda as ``penalty``.
    ``tune`` lists values to try in inner folds (Varma and Simon, BMC Bioinformatics 2006;7:91). ``class_weight`` is
    an event's weight, or ``"balanced"``. ``calibrate`` switches Platt's scaling of the scores on or off.

    >>> learner("knn", tune={"n_neighbors": [5, 15, 45]})
    Learner 'knn': k nearest neighbours (n_neighbors tuned over 3 values in inner folds)
    """
    base = _base(model)
    if not isinstance(tune, Mapping | None) or not all(np.iterable(values) for values in (tune or {}).values()):
        raise OptionError(f'tune lists the values of each option, as in {{"max_depth": [2, 4]}}, not {tune!r}.')
    grid = {key: values for key, values in base.tune.items() if key not in options}
    grid |= {key: tuple(values) for key, values in (tune or {}).items()}
    if not 1 <= np.prod([len(values) for values in grid.values()]) <= MOST_CANDIDATES:
        raise OptionError(f"tune must give between 1 and {MOST_CANDIDATES:,} combinations of values.")
    weight = _event_weight(class_weight) or base.class_weight
    if options or tune or weight or calibrate or base.kind == "xgboost":
        plain = base.build(0)
        known = plain.get_params() if hasattr(plain, "get_params") else vars(plain)
        if unknown := [key for key in (*options, *grid) if key not in known]:
            hint = suggest(unknown[0], known) or f" Its options are {join(known, 20)}."
            raise OptionError(f"'{base.name}' has no option '{unknown[0]}'.{hint}")
        if weight and "sample_weight" not in inspect.signature(plain.fit).parameters:
            raise OptionError(f"'{base.name}' cannot weight the classes. Move its threshold instead.")
        if calibrate and not hasattr(plain, "get_params"):
            raise OptionError(f"'{base.name}' gives its own probabilities. Leave out calibrate=.")
    return replace(
        base,
        name=label or base.name,
        title=label or base.title,
        options={**base.options, **options},
        tune=grid,
        class_weight=weight,
        calibrate=base.calibrate if calibrate is None else calibrate,
    )


def as_learners(models: Model | Iterable[Model] | Mapping[str, Model]) -> list[Learner]:
    """Each with a name of its own."""
    if isinstance(models, Mapping) and models:
        return [learner(model, label=str(name)) for name, model in models.items()]
    listed = (
        list(models)
        if isinstance(models, Iterable) and not isinstance(models, str) and not hasattr(models, "fit")
        else [models]
    )
    if not listed:
        raise OptionError('models is empty. Name at least one, such as "logistic".')
    named: dict[str, Learner] = {}
    for each in map(learner, listed):
        if each not in named.values():
            count = sum(name == each.name or name.startswith(each.name + " ") for name in named)
            own = replace(each, name=f"{each.name} {count + 1}", title=f"{each.title} {count + 1}") if count else each
            named[own.name] = own
    return list(named.values())
