"""Places where a default could give a plausible wrong number."""

import numpy as np
import pandas as pd
import pytest
from r_values import agree, cohort, r_default
from scipy import stats

import cardiostat as cs
from cardiostat.stats.splines import harrell_knots


@pytest.fixture(scope="module")
def drawn():
    return cohort("drawn").data


@pytest.fixture(scope="module")
def design(drawn):
    return cs.svydesign(drawn, weights="w", strata="stratum", psu="unit")


def estimates(result):
    return result.tidy()["estimate"].tolist()


def test_knots_with_ties_and_few_rows(drawn):
    x = drawn["x"].to_numpy()
    zeros = np.maximum(x - 4, 0)
    heaps = {"zeros": zeros, "both": x.clip(4, 7), "few": x[:40], "few_zeros": zeros[:90], "counts": drawn["visits"]}
    for name, values in heaps.items():
        for count, expected in zip((3, 4, 5), r_default("knots")[name], strict=True):
            agree(harrell_knots(np.asarray(values, float), count), expected, f"{name} {count}")


def test_f_tests_of_three_models_share_the_largest_ones_dispersion(drawn):
    fits = [cs.glm(f"level ~ {terms}", drawn, family="gaussian") for terms in ("x", "x + b", "x + b + a")]
    agree(cs.anova(*fits).tidy()["p_value"], r_default("nested_f"))


@pytest.mark.parametrize(("place", "m"), list(enumerate([5, 6, 20])))
def test_d1_for_one_coefficient(drawn, place, m):
    data = drawn[["ill", "x", "z"]]
    x = data["x"].to_numpy()
    copies = [data.assign(x=np.r_[x[60 + 10 * k :][:60], x[60:]]) for k in range(1, m + 1)]
    imputed = cs.as_imputed(data.assign(x=data["x"].mask(data.index < 60)), copies)
    agree(cs.anova(cs.glm("ill ~ x + z", imputed)).tidy()["p_value"][0], r_default("d1")[place])


def test_zero_and_one_are_a_category_however_that_is_said(drawn):
    fit = cs.glm("ill ~ 0 + factor(coded)/x", drawn)
    declared = cs.Cohort(drawn).declare("coded", kind="categorical").exclude("x > 99")
    assert estimates(cs.glm("ill ~ 0 + coded/x", declared)) == pytest.approx(estimates(fit))
    assert estimates(cs.glm("ill ~ 0 + coded/x", drawn, categorical="coded")) == pytest.approx(estimates(fit))


def test_zero_and_one_stay_a_number_through_cleaning_and_imputation(drawn):
    data = drawn[["ill", "flag", "x"]].assign(flag=drawn["flag"].mask(drawn.index < 9))
    for source in (cs.Cohort(data).exclude("x > 99"), cs.mice(data, m=2, iterations=1)):
        assert cs.glm("ill ~ flag/x", source).tidy()["term"].tolist() == ["(Intercept)", "flag", "flag:x"]


def test_what_is_learnt_under_a_design_is_weighted(design, drawn):
    expected = r_default("weighted")
    q1, median, q3 = expected["quartiles"]
    derived = design.derive(a="x - quantile(x, 0.25)", b="x - median(x)", c="scale(x)").cohort
    agree((drawn["x"] - derived["a"])[:1], q1)
    agree((drawn["x"] - derived["b"])[:1], median)
    agree(derived["c"], (drawn["x"] - expected["mean"]) / expected["sd"])
    assert len(design.exclude("x > median(x)")) == (drawn["x"] <= median).sum()
    agree(estimates(cs.glm("ill ~ ns(x, 3)", design)), expected["ns"], rtol=1e-5)
    fit = cs.glm("ill ~ x", design)
    assert fit.curve("x").reference == median
    for per, step in {"iqr": q3 - q1, "sd": expected["sd"]}.items():
        agree(estimates(cs.table2("ill ~ x", design, per=per))[0], np.exp(step * estimates(fit)[1]))


def test_subgroups_test_the_models_that_they_show(drawn, design):
    expected = r_default("subgroups")
    tables = {
        "coxph": cs.subgroups("Surv(time, ill) ~ flag + x", drawn, by="b"),
        "conditional": cs.subgroups("ill ~ flag + x + strata(stratum)", drawn, by="b"),
        "design": cs.subgroups("ill ~ flag + x", design, by="a"),
    }
    for name, table in tables.items():
        agree(table.tidy()["p_value"][1], expected[name], name, rtol=1e-5)


