import numpy as np
import pytest
import statsmodels.formula.api as smf

import cardiostat as cs


def test_firth_and_profile_on_separated_data(from_counts):
    data = from_counts("shock event", (1, 1, 8), (0, 1, 10), (0, 0, 22))
    row = cs.glm("event ~ shock", data, method="firth").tidy(exponentiate=True).iloc[1]
    assert (row.estimate, row.conf_low, row.conf_high, row.p_value) == pytest.approx(
        (36.428571428571, 3.905429806585, 4877.59171880092, 0.000365980660077), rel=1e-5
    )
    plain = cs.glm("event ~ shock", data, ci="profile").tidy()
    rest = cs.glm("event ~ 1", data.query("shock == 0"), ci="profile").tidy()
    assert plain["conf_low"].tolist() == pytest.approx([rest["conf_low"][0], np.nan], nan_ok=True)


def test_the_interval_is_named(two_by_two):
    fit = cs.glm("event ~ exposed", two_by_two, ci="profile")
    assert fit.tidy(exponentiate=True).loc[1, ["conf_low", "conf_high"]].tolist() == pytest.approx(
        [1.21955, 18.7564], rel=1e-3
    )
    assert "profile likelihood limits" in fit.methods()


@pytest.mark.parametrize(
    ("formula", "options", "symbol"),
    [
        ("event ~ exposed", {"link": "log"}, "RR"),
        ("event ~ exposed", {"family": "poisson"}, "RR"),
        ("event ~ exposed", {"link": "identity"}, "RD"),
        ("I(3 * event + exposed) ~ 1", {"family": "poisson"}, "IRR"),
        ("I(3 * event + exposed) ~ 1", {"family": "gaussian"}, "MD"),
    ],
)
def test_the_measure_follows_the_link(two_by_two, formula, options, symbol):
    assert cs.glm(formula, two_by_two, **options).glance()["measure"][0] == symbol


def test_a_risk_ratio_with_no_events_in_a_level_is_separated(from_counts):
    data = from_counts("dose event", ("a", 1, 6), ("a", 0, 14), ("b", 0, 20), ("c", 1, 12), ("c", 0, 8))
    tidy = cs.table2("event ~ dose", data, measure="RR", adjust=[]).tidy()
    assert tidy["estimate"][1:].tolist() == pytest.approx([1, np.nan, 2], nan_ok=True)


def test_a_crude_risk_difference_is_the_tables(two_by_two):
    row = cs.table2("event ~ exposed", two_by_two, measure="RD").tidy().iloc[1]
    assert (row.estimate, row.conf_high) == pytest.approx(
        (0.35, 0.35 + 1.959964 * np.sqrt(0.6 * 0.4 / 20 + 0.25 * 0.75 / 20))
    )


def test_matched_pairs_give_the_ratio_of_discordant_pairs():
    pairs = [(1, 0)] * 15 + [(0, 1)] * 5 + [(1, 1)] * 7
    data = {"pair": np.repeat(range(28), 2), "case": [1, 0] * 27 + [0, 0], "exposed": np.ravel([*pairs, (1, 0)])}
    fit = cs.glm("case ~ exposed + age", {**data, "age": np.repeat(np.arange(28) / 3, 2)}, strata="pair")
    assert fit.tidy(exponentiate=True)["estimate"].tolist() == pytest.approx([3, np.nan], nan_ok=True)
    assert fit.tidy()["std_error"][0] == pytest.approx(np.sqrt(1 / 15 + 1 / 5))
    assert [finding.code for finding in fit.findings] == ["rows-dropped", "aliased"]
    assert cs.glm("case ~ .", data, strata="pair").tidy()["term"].tolist() == ["exposed"]


def test_successive_models_add_up_and_share_their_rows(cleveland):
    table = cs.table2("cad ~ exang", cleveland, adjust=[["age", "sex"], ["ca"]])
    tidy = table.tidy().query("level == 'yes'").set_index("model")
    complete = cleveland.data.dropna(subset="ca")
    for model, more in {"crude": "", "Model 1": "+ age + sex", "Model 2": "+ age + sex + ca"}.items():
        assert tidy["estimate"][model] == pytest.approx(
            cs.glm(f"cad ~ exang {more}", complete).tidy(True)["estimate"][1]
        )
    assert [text.get_text() for text in table.plot().axes[0].texts if "Model" in text.get_text()] == [
        "Model 1",
        "Model 2",
    ]


