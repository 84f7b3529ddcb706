import pytest

import cardiostat as cs


def test_reference_rows_and_counts(two_by_two):
    tidy = cs.table2("event ~ exposed", two_by_two).tidy().query("model == 'crude'")
    assert tidy[["level", "events", "n"]].to_numpy().tolist() == [["0", 5, 20], ["1", 12, 20]]
    assert tidy["estimate"].tolist() == pytest.approx([1, 4.5])


def test_crude_uses_the_adjusted_models_rows(cleveland):
    crude = cs.table2("cad ~ age + ca", cleveland, per={"age": 10}).tidy().iloc[0]
    alone = cs.glm("cad ~ age", cleveland.data.dropna(subset="ca")).tidy(exponentiate=True).iloc[1]
    assert (crude.n, crude.estimate, crude.conf_low) == pytest.approx((299, alone.estimate**10, alone.conf_low**10))


def test_a_named_adjustment_set(cleveland):
    tidy = cs.table2("cad ~ chol + thalach + age", cleveland, adjust=["age", "sex"]).tidy().query("model == 'adjusted'")
    for name, estimate in zip(tidy["variable"], tidy["estimate"], strict=True):
        assert estimate == pytest.approx(
            cs.glm(f"cad ~ {name} + age + sex", cleveland).tidy(exponentiate=True)["estimate"][1]
        )
    assert set(cs.table2("cad ~ .", cleveland, adjust=[]).tidy()["model"]) == {"crude"}


def test_a_small_unit_does_not_print_as_one(cleveland):
    assert "1.003 (0.999 to 1.008)" in repr(cs.table2("cad ~ chol", cleveland))


@pytest.mark.parametrize("per", [{"agee": 10}, {"age": 0}, {"age": "decade"}, {"sex": 2}])
def test_a_wrong_unit_is_refused(cleveland, per):
    with pytest.raises(cs.OptionError, match="per="):
        cs.table2("cad ~ age + sex", cleveland, per=per)
