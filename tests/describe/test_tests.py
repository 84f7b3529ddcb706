import numpy as np
import pandas as pd
import pytest

import cardiostat as cs


def test_welch_is_the_default_and_d_keeps_its_sign():
    data = {"group": ["A"] * 6 + ["B"] * 6, "hr": [60, 61, 62, 63, 64, 65, 58, 66, 71, 76, 82, 90]}
    assert cs.t_test("hr ~ group", data).p_value == pytest.approx(0.05924544856576)
    d = cs.cohens_d("hr ~ group", data)
    assert (d.estimate, *d.conf_int) == pytest.approx((-1.384242739866, -2.637811680969, -0.07750112790919), rel=1e-6)
    assert "A − B" in repr(d)


def test_yates_is_named_and_stays_out_of_v(two_by_two):
    assert "with Yates' correction" in repr(cs.chisq_test("exposed ~ event", two_by_two))
    assert "Without Yates" in repr(cs.chisq_test("exposed ~ event", two_by_two, correct=False))
    assert cs.cramers_v("exposed ~ event", two_by_two).estimate == pytest.approx(0.3540052161969)
    assert "conditional maximum likelihood" in repr(cs.fisher_test("exposed ~ event", two_by_two))


def test_an_empty_cell_is_named_and_not_shifted(from_counts):
    result = cs.fisher_test("event ~ exposed", from_counts("exposed event", (1, 1, 6), (1, 0, 14), (0, 0, 20)))
    assert result.estimate == np.inf
    assert "event = 1 with exposed = 0" in result.findings[0].message


@pytest.mark.parametrize("function", [cs.t_test, cs.wilcox_test, cs.cohens_d])
def test_every_paired_form_gives_one_answer(function, rng):
    wide = pd.DataFrame({"id": range(20), "a": rng.normal(size=20), "b": rng.normal(size=20)})
    wide.loc[3, "b"] = np.nan
    long = wide.melt("id", var_name="visit").sample(frac=1, random_state=0)
    expected = function("Pair(a, b) ~ 1", wide).tidy()
    assert expected["n"][0] == 19
    for result in (
        function("a ~ b", wide, paired=True),
        function("~ a + b", wide, paired=True),
        function("value ~ visit", long, id="id"),
    ):
        pd.testing.assert_frame_equal(result.tidy(), expected)
    with pytest.raises(cs.FormulaError, match="id="):
        function("value ~ visit", long, paired=True)


def test_mcnemar_lines_up_levels_by_meaning(from_counts):
    data = from_counts("test doctor", (1, "Yes", 9), (1, "No", 12), (0, "Yes", 3), (0, "No", 6))
    assert cs.mcnemar_test("test ~ doctor", data).statistic == pytest.approx((12 - 3 - 1) ** 2 / 15)


@pytest.mark.parametrize(
    ("function", "formula", "message"),
    [
        (cs.t_test, "age ~ cp", "'cp' has 4 values"),
        (cs.t_test, "age ~ lone", r"group True \(n=1\)"),
        (cs.t_test, "flat ~ cad", "same value"),
        (cs.wilcox_test, "flat ~ cad", "same value"),
        (cs.chisq_test, "age ~ cad", "'age' is continuous"),
        (cs.cor_test, "age ~ flat", "no correlation"),
        (cs.cor_test, "age ~ cp", "numbers are needed"),
    ],
)
def test_what_cannot_be_tested_raises(cleveland, function, formula, message):
    with pytest.raises(cs.DataError, match=message):
        function(formula, cleveland.data.assign(lone=np.arange(303) == 0, flat=0.1))


def test_a_confidence_level_out_of_reach_gives_no_limits():
    result = cs.wilcox_test("change ~ 1", {"change": [-2.5, -3.1, -1.2, 4.4]})
    assert np.isnan(result.conf_int).all()
    assert result.findings[0].code == "too-few"
