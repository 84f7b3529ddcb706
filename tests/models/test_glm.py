import numpy as np
import pandas as pd
import pytest

import cardiostat as cs


def odds_ratios(*args, **options):
    return cs.glm(*args, **options).tidy(exponentiate=True)["estimate"][1:].tolist()


@pytest.mark.parametrize("pair", [("no", "yes"), (False, True), ("Negative", "POSITIVE"), ("absent", "Present")])
def test_the_event_is_found_and_printed(two_by_two, pair):
    data = two_by_two.assign(event=two_by_two["event"].map(dict(enumerate(pair))))
    assert odds_ratios("event ~ exposed", data) == pytest.approx([4.5])
    assert f"event = {pair[1]}" in " ".join(repr(cs.glm("event ~ exposed", data)).split())


@pytest.mark.parametrize("pair", [(1, 2), ("Normal", "Cad"), ("unknown", "yes")])
def test_an_unclear_event_is_asked_for(two_by_two, pair):
    data = two_by_two.assign(event=two_by_two["event"].map(dict(enumerate(pair))))
    with pytest.raises(cs.DataError, match="either could be the event"):
        cs.glm("event ~ exposed", data)
    assert odds_ratios("event ~ exposed", data, event=pair[1]) == pytest.approx([4.5])
    assert odds_ratios(
        "event ~ exposed", data.assign(event=pd.Categorical(data["event"], pair, True))
    ) == pytest.approx([4.5])


def test_an_aliased_column_is_named(two_by_two):
    fit = cs.glm("event ~ exposed + copy", two_by_two.assign(copy=two_by_two["exposed"]))
    assert fit.tidy(exponentiate=True)["estimate"][1:].tolist() == pytest.approx([4.5, np.nan], nan_ok=True)
    assert (fit.findings[0].code, fit.findings[0].variables) == ("aliased", ("copy",))


def test_a_separated_term_has_no_estimate(from_counts):
    data = from_counts("shock event", (1, 1, 8), (0, 1, 10), (0, 0, 22))
    fit = cs.glm("event ~ shock", data)
    assert fit.tidy()["estimate"].tolist() == pytest.approx([np.log(10 / 22), np.nan], nan_ok=True)
    assert ("separation", ("shock",)) in [(f.code, f.variables) for f in fit.findings]
    assert cs.table2("event ~ shock", data).tidy().query("level == '1'")["estimate"].isna().all()
    assert fit.predict({"shock": [0, 1]}).tolist() == pytest.approx([10 / 32, 1])


def test_complete_separation():
    fit = cs.glm("y ~ x", {"x": np.arange(20) / 3, "y": np.arange(20) > 8})
    assert fit.tidy()["estimate"].isna().all()


def test_a_far_outlier_is_not_separation(rng):
    x = np.append(rng.normal(size=200), 1e4)
    fit = cs.glm("y ~ x", {"x": x, "y": x + rng.logistic(size=201) > 0})
    assert fit.tidy()["std_error"].notna().all()


def test_prediction_reads_new_rows_as_the_old(cleveland):
    fit = cs.glm("cad ~ scale(age) + ns(chol, 2) + cp + ca", cleveland)
    assert fit.predict(cleveland.data.iloc[[5]]).tolist() == pytest.approx([fit.predict()[5]])
    coded = fit.predict({"age": 56, "chol": 236, "cp": 2, "ca": 0})
    assert coded[0] == pytest.approx(fit.predict()[5])
    assert fit.predict(cleveland).isna().sum() == 4
    with pytest.raises(cs.DataError, match="'cp' has the level 'pipe'"):
        fit.predict({"age": 56, "chol": 236, "cp": "pipe", "ca": 0})


def test_units_and_row_order_change_no_p(cleveland):
    formula = "cad ~ age + I(age^2) + I(age^3) + chol + cp"
    changed = cleveland.data.sample(frac=1, random_state=2).assign(
        chol=lambda d: d["chol"] * 1e-9, age=lambda d: d["age"] + 1930
    )
    before, after = (cs.glm(formula, each).tidy()["p_value"][3:].tolist() for each in (cleveland, changed))
    assert after == pytest.approx(before, rel=1e-6)


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e9])
@pytest.mark.parametrize(
    ("family", "link", "in_r"),
    [
        ("gaussian", "log", (0.004800953670, 0.001321294006)),
        ("quasipoisson", "log", (0.004875098307, 0.001308170883)),
        ("quasipoisson", "identity", (1.2138994287, 0.3190974541)),
    ],
)
def test_the_outcomes_unit_changes_nothing(cleveland, family, link, in_r, unit):
    data = cleveland.data.assign(y=cleveland.data["chol"] * unit)
    found = cs.glm("y ~ age", data, family=family, link=link).tidy().loc[1, ["estimate", "std_error"]]
    assert (found / (unit if link == "identity" else 1)).tolist() == pytest.approx(in_r, rel=1e-6)


def test_outcomes_that_are_no_amounts(cleveland):
    assert "non-numeric" in [f.code for f in cs.glm("cp ~ age", cleveland, family="gaussian").findings]
    with pytest.raises(cs.CardiostatError, match="0 in every row"):
        cs.glm("y ~ age", cleveland.data.assign(y=0), family="poisson")


def test_predictions_that_the_data_do_not_fix_are_missing(from_counts):
    cells = (("a", "u", 1, 6), ("a", "u", 0, 14), ("a", "v", 0, 9), ("b", "u", 1, 12), ("b", "u", 0, 8))
    fit = cs.glm("y ~ g * k", from_counts("g k y", *cells))
    new = pd.DataFrame({"g": ["a", "a", "b", "b"], "k": ["u", "v", "u", "v"]})
    assert fit.predict(new).tolist() == pytest.approx([0.3, 0, 0.6, np.nan], nan_ok=True, abs=1e-6)
    assert fit.predict(new, "link").tolist() == pytest.approx(
        [np.log(6 / 14), np.nan, np.log(1.5), np.nan], nan_ok=True
    )


def test_a_conditional_bic_counts_cases(cleveland):
    fit = cs.glm("cad ~ age + sex", cleveland.data.assign(set=np.arange(303) // 6), strata="set")
    assert fit.glance()["bic"][0] == pytest.approx(226.9507526)


@pytest.mark.parametrize("gap", [0.5, 0.05, 0.01])
def test_a_separated_poisson_model_keeps_its_other_estimates(gap):
    """Every event has x = 0, where the risks are 1/4 and 2/4."""
    x = [0] * 8 + [gap, 1, 2, 3, 5, 8]
    data = pd.DataFrame({"x": x, "g": [0, 1] * 7, "y": [1, 1, 0, 1] + [0] * 10})
    tidy = cs.glm("y ~ x + g", data, family="poisson", continuous="x").tidy(exponentiate=True)
    assert tidy["estimate"].tolist() == pytest.approx([0.25, np.nan, 2], nan_ok=True)
