import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import cardiostat as cs


@pytest.fixture
def cohort():
    return cs.Cohort(
        {
            "id": ["001", "002", "003", "004", "005"],
            "age": [17, 40, None, 60, 85],
            "sex": ["f", "m", "m", None, "f"],
            "crp": ["1.2", "<0.5", "3.4", "8.1", "0.9"],
            "entry": pd.to_datetime(["2020-01-01", "2020-02-01", None, "2021-01-01", "2021-06-01"]),
        }
    )


def test_an_unknown_condition_is_counted_not_excluded(cohort):
    adults = cohort.exclude("age < 18", reason="Under 18")
    assert adults.flow().tidy().to_numpy().tolist() == [["Assessed", 0, 0, 5], ["Under 18", 1, 1, 4]]
    assert "not known for 1 row" in cs.table1("~ sex", adults).findings[0].message
    assert cohort.exclude("age < 18", missing="exclude").flow().tidy()["remaining"].tolist() == [5, 4, 3]
    assert (len(cohort), cohort.log) == (5, ())


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        ("age < 18 | sex == 'm'", "45"),
        ("age > 50 and not sex == 'm'", "1234"),
        ("is.na(age) | is.na(entry)", "1245"),
        ("id %in% c('002', '005')", "134"),
        ("entry < '2020-06-01'", "345"),
        ("crp == '<0.5'", "1345"),
    ],
)
def test_conditions(cohort, condition, left):
    assert "".join(cohort.exclude(condition)["id"].str[-1]) == left


@pytest.mark.parametrize(
    ("condition", "message"), [("age", "not true or false"), ("sex == 'x'", "no level 'x'"), ("age = 18", "write ==")]
)
def test_wrong_conditions(cohort, condition, message):
    with pytest.raises(cs.CardiostatError, match=message):
        cohort.exclude(condition)


def test_fewer_rows_change_no_kind():
    assert cs.Cohort({"stay": [*range(10)] * 3}).exclude("stay > 1").codebook["stay"].kind == "continuous"


def test_derive(cohort):
    new = cohort.derive(old="age >= 60", days="entry - min(entry)", decades="age / 10", half="decades / 2")
    assert new["old"].tolist() == [False, False, pd.NA, True, True]
    assert (new["days"][1], new["half"][3]) == (31, 3)
    assert "old" not in cohort.data


def test_cut(cohort):
    assert cohort.cut("age", [40, 60])["age"].dropna().tolist() == ["<40", "40 to <60", "≥60", "≥60"]
    named = cohort.cut("age", [40], labels=["young", "old"], right=True, into="band")
    assert named["band"].dropna().tolist() == ["young (≤40)", "young (≤40)", "old (>40)", "old (>40)"]
    assert cohort.declare("age", cuts=[18]).cut("age").codebook["age"].levels == ("<18", "≥18")


def test_recode(cohort, cleveland):
    assert cohort.recode("crp", {"<0.5": 0.25})["crp"].sum() == pytest.approx(13.85)
    assert cohort.recode("age", {85: None})["age"].max() == 60
    merged = cleveland.recode("ca", {1: "some", 2: "some", 3: "some", 0: "none"})
    assert merged["ca"].value_counts(sort=False).to_dict() == {"none": 176, "some": 123}
    assert cleveland.recode("cad", {"yes": "ill", "no": "well"}).codebook["cad"].event == "ill"
    with pytest.raises(cs.DataError, match="no level 'fem'"):
        cohort.recode("sex", {"fem": "F"})


def test_join(cohort):
    echo = cs.Cohort({"ID": ["004", "001", "009"], "ef": [35, 60, 50]}, {"ef": {"unit": "%"}})
    joined = cohort.join(echo, on="id")
    assert joined["ef"].fillna(0).tolist() == [60, 0, 0, 35, 0]
    assert (joined.codebook["ef"].unit, joined.findings[0].code) == ("%", "unmatched")
    assert cohort.join(echo, on="id", how="inner").flow().glance()["excluded"][0] == 3


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"id": ["001", "001"], "ef": [1, 2]}, "repeats in 1 row"),
        ({"id": [1, 2, 3], "ef": [1, 2, 3]}, "Only 0 of 5 rows match"),
        ({"id": ["001", "a", "b", "c"], "ef": [1, 2, 3, 4]}, "Only 1 of 5"),
        ({"id": ["001"], "age": [1]}, "Both tables have 'age'"),
    ],
)
def test_doubtful_joins_are_refused(cohort, other, message):
    with pytest.raises(cs.DataError, match=message):
        cohort.join(other, on="id")


def test_rows_without_an_identifier_are_not_duplicates():
    cohort = cs.Cohort({"id": ["a", "a", None, None], "age": [50, 51, 60, 70]}).drop_duplicates("id")
    assert (cohort["age"].tolist(), cohort.findings[0].code) == ([50, 60, 70], "duplicate-ids")


def test_outliers_by_iqr_and_range():
    cohort = cs.Cohort({"x": [1, 2, 3, 4, 5, 6, 7, 8, 30, None]}, {"x": {"range": (2, 7)}})
    assert cohort.cap_outliers()["x"].max() == pytest.approx(7 + 1.5 * 4)
    assert cohort.drop_outliers().flow().tidy().iloc[1].tolist()[1:] == [1, 1, 9]
    assert cohort.drop_outliers(method="range")["x"].dropna().tolist() == [2, 3, 4, 5, 6, 7]