def test_models_are_joined_by_term(cleveland):
    fits = {
        "A": cs.glm("cad ~ sex + thal + age", cleveland),
        "B": cs.glm("cad ~ age + relevel(sex, 'male')", cleveland),
    }
    tidy = (
        cs.model_table(fits, per={"age": 10}).tidy().set_index(["model", "variable", "level"])["estimate"].sort_index()
    )
    assert tidy["B", "age"].iloc[0] == pytest.approx(fits["B"].tidy(True)["estimate"][1] ** 10)
    assert (tidy["A", "sex", "female"], tidy["B", "sex", "male"]) == (1, 1)
    with pytest.raises(cs.OptionError, match="different measures"):
        cs.model_table(fits["A"], cs.glm("cad ~ sex", cleveland, link="log"))


def test_p_for_trend(cleveland):
    data = cleveland.data.assign(y=(cleveland.data["cad"] == "yes") * 1, score=cleveland.data["slope"].cat.codes)
    tidy = cs.table2("cad ~ slope + age", cleveland, trend=True).tidy().query("level == '(trend)'")
    assert tidy["p_value"].iloc[1] == pytest.approx(smf.logit("y ~ score + age", data).fit(disp=0).pvalues["score"])


def test_nested_models_are_tested_on_common_rows(cleveland):
    small, large = cs.glm("cad ~ age", cleveland), cs.glm("cad ~ ns(age, 2) + ca", cleveland)
    tidy = cs.anova(large, small).tidy()
    again = cs.glm("cad ~ age", cleveland.data.dropna(subset="ca"))
    assert (tidy["n"][0], tidy["df"][0]) == (299, 4)
    assert tidy["statistic"][0] == pytest.approx(again.glance()["deviance"][0] - large.glance()["deviance"][0])
    with pytest.raises(cs.DataError, match="not nested"):
        cs.anova(cs.glm("cad ~ chol", cleveland), large)


def test_a_subgroup_without_events_has_no_estimate(cleveland):
    data = cleveland.data.assign(
        centre=np.where((cleveland.data["cad"] == "no") & (cleveland.data.index < 40), "a", "b")
    )
    result = cs.subgroups("cad ~ thalach + sex", data, by=["centre", "sex", "age >= 60"], per="sd", measure="RD")
    assert result.tidy().query("level == 'a'")[["estimate", "events"]].iloc[0].tolist() == pytest.approx(
        [np.nan, 0], nan_ok=True
    )
    assert "nan" not in repr(result)


def test_check_model_finds_a_bend_and_collinearity(rng):
    x, noise = rng.normal(size=(2, 600))
    data = {"x": x, "z": noise, "twin": noise + rng.normal(0, 0.1, 600), "y": rng.logistic(size=600) < x**2 - 1}
    found = {(f.code, *f.variables) for f in cs.check_model(cs.glm("y ~ .", data)).findings}
    assert {("non-linear", "x"), ("collinear", "z", "twin")} <= found
    assert not cs.check_model(cs.glm("y ~ x + I(x^2) + z", data)).findings


def test_e_values():
    def values(*args, **options):
        return cs.e_value(*args, **options).tidy().loc[0, ["e_value", "e_value_limit"]].tolist()

    assert values(0.8, 0.71, 0.91) == pytest.approx([1.81, 1.43], abs=0.005)  # VanderWeele and Ding's example
    assert values(4, 0.9, 9, measure="OR", rare=False) == pytest.approx([2 + np.sqrt(2), 1])
    with pytest.raises(cs.OptionError, match="rare="):
        cs.e_value(2, measure="OR")


def test_no_robust_error_rests_on_one_patient(from_counts):
    data = from_counts("dose event", ("a", 1, 6), ("a", 0, 14), ("b", 1, 12), ("b", 0, 8), ("c", 1, 1))
    table = cs.table2("event ~ dose", data, measure="RR", adjust=[])
    whole, _, b, c = table.tidy().itertuples()
    assert b.conf_high == pytest.approx(2 * np.exp(1.959964 * np.sqrt(14 / 120 + 8 / 240)))
    assert c.estimate == pytest.approx(1 / 0.3)
    assert np.isnan([whole.p_value, c.conf_low, c.p_value]).all()
    assert "No robust error for 'dose = c'" in " ".join(map(str, table.findings))
    assert "No limits" in str(table)


def test_no_robust_error_rests_on_one_cluster(cleveland):
    fit = cs.glm("cad ~ age + cp", cleveland, cluster="cp")
    assert fit.tidy()["std_error"][1:].tolist() == pytest.approx([0.01534173448, *[np.nan] * 3], nan_ok=True)
    assert cs.anova(fit).tidy()["p_value"].isna().tolist() == [False, True]


