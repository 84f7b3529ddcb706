import pytest
from r_values import agree, cases, cohort, run

import cardiostat as cs


def fitted(case):
    return cs.glm(case["formula"], cohort(case["data"]), **case["options"])


def columns_agree(frame, expected):
    for name, values in expected.items():
        agree(frame[name], values, name)


def check_glm(case):
    fit, expected = run(case), case["expected"]
    if "term" in expected:
        spelt = [[term.upper().replace(" ", "") for term in terms] for terms in (fit.tidy()["term"], expected["term"])]
        assert spelt[0] == spelt[1]
    columns_agree(fit.tidy(), expected["tidy"])
    columns_agree(fit.glance(), expected.get("glance", {}))
    if "predict" in expected:
        agree(fit.predict(cohort(case["data"]).data.head(8)), expected["predict"], "predict")
    assert "nan" not in repr(fit)


@cases("models", "glm")
def test_formulas(case):
    check_glm(case)


@cases("effects", "glm")
def test_methods_and_families(case):
    check_glm(case)


@cases("models", "table2")
def test_table2(case):
    tidy = run(case).tidy()
    for model, expected in case["expected"].items():
        rows = tidy[tidy["model"] == model]
        agree(rows.loc[rows["estimate"].isna(), "p_value"], expected.pop("global", []), "global p")
        columns_agree(rows.dropna(subset="conf_low"), expected)


@cases("effects", "adjusted")
def test_risk_ratios_and_differences(case):
    tidy = cs.table2(case["formula"], cohort(case["data"]), **case["options"]).tidy()
    columns_agree(tidy.query("model == 'adjusted'").dropna(subset="conf_low"), case["expected"])


@cases("effects", "anova")
def test_anova(case):
    columns_agree(cs.anova(fitted(case)).tidy(), case["expected"])


@cases("effects", "predict")
def test_prediction_limits(case):
    columns_agree(fitted(case).predict(cohort(case["data"]).data.head(8), interval=True), case["expected"])


@cases("effects", "curve")
def test_curve(case):
    curve = fitted(case).curve("age", reference=60)
    columns_agree({**curve.at([45, 58, 75]), **curve.glance()}, case["expected"])


@cases("effects", "check_model")
def test_check_model(case):
    columns_agree(dict(list(cs.check_model(fitted(case)).tidy().groupby("check")["value"])), case["expected"])


@cases("effects", "subgroups")
def test_subgroups(case):
    tidy = run(case).tidy()
    assert tidy["p_value"][1] == pytest.approx(case["expected"].pop("p_interaction"), rel=1e-6)
    columns_agree(tidy[2:], case["expected"])


@cases("effects", "two_by_two", "mantelhaen_test")
def test_counts(case):
    tidy = run(case).tidy().set_index("measure")
    for measure, values in case["expected"].items():
        agree(tidy.loc[measure].iloc[: len(values)], values, measure)
