import numpy as np
import pandas as pd
import pytest
from r_values import agree, cases, cohort, run
from statsmodels.duration.hazard_regression import PHReg

import cardiostat as cs

FORMULA = "Surv(days, died) ~ age + smoker + site"


@cases("special", "coxph")
def test_cox_against_r(case):
    fit, expected = run(case), dict(case["expected"])
    if "zph" in expected:
        agree(cs.cox_zph(fit).tidy()["statistic"].sort_values(), sorted(expected.pop("zph")), atol=1e-8)
        agree(fit.glance()[["log_lik", "bic"]], [expected.pop("log_lik"), expected.pop("bic")])
    for column, values in expected.items():
        agree(fit.tidy()[column], values, column)


@cases("special", "survfit")
def test_kaplan_meier_against_r(case):
    result, expected = run(case), dict(case["expected"])
    agree(result.medians().T, expected.pop("medians"))
    agree(result.glance()["statistic"], expected.pop("statistic") or "NA")
    for column, values in expected.items():
        agree(result.tidy().query("n_event > 0")[column], values, column)


@cases("special", "survdiff")
def test_stratified_log_rank_against_r(case):
    agree(run(case).statistic, case["expected"])


@cases("special", "incidence_rate")
def test_rates_against_r(case):
    agree(run(case).tidy()[["estimate", "conf_low", "conf_high"]], case["expected"])


def test_cox_against_statsmodels():
    d = cohort("survey").data
    peer = PHReg(d["days"], d[["age", "smoker"]], d["died"], strata=d["region"].astype(object), ties="efron").fit()
    ours = cs.coxph("Surv(days, died) ~ age + smoker", d, strata="region").tidy()
    np.testing.assert_allclose(ours[["estimate", "std_error"]].T, [peer.params, peer.bse], rtol=1e-6)


def test_table_2_and_subgroups_give_hazard_ratios():
    d = cohort("survey")
    t2, adjusted = cs.table2(FORMULA, d, per={"age": 10}), cs.coxph(FORMULA, d).tidy(exponentiate=True)["estimate"]
    assert t2.tidy().query("variable == 'age' and model == 'adjusted'")["estimate"].item() == pytest.approx(
        adjusted[0] ** 10
    )
    assert t2.inline("smoker").startswith("HR ")
    treated = cs.coxph("Surv(days, died) ~ smoker", d.exclude('arm == "control"')).tidy(exponentiate=True)["estimate"][
        0
    ]
    assert cs.subgroups("Surv(days, died) ~ smoker", d, by="arm").tidy()["estimate"].iloc[-1] == pytest.approx(treated)


def test_row_order_and_units_change_nothing():
    d = cohort("survey").data
    other = d.sample(frac=1, random_state=1).assign(
        days=lambda x: x["days"] / 365.25, age=lambda x: x["age"] * 1e6 + 1e9
    )
    np.testing.assert_allclose(*(cs.coxph(FORMULA, own).tidy()["p_value"] for own in (d, other)), rtol=1e-6)


def test_a_level_without_events_has_no_estimate():
    d = cohort("survey").derive(died='ifelse(site == "west", 0, died)')
    fit = cs.coxph(FORMULA, d)
    assert fit.tidy()["estimate"].isna().tolist() == [False, False, False, True]
    assert "separation" in [finding.code for finding in fit.findings]


