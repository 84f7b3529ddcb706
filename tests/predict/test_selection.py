from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from mlxtend.feature_selection import ExhaustiveFeatureSelector, SequentialFeatureSelector
from peers import sklearn_logistic
from r_values import SHARED, agree, cases, needs_shared, run, shared_case
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cardiostat as cs
from cardiostat.predict.selection.selector import FILTERS, SEARCHES
from cardiostat.stats.logistic import fit_logistic

METHODS = [*FILTERS, *SEARCHES]
FOLDS = StratifiedKFold(4, shuffle=True, random_state=3)
PEERS = {
    "logistic": sklearn_logistic(1e-12, solver="newton-cholesky", tol=1e-10),
    "knn": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
}


def simulated(seed, rows, effects, shared=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, len(effects))) + shared * rng.normal(size=(rows, 1))
    return pd.DataFrame(x + 9).add_prefix("x").assign(y=(rng.logistic(size=rows) < x @ effects) * 1)


@cases("selection", "select_features")
def test_jmim_is_prazniks(case):
    result = run(case)
    assert result.selected == case["expected"]["selected"]
    agree(result.path["score"], case["expected"]["score"])


@needs_shared
def test_jmim_on_the_stress_echo_cohort():
    names = "age gender baseEF basebp bhr chestpain restwma hxofHT hxofDM hxofCig hxofMI hxofPTCA hxofCABG ecg"
    data = cs.read_data(SHARED / "data/stress-echo.csv")
    found = cs.select_features("posSE ~ " + names.replace(" ", " + "), data, method="jmim", k=6)
    assert found.selected == ["restwma", "ecg", "age", "basebp", "baseEF", "bhr"]
    assert found.path["score"].tolist() == pytest.approx(
        [0.09376, 0.12994, 0.08052, 0.06926, 0.06894, 0.03499], abs=6e-6
    )


@needs_shared
def test_selection_stays_inside_the_folds():
    case = shared_case("selection-before-cv")
    recipe = cs.recipe("event ~ .").step_select("pearson", k=3)
    result = cs.compare_models(recipe, case["data"], models="logistic", resamples=cs.leave_site_out("fold"))
    assert result.estimate("logistic", "auc_pooled") == pytest.approx(case["right"]["auc"])


