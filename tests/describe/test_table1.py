import numpy as np
import pandas as pd
import pytest
from r_values import SHARED, needs_shared

import cardiostat as cs

AGES = [61, 58, 72, 66, 49, 70, 63, 55, 77, 68, 52, 64]
HALVES = ["A"] * 6 + ["B"] * 6


def values(result, stat, **where):
    tidy = result.tidy()
    rows = tidy[tidy["stat"] == stat]
    for column, value in where.items():
        rows = rows[rows[column] == value]
    return rows["value"].tolist()


def codes(result):
    return {(finding.code, *finding.variables) for finding in result.findings}


def test_a_sparse_binary_gets_counts_and_fisher(from_counts):
    result = cs.table1("~ stroke | group", from_counts("group stroke", ("A", 1, 4), ("A", 0, 16), ("B", 0, 20)))
    assert values(result, "count", level="1") == [4, 4, 0]
    assert values(result, "p_value") == pytest.approx([0.1060291060291])
    assert len(result.table().rows) == 1
    assert "Fisher's exact test" in repr(result)


def test_missing_is_never_a_level(from_counts):
    data = from_counts(
        "group smoker", ("A", "yes", 10), ("A", "no", 10), ("B", "yes", 5), ("B", "no", 5), ("B", None, 10)
    )
    result = cs.table1("~ smoker | group", data, overall=False)
    assert values(result, "percent", level="yes") == [50, 50]
    assert (values(result, "missing"), values(result, "p_value"), values(result, "smd")) == ([0, 10], [1], [0])


def test_rows_without_a_group_leave_overall_too():
    result = cs.table1(
        "~ age | group", pd.DataFrame({"group": [*HALVES, None, None, None], "age": [*AGES, 88, 91, 85]})
    )
    assert values(result, "n") == [12, 6, 6]
    assert values(result, "mean", group="Overall") == pytest.approx([62.916666666667])
    assert "3 of 15 rows" in result.findings[0].message


def test_an_empty_group_is_named_and_not_tested():
    result = cs.table1("~ age | group", pd.DataFrame({"group": pd.Categorical(HALVES, ["A", "B", "C"]), "age": AGES}))
    assert values(result, "p_value") + values(result, "smd") == pytest.approx([0.9233469238048, 0.05697412253287])
    assert codes(result) == {("empty-level", "group")}
    assert "'C'" in repr(result)


def test_a_group_of_one_has_no_sd_and_no_welch_test():
    data = pd.DataFrame({"group": ["A"] * 11 + ["B"], "age": [*AGES[:11], 75]})
    result = cs.table1("~ age | group", data)
    assert np.isnan(values(result, "sd", group="B") + values(result, "p_value")).all()
    assert "'age' cannot be tested: group B (n=1)" in repr(result)
    assert values(cs.table1("~ age | group", data, tests={"age": "student"}), "p_value") == pytest.approx(
        [0.2132268820035]
    )


def test_constant_and_empty_columns_say_why_they_have_no_p():
    result = cs.table1("~ . | group", pd.DataFrame({"group": HALVES, "dialysis": "no", "bnp": None, "dose": 0.1}))
    assert np.isnan(values(result, "p_value")).all()
    assert codes(result) == {("constant", "dialysis"), ("too-few", "bnp"), ("constant", "dose")}
    assert "nan" not in repr(result)


def test_groups_that_share_no_level_are_infinitely_apart(from_counts):
    result = cs.table1(
        "~ centre | group", from_counts("group centre", ("A", "east", 20), ("B", "north", 10), ("B", "west", 10))
    )
    assert (values(result, "smd"), codes(result)) == ([np.inf], {("no-overlap", "centre")})


def test_printing(from_counts):
    halves = from_counts("group event", ("A", "yes", 1), ("A", "no", 15), ("B", "yes", 5), ("B", "no", 11))
    assert "| 1 (6.3%) | 5 (31.3%) |" in cs.table1("~ event | group", halves).table().to_markdown()
    troponin = [0.008, 0.012, 0.01, 0.015, 0.009, 0.011, 0.031, 0.044, 0.027, 0.038, 0.049, 0.035]
    assert "0.0108 (0.0025)" in repr(cs.table1("~ troponin | group", {"group": HALVES, "troponin": troponin}))
    stay = cs.table1("~ stay", {"stay": [1, 2, 4, 5, 7, 9, 14, 30]}, nonnormal="stay", digits=2)
    assert "6.00 [3.50, 10.25]" in repr(stay)
    assert "type 7" in repr(stay)


def test_skewness_picks_medians_unless_told(rng):
    data = pd.DataFrame({"cost": rng.lognormal(0, 1.5, 200), "height": rng.normal(170, 9, 200)})
    assert data["cost"].skew() > 2
    assert cs.table1("~ .", data).tidy().query("stat == 'median'")["variable"].tolist() == ["cost"]
    assert not values(cs.table1("~ .", data, nonnormal=[]), "median")


def test_layout_options(cleveland):
    result = cs.table1(
        "~ age + sex + chol | cad",
        cleveland,
        labels={"chol": "Cholesterol", "cad": "CAD"},
        units={"chol": "mg%"},
        sections={"Laboratory": ["chol"]},
        percent="row",
        all_levels=True,
        smd=False,
        p_adjust="bonferroni",
    )
    rows = [(row.cells[0].parts[0], row.indent) for row in result.table().rows]
    assert rows == [
        ("Age, years", 0),
        ("Sex", 0),
        ("female", 1),
        ("male", 1),
        ("Laboratory", 0),
        ("Cholesterol, mg%", 1),
    ]
    assert values(result, "percent", level="male") == pytest.approx([100, 100 * 92 / 206, 100 * 114 / 206])
    assert values(result, "p_adjusted") == pytest.approx([3 * p for p in values(result, "p_value")])
    assert "SMD" not in repr(result)
    with pytest.raises(cs.OptionError, match="Did you mean 'chol'"):
        cs.table1("~ chol | cad", cleveland, labels={"col": "Cholesterol"})


def test_a_stratum_is_the_table_of_its_rows(cleveland):
    both = cs.table1("~ age + thal | cad * sex", cleveland).tidy()
    women = cs.table1("~ age + thal | cad", cleveland.data.query("sex == 'female'")).tidy()
    pd.testing.assert_frame_equal(
        both.query("stratum == 'female'").drop(columns="stratum").reset_index(drop=True), women
    )


def test_order_units_and_names_change_no_conclusion(cleveland):
    data = cleveland.data
    changed = data.sample(frac=1, random_state=1).assign(
        chol=lambda d: d["chol"] / 38.67 + 1e6,
        cp=lambda d: d["cp"].astype(str).str[::-1],
        restecg=lambda d: d["restecg"].astype(str),
    )
    before, after = (cs.table1("~ . | slope", each, nonnormal="oldpeak") for each in (data, changed))
    for stat in ("p_value", "smd"):
        assert values(after, stat) == pytest.approx(values(before, stat), rel=1e-6)


@needs_shared
def test_rhc_smds_are_those_of_r_tableone():
    result = cs.table1("~ age + sex + race + cat1 + aps1 + meanbp1 | swang1", cs.read_data(SHARED / "data/rhc.csv"))
    assert values(result, "smd") == pytest.approx([0.06135, 0.09314, 0.03561, 0.58258, 0.50140, 0.45510], abs=5e-6)
