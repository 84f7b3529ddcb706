import numpy as np
import pandas as pd
import pytest
from peers import sklearn_logistic
from sklearn import metrics
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline

import cardiostat as cs
from cardiostat.stats.auc import average_precision


def test_logistic_equals_a_handwritten_pipeline(cleveland, rng):
    data = cleveland.data[["age", "oldpeak", "cad"]].assign(age=lambda d: d["age"].mask(rng.random(303) < 0.2))
    ours = cs.compare_models("cad ~ .", data, models=["logistic"], seed=5).tidy().set_index("metric")["estimate"]
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), sklearn_logistic(1e-12, solver="newton-cholesky", tol=1e-10)
    )
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=5)
    peer = cross_validate(
        pipeline, data[["age", "oldpeak"]], data["cad"] == "yes", cv=folds, scoring=["roc_auc", "accuracy", "recall"]
    )
    y = (data["cad"] == "yes").to_numpy()
    sizes, events = np.array([(len(test), y[test].sum()) for _, test in folds.split(y, y)]).T
    weighted = {"roc_auc": None, "accuracy": sizes, "recall": events}
    expected = [np.average(peer[f"test_{name}"], weights=weights) for name, weights in weighted.items()]
    assert ours[["auc", "accuracy", "sensitivity"]].tolist() == pytest.approx(expected)


def test_too_few_events_for_the_folds():
    with pytest.raises(cs.DataError, match="3 events cannot fill 5 folds"):
        cs.compare_models("y ~ x", {"y": [1, 0, 0, 0, 0] * 3, "x": np.arange(15) / 2}, resamples=cs.vfold(5))


def test_a_level_that_a_training_fold_lacks(cleveland):
    data = cleveland.data.assign(centre=["rare"] + ["a", "b"] * 151)
    tidy = cs.compare_models("cad ~ centre + oldpeak", data, models=["logistic", "svm"], resamples=cs.vfold(3)).tidy()
    assert (tidy["conf_low"] < tidy["estimate"]).all()
    assert (tidy["estimate"] < tidy["conf_high"]).all()


def test_pooled_metrics_equal_scikit_learns(cleveland):
    result = cs.compare_models("cad ~ .", cleveland, models=["logistic", "tree"], threshold=0.4)
    for model, held in result.predictions().groupby("model"):
        y, risk, called = held["y"], held["risk"], held["risk"] >= 0.4
        expected = {
            "average_precision": metrics.average_precision_score(y, risk),
            "brier": metrics.brier_score_loss(y, risk),
            "auc_pooled": metrics.roc_auc_score(y, risk),
            "ppv": metrics.precision_score(y, called),
            "npv": metrics.precision_score(y, called, pos_label=0),
            "f1": metrics.f1_score(y, called),
            "jaccard": metrics.jaccard_score(y, called),
        }
        assert {name: result.estimate(model, name) for name in expected} == pytest.approx(expected)
        assert result.confusion().loc[model].tolist() == metrics.confusion_matrix(y, called).ravel().tolist()
        by_hand = ((called & (y == 1)).sum() - (called & (y == 0)).sum() * 0.4 / 0.6) / 303
        assert result.net_benefit([0.4, 0.7]).loc[0.4, model] == pytest.approx(by_hand)


def test_the_pulls_on_average_precision_are_its_derivatives(rng):
    y = rng.integers(0, 2, 40)
    scores = (y + rng.normal(size=40)).round(1)
    value, pulls = average_precision(scores, y)
    nudged = [metrics.average_precision_score(y, scores, sample_weight=1 + 1e-6 * row) for row in np.eye(40)]
    np.testing.assert_allclose(pulls, (np.array(nudged) - value) / 1e-6, atol=1e-6)


def test_one_split_has_delongs_test(cleveland):
    result = cs.compare_models("cad ~ .", cleveland, models=["logistic", "knn"], resamples=cs.holdout(0.4))
    wide = result.predictions().pivot(index=["row", "y"], columns="model", values="risk").reset_index()
    columns = ["estimate", "conf_low", "conf_high", "p_value"]
    expected = cs.roc_test("y ~ knn + logistic", wide).tidy()[columns]
    np.testing.assert_allclose(result.differences(metrics="auc").tidy()[columns], expected)


def test_the_expert_alone_and_with_each_model(cleveland):
    data = cleveland.derive(verdict='thal != "normal"')
    result = cs.compare_models("cad ~ age + sex + verdict", data, models=["logistic", "tree"], expert="verdict")
    assert result.glance()["n"][0] == 301
    assert result.estimate("expert", "accuracy") == pytest.approx(230 / 301)
    chosen = result.folds().groupby("model")["selected"].first()
    assert (chosen["tree"], chosen["tree + expert"]) == (("age", "sex"), ("age", "sex", "verdict"))
    gaps = result.differences().tidy().query("metric == 'auc'").set_index(["model", "reference"])
    assert gaps.loc[("logistic + expert", "logistic"), "p_value"] < 0.05
    assert ("tree", "expert") in gaps.index


def test_recipes_share_their_folds(cleveland):
    result = cs.compare_models({"few": "cad ~ age", "all": cs.recipe("cad ~ .")}, cleveland, models="logistic")
    assert result.estimate("few: logistic") == cs.compare_models("cad ~ age", cleveland, models="logistic").estimate(
        "logistic"
    )
    assert result.differences().tidy().loc[0, ["model", "reference"]].tolist() == ["all: logistic", "few: logistic"]
    with pytest.raises(cs.FormulaError, match="one outcome"):
        cs.compare_models(["cad ~ age", "exang ~ age"], cleveland)


