import numpy as np
import pandas as pd
import pytest

import cardiostat as cs


@pytest.mark.parametrize(
    ("name", "values", "kind", "levels"),
    [
        ("x", [0, 1, 1, None], "binary", ("0", "1")),
        ("x", [True, False, None], "binary", ("False", "True")),
        ("x", pd.array([True, False, None], "boolean"), "binary", ("False", "True")),
        ("x", pd.array([20, 5, 10, None] * 3, "Int64"), "categorical", ("5", "10", "20")),
        ("x", [20, 5, 10] * 2, "continuous", ()),
        ("x", [0.5, 1, 2] * 5, "continuous", ()),
        ("x", list(range(7)) * 5, "continuous", ()),
        ("x", ["b", "None", "A", " "], "categorical", ("A", "b", "None")),
        ("x", pd.array(["b", "a", None], "string"), "binary", ("a", "b")),
        ("x", pd.Categorical(["low"], ["low", "mid", "high"]), "categorical", ("low", "mid", "high")),
        ("x", ["1.5", "2.25", "3"], "continuous", ()),
        ("x", ["1.2", "0.8", "<0.5", "2.4"], "non-numeric", ()),
        ("x", ["<0.5"] * 30 + ["0.7", "1.1"], "non-numeric", ()),
        ("x", ["1", "2", "<0.5"] * 4, "non-numeric", ()),
        ("x", [*map(str, range(40, 60)), "refused"], "non-numeric", ()),
        ("x", [f"({k / 10})" if k % 3 else str(k / 10) for k in range(40)], "non-numeric", ()),
        ("visit_date", [43831, 44190, 44002], "date", ()),
        ("x", ["0", "1", "2", ">2"] * 4, "categorical", ("0", "1", "2", ">2")),
        ("x", ["410.10", "410.1", "038.9"], "categorical", ("038.9", "410.1", "410.10")),
        ("x", ["<5"] * 30 + ["6", "7", "8", "12"] * 3, "non-numeric", ()),
        ("Patient", [101, *range(101, 300)], "identifier", ()),
        ("patient_id", [17, 3, 940, 17], "identifier", ()),
        ("x", np.arange(1, 31), "identifier", ()),
        ("age", np.arange(40, 70), "continuous", ()),
        ("lipid", np.arange(40, 70), "continuous", ()),
        ("x", [f"P{number}" for number in range(30)], "identifier", ()),
        ("x", [f"seen in clinic {number} times" for number in range(30)], "text", ()),
        ("x", ["2020-01-05", "2021-03-04"], "date", ()),
        ("x", pd.to_datetime(["2020-01-05", "2021-03-04"]), "date", ()),
    ],
)
def test_inferred_kind(name, values, kind, levels):
    entry = cs.Cohort({name: values}).codebook[name]
    assert (entry.kind, entry.levels) == (kind, levels)


def test_a_dot_leaves_out_what_is_no_variable(cleveland):
    data = cleveland.data[["age", "cad"]].assign(
        id=range(303), seen=pd.Timestamp("2020-01-01"), crp=["<0.5", *np.arange(302) / 7]
    )
    fit = cs.glm("cad ~ .", data)
    assert fit.tidy()["term"].tolist() == ["(Intercept)", "age"]
    assert {(f.code, *f.variables) for f in fit.findings} == {
        ("left-out", "id"),
        ("left-out", "seen"),
        ("non-numeric", "crp"),
    }
    with pytest.raises(cs.DataError, match=r"'crp'.*'<0.5'"):
        cs.table1("~ crp | cad", data)


def test_every_way_to_override_a_kind():
    data = pd.DataFrame({"score": [1, 2, 3] * 4, "dose": [5, 10, 20, 40, 80, 160] * 2})

    def stats(formula, data=data, **options):
        return set(cs.table1(formula, data, **options).tidy()["stat"])

    assert cs.table1("~ score", data).findings[0].code == "coded-as-category"
    assert "mean" in stats("~ score", continuous="score") & stats("~ I(score)")
    assert "mean" in stats("~ score", cs.Cohort(data, {"score": {"kind": "continuous"}}))
    assert "median" in stats("~ score", nonnormal=["score"])
    assert "count" in stats("~ dose", categorical=["dose"]) & stats("~ factor(dose)")


def test_a_codebook_labels_codes_and_keeps_strangers():
    data = pd.DataFrame({"Smoking": [1, 2, 9, 4], "sbp": [120, 999, 135, 150]})
    cohort = cs.Cohort(
        data, {"smoking": {"levels": {1: "never", 2: "former"}, "missing": [9]}, "sbp": {"missing": 999}}
    )
    assert cohort.data["Smoking"].dropna().tolist() == ["never", "former", "4"]
    assert cohort.data["sbp"].mean() == 135
    assert [f.code for f in cs.table1("~ smoking", cohort).findings] == ["out-of-range"]
    assert data["sbp"].max() == 999


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("Systolic BP (mmHg)", [12, 100, 110, 120, 130, 140], "continuous"),
        ("v7", [60, 70, 80, 90], "continuous"),
        ("EF", [35, 40, 45, 55], "continuous"),
        ("age", [13, 14, 15, 16, 17], "continuous"),
        ("v7", [10, 20, 30, 40], "categorical"),
        ("v7", [101, 102, 103], "categorical"),
        ("v7", [2000, 2005, 2010], "categorical"),
        ("age", [1, 2, 3, 4], "categorical"),
        ("dose_mg", [40, 50, 60], "categorical"),
    ],
)
def test_rounded_measurements_are_no_codes(name, values, kind):
    assert cs.Cohort({name: values * 9}).codebook[name].kind == kind


@pytest.mark.parametrize(
    "levels",
    [
        ("<=20", "20-50", ">50"),
        ("5-9", "10-14", "100+", "unknown"),
        ("Under $11k", "$11-$25k", "$25-$50k", "> $50k"),
        ("less than 5,000", "5,000 to 19,999", "20,000 or more"),
        ("(-Inf,-5]", "(-5,0]", "(0,5]", "(5,10]", "(10, Inf]"),
        ("0", "1 - 2", "3 - 10", "≥11"),
    ],
)
def test_bands_stand_in_their_order(levels):
    assert cs.Cohort({"band": list(levels[::-1]) * 9}).codebook["band"].levels == levels


@pytest.mark.parametrize("bands", [["(-Inf,120]", "(120,140]", "(140,Inf]"], ["[0,60)", "[60,100)", "[100,1e+03]"]])
def test_bands_from_r_stand_in_order(bands):
    assert cs.Cohort(pd.DataFrame({"band": bands[::-1] * 5})).codebook["band"].levels == tuple(bands)
