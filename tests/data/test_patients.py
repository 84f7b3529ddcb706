"""Rows of one patient are never taken as independent unasked."""

import numpy as np
import pandas as pd
import pytest
from r_values import agree, cohort, r_default
from scipy.special import ndtri

import cardiostat as cs


@pytest.fixture(scope="module")
def visits():
    """80 simulated patients with five rows each."""
    return cohort("drawn").data.rename(columns={"unit": "patient_id"})


@pytest.fixture(scope="module")
def once_and_thrice(cleveland):
    once = cleveland.data.assign(patient_id=range(303))
    return once, once.loc[once.index.repeat(3)]


def test_single_tests_are_those_of_survey(visits):
    expected = r_default("clustered")
    t = cs.t_test("level ~ b", visits)
    agree([t.estimate, *t.conf_int, t.p_value], expected["t_test"])
    agree(cs.t_test("level ~ 1", visits, mu=20).p_value, expected["one_sample"])
    agree(cs.wilcox_test("z ~ b", visits).p_value, expected["wilcox_test"], rtol=0.01)  # R breaks ties by row order
    agree(cs.chisq_test("a ~ ill", visits).p_value, expected["chisq_test"])
    agree(cs.oneway_test("level ~ a", visits).p_value, expected["oneway_test"])
    agree(cs.rank_features("ill ~ x", visits).tidy()["p_value"], expected["ranking"])


def test_models_are_those_of_sandwich_and_survival(visits):
    agree(cs.glm("ill ~ x + a", visits).tidy()["std_error"], r_default("clustered")["glm"])
    agree(cs.coxph("Surv(time, ill) ~ x", visits).tidy()["std_error"], r_default("clustered")["coxph"])


def test_table1_counts_patients_and_clusters_its_tests(visits):
    table = cs.table1("~ level | b", visits)
    agree(table.tidy().query("stat == 'p_value'")["value"], r_default("clustered")["t_test"][-1])
    assert (table.glance()["n"][0], table.glance()["patients"][0]) == (400, 80)
    women = visits.loc[visits["b"] == "f", "patient_id"].nunique()
    assert f"{women} patients" in repr(table)
    assert "400 rows from 80 patients" in cs.glm("ill ~ x", visits).methods().replace("complete ", "")


def p_values(result):
    tidy = result.tidy()
    return (tidy.query("stat in ('p_value', 'p_trend')")["value"] if "stat" in tidy else tidy["p_value"]).dropna()


@pytest.mark.parametrize(
    "job",
    [
        lambda d: cs.table1("~ chol + oldpeak + fbs + restecg | cad", d, nonnormal=["oldpeak"]),
        lambda d: cs.table1("~ chol + fbs | slope", d, trend=True),
        lambda d: cs.kruskal_test("chol ~ slope", d),
        lambda d: cs.wilcox_test("chol ~ 1", d, mu=240),
        lambda d: cs.roc("cad ~ chol", d),
        lambda d: cs.roc_test("cad ~ oldpeak + age", d),
        lambda d: cs.rank_features("cad ~ chol + fbs + trestbps", d, method=["spearman2", "pearson", "chisq", "auc"]),
        lambda d: cs.rank_features("cad ~ chol + fbs", d, method="logistic", adjust_for="age"),
        lambda d: cs.table2("cad ~ chol + fbs", d, measure="RR"),
        lambda d: cs.subgroups("cad ~ fbs", d, by="sex"),
        lambda d: cs.glm("cad ~ chol", cs.svydesign(d, weights="age")),
        lambda d: cs.glm("cad ~ fbs", cs.propensity_weights("fbs ~ age", d)),
    ],
)
def test_copies_of_a_row_add_no_evidence(once_and_thrice, job):
    once, thrice = (ndtri(p_values(job(d)).to_numpy() / 2) for d in once_and_thrice)
    np.testing.assert_allclose(thrice, once, rtol=0.2, atol=0.15)  # taken as independent, z would grow by 73%


