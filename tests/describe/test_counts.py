import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

import cardiostat as cs


def row(result, measure):
    return result.tidy().set_index("measure").loc[measure, ["estimate", "conf_low", "conf_high"]].tolist()


def test_exposed_and_event_are_oriented_and_printed(from_counts):
    data = from_counts("exposed event", (1, 1, 8), (1, 0, 12), (0, 1, 2), (0, 0, 18))
    result = cs.two_by_two("event ~ exposed", data)
    assert (result["risk_ratio"], result["nnt"]) == pytest.approx((4, 1 / 0.3))
    assert "Exposed is exposed = 1, against 0. The event is event = 1." in result.methods()
    assert cs.two_by_two("event ~ exposed", data, exposed=0)["risk_ratio"] == pytest.approx(0.25)


def test_newcombes_own_example():
    assert row(cs.two_by_two([[56, 14], [48, 32]]), "risk_difference") == pytest.approx([0.2, 0.0524, 0.3339], abs=5e-5)


def test_a_number_needed_that_runs_through_infinity():
    result = cs.two_by_two([[5, 45], [8, 42]])
    _, low, high = row(result, "risk_difference")
    assert row(result, "nnt") == pytest.approx([1 / 0.06, -1 / low, -1 / high])
    assert "∞; opposite effect" in repr(result)


def test_an_empty_cell_is_shifted_only_on_request():
    result = cs.two_by_two([[6, 14], [0, 20]])
    assert result["odds_ratio"] == result["risk_ratio"] == np.inf
    assert "Nobody is unexposed with the event" in result.findings[0].message
    assert "nan" not in repr(result)
    assert cs.two_by_two([[6, 14], [0, 20]], correction=0.5)["odds_ratio"] == pytest.approx(18.379310344828)


def test_homogeneity_and_the_common_risk_ratio(rng):
    tables = rng.integers(3, 40, (5, 2, 2))
    ours, peer = cs.mantelhaen_test(tables).tidy().set_index("measure"), StratifiedTable(list(tables))
    assert ours.loc["homogeneity", "p_value"] == pytest.approx(peer.test_equal_odds(adjust=True).pvalue)
    assert ours.loc["risk_ratio", "estimate"] == pytest.approx(peer.riskratio_pooled)
    assert row(cs.mantelhaen_test(tables[:1]), "risk_ratio") == pytest.approx(
        row(cs.two_by_two(tables[0]), "risk_ratio")
    )


def test_diagnostic_accuracy_by_hand():
    result = cs.diagnostic_accuracy([[90, 20], [10, 80]])
    found = [result[name] for name in ("sensitivity", "specificity", "ppv", "npv", "lr_negative")]
    assert found == pytest.approx([0.9, 0.8, 9 / 11, 8 / 9, 0.125])
    reach = np.exp(1.959964 * np.sqrt(0.1 / 90 + 0.8 / 20))
    assert row(result, "lr_positive") == pytest.approx([4.5, 4.5 / reach, 4.5 * reach])


def test_an_unclear_positive_is_asked_for(cleveland):
    with pytest.raises(cs.DataError, match="positive="):
        cs.diagnostic_accuracy("cad ~ scan", cleveland.data.assign(scan=["normal", "abnormal", "normal"] * 101))


def test_published_counts_and_summaries(cleveland):
    for test in (cs.chisq_test, cs.fisher_test):
        assert test([[72, 25], [92, 114]]).p_value == pytest.approx(test("sex ~ cad", cleveland).p_value)
    ages = cleveland.data.groupby("cad", observed=True)["age"]
    assert cs.t_test(mean=ages.mean(), sd=ages.std(), n=ages.size()).p_value == pytest.approx(7.061e-05, rel=1e-4)
    assert cs.chisq_test([10, 30]).statistic == 10
    with pytest.raises(cs.DataError, match="no count"):
        cs.chisq_test([[43.9, 56.1], [18, 82]])


def test_a_crosstab_is_read_by_its_labels(two_by_two):
    table = pd.crosstab(two_by_two["exposed"], two_by_two["event"])
    assert cs.two_by_two(table)["risk_ratio"] == pytest.approx(12 / 5)
    assert "Exposed is exposed = 1, against 0. The event is event = 1." in cs.two_by_two(table).methods()
    assert cs.two_by_two(table, exposed=0)["risk_ratio"] == pytest.approx(5 / 12)
    assert cs.diagnostic_accuracy(table)["sensitivity"] == pytest.approx(12 / 17)
    assert cs.mantelhaen_test([table, table])["risk_ratio"] == pytest.approx(12 / 5)
    for labels in ({}, {"index": ["drug", "placebo"], "columns": ["died", "lived"]}):
        assert cs.two_by_two(pd.DataFrame([[8, 12], [2, 18]], **labels))["risk_ratio"] == pytest.approx(4)
    assert cs.two_by_two(pd.DataFrame([[12, 8], [18, 2]], columns=["no", "yes"]))["risk_ratio"] == pytest.approx(4)
    with pytest.raises(cs.CardiostatError, match="no levels"):
        cs.two_by_two([[8, 12], [2, 18]], exposed=0)


def test_a_declared_reference_decides_the_exposure(cleveland):
    result = cs.two_by_two('cad ~ relevel(exang, "yes")', cleveland)
    assert result["risk_ratio"] == pytest.approx((63 / 204) / (76 / 99))


def test_rare_risks_and_missing_limits_print_truly():
    assert "0.007 (0.003 to 0.013)" in str(cs.two_by_two([[8, 120_000], [2, 180_000]]))
    assert "without limits" in str(cs.diagnostic_accuracy([[10, 0], [3, 20]]))
    with pytest.raises(cs.CardiostatError, match="risk_ratio"):
        cs.two_by_two([[8, 12], [2, 18]])["rr"]
