"""Awkward cohorts and options: extreme risks, odd units, empty columns, and rows that belong together."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import cardiostat as cs
from cardiostat.stats.calibration import log_odds


def compare(formula, data, **options):
    return cs.compare_models(formula, data, **{"models": "logistic", "resamples": cs.vfold(3), "workers": 1} | options)


def messages(result, code):
    return " ".join(finding.message for finding in result.findings if finding.code == code)


def test_extreme_risks_keep_their_order(rng):
    data = pd.DataFrame(rng.normal(size=(90, 25))).add_prefix("x")
    data["y"] = (data["x0"] + rng.normal(size=90) > 0) * 1
    split = [(np.arange(45), np.arange(45, 90))]
    model = cs.fit_model("y ~ .", data[:45])
    odds = model.estimator.decision_function(data[45:].drop(columns="y").to_numpy())
    assert (odds > 40).sum() > 2
    one, other = (compare("y ~ .", data, resamples=split, event=event) for event in (1, 0))
    assert one.estimate("logistic") == pytest.approx(roc_auc_score(data["y"][45:], odds))
    for metric, sign in (("auc", 1), ("calibration_slope", 1), ("calibration_intercept", -1)):
        assert one.estimate("logistic", metric) == pytest.approx(sign * other.estimate("logistic", metric), rel=1e-2)


def test_a_certain_risk_is_never_less_extreme_than_another():
    assert log_odds(np.array([0, 0.5, 0.5, 1])) == pytest.approx([-np.log(7), 0, 0, np.log(7)])
    assert log_odds(special.expit(np.array([-50, -9, 9, 50]))) == pytest.approx([-9, -9, 9, 9])


@pytest.mark.parametrize("unit", [2.0**-40, 2.0**140])
def test_trees_do_not_depend_on_units(cleveland, unit):
    models = ["tree", cs.learner("forest", n_estimators=5), cs.learner("adaboost", n_estimators=3)]
    plain, scaled = (cleveland.data.assign(x=cleveland["thalach"] * factor) for factor in (1, unit))
    pd.testing.assert_frame_equal(*(compare("cad ~ x", data, models=models).tidy() for data in (plain, scaled)))


@pytest.mark.parametrize("method", ["median", "mean", "regression"])
def test_empty_and_constant_columns_change_nothing(cleveland, method):
    data = cleveland.data[["age", "thal", "cad"]]
    padded = data.assign(empty=np.nan, same=1.0, blank=pd.Categorical([None] * 303, ["u", "v"]))
    plain, found = (compare(cs.recipe("cad ~ .").step_impute(method), each) for each in (data, padded))
    pd.testing.assert_frame_equal(plain.tidy(), found.tidy())
    assert "'empty', 'same' and 'blank'" in messages(found, "constant")
    assert "empty" not in messages(found, "imputed")


@pytest.mark.parametrize("metric", ["auc", "aic"])
def test_a_column_that_does_not_vary_is_never_selected(cleveland, metric):
    data = cleveland.data.assign(empty=np.nan, same=1.0)
    found = cs.select_features("cad ~ empty + same + oldpeak + fbs", data, k=2, metric=metric)
    assert found.selected == ["oldpeak", "fbs"]
    with pytest.raises(cs.DataError, match="each is constant"):
        cs.select_features("cad ~ empty + same", data, metric=metric)


def test_a_step_that_cannot_touch_a_named_variable_is_an_error(cleveland):
    base = cs.recipe("cad ~ age + ca + chol")
    for recipe in (
        base.step_log(["age", "ca"]),
        base.step_discretize(cuts={"ca": [1]}),
        base.step_outliers("iqr", "ca"),
    ):
        with pytest.raises(cs.OptionError, match="'ca' is a category"):
            cs.fit_model(recipe, cleveland)
    with pytest.raises(cs.OptionError, match="'age' is an amount"):
        cs.fit_model(base.step_dummy("age"), cleveland)
    assert (
        len(cs.fit_model(base.step_log("c*").step_discretize("width", "age").step_dummy("age"), cleveland).selected)
        == 5
    )


def test_rows_dropped_as_outliers_are_counted(cleveland):
    low, high = np.quantile(cleveland["chol"], [0.25, 0.75])
    assert ((cleveland["chol"] - (low + high) / 2).abs() > 2 * (high - low)).sum() == 5
    recipe = cs.recipe("cad ~ chol + sex").step_outliers(action="drop")
    model = cs.fit_model(recipe, cleveland)
    assert "trained on 298 of 303 rows" in model.methods()
    for result in (model, cs.select_features(recipe, cleveland)):
        assert "5 rows were left out" in messages(result, "rows-dropped")
    assert "each training set" in messages(compare(recipe, cleveland), "rows-dropped")
