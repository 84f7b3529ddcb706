import numpy as np
import pytest
from r_values import agree, cases, numbers, run

import cardiostat as cs

# R finds these with uniroot at its default tolerance (fisher.test) or with Nelder-Mead (effectsize).
ROOT_FOUND = {
    "fisher_test": ({"estimate", "conf_low", "conf_high"}, {"rtol": 5e-3, "atol": 1e-4}),
    **dict.fromkeys(("cohens_d", "hedges_g"), ({"conf_low", "conf_high"}, {"atol": 1e-6})),
    "cramers_v": ({"conf_low", "conf_high"}, {"atol": 2e-4}),
}
TESTS = ["t_test", "wilcox_test", "oneway_test", "kruskal_test", "chisq_test", "mcnemar_test", "cor_test"]


@cases("tests", *TESTS, *ROOT_FOUND)
def test_tests_and_effect_sizes(case):
    ours = run(case).glance().iloc[0]
    loose, tolerance = ROOT_FOUND.get(case["call"], ((), {}))
    if case["call"] == "wilcox_test" and "exact" not in ours["method"]:
        # Where the statistic rests at zero over a stretch, R stops anywhere in it; we take its middle.
        width = numbers(case["expected"]["conf_high"]) - numbers(case["expected"]["conf_low"])
        agree(ours["estimate"], case["expected"].pop("estimate"), atol=min(0.05 * width[0], 0.5))
        loose, tolerance = {"conf_low", "conf_high"}, {"atol": 1e-8}
    for name, value in case["expected"].items():
        agree(ours[name], value, name, **(tolerance if name in loose else {}))


@cases("tests", "table1")
def test_table1(case):
    tidy = run(case).tidy()
    for stat, values in case["expected"].items():
        agree(tidy.loc[tidy["stat"] == stat, "value"], values, stat)


@cases("tests", "rank_features")
def test_rankings(case):
    tidy = run(case).tidy()
    for name, value in case["expected"].items():
        agree(tidy[name], value, name, atol=1e-6 if case["options"]["method"] == "cohens_d" else 1e-12)


@cases("tests", "p_adjust")
def test_p_adjust(case):
    agree(cs.p_adjust(numbers(case["options"]["p"]), case["options"]["method"]), case["expected"])


def test_published_cleveland_values(cleveland):
    age = cs.t_test("age ~ cad", cleveland).tidy().iloc[0]
    assert (round(age.statistic, 4), round(age.df, 2)) == (-4.0303, 300.93)
    assert age.p_value == pytest.approx(7.061e-05, rel=1e-4)
    assert cs.chisq_test("sex ~ cad", cleveland, correct=False).p_value == pytest.approx(1.446e-06, rel=1e-3)
    odds = cs.table2("cad ~ age + sex + cp + thalach + exang + oldpeak", cleveland).tidy().query("model == 'adjusted'")
    found = odds.set_index("level").loc[["male", "asymptomatic"], ["estimate", "conf_low", "conf_high"]]
    # The published limits are R's at its default convergence tolerance.
    np.testing.assert_allclose(found, [[5.4354, 2.5842, 11.4323], [8.6183, 2.6892, 27.6195]], rtol=1e-4)