@pytest.mark.parametrize("exposure", ["flag", "z"])
def test_two_risk_differences_are_compared_as_printed(drawn, exposure):
    tidy = cs.subgroups(f"ill ~ {exposure} + x", drawn, by="b", measure="RD").tidy()
    errors = (tidy["conf_high"] - tidy["estimate"])[2:] / stats.norm.ppf(0.975)
    z = tidy["estimate"][2:].diff().iloc[-1] / np.hypot(*errors)
    assert tidy["p_value"][1] == pytest.approx(2 * stats.norm.sf(abs(z)))


@pytest.mark.parametrize("outcomes", [[0], [1], [0, 0, 0]])
def test_a_reference_that_allows_no_comparison_gives_way(from_counts, outcomes):
    cells = [("body", y, 1) for y in outcomes]
    cells += [("distal", 1, 14), ("distal", 0, 55), ("duodenum", 1, 14), ("duodenum", 0, 23)]
    data = from_counts("site died", *cells)
    fit = cs.glm("died ~ site", data)
    assert fit.tidy().set_index("term")["estimate"]["siteduodenum"] == pytest.approx(np.log((14 / 23) / (14 / 55)))
    assert "other-reference" in [finding.code for finding in fit.findings]
    assert cs.glm('died ~ relevel(site, ref = "body")', data).tidy()["estimate"].isna().all()


def test_a_small_reference_with_both_outcomes_stays_as_in_r(from_counts):
    data = from_counts("g y", *[(g, y, n) for g, n in (("a", 1), ("b", 20), ("c", 30)) for y in (0, 1)])
    assert cs.glm("y ~ g", data).tidy()["term"].tolist() == ["(Intercept)", "gb", "gc"]


def test_crude_means_alone(drawn):
    crude = cs.table2("ill ~ x + I(x^2) + b", drawn).tidy().query("model == 'crude'")["estimate"]
    alone = [np.exp(estimates(cs.glm(f"ill ~ {term}", drawn))[1]) for term in ("x", "I(x^2)")]
    assert crude[:2].tolist() == pytest.approx(alone)


def test_a_propensity_weighted_estimate_is_headed_weighted(drawn):
    table = cs.table2("ill ~ flag", cs.propensity_weights("flag ~ x + b", drawn), adjust=["z"])
    assert "crude" not in repr(table).lower()
    assert "Weighted and adjusted" in repr(table)


def test_a_trend_does_not_depend_on_the_reference(cleveland):
    def trend(term):
        return cs.table2(f"cad ~ {term}", cleveland, trend=True).tidy().query("level == '(trend)'")["p_value"].iloc[0]

    slope = cs.glm("cad ~ I(ca)", cleveland).tidy()["p_value"][1]
    assert trend("relevel(ca, ref = 2)") == pytest.approx(slope, rel=1e-6, abs=0)


def test_notes_blame_only_what_is_missing(drawn):
    data = drawn.assign(x=drawn["x"].mask(drawn.index < 9))
    dropped = [f for f in cs.table2("ill ~ x + z", data, strata="unit").findings if f.code == "rows-dropped"]
    assert {f.variables for f in dropped} == {("x",), ()}
    crude = cs.table2("ill ~ x + z", data, adjust=[])
    assert "9 of 400" not in repr(crude)
    assert crude.tidy()["n"].tolist() == [391, 400]


@pytest.mark.parametrize("zeros", [0, 200])
def test_a_typing_slip_does_not_set_the_unit(rng, zeros):
    values = np.r_[rng.uniform(1, 6, 60), np.zeros(zeros), 2018]
    table = cs.table2("y ~ lh", {"lh": values, "y": rng.integers(0, 2, len(values))}, per="auto")
    assert "per 1" not in repr(table)


