import numpy as np
import pandas as pd
import pytest
from r_values import SHARED, needs_shared

import cardiostat as cs

UCI = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num".split()  # noqa: SIM905


def found(*args, **options):
    return {(finding.code, *finding.variables) for finding in cs.audit(*args, **options).findings}


def spoil(name, value, rows=6):
    return lambda d: d.assign(**{name: d[name].astype(object).mask(d.index < rows, value).infer_objects()})


def test_no_false_alarm(cleveland):
    assert found("cad ~ .", cleveland) == found("cad ~ .", cleveland.data) == set()


@pytest.mark.parametrize("seed", range(5))
def test_no_false_alarm_on_skew_counts_and_true_zeros(seed):
    rng, n = np.random.default_rng(seed), 2000
    data = {
        "y": rng.random(n) < 0.3,
        "crp": rng.lognormal(1, 1.2, n),
        "pack_years": rng.gamma(2, 12, n).round() * (rng.random(n) < 0.4),
        "age": rng.normal(72, 11, n).clip(18, 99).round(),
        "change": rng.normal(0, 4, n).round(),
        "stage": rng.choice(["stage I", "stage II", "stage III"], n, p=[0.6, 0.38, 0.02]),
    }
    assert found("y ~ .", data) == set()
    assert found("y ~ .", pd.DataFrame(data)[["y", "stage"]]) == set()


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (spoil("chol", 0), ("zero-as-missing", "chol")),
        (spoil("trestbps", 999), ("code-as-missing", "trestbps")),
        (spoil("oldpeak", -9), ("code-as-missing", "oldpeak")),
        (lambda d: d.assign(nyha=[9, *[1, 2] * 150, 3, 4]), ("code-as-missing", "nyha")),
        (spoil("thalach", 1500, 1), ("outliers", "thalach")),
        (spoil("chol", "<100", 1), ("non-numeric", "chol")),
        (spoil("sex", "Male"), ("similar-levels", "sex")),
        (spoil("sex", "femal", 1), ("similar-levels", "sex")),
        (spoil("age", np.nan, 40), ("missing", "age")),
        (lambda d: d.assign(age=d["age"].mask((d["cad"] == "yes") & (d.index < 100))), ("missing-by-outcome", "age")),
        (lambda d: d.assign(site="A"), ("constant", "site")),
        (lambda d: pd.concat((d, d.head(1))), ("duplicate-rows",)),
        (lambda d: d.assign(patient_id=[5, *range(1, 303)]), ("duplicate-ids", "patient_id")),
        (lambda d: d.assign(mmol=(d["chol"] / 38.67).round(1)), ("redundant", "chol", "mmol")),
        (lambda d: d.assign(pain=d["cp"].astype(str).str.upper()), ("redundant", "cp", "pain")),
        (lambda d: d.assign(stent=(d["cad"] == "yes") ^ (d.index < 5)), ("leakage", "stent")),
        (lambda d: d.head(60), ("few-events", "cad")),
    ],
)
def test_each_fault_is_found(cleveland, damage, expected):
    assert expected in found("cad ~ .", damage(cleveland.data))


def test_a_row_that_is_odd_only_in_combination(rng):
    height = rng.normal(170, 9, 500)
    span = np.append(190, height[1:] + rng.normal(0, 4, 499))
    assert ("multivariate-outliers", "height", "span") in found(
        "~ .", {"height": np.append(152, height[1:]), "span": span}
    )


def test_one_contrary_predictor_is_not_a_reversed_outcome(cleveland):
    assert found("cad ~ .", cleveland.declare("age", direction="negative")) == {("unexpected-direction", "age")}


def test_missingness_by_variable_outcome_and_pattern(cleveland):
    audit = cs.audit("cad ~ .", cleveland)
    assert audit.tidy().set_index("variable").loc["ca", ["missing", "missing_event", "missing_no_event"]].tolist() == [
        4,
        1,
        3,
    ]
    assert audit.patterns().reset_index().to_numpy().tolist() == [
        [297, False, False],
        [4, True, False],
        [2, False, True],
    ]


@needs_shared
@pytest.mark.parametrize("hospital", ["switzerland", "va"])
def test_unmeasured_cholesterol(hospital, cleveland):
    for book in ((), cleveland.codebook):
        assert ("zero-as-missing", "chol") in found(
            "num > 0 ~ .", cs.read_data(SHARED / f"data/uci-heart/processed.{hospital}.data", names=UCI, codebook=book)
        )


@needs_shared
def test_the_recoded_copy():
    book = {name: {"direction": "positive"} for name in ("age", "sex", "exang", "oldpeak")}
    book |= {
        "thalach": {"direction": "negative"},
        "ca": {"range": (0, 3), "direction": "positive"},
        "thal": {"range": (1, 3)},
    }
    expected = {("reversed-outcome", "target"), ("duplicate-rows",), ("out-of-range", "ca"), ("out-of-range", "thal")}
    assert found("target ~ .", cs.read_data(SHARED / "data/cleveland-recoded.csv", codebook=book)) == expected
