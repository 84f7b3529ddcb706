import numpy as np
import pytest
from r_values import agree, cohort, needs_shared, r_default, shared_case
from sklearn.metrics import roc_auc_score

import cardiostat as cs

FORMULA = "cad ~ age + sex + exang + oldpeak"


def test_a_recipe_is_refitted_as_a_fixed_design_is(cleveland):
    batched = cs.validate(cs.glm(FORMULA, cleveland), resamples=30).details()
    one_by_one = cs.validate(cs.recipe(FORMULA).step_normalize(), cleveland, resamples=30).details()
    np.testing.assert_allclose(batched, one_by_one, atol=1e-5)


def test_workers_change_nothing(cleveland):
    found = [cs.validate(cs.glm(FORMULA, cleveland), resamples=120, workers=n).tidy() for n in (None, 1, 2)]
    assert found[0].equals(found[1])
    assert found[0].equals(found[2])


def test_a_penalty_lessens_the_need_to_shrink(cleveland):
    data = cleveland.data[:120]
    fits = cs.glm("cad ~ . - restecg - ca", data), cs.glm("cad ~ . - restecg - ca", data, method="firth")
    plain, firth = (cs.validate(fit, resamples=20).estimate("calibration_slope") for fit in fits)
    assert plain < firth < 1


def test_a_fit_can_be_cross_validated(cleveland):
    ours = cs.validate(cs.glm(FORMULA, cleveland), resamples=cs.vfold(5)).tidy()
    assert ours.equals(cs.compare_models(FORMULA, cleveland, models="logistic", resamples=cs.vfold(5)).tidy())


def test_the_event_is_the_same_in_new_patients(cleveland):
    data = cleveland.data.assign(cath=np.where(cleveland["cad"] == "yes", "Cad", "Normal"))
    model = cs.fit_model("cath ~ oldpeak", data[:200], event="Cad")
    assert cs.validate(model, newdata=data[200:]).estimate("logistic") > 0.65
    with pytest.raises(cs.DataError, match="'Unknown'"):
        cs.validate(model, newdata=data[200:].assign(cath="Unknown"))
    with pytest.raises(cs.OptionError, match="must not be chosen on new patients"):
        cs.validate(model, newdata=data[200:], threshold="youden")


@needs_shared
def test_the_shared_cases():
    labelled, rare = shared_case("auc-text-labels"), shared_case("rare-outcome-folds")
    assert cs.roc("status ~ risk", labelled["data"], event="case").estimate == pytest.approx(labelled["right"]["auc"])
    with pytest.raises(cs.DataError, match="3 events cannot fill 5 folds"):
        cs.compare_models("event ~ age", rare["data"], resamples=cs.vfold(5))
    small = shared_case("svc-probability")["data"]
    assert "Platt" in cs.compare_models("event ~ age", small, models="svm", resamples=cs.vfold(3)).methods()
    for model, scale in (("forest", "probability"), ("boosting", "log odds")):
        result = cs.explain("event ~ age", small, model=model, method="shap")
        assert (result.values.shape, result.scale) == ((16, 1), scale)


def test_the_corrected_calibration_curve_is_that_of_rms():
    data = cohort("drawn").derive(y="abs(x - 5.7) + z / 2 > 3.2")
    result, expected = cs.validate(cs.glm("y ~ x + z", data)), r_default("calibration")
    curve = result.calibration()
    agree(curve["predicted"], expected["predicted"], rtol=1e-5)
    agree(curve["apparent"], np.clip(expected["apparent"], 0, 1), rtol=1e-4, atol=1e-5)
    agree(curve["estimate"], np.clip(expected["estimate"], 0, 1), atol=0.02)  # the bootstrap samples differ
    drawn = {line.get_label(): line.get_ydata() for line in result.plot().axes[0].get_lines()}
    agree(drawn["Corrected for optimism"], curve["estimate"])


def test_a_subgroups_auc_compares_all_its_patients(cleveland):
    models = cs.compare_models("cad ~ age + sex + thalach", cleveland, models="logistic")
    held = models.predictions().set_index("row").join(cleveland["cp"])
    expected = [roc_auc_score(part["y"], part["risk"]) for _, part in held.groupby("cp", observed=True)]
    agree(models.subgroups("cp", metrics=["auc"]).tidy()["estimate"], expected)


def test_separation_gives_no_calibration(rng):
    x = rng.normal(size=80)
    data = {"x": x, "noise": rng.normal(size=80), "y": x > 0}
    for result in (cs.validate(cs.glm("y ~ x + noise", data)), cs.compare_models("y ~ .", data, models="logistic")):
        assert result.tidy().query("metric.str.startswith('calibration')")["estimate"].isna().all()
