"""A code such as 999 is never analysed as an amount, and a true amount is never taken for one."""

import numpy as np
import pandas as pd
import pytest

import cardiostat as cs


@pytest.fixture
def coded(cleveland):
    data = cleveland.data[["age", "sex", "chol", "thalach", "cad"]].copy()
    data.loc[:8, "age"] = 999
    return data


@pytest.mark.parametrize(
    "call",
    [
        lambda d: cs.glm("cad ~ age", d),
        lambda d: cs.glm("age ~ cad", d, family="gaussian"),
        lambda d: cs.glm("cad ~ I(age > 60)", d),
        lambda d: cs.table1("~ . | cad", d),
        lambda d: cs.t_test("log(age) ~ cad", d),
        lambda d: cs.rank_features("cad ~ .", d),
        lambda d: cs.coxph("Surv(age, cad) ~ sex", d),
        lambda d: cs.compare_models("cad ~ .", d, models="logistic"),
        lambda d: cs.mice(d),
        lambda d: cs.Cohort(d).cut("age", [50, 65]),
        lambda d: cs.Cohort(d).cap_outliers("age"),
        lambda d: cs.Cohort(d).derive(reserve="220 - age - thalach"),
        lambda d: cs.Cohort(d).derive(age='ifelse(sex == "female", NA, age)').cut("age", [50]),
        lambda d: cs.glm("cad ~ age", d[9:]).predict(d),
        lambda d: cs.fit_model("cad ~ age", d[9:]).predict(d),
    ],
)
def test_every_analysis_stops(coded, call):
    with pytest.raises(cs.DataError, match="'age' is 999 in"):
        call(coded)


@pytest.mark.parametrize(
    "mend",
    [
        lambda d: d.declare("age", missing=[999]),
        lambda d: d.recode("age", {999: None}),
        lambda d: d.exclude("age > 120"),
        lambda d: d.derive(age="ifelse(age == 999, NA, age)"),
        lambda d: d.derive(age="ifelse(age > 120, NA, age)"),
    ],
)
def test_every_way_out_gives_the_other_rows_answer(coded, mend):
    expected = cs.glm("cad ~ age", coded[9:]).tidy()["estimate"]
    assert cs.glm("cad ~ age", mend(cs.Cohort(coded))).tidy()["estimate"].tolist() == pytest.approx(expected.tolist())


def test_a_range_admits_it(coded):
    mean = cs.t_test("age ~ 1", cs.Cohort(coded).declare("age", range=(0, 1000))).estimate
    assert mean == pytest.approx(coded["age"].mean())


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (range(30, 78), [99] * 5),
        (range(30, 1000, 7), [7777] * 3 + [9999] * 4),
        (range(40), [-9] * 2),
        (range(4, 12), [-1] * 6 + [-3] * 3),
        (range(40), [-1] * 6 + [-8] * 3 + [-9]),
        (np.linspace(-3, 3, 50), [-99] * 2),
        (np.linspace(15, 45, 50), [99.9] * 2),
        ([1, 2, 3] * 9, [99] * 3),
    ],
)
def test_customary_codes(values, codes):
    with pytest.raises(cs.DataError, match=f"{codes[0]:g} in"):
        cs.t_test("x ~ 1", {"x": [*values, *codes]})


@pytest.mark.parametrize(
    "values",
    [
        [*range(60, 98), 99, 99],
        [*range(88, 100)] * 3,
        [*range(-9, 10)] * 3,
        [-1, 0, 1] * 20,
        [*range(12), -1, -1],
        [*range(100, 990, 20), 999, 999],
        [*range(30, 78), 999],
    ],
    ids=["old ages", "saturations", "changes", "signs", "one step down", "near the rest", "once"],
)
def test_true_amounts(values):
    assert cs.t_test("x ~ 1", {"x": values}).estimate == pytest.approx(np.mean(values))


def test_the_audit_names_each_code(rng):
    minutes = [*rng.integers(30, 1000, 380), *[7777] * 8, *[9999] * 12]
    found = [f.message for f in cs.audit("~ .", {"minutes": minutes}).findings if f.code == "code-as-missing"]
    assert [message.split(",")[0] for message in found] == [
        "'minutes' is 7777 in 8 rows",
        "'minutes' is 9999 in 12 rows",
    ]


def test_a_condition_on_another_column_blanks_no_code(rng):
    data = pd.DataFrame({"wt": rng.normal(80, 9, 200).round(1), "ht": rng.normal(1.7, 0.1, 200)})
    data.loc[:4, "wt"] = 999
    for expression in ("ifelse(ht < 1, NA, wt / ht^2)", "ifelse(is.na(ht), NA, wt > 100)"):
        with pytest.raises(cs.DataError, match="'wt' is 999 in 5 rows"):
            cs.Cohort(data).derive(new=expression)
    assert cs.Cohort(data).derive(bmi="ifelse(wt > 500, NA, wt / ht^2)").data["bmi"].isna().sum() == 5


def test_new_patients_are_judged_by_the_training_values(rng):
    data = pd.DataFrame({"spo2": rng.integers(85, 101, 300), "y": rng.integers(0, 2, 300)})
    for model in (cs.glm("y ~ spo2", data), cs.fit_model("y ~ spo2", data)):
        assert len(model.predict(pd.DataFrame({"spo2": [90, 91, 90, 92, 91, 99, 99]}))) == 7
        with pytest.raises(cs.DataError, match="999 in 2 rows"):
            model.predict(pd.DataFrame({"spo2": [90, 91, 90, 92, 91, 999, 999]}))
