import numpy as np
import pytest
from r_values import agree, cases, cohort, hospital, needs_shared, run

import cardiostat as cs

LIMITS = ["estimate", "conf_low", "conf_high"]


@cases("prediction", "roc")
def test_roc(case):
    agree(run(case).tidy()[LIMITS], case["expected"])


@cases("prediction", "roc_test")
def test_roc_test(case):
    result, expected = run(case), case["expected"]
    agree(
        [result.estimate, result.statistic, result.p_value], [expected[x] for x in ("estimate", "statistic", "p_value")]
    )
    if expected["limits"]:
        agree(result.conf_int, expected["limits"])


@cases("prediction", "validate")
def test_optimism_on_the_samples_of_rms(case):
    fit = cs.glm(case["formula"], cohort(case["data"]))
    used, counts = fit.predict().index.to_numpy(), (np.array(list(text), int) for text in case["expected"]["counts"])
    samples = [(used.repeat(own), used[own == 0]) for own in counts]
    details = cs.validate(fit, resamples=samples).details()
    for metric, expected in case["expected"]["indices"].items():
        agree(details.loc[metric, [*details.columns[:5], "rms_low", "rms_high"]], expected, metric, atol=2e-6)


@cases("prediction", "external")
@pytest.mark.parametrize("fit", [cs.glm, cs.fit_model])
def test_external_validation(case, fit):
    data = cohort("cleveland").data
    found = cs.validate(fit(case["formula"], data[:180]), newdata=data[180:]).tidy().set_index("metric")
    for metric, expected in case["expected"].items():
        agree(found.loc[metric, LIMITS[: np.size(expected)]], expected, metric)


@cases("prediction", "sample_size")
def test_sample_size(case):
    assert cs.sample_size(**case["options"]).tidy()["n"].tolist() == case["expected"]


@cases("prediction", "sample_size_auc")
def test_sample_size_from_an_auc(case):
    """pmsampsize finds R² by simulation, and we by quadrature."""
    agree(cs.sample_size(**case["options"]).glance()["n"], case["expected"], rtol=0.015)


@needs_shared
@pytest.mark.parametrize(
    ("file", "n", "expected"),
    [
        ("reprocessed.hungarian.data", 293, [0.8791, 0.8351, 0.9230, 0.9186, -0.4143]),
        ("processed.va.data", 144, [0.7298, 0.6302, 0.8295, 0.5454, -0.0689]),
        ("processed.switzerland.data", 117, [0.7385, 0.5428, 0.9343, 0.5547, 2.5301]),
    ],
)
def test_the_other_hospitals(cleveland, file, n, expected):
    fit = cs.glm("cad ~ age + sex + cp + thalach + exang + oldpeak", cleveland)
    result = cs.validate(fit, newdata=hospital(file))
    found = result.tidy().set_index("metric")
    ours = [*found.loc["auc", LIMITS], *found.loc[["calibration_slope", "calibration_intercept"], "estimate"]]
    assert result.glance()["n"][0] == n
    assert ours == pytest.approx(expected, abs=5.1e-5)