def test_a_target_sensitivity_is_about_met(cleveland):
    result = cs.compare_models("cad ~ .", cleveland, models="logistic", sensitivity=0.95)
    assert result.estimate("logistic", "sensitivity") == pytest.approx(0.95, abs=0.03)
    assert result.folds()["threshold"].max() < 0.3


def test_subgroups_are_the_same_predictions(cleveland):
    result = cs.compare_models("cad ~ .", cleveland, models="logistic")
    women = result.predictions().set_index("row")[cleveland["sex"].reindex(result.predictions()["row"]) == "female"]
    found = result.subgroups("sex").tidy().set_index(["level", "metric"]).loc["female", "brier"]
    assert (found["n"], found["estimate"]) == (97, pytest.approx(((women["risk"] - women["y"]) ** 2).mean()))


def test_sites_are_left_out_whole(cleveland):
    data = cleveland.data.assign(site=np.arange(303) % 3)
    result = cs.compare_models("cad ~ .", data, models="logistic", resamples=cs.leave_site_out("site"))
    assert (result.predictions()["row"] % 3 == result.predictions()["split"]).all()
    assert "site" not in result.folds()["selected"][0]


def test_units_and_level_names_change_nothing(cleveland):
    data = cleveland.data[["cad", "chol", "age", "cp", "thal"]]
    renamed = {
        name: data[name].astype(object).map(lambda text: text[::-1], na_action="ignore") for name in ("cp", "thal")
    }
    models = ["logistic", "ridge", "naive_bayes", "svm"]
    first, second = (
        cs.compare_models("cad ~ .", own, models=models, resamples=cs.vfold(3)).tidy()
        for own in (data, data.assign(chol=data["chol"] / 38_670, **renamed))
    )
    np.testing.assert_allclose(first["estimate"], second["estimate"], atol=2e-3)


def test_workers_change_nothing(cleveland):
    models = ["logistic", cs.learner("forest", n_estimators=10), "neural_net"]
    one, two = (
        cs.compare_models("cad ~ .", cleveland, models=models, resamples=cs.vfold(3), workers=n) for n in (1, 2)
    )
    assert one.predictions().equals(two.predictions())


@pytest.mark.parametrize(("name", "ratio"), [("ridge", 0), ("lasso", 1)])
@pytest.mark.parametrize("columns", [4, 60])
def test_penalties_are_glmnets_lambda(rng, name, ratio, columns):
    x = pd.DataFrame(rng.normal(3, 2, (50, columns))).add_prefix("x")
    y = (x["x0"] + rng.normal(size=50) > 3.5) * 1
    z = (x - x.mean()) / x.std(ddof=0)
    peer = sklearn_logistic(0.05 * 50, l1_ratio=ratio, solver="saga", tol=1e-9, max_iter=50_000).fit(z, y)
    ours = cs.fit_model("y ~ .", x.assign(y=y), model=cs.learner(name, penalty=0.05))
    np.testing.assert_allclose(ours.predict(), peer.predict_proba(z)[:, 1], atol=1e-3)


def test_a_score_that_is_no_risk_has_no_calibration(cleveland):
    result = cs.compare_models("cad ~ .", cleveland, models=["svm", cs.learner("svm", calibrate=False)])
    assert "Platt" in result.methods()
    assert "decision function" in result.methods()
    assert np.isnan(result.estimate("svm 2", "brier"))
    assert result.estimate("svm 2") == pytest.approx(result.estimate("svm"))


@pytest.mark.parametrize("kind", ["roc", "pr", "calibration", "decision", "confusion"])
def test_pictures(cleveland, kind):
    result = cs.compare_models("cad ~ .", cleveland, models="tree", expert="exang", resamples=cs.vfold(3, repeats=2))
    assert result.plot(kind)._repr_png_().startswith(b"\x89PNG")


def test_the_tree_speaks_in_the_codebooks_words(cleveland):
    figure = cs.fit_model("cad ~ age + sex", cleveland, model="tree").plot_tree(2)
    texts = [text.get_text() for text in figure.axes[0].texts]
    assert "All patients\nn = 303, 46%" in texts
    assert any(text.startswith("Age > 54.5 years") for text in texts)


def test_new_patients(cleveland):
    model = cs.fit_model("cad ~ age + thal", cleveland)
    assert model.predict({"age": None, "thal": 7})[0] == model.predict({"age": 56, "thal": "reversible defect"})[0]
    assert model.predict({"age": [30, 70], "thal": [3, 7]}, type="class").tolist() == ["no", "yes"]
    with pytest.raises(cs.DataError, match=r"'thal' has the level 'pipe'"):
        model.predict({"age": 50, "thal": "pipe"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "forrest"}, "cannot be 'forrest'"),
        ({"models": []}, "empty"),
        ({"resamples": 10}, "cs.vfold"),
        ({"resamples": [([0, 1, 2], [2, 3])]}, "no row may be both"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"expert": "cp"}, "needs two values"),
        ({"expert": "sex", "positive": "x"}, "no level 'x'"),
        ({"workers": 0}, "workers"),
    ],
)
def test_mistakes(cleveland, options, message):
    with pytest.raises(cs.CardiostatError, match=message):
        cs.compare_models("cad ~ age", cleveland, **{"models": "logistic"} | options)


def test_a_misspelt_option():
    with pytest.raises(cs.OptionError, match="Did you mean 'n_estimators'"):
        cs.learner("forest", n_estimator=60)