def test_mahalanobis_outliers(cleveland):
    names = ["age", "trestbps", "chol", "thalach", "oldpeak"]
    x = cleveland.data[names].to_numpy(float)

    def distances(points):
        return cdist(points, [x.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(x.T)))[:, 0] ** 2

    limit = stats.chi2.isf(0.01, 5)
    assert (
        cleveland.drop_outliers(method="mahalanobis", alpha=0.01).data.index.tolist()
        == np.flatnonzero(distances(x) <= limit).tolist()
    )
    capped = cleveland.cap_outliers(method="mahalanobis", alpha=0.01).data[names]
    np.testing.assert_allclose(distances(capped), np.minimum(distances(x), limit))


def test_the_diagram_holds_the_counts(cohort):
    texts = [text.get_text() for text in cohort.exclude("age > 50", "Over 50").flow().plot().axes[0].texts]
    assert [text for text in texts if text] == [
        "Assessed\nn = 5",
        "Excluded, n = 2\nOver 50\n(not known for 1, who stayed in)",
        "Included\nn = 3",
    ]


def test_conditions_use_the_files_own_codes():
    cohort = cs.Cohort(
        {"mi": [1, 1, 2, 9], "flag": [True, False, True, True]}, {"mi": {"levels": {1: "No", 2: "Yes", 9: "Unknown"}}}
    )
    cohort = cohort.declare("mi", missing=[9])
    assert cohort.codebook["mi"].levels == ("No", "Yes")
    for condition in ("mi == 2", "mi", "mi == TRUE", "mi == 'yes'", "mi %in% c(2)"):
        assert cohort.exclude(condition).data.index.tolist() == [0, 1, 3]
    assert cohort.exclude("mi == flag").data.index.tolist() == [0, 3]


def test_two_columns_compare_on_one_scale():
    grade = pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True)
    cohort = cs.Cohort({"a": grade, "b": pd.Categorical(["mid"] * 3, ["mid", "high"], ordered=True)})
    assert cohort.derive(worse="b > a")["worse"].tolist() == [True, False, False]
    coded = cs.Cohort({"a": [1, 2, 3] * 3, "b": [1, 2, 3] * 3}, {"a": {"levels": {1: "I", 2: "II", 3: "III"}}})
    assert coded.derive(same="a == b")["same"].all()


def test_new_labels_for_old_codes(cleveland):
    assert cleveland.declare("sex", levels={0: "F", 1: "M"})["sex"].value_counts().to_dict() == {"M": 206, "F": 97}
    assert cleveland.declare("cad", levels={0: "well", 1: "ill"}).codebook["cad"].event == "ill"


def test_swapping_labels_turns_an_outcome_round(cleveland):
    assert cs.rank_features("cad ~ age", cleveland.recode("cad", {"yes": "no", "no": "yes"})).tidy()["score"][0] < 0


def test_dates_typed_as_numbers():
    cohort = cs.Cohort({"visit_date": [20200101, 20200301, 20200302], "death_date": [20210101, 20200303, 20200305]})
    assert cohort.derive(days="death_date - visit_date")["days"].tolist() == [366, 2, 3]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("pmin(died, seen, '2021-12-31', na.rm = TRUE)", ["2020-05-01", "2021-12-31"]),
        ("ifelse(is.na(died), seen, died)", ["2020-05-01", "2022-07-01"]),
        ("pmax(seen - 30, as.Date('2022-01-01'))", ["2022-01-01", "2022-06-01"]),
        ("seen - min(seen)", [0, 487]),
        ("pmin(seen, '2021-12-31') - '2021-03-01'", [0, 305]),
        ("pmin(died, seen, na.rm = TRUE) > '2021-01-01'", [False, True]),
    ],
)
def test_dates_stay_dates_and_their_differences_are_days(expression, expected):
    dates = pd.DataFrame({"died": ["2020-05-01", None], "seen": ["2021-03-01", "2022-07-01"]}).apply(pd.to_datetime)
    found = cs.Cohort(dates).derive(end=expression)["end"].tolist()
    assert found == [pd.Timestamp(value) if isinstance(value, str) else value for value in expected]


def test_a_date_is_not_mixed_with_a_number():
    with pytest.raises(cs.FormulaError, match="mixes dates"):
        cs.Cohort({"seen": pd.to_datetime(["2021-03-01"])}).derive(end="pmin(seen, 2021)")


@pytest.mark.parametrize("formula", ["cad ~ {}", "{} ~ age"])
def test_a_derived_factor_keeps_its_reference(formula):
    data = cs.datasets.cleveland().data.assign(stage=np.arange(303) % 4 + 1, ill=lambda d: (d["cad"] == "yes") * 1)
    expression = "relevel(stage, ref=3)" if formula.startswith("cad") else "relevel(factor(ill), ref=1)"
    inline = cs.glm(formula.format(expression), data).tidy()
    derived = cs.glm(formula.format("new"), cs.Cohort(data).derive(new=expression)).tidy()
    np.testing.assert_allclose(derived["estimate"], inline["estimate"])


@pytest.mark.parametrize("expression", ["seen > 2020-06-01", "seen < 2021", "seen + seen"])
def test_a_date_is_no_number(expression):
    cohort = cs.Cohort(pd.DataFrame({"seen": pd.date_range("2020-01-01", periods=12, freq="MS")}))
    with pytest.raises(cs.FormulaError, match="date"):
        cohort.derive(new=expression)