@pytest.mark.parametrize(
    ("model", "metric", "scoring"),
    [
        ("logistic", "auc", "roc_auc"),
        ("logistic", "accuracy", "accuracy"),
        ("logistic", "sensitivity", "recall"),
        ("logistic", "brier", "neg_brier_score"),
        ("knn", "auc", "roc_auc"),
    ],
)
@pytest.mark.parametrize("method", ["forward", "backward", "exhaustive"])
def test_searches_choose_as_mlxtend_does(method, model, metric, scoring, monkeypatch):
    # mlxtend compares versions as text, and so takes scikit-learn 1.10 for older than 1.4.
    monkeypatch.setattr("mlxtend.feature_selection.utilities.sklearn_version", "1.8", raising=False)
    data = simulated(4, 150, [0.6, 0, -0.8, 0.3, 0.1], 0.6)
    x, y = data.drop(columns="y").to_numpy(), data["y"]
    ours = cs.select_features("y ~ .", data, method=method, model=model, metric=metric, resamples=FOLDS)
    if method == "exhaustive":
        peer = ExhaustiveFeatureSelector(PEERS[model], 1, 5, print_progress=False, scoring=scoring, cv=FOLDS).fit(x, y)
        assert set(ours.selected) == {f"x{index}" for index in peer.best_idx_}
        return
    peer = SequentialFeatureSelector(PEERS[model], (1, 5), forward=method == "forward", scoring=scoring, cv=FOLDS).fit(
        x, y
    )
    for row in ours.path.itertuples():
        assert row.variables == tuple(f"x{index}" for index in peer.subsets_[row.size]["feature_idx"])
        assert row.score == pytest.approx(abs(peer.subsets_[row.size]["avg_score"]), abs=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_branch_and_bound_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    count, metric = 12 if seed < 2 else int(rng.integers(3, 9)), ("aic", "bic")[seed % 2]
    data = simulated(seed, 140, rng.normal(0, 0.4, count) * (rng.random(count) < 0.6), shared=seed % 3)
    data["x1"] = pd.qcut(data["x1"], 3, labels=list("abc"))
    names = list(data.columns[:-1])
    rules = [{}, {"force": "x0"}, {"costs": dict.fromkeys(names[1:], 1), "budget": 2}][seed // 2 % 3]
    blocks = {x: pd.get_dummies(data[x]).to_numpy(float).T[1:] if x == "x1" else data[[x]].to_numpy().T for x in names}

    def criterion(subset):
        design = np.vstack([np.ones(140), *map(blocks.get, subset)])
        return fit_logistic(design, data["y"].to_numpy(float)).deviance + len(design) * (np.log(140) if seed % 2 else 2)

    subsets = (own for size in range(1, count + 1) for own in combinations(names, size))
    allowed = [s for s in subsets if rules.get("force", s[0]) in s and len(set(s) - {"x0"}) <= rules.get("budget", 99)]
    best = min(allowed, key=criterion)
    found = cs.select_features("y ~ .", data, method="exhaustive", metric=metric, **rules)
    assert set(found.selected) == set(best)
    assert found.glance()["optimistic_score"][0] == pytest.approx(criterion(best), abs=1e-3)


def test_branch_and_bound_for_one_size(monkeypatch):
    data = simulated(5, 200, [0.3, -0.2, 0, 0.1, 0.2, 0, -0.3, 0.1, 0], 1.0)
    listed = cs.select_features("y ~ .", data, method="exhaustive", metric="aic", k=4)
    monkeypatch.setattr("cardiostat.predict.selection.searches.MOST_TO_LIST", 0)
    assert set(cs.select_features("y ~ .", data, method="exhaustive", metric="aic", k=4).selected) == set(
        listed.selected
    )


@pytest.mark.parametrize("method", METHODS)
def test_planted_signals_are_found(method):
    data = simulated(6, 500, [1.2, 0, 0, 0, 0, 0, -1.2])
    found = cs.select_features("y ~ .", data, method=method, k=2)
    assert set(found.selected) == {"x0", "x6"}
    assert {"x0", "x6"} <= set(cs.select_features("y ~ .", data, method=method, resamples=cs.vfold(5)).selected)
    assert "optimistic" in [finding.code for finding in found.findings]


def test_the_nested_estimate_is_honest_where_the_winners_score_is_not():
    found = [
        cs.select_features("y ~ .", simulated(seed, 80, np.zeros(25)), k=3, resamples=cs.vfold(4), nested=True).glance()
        for seed in range(10)
    ]
    means = pd.concat(found).mean(numeric_only=True)
    assert means["optimistic_score"] > 0.65
    assert means["nested_estimate"] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("method", METHODS)
def test_clinical_rules_hold(cleveland, method):
    costs = {"ca": 900, "thal": 400, "oldpeak": 80}
    formula = "cad ~ fbs + ca + thal + oldpeak + cp + age"
    rules = {"force": "fbs", "exclude": "CP", "costs": costs, "budget": 500}
    found = cs.select_features(formula, cleveland, method=method, resamples=cs.vfold(3), **rules)
    for variables in found.path["variables"]:
        assert "fbs" in variables
        assert not {"ca", "cp"} & set(variables)
    assert {"thal", "oldpeak"} & set(found.selected)


def test_levels_move_together_unless_asked(cleveland):
    assert cs.select_features("cad ~ cp + age", cleveland, k=1).selected == ["cp"]
    found = cs.select_features("cad ~ cp + age", cleveland, k=1, by_level=True)
    assert found.selected == ["cp: asymptomatic"]
    assert found.fit().tidy()["term"].tolist() == ["(Intercept)", "cp: asymptomatic"]


@pytest.mark.parametrize("method", ["forward", "backward", "exhaustive", "genetic", "pearson"])
def test_an_interaction_needs_its_parts(method):
    data = simulated(7, 300, [0, 0, 0])
    data["y"] = ((data["x0"] - 9) * (data["x1"] - 9) > 0) * 1
    for variables in cs.select_features("y ~ x0 * x1 + x2", data, method=method).path["variables"]:
        assert "x0:x1" not in variables or {"x0", "x1"} <= set(variables)


def test_the_window_visits_the_papers_324_subsets():
    found = cs.select_features("y ~ .", simulated(8, 120, np.zeros(25)), method="window", metric="aic")
    assert found.glance()["subsets"][0] == 324
    assert "order of the columns" in found.methods()


def test_each_fold_of_a_search_imputes_for_itself(rng):
    data = simulated(9, 120, [1, 0.5]).assign(x0=lambda d: d["x0"].mask(rng.random(120) < 0.3))
    search = cs.select_features("y ~ .", data, k=2, resamples=FOLDS).path["score"].iloc[-1]
    assert search == pytest.approx(
        cs.compare_models("y ~ .", data, models="logistic", resamples=FOLDS).estimate("logistic")
    )


def test_the_curve_is_the_nested_estimate_at_each_size(cleveland):
    found = cs.select_features("cad ~ . - restecg", cleveland, method="jmim", k=4, resamples=cs.vfold(5))
    curve = found.curve().tidy().set_index("size")
    assert curve.loc[4, "estimate"] == pytest.approx(found.nested().estimate("logistic"), abs=1e-4)
    best = curve.loc[curve["estimate"].idxmax()]
    assert curve["chosen"].idxmax() == (curve["estimate"] >= best["estimate"] - best["std_error"]).idxmax()
    assert found.frequency().tidy()["folds"].sum() == 4 * 5


def test_a_selected_model_has_no_p_values_or_limits(cleveland):
    model = cs.select_features("cad ~ .", cleveland, method="spearman", k=2).fit()
    assert "p_value" not in model.tidy()
    assert model.predict({"thal": "normal", "cp": "asymptomatic"}, interval=True)["conf_low"].isna().all()
    assert "selection of 2 variables" in cs.validate(model, resamples=10).methods()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "exhaustive"}, r"1,073,741,823 subsets of 30 variables.*days.*branch and bound"),
        ({"metric": "aic", "model": "svm"}, "plain logistic"),
        ({"force": "x1", "exclude": "x1"}, "both forced in and kept out"),
        ({"force": ["x1", "x2"], "k": 1}, "cannot hold"),
        ({"force": "x1", "costs": {"x1": 5}, "budget": 4}, "which cost 5"),
        ({"budget": 4}, "costs gives"),
        ({"force": "z"}, "'z' is not among the predictors"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(cs.CardiostatError, match=message):
        cs.select_features("y ~ .", simulated(1, 100, np.zeros(30)), **options)
