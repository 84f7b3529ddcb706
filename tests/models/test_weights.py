import numpy as np
import pytest
from r_values import SHARED, agree, cases, cohort, needs_shared

import cardiostat as cs


def design_of(case):
    return cs.svydesign(cohort("survey"), **case["options"]["design"]).exclude(case["options"]["exclude"])


@cases("special", "svyglm", "svycoxph")
def test_models_against_r(case):
    expected, family = dict(case["expected"]), case["options"].get("family")
    fit = (
        cs.glm(case["formula"], design_of(case), family=family)
        if family
        else cs.coxph(case["formula"], design_of(case))
    )
    if family:
        agree(cs.anova(fit).tidy().set_index("term")["p_value"]["site"], expected.pop("site"))
    for column, values in expected.items():
        agree(fit.tidy()[column], values, column)


@cases("special", "svytable")
def test_table_1_against_r(case):
    by_arm, by_site = (
        cs.table1(formula, design_of(case), nonnormal="crp")
        .tidy()
        .fillna({"group": "Overall"})
        .query("group == 'Overall'")
        for formula in ("~ bmi + crp + sbp + site + smoker | arm", "~ sbp + crp | site")
    )

    def value(table, variable, *stats):
        return table[(table["variable"] == variable) & table["stat"].isin(stats)]["value"]

    ours = {
        "mean": value(by_arm, "bmi", "mean"),
        "sd": value(by_arm, "bmi", "sd"),
        "quartiles": value(by_arm, "crp", "median", "q1", "q3"),
        "percent": value(by_arm, "site", "percent"),
        **{
            key: value(by_arm, x, "p_value")
            for key, x in {"t": "sbp", "ranks": "crp", "chisq": "site", "chisq_2": "smoker"}.items()
        },
        **{key: value(by_site, x, "p_value") for key, x in {"f": "sbp", "ranks_3": "crp"}.items()},
    }
    for key, found in ours.items():
        agree(found, case["expected"][key], key)
    assert value(by_arm, "site", "count").sum() == len(design_of(case))


def test_the_scale_of_weights_and_the_order_of_rows_change_nothing():
    d = cohort("survey").data
    other = d.sample(frac=1, random_state=2).assign(w=lambda x: x["w"] * 1e5)
    for analyse in (
        lambda x: cs.table1("~ stay + rhythm | arm", x, nonnormal="stay").tidy()["value"],
        lambda x: cs.table2("died ~ age + site", x, measure="RD").tidy()["conf_low"],
    ):
        np.testing.assert_allclose(
            *(analyse(cs.svydesign(own, weights="w", strata="region", psu="clinic")) for own in (d, other)), rtol=1e-7
        )


def test_a_dot_leaves_the_design_out():
    design = cs.svydesign(cohort("survey"), weights="w", strata="region", psu="clinic")
    assert not {"w", "region", "clinic"} & set(cs.table1("~ .", design).tidy()["variable"])


@pytest.mark.parametrize(
    "function", ["t_test", "rank_features", "compare_models", "two_by_two", "audit", "survfit", "plot_box"]
)
def test_other_functions_refuse_weights(function):
    with pytest.raises(cs.DataError, match="cannot honour weights"):
        getattr(cs, function)("died ~ arm", cs.svydesign(cohort("survey"), weights="w"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "bmi"}, "'bmi' is missing"),
        ({"strata": "region", "psu": "region"}, "region = a has one sampling unit"),
    ],
)
def test_faulty_designs(options, message):
    with pytest.raises(cs.DataError, match=message):
        cs.svydesign(cohort("survey"), **options)


@pytest.mark.parametrize(
    ("estimand", "weights"),
    [("ATE", [4, 4 / 3, 4 / 3, 4]), ("ATT", [1, 1 / 3, 1, 3]), ("overlap", [0.75, 0.25, 0.25, 0.75])],
)
def test_propensity_weights_by_hand(from_counts, estimand, weights):
    """A quarter of the young are treated, and three quarters of the old."""
    d = from_counts("old treated", (0, 1, 10), (0, 0, 30), (1, 1, 30), (1, 0, 10))
    design = cs.propensity_weights("treated ~ old", d, estimand=estimand)
    assert design.weights[[0, 10, 40, 70]].tolist() == pytest.approx(weights)
    assert design.balance().tidy().loc[0, ["before", "after"]].tolist() == pytest.approx(
        [0.5 / 0.1875**0.5, 0], abs=1e-8
    )


def test_patients_without_a_counterpart_are_refused(from_counts):
    d = from_counts("old treated", (0, 1, 10), (0, 0, 30), (1, 1, 30))
    with pytest.raises(cs.DataError, match="30 patients have no counterpart"):
        cs.propensity_weights("treated ~ old", d)


@needs_shared
def test_on_the_catheter_cohort(tmp_path):
    d = cs.read_data(SHARED / "data/rhc.csv")
    confounders = "age + sex + race + cat1 + ca + dnr1 + aps1 + meanbp1 + hrt1 + resp1 + pafi1 + crea1 + alb1"
    design = cs.propensity_weights(f"swang1 ~ {confounders}", d, event="RHC")
    t1, balance = cs.table1(f"~ {confounders} | swang1", design), design.balance()
    cs.report(t1, balance.plot(), cs.table2("dth30 ~ swang1", design, adjust=[])).save(tmp_path / "rhc.docx")
    found = balance.tidy().set_index("variable")
    assert found.loc["cat1", "before"] == pytest.approx(0.58258, abs=5e-6)
    assert found["after"].max() < 0.1


def clustered():
    i = np.arange(60)
    d = {"t": i * 37 % 61 + 1.0, "s": (i % 4 > 0) * 1, "g": np.array(list("abc"))[i * i % 7 % 3], "x": np.sin(i)}
    return cs.svydesign(d | {"w": 1.0 + i % 5, "psu": i // 6}, weights="w", psu="psu")


def test_a_factor_in_a_cox_model_gets_an_f_test():
    test = cs.anova(cs.coxph("Surv(t, s) ~ g + x", clustered())).tidy()
    agree(test.loc[0, ["statistic", "p_value"]], [0.26250753, 0.776367475])  # regTermTest(svycoxph(...), ~g)


def test_every_result_names_the_design():
    fit = cs.glm("s ~ x", clustered())
    for result in (cs.anova(fit), fit.curve("x"), cs.model_table(fit)):
        assert "weighted by w" in result.methods()
    assert "weights" in cs.model_table(fit).topics()
    with pytest.raises(cs.OptionError, match="its own errors"):
        cs.glm("s ~ x", clustered(), robust="HC3")


def test_the_weighted_risk_decides_whether_an_outcome_is_rare():
    d = {"y": [1] * 60 + [0] * 60, "x": [1] * 40 + [0] * 60 + [1] * 20, "w": [1] * 60 + [50] * 60}
    design = cs.svydesign(d, weights="w")
    fit = cs.glm("y ~ x", design)
    for result in (fit, cs.model_table(fit), cs.table2("y ~ x", design)):
        agree(cs.e_value(result).tidy()["e_value"], 4 + np.sqrt(4 * 3))
