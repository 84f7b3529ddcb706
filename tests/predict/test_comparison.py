import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline

import cardiostat as cs


def test_logistic_equals_a_handwritten_pipeline(cleveland, rng):
    data = cleveland.data[["age", "oldpeak", "cad"]].assign(age=lambda d: d["age"].mask(rng.random(303) < 0.2))
    ours = cs.compare_models("cad ~ .", data, models=["logistic"], seed=5).tidy().set_index("metric")["estimate"]
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10)
    )
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=5)
    peer = cross_validate(
        pipeline, data[["age", "oldpeak"]], data["cad"] == "yes", cv=folds, scoring=["roc_auc", "accuracy", "recall"]
    )
    expected = [np.mean(peer[f"test_{name}"]) for name in ("roc_auc", "accuracy", "recall")]
    assert ours[["auc", "accuracy", "sensitivity"]].tolist() == pytest.approx(expected)


def test_too_few_events_for_the_folds():
    with pytest.raises(cs.DataError, match="3 events cannot fill 5 folds"):
        cs.compare_models("y ~ x", {"y": [1, 0, 0, 0, 0] * 3, "x": np.arange(15) / 2}, resamples=cs.vfold(5))


def test_a_level_that_a_training_fold_lacks(cleveland):
    data = cleveland.data.assign(centre=["rare"] + ["a", "b"] * 151)
    tidy = cs.compare_models("cad ~ centre + oldpeak", data, models=["logistic", "svm"], resamples=cs.vfold(3)).tidy()
    assert (tidy["conf_low"] < tidy["estimate"]).all()
    assert (tidy["estimate"] < tidy["conf_high"]).all()