@pytest.mark.parametrize(
    "job",
    [
        lambda d, **given: cs.fisher_test("sex ~ cad", d, **given),
        lambda d, **given: cs.cramers_v("sex ~ cad", d, **given),
        lambda d, **given: cs.cohens_d("age ~ cad", d, **given),
        lambda d, **given: cs.cor_test("age ~ chol", d, **given),
        lambda d, **given: cs.mcnemar_test("exang ~ cad", d, **given),
        lambda d, **given: cs.two_by_two("cad ~ exang", d, **given),
        lambda d, **given: cs.survdiff("Surv(age, cad) ~ sex", d, **given),
        lambda d, **given: cs.incidence_rate("Surv(age, cad) ~ 1", d, **given),
        lambda d, **given: cs.glm("cad ~ age", d, method="firth", **given),
        lambda d, **given: cs.glm("cad ~ age", d, strata="cp", **given),
    ],
)
def test_what_cannot_cluster_stops_unless_told(once_and_thrice, job):
    thrice = once_and_thrice[1]
    with pytest.raises(cs.DataError, match="909 rows are from 303 patients"):
        job(thrice)
    assert job(thrice, cluster=False).tidy().equals(job(thrice.drop(columns="patient_id")).tidy())


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["RANDID"], "RANDID"),
        (["Subject"], "Subject"),
        (["ID"], "ID"),
        (["visit_id*", "PatientID"], "PatientID"),
        (["id*", "patient_no"], "patient_no"),
        (["patient_id*", "id"], None),
        (["record_id*", "id"], "id"),
        (["id*", "study_id"], "study_id"),
        (["id*", "case_id"], None),
        (["encounter_id*", "patient_nbr"], "patient_nbr"),
        (["idno"], "idno"),
        (["hospital_id"], None),
        (["lipid"], None),
    ],
)
def test_which_column_is_the_patient(rng, names, found):
    """A star marks a column that is different in every row."""
    data = pd.DataFrame({"x": rng.normal(size=120), "y": rng.integers(0, 2, 120)})
    for name in names:
        data[name.rstrip("*")] = np.arange(120) // (1 if name.endswith("*") else 4)
    clustered = [f.variables[0] for f in cs.glm("y ~ x", data).findings if f.code == "clustered"]
    assert clustered == ([found] if found else [])


def test_a_row_without_an_identifier_stays(visits):
    data = visits.assign(patient_id=visits["patient_id"].mask(visits.index < 3))
    assert cs.glm("ill ~ x", data).glance()[["n", "patients"]].to_numpy().tolist() == [[400, 83]]


def test_an_identifier_in_the_index(once_and_thrice):
    thrice = once_and_thrice[1]
    indexed = thrice.set_index("patient_id")
    for job in (
        lambda d: cs.glm("cad ~ age", d),
        lambda d: cs.t_test("age ~ cad", d),
        lambda d: cs.table1("~ age | cad", d),
    ):
        pd.testing.assert_frame_equal(job(indexed).tidy(), job(thrice).tidy())
    grouped = cs.compare_models("cad ~ age", indexed, models="logistic").findings
    assert "grouped" in [finding.code for finding in grouped]


def test_a_family_stays_on_one_side_of_a_split(once_and_thrice):
    families = once_and_thrice[1].rename(columns={"patient_id": "family_id"}).assign(patient_id=range(909))
    findings = cs.compare_models("cad ~ age", families, models="logistic").findings
    assert [finding.variables for finding in findings if finding.code == "grouped"] == [("family_id",)]


def test_a_patient_is_in_one_stratum(once_and_thrice):
    thrice = once_and_thrice[1]
    with pytest.raises(cs.DataError, match="several strata of 'visit'"):
        cs.svydesign(thrice.assign(visit=thrice.groupby("patient_id").cumcount()), strata="visit")
