"""Nothing about a held-out row reaches a model, whatever the steps and the learner."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import cardiostat as cs
from cardiostat.predict.selection.selector import FILTERS, SEARCHES

BASE = cs.recipe("y ~ .")
RECIPES = {
    "default": BASE,
    "terms": cs.recipe("y ~ ns(a, 3) + scale(b) * group + cut(c, 3) + I(d > median(d)) + is.na(a)"),
    **{f"impute {how}": BASE.step_impute(how) for how in ("median", "mean", "regression")},
    "drop missing": BASE.step_impute(max_missing=0.12),
    "remove": BASE.step_rm("d").step_keep("[a-c]"),
    "dummy": BASE.step_dummy(),
    "one-hot": BASE.step_dummy(one_hot=True).step_corr(0.3),
    "normalize": BASE.step_normalize(),
    "range": BASE.step_range(),
    "log": BASE.step_log(),
    **{
        f"{action} {rule}": BASE.step_outliers(rule, action=action, alpha=0.05)
        for rule in ("iqr", "range", "mahalanobis")
        for action in ("cap", "drop")
    },
    **{f"bands {how}": BASE.step_discretize(how, bins=3) for how in ("quantile", "width", "kmeans", "cuts")},
    "corr": BASE.step_corr(0.15),
    "pca": BASE.step_pca(2),
    **{f"select {how}": BASE.step_select(how, k=2) for how in (*FILTERS, *SEARCHES) if how != "genetic"},
    "select genetic": BASE.step_select("genetic", population=8, generations=3),
    "select by one SE": BASE.step_select("jmim", by_level=True, resamples=cs.vfold(3)),
    "select by BIC": BASE.step_select("exhaustive", metric="bic"),
}
NAMES = "logistic ridge lasso tree knn naive_bayes svm neural_net boosting xgboost"
LEARNERS = [
    *NAMES.split(),
    cs.learner("forest", n_estimators=10),
    cs.learner("adaboost", n_estimators=5),
    cs.learner("knn", tune={"n_neighbors": [3, 9, 27]}),
    cs.learner("svm", class_weight=4),
    LinearDiscriminantAnalysis(),
]
BOOK = {"a": {"range": (-2, 2), "cuts": (0,)}, "c": {"range": (0, 6), "cuts": (1, 2)}}
TRAIN, TEST = np.arange(90), np.arange(90, 120)


def simulated(seed, rows=120, signal=1.0):
    rng = np.random.default_rng(seed)
    a, b, d = rng.normal(size=(3, rows))
    y = (rng.logistic(size=rows) < signal * (a - b)) * 1
    gaps = rng.random((2, rows)) < 0.1
    group = pd.Series(rng.choice(list("pqr"), rows)).mask(gaps[1])
    return pd.DataFrame(
        {"y": y, "a": np.where(gaps[0], np.nan, a), "b": b, "c": rng.lognormal(size=rows), "d": d}
    ).assign(group=group)


def held_out(recipe, data, models, **options):
    result = cs.compare_models(recipe, cs.Cohort(data, BOOK), models=models, resamples=[(TRAIN, TEST)], **options)
    return result.predictions().query("row < 95")[["model", "row", "score", "positive"]]


def tampered(data):
    """Every held-out outcome is reversed, and all held-out rows but five are wild."""
    other = data.copy()
    other.loc[TEST, "y"] = 1 - data.loc[TEST, "y"]
    other.loc[95:, ["a", "b", "c", "d"]] = simulated(99).loc[95:, ["a", "b", "c", "d"]] * 40 - 7
    other.loc[95:105, ["b", "group"]] = np.nan, "never seen"
    return other


@pytest.mark.parametrize("name", RECIPES)
def test_no_step_learns_from_held_out_rows(name):
    data, models = simulated(1), ["logistic", "knn", "tree"]
    before = held_out(RECIPES[name], data, models, threshold="youden")
    assert len(before) == 15
    pd.testing.assert_frame_equal(
        before, held_out(RECIPES[name], tampered(data), models, threshold="youden"), atol=1e-12, rtol=0
    )


@pytest.mark.parametrize("model", LEARNERS, ids=str)
def test_no_learner_learns_from_held_out_rows(model):
    data = simulated(2)
    before = held_out(BASE, data, model, sensitivity=0.8)
    assert before["score"].nunique() > 1
    pd.testing.assert_frame_equal(before, held_out(BASE, tampered(data), model, sensitivity=0.8), atol=1e-12, rtol=0)


def mean_auc_on_noise(recipe, model, cohorts):
    """Each cohort's held-out AUC has an SD of about 0.05, whatever the model."""
    split = [(np.arange(80), np.arange(80, 220))]
    results = (
        cs.compare_models(recipe, cs.Cohort(simulated(seed, 220, 0), BOOK), models=model, resamples=split)
        for seed in range(cohorts)
    )
    return np.mean([result.estimate(next(iter(result.models))) for result in results])


@pytest.mark.parametrize("name", RECIPES)
def test_steps_find_nothing_in_noise(name):
    assert mean_auc_on_noise(RECIPES[name], "logistic", 12) == pytest.approx(0.5, abs=3 * 0.05 / 12**0.5)


@pytest.mark.parametrize("model", LEARNERS, ids=str)
def test_learners_find_nothing_in_noise(model):
    assert mean_auc_on_noise(BASE, model, 6) == pytest.approx(0.5, abs=3 * 0.05 / 6**0.5)


@pytest.mark.parametrize(("identified", "code"), [(True, "grouped"), (False, "duplicate-rows")])
def test_a_patient_with_several_rows_stays_on_one_side(identified, code):
    once = simulated(3, 150, 0)
    data = pd.concat([once.assign(patient_id=range(150)) if identified else once] * 4, ignore_index=True)
    result = cs.compare_models("y ~ .", data, models=cs.learner("knn", n_neighbors=1))
    assert code in [finding.code for finding in result.findings]
    assert result.estimate("knn") < 0.65


@pytest.mark.parametrize("plan", [cs.vfold(5, group="who"), cs.holdout(group="who"), cs.bootstraps(5, group="who")])
def test_groups_are_never_split(plan, rng):
    data = simulated(4, 300).assign(who=rng.integers(0, 60, 300) * 0.5)
    result = cs.compare_models("y ~ .", data, models="logistic", resamples=plan)
    assert "who" not in result.folds()["selected"][0]
    for _, held in result.predictions().groupby("split"):
        assert set(data["who"][held["row"]]).isdisjoint(data["who"].drop(held["row"]))


def test_validate_does_not_flatter_a_learner_that_memorises():
    result = cs.validate("y ~ .", simulated(5, 300, 0), model=cs.learner("knn", n_neighbors=1))
    assert "cross-validation" in result.methods()
    assert result.estimate("knn") < 0.6
