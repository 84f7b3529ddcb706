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
    assert one.estimate("logistic") == pytest.approx(other.estimate("logistic"), rel=1e-2)
    # The training rows are separated, so the size of these log odds tells only where the solver stopped.
    assert one.tidy().set_index("metric")["estimate"][["calibration_slope", "calibration_intercept"]].isna().all()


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


@pytest.fixture
def twice(cleveland):
    return pd.concat([cleveland.data.assign(patient_id=range(1000, 1303))] * 2, ignore_index=True)


def test_splits_that_part_a_patient_say_so(twice):
    twice["site"] = np.arange(606) % 2
    for plan in (KFold(3), cs.leave_site_out("site")):
        assert "'patient_id' fell on both sides" in messages(compare("cad ~ age", twice, resamples=plan), "optimistic")
    for plan in (cs.vfold(3), cs.leave_site_out("sex")):
        assert not messages(compare("cad ~ age", twice, resamples=plan), "optimistic")


def test_copies_stay_together_whichever_recipe_is_first(twice):
    result = compare({"small": "cad ~ sex", "full": "cad ~ ."}, twice.drop(columns="patient_id"))
    split = result.predictions().query("model == 'full: logistic'").set_index("row")["split"].sort_index().to_numpy()
    assert (split[:303] == split[303:]).all()


def test_sites_without_an_auc_are_counted(cleveland):
    data = cleveland.data.assign(site=np.where(cleveland["cad"] == "no", np.arange(303) % 3, np.arange(303) % 2))
    assert "Only 2 of 3" in messages(compare("cad ~ age", data, resamples=cs.leave_site_out("site")), "few-events")


def test_a_model_from_sites_is_an_ordinary_model(cleveland):
    ours = compare("cad ~ age + sex", cleveland, resamples=cs.leave_site_out("cp")).fit()
    plain = cs.fit_model("cad ~ age + sex", cleveland)
    pd.testing.assert_frame_equal(*(model.predict(interval=True) for model in (ours, plain)))
    pd.testing.assert_frame_equal(*(cs.validate(model).tidy() for model in (ours, plain)))


def test_splits_of_the_user_can_be_used_again(cleveland):
    plans = KFold(3, shuffle=True), KFold(3, shuffle=True, random_state=5).split(cleveland.data)
    found = (cs.select_features("cad ~ age + sex", cleveland, resamples=plan, seed=5, nested=True) for plan in plans)
    pd.testing.assert_frame_equal(*(each.glance() for each in found))


def test_the_bootstrap_of_a_wide_model_is_refitted_afresh(rng):
    data = pd.DataFrame(rng.normal(size=(30, 40))).add_prefix("x").assign(y=np.arange(30) % 2)
    assert not cs.validate("y ~ .", data, resamples=10).estimate("calibration_slope") > 1


def test_learner_options(cleveland):
    assert cs.fit_model("cad ~ age", cleveland, model=cs.learner("tree", random_state=3)).estimator.random_state == 3
    assert cs.learner("logistic", firth=True).describe() == "logistic regression with Firth's penalty"


@pytest.mark.parametrize(
    "mistake",
    [
        lambda d: compare("cad ~ age", d, models={}),
        lambda d: compare("cad ~ age", d, seed=2**40),
        lambda d: compare("cad ~ age", d).net_benefit("low"),
        lambda d: cs.validate(cs.glm("cad ~ age", d), seed=-1),
        lambda d: compare("cad ~ age", d, models={"expert": "logistic"}, expert="exang"),
        lambda d: compare("cad ~ age", d, models=cs.learner("knn", n_neighbors="5")),
        lambda d: cs.validate("cad ~ age", d, resamples=5).estimate("accuracy"),
        lambda d: cs.recipe("cad ~ age").to_sklearn("logistic").fit(d, d["cad"][:10]),
    ],
)
def test_mistakes_are_explained(cleveland, mistake):
    with pytest.raises(cs.CardiostatError):
        mistake(cleveland.data)


def test_training_rows_are_no_external_cohort(cleveland):
    data = cleveland.data.assign(drugs=[["aspirin"]] * 303)
    for model in (cs.glm("cad ~ age + sex", data[:200]), cs.fit_model("cad ~ age + sex", data[:200])):
        assert "50 of 153 rows" in messages(cs.validate(model, newdata=data[150:]), "optimistic")
        for new in (data[200:], data[200:][["age", "sex", "cad"]]):
            assert not messages(cs.validate(model, newdata=new), "optimistic")


def test_repeated_patients_do_not_narrow_external_limits(cleveland, twice):
    model = cs.fit_model("cad ~ age + sex", cleveland.data[:100])
    once, again = (cs.validate(model, newdata=data).tidy().iloc[0, 2:].tolist() for data in (cleveland, twice))
    assert again == pytest.approx(once, abs=1e-3)


def test_limits_of_no_width_are_remarked_on():
    data = pd.DataFrame({"y": [0, 0, 0, 1, 1, 1], "a": [1.1, 2, 3, 4, 5, 6], "b": [1.1, 5, 3, 4, 2, 6]})
    assert messages(cs.roc("y ~ a", data), "no-variance")
    assert not cs.roc("y ~ b", data).findings


def test_a_verdict_keeps_its_interactions(cleveland):
    helped = compare("cad ~ age * exang", cleveland, expert="exang").fit("logistic + expert")
    np.testing.assert_allclose(helped.predict(), cs.glm("cad ~ age * exang", cleveland).predict(), rtol=1e-6)


def test_a_final_model_states_its_threshold(cleveland):
    assert "Youden" in cs.fit_model("cad ~ age", cleveland, threshold="youden").methods()