def test_crossing_hazards_are_reported(rng):
    arm = rng.integers(0, 2, 400)
    d = pd.DataFrame({"arm": arm, "t": rng.weibull(np.where(arm, 0.7, 2.0)), "died": 1})
    assert "non-proportional" in [finding.code for finding in cs.table2("Surv(t, died) ~ arm", d).findings]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: cs.coxph("died ~ age", d), "must begin with Surv"),
        (lambda d: cs.glm(FORMULA, d), "needs cs.coxph"),
        (lambda d: cs.coxph("Surv(days - 5, died) ~ age", d), "negative"),
        (lambda d: cs.coxph("Surv(days, died + 1) ~ age", d), "either could be the event"),
        (lambda d: cs.table2(FORMULA, d, measure="RR"), "hazard ratios"),
        (lambda d: cs.survfit("Surv(days, died) ~ age", d), "makes no groups"),
        (lambda d: cs.rank_features(FORMULA, d), "belongs in coxph"),
        (lambda d: cs.validate(cs.coxph(FORMULA, d)), "cannot honour"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(cs.CardiostatError, match=message):
        call(cohort("survey"))


def test_times_that_differ_by_rounding_are_tied():
    d = {"t": [0.1 + 0.2, 0.3, 0.5, 0.7], "s": [1, 0, 1, 0]}
    agree(cs.survfit("Surv(t, s) ~ 1", d).at([0.4, 0.6])["estimate"], [0.75, 0.375])  # R's survfit
    d = cohort("survey").data
    entry = np.random.default_rng(1).uniform(40, 80, len(d))
    years = d.assign(years=(entry + d["days"] / 365.25) - entry)
    fits = cs.coxph("Surv(years, died) ~ sbp", years), cs.coxph("Surv(days, died) ~ sbp", d)
    agree(*(fit.tidy()["estimate"] for fit in fits))


def test_follow_up_without_events():
    d = {"t": [2.5, 4.5, 3.0], "s": [0, 0, 0], "x": [1.5, 0.5, 2.5]}
    rate = cs.incidence_rate("Surv(t, s) ~ 1", d, per=1).tidy()
    agree(rate[["estimate", "conf_low", "conf_high"]], [0, 0, -np.log(0.025) / 10])
    curve = cs.survfit("Surv(t, s) ~ 1", d)
    assert "Not reached" in repr(curve)
    agree(curve.at([4, np.nan])["estimate"], [1, np.nan])
    with pytest.raises(cs.DataError, match="has the event"):
        cs.coxph("Surv(t, s) ~ x", d)


def test_strata_make_groups_where_nothing_is_tested():
    d = cohort("survey")
    for function in (cs.survfit, cs.incidence_rate):
        assert (
            function("Surv(days, died) ~ strata(rhythm)", d)
            .tidy()
            .equals(function("Surv(days, died) ~ rhythm", d).tidy())
        )


def test_log_rank_compares_only_groups_that_share_a_stratum():
    # Each site alone is R's survdiff(Surv(t, s) ~ g): (7/6)^2 / (17/36) = 49/17.
    site = pd.DataFrame({"t": [1.5, 2.5, 3.5, 4.5], "s": [1, 1, 1, 0]})
    d = pd.concat(site.assign(site=k + 0.5, g=[f"{arm}{k}" for arm in "aabb"]) for k in range(8))
    test = cs.survdiff("Surv(t, s) ~ g + strata(site)", d)
    agree(test.tidy()[["statistic", "df"]], [8 * 49 / 17, 8])
    assert "stratified by site" in " ".join(repr(test).split())


@pytest.mark.parametrize("lone", ["a", "z"])
@pytest.mark.parametrize("weighted", [False, True])
def test_one_patient_gives_no_robust_limits(rng, lone, weighted):
    d = pd.DataFrame({"t": rng.exponential(size=200), "s": 1, "x": rng.normal(size=200), "w": rng.uniform(1, 3, 200)})
    d["g"] = np.where(d.index == d["t"].argsort()[100], lone, rng.choice(["b", "c"], 200))
    d = cs.Cohort(d, {"g": {"reference": min(lone, "b")}})
    fit = cs.coxph("Surv(t, s) ~ x + g", cs.svydesign(d, weights="w") if weighted else d, robust=True)
    # The sandwich would give it an error near 0.15, where one event allows none under 1.
    assert fit.tidy()["std_error"].isna().tolist() == [False, lone == "a", True]
    assert "too-few" in [finding.code for finding in fit.findings]


def test_strata_are_no_matched_sets():
    fit = cs.coxph("Surv(days, died) ~ sbp + strata(rhythm)", cohort("survey"))
    assert cs.e_value(cs.model_table(fit)).tidy().equals(cs.e_value(fit).tidy())


def test_a_mistyped_event_makes_no_survivors():
    everyone_died = pd.DataFrame({"time": range(1, 21), "status": "Dead"})
    with pytest.raises(cs.DataError, match="needs two values"):
        cs.survfit("Surv(time, status) ~ 1", everyone_died, event="Deid")