def test_a_separated_levels_risk_difference_has_no_limits(from_counts):
    data = from_counts("dose event", ("a", 1, 6), ("a", 0, 14), ("b", 1, 12), ("b", 0, 8), ("c", 1, 2))
    b, c = cs.table2("event ~ dose", data, measure="RD", adjust=[]).tidy()[2:].itertuples()
    assert b.conf_high == pytest.approx(0.3 + 1.959964 * np.sqrt((0.21 + 0.24) / 20))
    assert (c.estimate, c.conf_low, c.p_value) == pytest.approx((0.7, np.nan, np.nan), nan_ok=True)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("cad ~ exang", {"by": "sex:fbs"}, "single variables"),
        ("cad ~ age + I(age^2)", {"by": "sex"}, "other term"),
        ("cad ~ log(chol)", {"by": "sex", "measure": "RD", "per": "sd"}, "a column first"),
    ],
)
def test_subgroups_answer_no_other_question_than_the_one_asked(cleveland, formula, options, message):
    with pytest.raises(cs.CardiostatError, match=message):
        cs.subgroups(formula, cleveland, **options)


def test_models_are_joined_however_an_interaction_is_written(cleveland):
    fits = cs.glm("cad ~ cp * sex", cleveland), cs.glm("cad ~ sex * cp", cleveland)
    both = cs.model_table(*fits)
    wide = both.tidy().dropna(subset="estimate").pivot(index=["variable", "level"], columns="model", values="estimate")
    assert wide["Model 1"].tolist() == pytest.approx(wide["Model 2"].tolist())
    assert "reference level or at 0" in both.methods()
    with pytest.raises(cs.CardiostatError, match="no model has"):
        cs.model_table(*fits, per={"agee": 10})
    with pytest.raises(cs.CardiostatError, match="title 'Model 2'"):
        cs.model_table({"Model 2": fits[0]}, fits[1])


def test_coefficients_that_are_no_effects_say_so(cleveland):
    assert "or at 0" in cs.table2("cad ~ exang", cleveland, adjust=["age", "age:exang"]).methods()
    assert "or at 0" not in cs.table2("cad ~ exang", cleveland, adjust=["age * sex"]).methods()
    assert "act together" in cs.table2("cad ~ age + I(age^2)", cleveland).methods()
    assert "act together" not in cs.table2("cad ~ age + sex", cleveland).methods()
    assert "baselines, not odds ratios" in cs.glm("cad ~ cp - 1", cleveland).methods()
    for options in ({"per": np.inf}, {"adjust": {"crude": ["sex"]}}):
        with pytest.raises(cs.CardiostatError):
            cs.table2("cad ~ age", cleveland, **options)


def test_e_values_of_counts_and_of_what_has_none(cleveland):
    assert cs.e_value(cs.two_by_two([[8, 12], [2, 18]])).tidy()["e_value"][0] == pytest.approx(4 + np.sqrt(12))
    matched = cs.glm("cad ~ sex", cleveland.data.assign(set=np.arange(303) // 6), strata="set")
    means = cs.glm("chol ~ sex", cleveland, family="gaussian", link="log")
    for given in (matched, means, cs.glm("cad ~ 1", cleveland), cs.t_test("age ~ cad", cleveland), "1.5"):
        with pytest.raises(cs.CardiostatError):
            cs.e_value(given)
    assert cs.e_value(matched, rare=True).rare


def test_a_curve_tests_all_that_it_draws(cleveland):
    fit = cs.glm("cad ~ age + I(age > 60)", cleveland)
    assert fit.curve("age").glance()["p_overall"][0] == pytest.approx(0.0002231842356)
    assert "RD, %" in str(cs.glm("cad ~ age", cleveland, link="identity").curve("age"))
    with pytest.raises(cs.CardiostatError, match="reference="):
        fit.curve("age", reference="median")


def test_firths_method_does_not_hide_separation(from_counts):
    data = from_counts("shock event", (1, 1, 8), (0, 1, 10), (0, 0, 22))
    checks = cs.check_model(cs.glm("event ~ shock", data, method="firth")).tidy().set_index("check")
    assert checks.loc["separation", "value"] == 1


def test_a_subgroup_without_events_keeps_its_counts(from_counts):
    cells = (("a", 1, 1, 6), ("a", 1, 0, 14), ("a", 0, 1, 3), ("a", 0, 0, 17), ("b", 1, 0, 7), ("b", 0, 0, 9))
    shown = str(cs.subgroups("y ~ x", from_counts("g x y", *cells), by="g"))
    assert "0/7" in shown
    assert "0/9" in shown