def test_r_spellings(drawn):
    def same(first, second):
        pd.testing.assert_frame_equal(first.tidy(), second.tidy())

    same(cs.glm("ill ~ x + cluster(unit)", drawn), cs.glm("ill ~ x", drawn, cluster=drawn["unit"]))
    same(cs.glm("ill ~ x + strata(stratum, b)", drawn), cs.glm("ill ~ x", drawn, strata=["stratum", "b"]))
    same(cs.table2("ill ~ x + cluster(unit)", drawn), cs.table2("ill ~ x", drawn, cluster=drawn["unit"].to_numpy()))
    plain = cs.coxph("Surv(time, ill) ~ x", drawn)
    for response in ("time = time, event = ill", "event = ill, time = time", "event = ill, time", "time = time, ill"):
        same(cs.coxph(f"Surv({response}) ~ x", drawn), plain)
    with pytest.raises(cs.FormulaError, match="just those two"):
        cs.coxph("Surv(time, origin = ill) ~ x", drawn)


def test_factors_in_a_formula_are_numbered_and_ordered_as_in_r(cleveland):
    by_hand = cleveland.data.assign(
        place=cleveland["thal"].cat.codes.replace(-1, np.nan) + 1.0, well=lambda d: d.cad == "no"
    )
    expected = estimates(cs.glm("well ~ I(place)", by_hand))
    assert estimates(cs.glm('relevel(cad, ref = "yes") ~ as.numeric(factor(thal))', cleveland)) == pytest.approx(
        expected
    )
    bands = cleveland.derive(band="cut(age, c(0, 50, 60, Inf), labels = F)")["band"]
    assert bands.tolist() == (1 + (cleveland["age"] > 50) + (cleveland["age"] > 60) * 1).tolist()


@pytest.mark.parametrize("term", ['cut(age, 3, right = "FALSE")', "I(age / max(age, 100))", 'poly(age, 2, raw = "no")'])
def test_a_functions_switch_is_never_misread(cleveland, term):
    with pytest.raises(cs.FormulaError):
        cs.glm(f"cad ~ {term}", cleveland)


def test_a_status_of_three_values_is_not_to_be_collapsed(drawn):
    with pytest.raises(cs.DataError, match=r"I\(s == 2\)") as error:
        cs.coxph("Surv(time, s) ~ x", drawn.assign(s=drawn["ill"] + drawn["flag"]))
    assert "> 0" not in str(error.value)


def test_curves_without_events_or_that_end_at_one_half():
    assert cs.survfit("Surv(t, s) ~ 1", {"t": [1.5, 4, 6], "s": [1, 1, 1]}, event=2).at(3)["estimate"].tolist() == [1]
    curve = cs.survfit("Surv(t, s) ~ 1", {"t": [3.5, 5, 8, 40], "s": [1, 1, 0, 0]})
    assert curve.medians()["estimate"].tolist() == [5]


def test_an_array_of_tables_is_read_by_its_shape_or_as_told():
    tables = np.array([[[12, 8], [5, 15]], [[4, 6], [2, 19]], [[7, 7], [3, 9]]])
    as_in_r = np.moveaxis(tables, 0, 2)
    ratio = cs.mantelhaen_test(tables.tolist())["risk_ratio"]
    assert cs.mantelhaen_test(tables)["risk_ratio"] == cs.mantelhaen_test(as_in_r)["risk_ratio"] == ratio
    with pytest.raises(cs.OptionError, match="strata_axis"):
        cs.mantelhaen_test(tables[:2])
    by_hand = (12 * 15 / 40 + 4 * 19 / 31) / (8 * 5 / 40 + 6 * 2 / 31)
    assert cs.mantelhaen_test(as_in_r[:, :, :2], strata_axis=2)["odds_ratio"] == pytest.approx(by_hand)


def test_markers_that_run_opposite_ways(cleveland):
    turned = cs.roc_test("cad ~ oldpeak + I(-thalach)", cleveland)
    found = cs.roc_test("cad ~ oldpeak + thalach", cleveland)
    assert (found.p_value, found.findings[0].variables) == (turned.p_value, ("thalach",))
    assert cs.roc_test("cad ~ oldpeak + thalach", cleveland, direction=["higher", "lower"]).p_value == turned.p_value
    assert cs.roc_test("cad ~ oldpeak + thalach", cleveland, direction="higher").estimate > 0.4


def test_a_level_is_not_mistaken_for_a_column_of_the_same_name(drawn):
    data = drawn.assign(type=drawn["stratum"] % 3, type2=drawn["x"])
    printed = cs.table2("ill ~ type + type2", data).tidy().query("model == 'adjusted'")["estimate"].iloc[-1]
    assert printed == pytest.approx(np.exp(estimates(cs.glm("ill ~ type + x", data))[-1]))
