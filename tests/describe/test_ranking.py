import numpy as np
import pandas as pd
import pytest
from r_values import agree, r_default
from sklearn.feature_selection import chi2

import cardiostat as cs

INVARIANT = ["spearman", "pearson", "chisq", "cohens_d", "mutual_info", "auc", "logistic"]


def test_chisq_is_the_contingency_test(from_counts):
    data = from_counts("bmi_class event", (0, 1, 8), (1, 1, 4), (2, 1, 8), (0, 0, 2), (1, 0, 16), (2, 0, 2))
    row = cs.rank_features("event ~ .", data, method="chisq").tidy().iloc[0]
    assert (row.score, row.p_value) == pytest.approx((14.4, 0.0007465858083767))


def test_chi2_sklearn_is_sklearns_score_with_no_p(cleveland):
    tidy = (
        cs.rank_features("cad ~ chol + sex + ca", cleveland.data.dropna(), method="chi2_sklearn")
        .tidy()
        .set_index("variable")
    )
    data = cleveland.data.dropna()
    expected = chi2(np.column_stack((data["chol"], data["sex"] == "male", data["ca"].astype(float))), data["cad"])[0]
    assert tidy["score"][["chol", "sex", "ca"]].tolist() == pytest.approx(expected)
    assert tidy["p_value"].isna().all()


def test_mutual_information_in_nats(two_by_two):
    assert cs.rank_features("event ~ .", two_by_two, method="mutual_info").tidy()["score"][0] == pytest.approx(
        0.06418120291675
    )


def test_auc_points_at_the_event():
    data = {"status": ["case"] * 4 + ["control"] * 5, "risk": [0.9, 0.7, 0.65, 0.35, 0.6, 0.4, 0.3, 0.2, 0.1]}
    assert cs.rank_features("status ~ risk", data, method="auc", event="case").tidy()["score"][0] == pytest.approx(0.9)


@pytest.mark.parametrize("method", INVARIANT)
def test_order_units_and_codes_change_no_rank(cleveland, method):
    changed = cleveland.data.sample(frac=1, random_state=3).assign(
        chol=lambda d: d["chol"] / 38.67, age=lambda d: d["age"] * 1e6 + 5, cp=lambda d: (d["cp"].cat.codes * 3) % 4
    )
    before, after = (cs.rank_features("cad ~ .", each, method=method).tidy() for each in (cleveland.data, changed))
    pd.testing.assert_frame_equal(before, after, rtol=1e-6)


def test_many_levels_earn_nothing_by_default(rng):
    wins = 0
    for _ in range(200):
        data = {"y": rng.random(150) < 0.4, "x": rng.normal(size=150), "ward": rng.integers(0, 20, 150)}
        wins += cs.rank_features("y ~ .", data, categorical="ward").top(1) == ["ward"]
    assert 75 <= wins <= 125


def test_levels_are_ranked_as_their_indicators(cleveland):
    tidy = cs.rank_features("cad ~ thal + age", cleveland, method="pearson", by_level=True).tidy()
    known = cleveland.data.dropna(subset="thal")
    assert tidy["level"].fillna("").tolist() == ["normal", "reversible defect", "", "fixed defect"]
    assert tidy["score"][0] == pytest.approx(np.corrcoef(known["thal"] == "normal", known["cad"] == "yes")[0, 1])


def test_several_methods_share_a_table(cleveland):
    result = cs.rank_features("cad ~ .", cleveland, method=["pearson", "chisq"])
    ranks = result.tidy().pivot(index="variable", columns="method", values="rank")
    assert result.agreement()["spearman"][0] == pytest.approx(ranks.corr().iloc[0, 1])
    assert "Agreement" in repr(result)
    assert result.plot()._repr_png_()


@pytest.mark.parametrize("method", [*INVARIANT, "chi2_sklearn"])
def test_awkward_features_are_named_not_fatal(cleveland, method):
    data = cleveland.data[["cad", "age"]].assign(flat=1, empty=np.nan, leak=cleveland.data["cad"] == "yes")
    result = cs.rank_features("cad ~ .", data, method=method)
    assert result.top(5) == ["leak", "age"]
    assert {("constant", "flat"), ("too-few", "empty")} <= {(f.code, *f.variables) for f in result.findings}
    assert "nan" not in repr(result)


def test_an_adjusted_screen_equals_one_model_each(cleveland, rng):
    data = cleveland.data.assign(chol=lambda d: d["chol"].mask(rng.random(303) < 0.2))
    tidy = cs.rank_features("cad ~ .", data, method="logistic", adjust_for=["age", "thal"]).tidy().set_index("variable")
    known = data.dropna(subset="thal")
    alone = cs.glm("cad ~ scale(chol) + age + thal", known).tidy().iloc[1]
    assert tidy.loc["chol", ["score", "p_value"]].tolist() == pytest.approx([alone.estimate, alone.p_value])
    assert tidy["p_value"]["cp"] == pytest.approx(cs.anova(cs.glm("cad ~ cp + age + thal", known)).tidy()["p_value"][0])
    assert "age" not in tidy.index


def test_bootstrap_ranks_tell_a_sure_leader_from_noise(rng):
    data = {f"x{index}": rng.normal(size=200) for index in range(8)}
    tidy = cs.rank_features("y ~ .", data | {"y": data["x3"] + rng.normal(size=200) > 0}, bootstrap=100).tidy()
    assert tidy.loc[0, ["variable", "rank_low", "rank_high"]].tolist() == ["x3", 1, 1]
    assert (tidy["rank_high"] - tidy["rank_low"])[1:].min() >= 3


def test_the_default_is_hmiscs_spearman2(cleveland):
    expected = pd.DataFrame(r_default("spearman2")).sort_values("adjusted", ascending=False)
    tidy = cs.rank_features("cad ~ " + " + ".join(expected["variable"]), cleveland).tidy()
    assert tidy["variable"].tolist() == expected["variable"].tolist()
    agree(tidy["score"] ** 2, expected["rho2"])
    agree(tidy["p_value"], expected["p"])


@pytest.mark.parametrize(
    ("log_odds", "shape", "sign"),
    [
        (lambda x: x**2 - 1, "U-shaped", 1),
        (lambda x: 1 - x**2, "inverted U", 1),
        (lambda x: -x, "falling", -1),
        (lambda x: 3 * np.maximum(x - 0.5, 0) - 1, "rising", 1),
    ],
)
def test_the_shape_is_named(rng, log_odds, shape, sign):
    x = rng.normal(size=2000)
    ranking = cs.rank_features("y ~ x", {"x": x, "y": rng.logistic(size=2000) < log_odds(x)})
    assert (ranking.shapes()["x"], np.sign(ranking.tidy()["score"][0])) == (shape, sign)
    assert shape in repr(ranking)
