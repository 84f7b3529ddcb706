"""The frames behind results, against scikit-learn, statsmodels and pandas."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_curve

import cardiostat as cs

D = cs.datasets.cleveland()
ILL = (D["cad"] == "yes") * 1


def test_the_points_of_a_roc_curve():
    false, true, _ = roc_curve(ILL, D["age"], drop_intermediate=False)
    ours = cs.roc("cad ~ age", D).coordinates().sort_values("threshold", ascending=False)
    np.testing.assert_allclose(ours[["sensitivity", "specificity"]], np.column_stack([true, 1 - false]), atol=1e-12)


def test_influential_rows():
    peer = sm.GLM(ILL, sm.add_constant(D.data[["age", "chol"]].astype(float)), sm.families.Binomial()).fit(tol=1e-12)
    cook = np.asarray(peer.get_influence().cooks_distance[0])
    ours = cs.check_model(cs.glm("cad ~ age + chol", D)).influential(3)
    assert list(ours.index) == list(np.argsort(-cook)[:3])
    np.testing.assert_allclose(ours, cook[ours.index], rtol=1e-5)


def test_redundant_pairs():
    d = D.data[["age", "chol"]].assign(months=12 * D["age"])
    ((*pair, r),) = cs.audit("~ .", d).redundant().to_numpy()
    assert (set(pair), r) == ({"age", "months"}, pytest.approx(1))
