"""Each step against scikit-learn or a hand calculation, through the pipeline that a recipe hands over."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition, impute, linear_model, preprocessing
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import cardiostat as cs

BASE = cs.recipe("y ~ .")


@pytest.fixture
def frames(rng):
    x = pd.DataFrame(rng.lognormal(size=(150, 3)) @ rng.random((3, 3)), columns=list("abc"))
    return x[:100], x[100:]


def prepared(recipe, train, new, codebook=()):
    """As a tree gets them: unscaled, and with an indicator for every level."""
    step = recipe.to_sklearn("tree", codebook=codebook)[0].fit(train)
    return pd.DataFrame(step.transform(new), columns=step.get_feature_names_out())


@pytest.mark.parametrize("how", ["median", "mean"])
def test_impute(frames, rng, how):
    train, new = (frame.mask(rng.random(frame.shape) < 0.2) for frame in frames)
    expected = impute.SimpleImputer(strategy=how).fit(train).transform(new)
    np.testing.assert_allclose(prepared(BASE.step_impute(how), train, new), expected)


@pytest.mark.parametrize("gaps_in_training", [0, 20])
def test_impute_by_regression(frames, gaps_in_training):
    train, new = frames
    known = train[gaps_in_training:]
    expected = linear_model.LinearRegression().fit(known[["b", "c"]], known["a"]).predict(new[["b", "c"]])
    found = prepared(BASE.step_impute("regression"), train.assign(a=known["a"]), new.assign(a=np.nan))
    np.testing.assert_allclose(found["a"], expected, rtol=1e-4)


def test_a_category_is_imputed_from_its_neighbours(frames):
    train = frames[0].assign(size=np.where(frames[0]["a"] > frames[0]["a"].median(), "large", "small"))
    new = pd.DataFrame([train[list("abc")].min(), train[list("abc")].max()]).assign(size=None)
    assert prepared(BASE.step_impute("regression"), train, new)["size: small"].tolist() == [1, 0]


def test_mostly_missing_columns_go(frames):
    train = frames[0].assign(b=frames[0]["b"][:30])
    assert list(prepared(BASE.step_impute(max_missing=0.5), train, frames[1])) == ["a", "c"]


def test_scaling(frames):
    train, new = frames
    np.testing.assert_allclose(prepared(BASE.step_normalize(), train, new), (new - train.mean()) / train.std())
    np.testing.assert_allclose(
        prepared(BASE.step_range(), train, new), preprocessing.MinMaxScaler().fit(train).transform(new)
    )
    np.testing.assert_allclose(
        prepared(BASE.step_log("[ab]"), train, new), new.assign(a=np.log(new["a"]), b=np.log(new["b"]))
    )


def test_logarithm_of_zero():
    train = pd.DataFrame({"a": [0, 0.4, 1.5, 3.2]})
    np.testing.assert_allclose(prepared(BASE.step_log(), train, {"a": [0, 1, -5]})["a"], np.log([0.2, 1.2, 0.1]))
    with pytest.raises(cs.DataError, match="'a' has 0, which has no logarithm"):
        prepared(BASE.step_log(offset=0), train, train)


def test_capping(frames):
    train, new = frames
    low, high = train.quantile(0.25), train.quantile(0.75)
    expected = new.clip(low - 1.5 * (high - low), high + 1.5 * (high - low), axis=1)
    np.testing.assert_allclose(prepared(BASE.step_outliers(), train, new), expected)
    assert prepared(BASE.step_outliers("range"), train, new, {"a": {"range": (0, 2)}})["a"].max() == 2


def test_dropped_outliers_leave_the_fit_but_are_still_predicted(cleveland):
    model = cs.fit_model(cs.recipe("cad ~ chol").step_outliers(action="drop"), cleveland)
    expected = cs.glm("cad ~ chol", cleveland.drop_outliers("chol")).predict(cleveland)
    np.testing.assert_allclose(model.predict(cleveland), expected)
    pipeline = model.workflow.recipe.to_sklearn("logistic").fit(cleveland.data, cleveland["cad"])
    np.testing.assert_allclose(pipeline.predict_proba(cleveland.data)[:, 1], expected)


@pytest.mark.parametrize(("how", "strategy"), [("quantile", "quantile"), ("width", "uniform")])
def test_bands(frames, how, strategy):
    train, new = (np.log(frame[["a"]]) for frame in frames)
    peer = preprocessing.KBinsDiscretizer(3, encode="onehot-dense", strategy=strategy, quantile_method="linear")
    np.testing.assert_array_equal(
        prepared(BASE.step_discretize(how, bins=3), train, new), peer.fit(train).transform(new)
    )


def test_bands_by_clusters_and_by_cuts():
    train = pd.DataFrame({"a": [1.5, 2.5, 9.5, 10.5, 29.5, 30.5]})
    assert list(prepared(BASE.step_discretize("kmeans", bins=3), train, train)) == ["a: <6", "a: 6 to <20", "a: ≥20"]
    assert list(prepared(BASE.step_discretize(cuts={"a": [5, 10, 99]}), train, train)) == [
        "a: <5",
        "a: 5 to <10",
        "a: ≥10",
    ]


def test_redundancy(rng):
    a, b, c = rng.normal(size=(3, 500))
    train = pd.DataFrame({"sum": a + b, "a": a, "b": b, "c": c})
    assert list(prepared(BASE.step_corr(0.6), train, train)) == ["a", "b", "c"]


def test_components(frames):
    train, new = frames
    scaler = preprocessing.StandardScaler().fit(train)
    peer = decomposition.PCA(2).fit(scaler.transform(train))
    expected = peer.transform(scaler.transform(new)) / np.sqrt(peer.explained_variance_[0])
    np.testing.assert_allclose(prepared(BASE.step_pca(2), train, new), expected)


def test_dummies(cleveland):
    def names(recipe):
        return list(prepared(recipe, cleveland.data, cleveland.data))

    assert names(cs.recipe("cad ~ thal").step_dummy()) == ["thal: fixed defect", "thal: reversible defect"]
    assert len(names(cs.recipe("cad ~ thal").step_dummy(one_hot=True))) == 3


@pytest.mark.parametrize(
    "formula", ["cad ~ ns(age, 3) + sex * cp + log(chol)", "cad ~ cp:age + factor(fbs) + poly(thalach, 2)"]
)
def test_a_formula_means_what_it_does_in_glm(cleveland, formula):
    train, new = cleveland.data[:200], cleveland.data[200:]
    ours, theirs = (fit(formula, train).predict(new, interval=True) for fit in (cs.fit_model, cs.glm))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("model", ["logistic", "svm", "tree"])
def test_the_pipeline_predicts_as_compare_models_does(cleveland, model):
    recipe, folds = cs.recipe("cad ~ .").step_impute("regression").step_outliers(action="drop"), StratifiedKFold(3)
    ours = cs.compare_models(recipe, cleveland, models=model, resamples=folds).predictions().sort_values("row")
    pipeline = pickle.loads(pickle.dumps(clone(recipe.to_sklearn(model, codebook=cleveland.codebook))))
    theirs = cross_val_predict(
        pipeline, cleveland.data.drop(columns="cad"), cleveland["cad"], cv=folds, method="predict_proba"
    )
    np.testing.assert_allclose(ours["risk"], theirs[:, 1], atol=1e-9)


def test_a_tuned_pipeline(cleveland):
    pipeline = cs.recipe("cad ~ .").to_sklearn("ridge").fit(cleveland.data, cleveland["cad"])
    assert pipeline.score(cleveland.data, cleveland["cad"]) > 0.8


def test_a_recipe_is_never_changed():
    BASE.step_pca(2)
    assert BASE.steps == ()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda r: r.step_log("cholesterol"), "'cholesterol' is not among the predictors"),
        (lambda r: r.step_impute("knn"), "method cannot be 'knn'"),
        (lambda r: r.step_pca(0), "components"),
        (lambda r: r.step_discretize("cuts", "thalach"), "'thalach' has no cut points"),
    ],
)
def test_mistakes(cleveland, make, message):
    with pytest.raises(cs.CardiostatError, match=message):
        cs.fit_model(make(cs.recipe("cad ~ .")), cleveland)
