import numpy as np
import pandas as pd
import pytest
from r_values import SHARED, agree, cases, cohort, needs_shared

import cardiostat as cs


@pytest.fixture(scope="module")
def imputed():
    return cs.mice(
        cohort("survey").derive(obese="bmi >= 30", ratio="sbp / bmi"), m=4, iterations=3, survival="Surv(days, died)"
    )


@cases("special", "pool")
def test_pooling_against_mice(case):
    d, expected = cohort("survey").data, dict(case["expected"])
    copies = [
        d.assign(**{x: d[x].fillna(pd.Series(fills[k], d.index[d[x].isna()])) for x, fills in case["options"].items()})
        for k in range(6)
    ]
    fit = (cs.coxph if "Surv" in case["formula"] else cs.glm)(case["formula"], cs.as_imputed(d, copies))
    agree(cs.anova(fit).tidy().set_index("term")["p_value"]["rhythm"], expected.pop("rhythm"))
    for column, values in expected.items():
        agree(fit.tidy()[column], values, column)


def test_copies_keep_what_was_known_and_each_kind(imputed):
    before = imputed.original.data
    for copy in imputed.cohorts:
        assert not copy.data.isna().any(axis=None)
        assert copy["bmi"].isin(before["bmi"]).all()
        assert (copy["rhythm"].astype(object) == before["rhythm"].astype(object))[before["rhythm"].notna()].all()
        np.testing.assert_allclose(copy["ratio"], copy["sbp"] / copy["bmi"])
        assert ((copy["obese"].astype(str) == "True") == (copy["bmi"] >= 30)).all()
    assert not imputed.cohorts[0]["bmi"].equals(imputed.cohorts[1]["bmi"])


def test_workers_change_nothing():
    one, two = (cs.mice(cohort("survey"), m=2, iterations=2, workers=n) for n in (1, 2))
    assert one.cohorts[1].data.equals(two.cohorts[1].data)


def test_imputing_removes_the_bias_of_complete_cases(rng):
    x, z = rng.normal(size=(2, 4_000))
    y, level = x + z + rng.normal(size=4_000), np.searchsorted([-0.5, 0.8], z + rng.logistic(size=4_000) / 2)
    d = pd.DataFrame({"y": y, "x": x, "z": z, "kind": np.array(list("bca"))[level]})
    lost = d.assign(
        x=d["x"].mask(rng.logistic(size=4_000) < 1.5 * y - 1), kind=d["kind"].mask(rng.logistic(size=4_000) < 2 * z - 1)
    )
    imputed = cs.mice(lost, m=5)
    both = cs.glm("y ~ x + z", imputed, family="gaussian").beside_complete_cases().tidy().query("variable == 'x'")
    assert both["estimate"].tolist() == [pytest.approx(0.85, abs=0.06), pytest.approx(1, abs=0.05)]
    shares = cs.table1("~ kind", imputed).tidy().query("stat == 'percent'")["value"]
    assert shares.tolist() == pytest.approx(100 * d["kind"].value_counts(normalize=True).sort_index(), abs=2.5)


@pytest.mark.parametrize("options", [{}, {"measure": "RR"}, {"measure": "RD"}, {"adjust": ["age"], "trend": True}])
def test_table_2_takes_imputations(imputed, options):
    found = cs.table2("died ~ ns(bmi, 2) + cut(ratio, c(0, 4.5, 5.2, 99)) + smoker", imputed, **options)
    assert found.glance()["n"][0] == pytest.approx(240, abs=1)
    assert found.tidy()["fmi"].dropna().between(0, 1).all()
    assert "Rubin" in found.methods()


def test_a_complete_model_is_pooled_to_itself(imputed):
    pooled, plain = (
        cs.table2("died ~ smoker", own, measure="RD").tidy()["estimate"] for own in (imputed, imputed.original)
    )
    np.testing.assert_allclose(pooled, plain)


def test_leaving_the_outcome_out_is_reported():
    imputed = cs.mice(cohort("survey"), m=2, iterations=1, exclude="died")
    assert "uncongenial" in [finding.code for finding in cs.glm("died ~ bmi", imputed).findings]


def test_pictures_and_refusals(imputed):
    assert len(imputed.plot("density").axes) == 4
    assert "Imputed, n" in repr(cs.table1("~ bmi + rhythm | arm", imputed))
    assert "Complete cases" in repr(
        cs.coxph("Surv(days, died) ~ bmi", imputed, strata="region").beside_complete_cases()
    )
    with pytest.raises(cs.DataError, match="cannot pool"):
        cs.t_test("bmi ~ arm", imputed)


