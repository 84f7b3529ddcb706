import pandas as pd
import pytest

import cardiostat as cs


@pytest.fixture
def patients():
    return pd.DataFrame(
        {
            "event": [0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1],
            "age": [45, 52, 58, 61, 49, 66, 72, 55, 78, 69, 70, 63, 81, 47, 74, 59],
            "bmi": [22.1, 31.4, 33.0, 24.8, 27.5, 26.2, 35.1, 23.9, None, 30.6, 28.4, None, 32.2, 25.0, None, 29.1],
            "NT-proBNP": [315, 364, 406, 427, 343, 462, 504, 385, 546, 483, 490, 441, 567, 329, 518, 413],
            "bp.sys": [134, 149, 122, 156, 138, 145, 144, 153, 130, 147, 141, 124, 136, 133, 127, 120],
        }
    )


@pytest.mark.parametrize(
    ("term", "n", "slope_in_r"),
    [
        ("I(age^2)", 16, 0.0008889217492325),
        ("scale(bmi)", 13, 2.38141541376),
        ("`NT-proBNP`", 16, 0.01546613826067),
        ("log(bp.sys)", 16, -19.848130647768),
    ],
)
def test_terms_mean_what_they_do_in_r(patients, term, n, slope_in_r):
    fit = cs.glm(f"event ~ {term}", patients)
    assert (fit.glance()["n"][0], fit.tidy()["estimate"][1]) == (n, pytest.approx(slope_in_r, rel=1e-6))


@pytest.mark.parametrize(
    "term",
    [
        "I(bmi > 27)",
        "cut(bmi, 2)",
        "ifelse(bmi > 27, 1, 0)",
        "ns(bmi, 2)",
        "I(bmi^0 * age)",
        "I(round(bmi) %in% 20:27)",
    ],
)
def test_a_missing_input_stays_missing(patients, term):
    assert cs.glm(f"event ~ {term}", patients).glance()["n"][0] == 13


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("event ~ ldl", "'ldl' is not a column"),
        ("event ~ agee", "Did you mean 'age'"),
        ('event ~ I(age + len(str(print("ran"))))', "'len' is not allowed"),
        ("event ~ NT-proBNP", "Write `NT-proBNP`"),
        ("event ~ age^2", r"write I\(age\^2\)"),
        ("event ~ age + bmi > 30", "one comparison"),
        ("event ~ log(age - 50)", "undefined in 3 rows"),
        ("event ~ age +", "ends too soon"),
        ("event ~ age, bmi", r"join variables with \+"),
        ("event + age", "has no ~"),
        ("~ age", "no outcome"),
        ("event ~ event + age", "both the outcome and a predictor"),
        ("event ~ ns(age, df = 2, colour = 1)", r"do not fit ns\(\)"),
        ("event ~ " + "(" * 500 + "age" + ")" * 500, "nests more than"),
        ("age ~ bmi", "not two"),
    ],
)
def test_mistakes_are_named(patients, formula, message, capsys):
    with pytest.raises(cs.CardiostatError, match=message):
        cs.glm(formula, patients)
    assert not capsys.readouterr().out


def test_a_column_name_is_never_run(patients, capsys):
    fit = cs.glm("event ~ .", patients[["event", "age"]].rename(columns={"age": "print(`ran`)"}))
    assert fit.tidy()["variable"][1] == "print(`ran`)"
    assert not capsys.readouterr().out


def test_mangled_formulas_give_a_result_or_our_error(cleveland, rng):
    words = (
        "cad ~ age sex cp ca . + + - * : / ^ | & ! ( ) ( ) , "
        "= == > 0 1 2.5 'a' ` I( log( ns( cut( factor( c( poly( relevel( ifelse( offset( scale( Pair( %in% NA"
    )
    outcomes = set()
    for _ in range(1500):
        formula = "cad ~ " + " ".join(rng.choice(words.split(), rng.integers(1, 5)))
        formula += ")" * (formula.count("(") - formula.count(")"))
        try:
            outcomes.add(bool(repr(rng.choice([cs.glm, cs.table1, cs.t_test, cs.chisq_test])(formula, cleveland))))
        except cs.CardiostatError:
            outcomes.add(False)
    assert outcomes == {True, False}
