"""Agreement with tableone and pingouin, wherever their options match ours."""

import warnings

import pytest

import cardiostat as cs


@pytest.fixture(autouse=True)
def _peers_may_warn():
    with warnings.catch_warnings(action="ignore"):
        yield


def test_tableone(cleveland):
    from tableone import TableOne

    data = cleveland.data.dropna().astype({"cp": str, "thal": str, "cad": str})
    names = ["age", "chol", "cp", "thal"]
    peer = TableOne(data, names, ["cp", "thal"], groupby="cad", pval=True, smd=True, include_null=False)
    ours = (
        cs.table1("~ age + chol + cp + thal | cad", data).tidy().set_index(["stat", "variable"])["value"].sort_index()
    )
    assert ours["p_value"][names].tolist() == pytest.approx(peer.htest_table["P-Value"][names].tolist(), rel=1e-6)
    assert ours["smd"][names].tolist() == pytest.approx(peer.smd_table.iloc[:, 0][names].abs().tolist(), rel=1e-6)


def test_pingouin(cleveland):
    import pingouin as pg

    data = cleveland.data
    well, ill = (data.loc[data["cad"] == level, "chol"] for level in ("no", "yes"))

    def p(frame):
        return frame.filter(regex="^p[-_](val|unc)").iloc[0, 0]

    pairs = [
        (cs.t_test("chol ~ cad", data).p_value, p(pg.ttest(well, ill, correction=True))),
        (cs.wilcox_test("chol ~ cad", data).p_value, p(pg.mwu(well, ill))),
        (cs.oneway_test("chol ~ cp", data).p_value, p(pg.welch_anova(data, "chol", "cp"))),
        (cs.kruskal_test("chol ~ cp", data).p_value, p(pg.kruskal(data, "chol", "cp"))),
        (
            cs.cor_test("chol ~ age", data, method="spearman").p_value,
            p(pg.corr(data["chol"], data["age"], method="spearman")),
        ),
        (cs.cohens_d("chol ~ cad", data).estimate, pg.compute_effsize(well, ill)),
        (cs.chisq_test("sex ~ cad", data).statistic, pg.chi2_independence(data, "sex", "cad")[2]["chi2"][0]),
    ]
    ours, theirs = zip(*pairs, strict=True)
    assert ours == pytest.approx(theirs, rel=1e-6)