@needs_shared
def test_on_the_support_cohort(tmp_path):
    d = cs.read_data(SHARED / "data/support.csv")
    variables = ["d.time", "death", "age", "sex", "dzclass", "meanbp", "alb", "bili", "pafi", "income"]
    imputed = cs.mice(d, m=5, variables=variables, survival="Surv(d.time, death)")
    t2 = cs.table2("Surv(d.time, death) ~ age + sex + alb + log(bili) + income", imputed, per={"age": 10})
    curves = cs.survfit("Surv(d.time, death) ~ dzclass", d)
    cs.report(imputed, imputed.plot(), t2, t2.plot(), curves, curves.plot()).save(tmp_path / "support.docx")
    assert t2.tidy()["n"].max() == len(d) == 1_000


def gappy(rng, n=400):
    x = rng.normal(size=n)
    d = pd.DataFrame({"x": x, "z": x + rng.normal(size=n), "y": rng.random(n) < 1 / (1 + np.exp(-x))})
    return d.assign(x=d["x"].mask(np.arange(n) % 3 == 0))


def test_the_status_helps_to_impute_whatever_the_variables(rng):
    died = rng.random(600) < 0.5
    x = 3 * died + rng.normal(size=600)
    d = pd.DataFrame({"t": rng.exponential(size=600), "died": died, "x": np.where(np.arange(600) < 200, np.nan, x)})
    imputed = cs.mice(d, m=20, iterations=1, variables=["x"], survival="Surv(t, died)")
    drawn = pd.concat(copy.data[:200] for copy in imputed.cohorts).groupby("died")["x"].mean()
    assert drawn[True] - drawn[False] == pytest.approx(3, abs=0.6)
    assert "uncongenial" not in [finding.code for finding in cs.coxph("Surv(t, died) ~ x", imputed).findings]


def test_a_derived_variable_follows_its_sources(rng):
    imputed = cs.mice(cs.Cohort(gappy(rng)).derive(twice="2 * x"), m=2, iterations=1, variables=["x", "y"])
    agree(imputed.cohorts[1]["twice"], 2 * imputed.cohorts[1]["x"])


def test_a_derived_variable_is_never_stale(rng):
    d = gappy(rng, 3000)
    d["z"] = d["z"].mask(d["x"].isna() | (d.index == 1))
    copy = cs.mice(cs.Cohort(d).derive(twice="2 * x"), m=2, iterations=2).cohorts[0].data[d["x"].isna()]
    assert copy["x"].corr(copy["z"]) == pytest.approx(0.5**0.5, abs=0.06)


@pytest.mark.parametrize(("terms", "flagged"), [("x + y2", ()), ("z2", ("z2",)), ("x * y2", ("x:y2",))])
def test_terms_that_the_imputations_did_not_know(rng, terms, flagged):
    d = gappy(rng).assign(u=rng.normal(size=400))
    imputed = cs.mice(d, m=2, iterations=1, exclude="z").derive(z2="2 * z", y2="2 * u")
    findings = cs.glm(f"y ~ {terms}", imputed).findings
    assert tuple(name for f in findings if f.code == "uncongenial" for name in f.variables) == flagged


def test_copies_must_be_of_the_same_patients(rng):
    d = gappy(rng)
    with pytest.raises(cs.DataError, match="rows' order"):
        cs.as_imputed(d, [d.fillna(0), d.fillna(1)[::-1]])
    with pytest.raises(cs.DataError, match="missing in some copies"):
        cs.as_imputed(d, [d.fillna(0), d])


def test_copies_may_hold_codes_as_categories():
    d = cs.datasets.cleveland()
    assert set(cs.as_imputed(d, [own.data for own in cs.mice(d, m=2, iterations=1).cohorts]).ways) == {"ca", "thal"}


def test_predictions_use_every_copy(rng):
    d = gappy(rng)
    copies = [d.fillna(-1), d.fillna(1)]
    fit = cs.glm("y ~ x", cs.as_imputed(d, copies))
    expected = np.mean([cs.glm("y ~ x", own).predict(type="link") for own in copies], axis=0)
    agree(fit.predict(type="link"), expected)
    assert (fit.predict(type="link", interval=True)["conf_low"] < expected).all()
    agree(fit.curve("x", 0).at(0).iloc[0, 1:], [1, 1, 1])


def test_a_report_describes_the_imputations_once(imputed):
    methods = cs.report(cs.table1("~ bmi", imputed), cs.glm("died ~ bmi", imputed), imputed).methods()
    assert methods.count("chained equations") == methods.count("predictive mean matching") == 1
