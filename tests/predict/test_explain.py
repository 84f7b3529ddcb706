import warnings

import numpy as np
import pytest
from scipy import special
from sklearn.inspection import permutation_importance

import cardiostat as cs

FORMULA = "cad ~ age + oldpeak + cp + thal"


@pytest.mark.parametrize(
    ("recipe", "model", "scale"),
    [
        (FORMULA, "logistic", "log odds"),
        ("cad ~ ns(age, 3) + log(chol) + cp", "lasso", "log odds"),
        (FORMULA, cs.learner("forest", n_estimators=10), "probability"),
        (FORMULA, "tree", "probability"),
        (FORMULA, "boosting", "log odds"),
        (FORMULA, "xgboost", "log odds"),
        (FORMULA, "knn", "probability"),
        (cs.recipe(FORMULA).step_pca(1), "logistic", "probability"),
    ],
    ids=str,
)
def test_shap_values_add_up_to_the_risk_of_the_event(cleveland, recipe, model, scale):
    fitted, new = cs.fit_model(recipe, cleveland, model=model), cleveland.data[83:89]
    result = cs.explain(fitted, method="shap", newdata=new)
    total = result.baseline + result.values.sum(axis=1)
    assert (result.scale, list(result.values.index)) == (scale, list(new.index))
    assert set(result.values) <= set(new)
    np.testing.assert_allclose(special.expit(total) if scale == "log odds" else total, fitted.predict(new), atol=1e-5)
    assert scale in result.waterfall(1, top=2).axes[0].get_xlabel().lower()


def test_linear_shap_values_are_shaps(cleveland):
    x, fit = cleveland.data[["age", "chol"]], cs.glm("cad ~ age + chol", cleveland)
    intercept, *slopes = fit.tidy()["estimate"]
    with warnings.catch_warnings(action="ignore"):
        import shap
    peer = shap.LinearExplainer((np.array(slopes), intercept), shap.maskers.Independent(x, 303))
    np.testing.assert_allclose(cs.explain(fit, method="shap").values, peer.shap_values(x), atol=1e-8)


def test_permutation_importance_is_scikit_learns(cleveland):
    train, new = cleveland.data[:150], cleveland.data[150:]
    ours = cs.explain(FORMULA, train, newdata=new, repeats=60).tidy().set_index("variable")
    pipeline, names = cs.recipe(FORMULA).to_sklearn("logistic").fit(train, train["cad"]), list(ours.index)
    peer = permutation_importance(pipeline, new[names], new["cad"], scoring="roc_auc", n_repeats=40, random_state=1)
    np.testing.assert_allclose(ours["importance"], peer.importances_mean, atol=0.012)
    assert ours.loc["age", "cohens_d"] == pytest.approx(-cs.cohens_d("age ~ cad", train).estimate)


def test_noise_is_unimportant_however_a_tree_uses_it(cleveland, rng):
    data = cleveland.data.assign(noise=rng.normal(size=303))
    model = cs.learner("tree", max_depth=None, min_samples_leaf=1)
    found = cs.explain("cad ~ thal + noise", data, model=model).tidy().set_index("variable")
    assert found.loc["noise", "conf_low"] < 0 < found.loc["thal", "conf_low"]
