import pytest

import cardiostat as cs

MODEL = "cad ~ age + sex + cp + thalach + exang + oldpeak"


def lines(table):
    return [" ".join(line.split()) for line in table.to_text().splitlines()]


def test_edits_leave_the_original(cleveland):
    table = cs.table1("~ age + chol + sex | cad", cleveland).table()
    edited = (
        table.with_caption("Baseline")
        .rename({"age": "Age at entry", "yes": "Cases", "Coronary artery disease": "Angiogram"})
        .footnote("Fasting.", row="chol")
        .footnote("All patients.", column="Overall")
        .bold_p(0.01)
    )
    text = edited.to_markdown()
    assert all(x in text for x in ("**Baseline**", "| Age at entry |", "Angiogram: Cases<br>N = 139", "Fasting."))
    assert text.count("**\\<0.001**") == 2
    assert "**0.137**" not in text
    assert "Baseline" not in table.to_markdown()
    with pytest.raises(cs.OptionError, match="Did you mean 'Overall'"):
        table.rename({"overal": "All"})


def test_merged_rows_are_joined_by_name(cleveland):
    first, second = cs.glm("cad ~ age + sex", cleveland), cs.glm("exang ~ thal + sex", cleveland)
    merged = cs.merge_tables({"Disease": first, "Angina": second})
    assert [row.key[0] for row in merged.rows] == ["thal"] * 4 + ["age"] + ["sex"] * 3
    assert merged.inline("male", "Angina") == second.inline("sex")
    assert merged.inline("male", "Disease") == first.inline("sex")


def test_stacked_parts_keep_their_own_sizes(cleveland):
    parts = {sex: cs.table1("~ age | cad", cleveland.exclude(f'sex != "{sex}"')) for sex in ("female", "male")}
    assert {"female N = 97 N = 72 N = 25", "male N = 206 N = 92 N = 114"} <= set(lines(cs.stack_tables(parts)))
    with pytest.raises(cs.OptionError, match="same columns"):
        cs.stack_tables([parts["male"], cs.glm("cad ~ age", cleveland)])


def test_inline(cleveland):
    """The odds ratios, d and the t-test are R's."""
    t2 = cs.table2(MODEL, cleveland)
    assert t2.inline("sex", style="jama") == "OR 5.44 (95% CI 2.58 to 11.43; P<.001)"
    assert t2.inline("cp", "asymptomatic", style="lancet") == "OR 8·62 (95% CI 2·69–27·62; p=0·0003)"
    assert t2.inline("sex", "crude").startswith("OR 3.57 ")
    assert cs.cohens_d("thalach ~ cad", cleveland).inline().endswith("0.92 (95% CI 0.68 to 1.15)")
    assert cs.t_test("age ~ cad", cleveland).inline(style="nejm").endswith("−4.04 (95% CI −6.01 to −2.07; P<0.001)")
    assert cs.table1("~ age | cad", cleveland).inline("age", "yes") == "56.6 (7.9)"
    assert (
        cs.diagnostic_accuracy("cad ~ exang", cleveland).inline("sensitivity").startswith("Sensitivity 54.7% (95% CI")
    )
    with pytest.raises(cs.OptionError, match="Add the level"):
        t2.inline("cp")
    with pytest.raises(cs.OptionError, match="Did you mean 'sex'"):
        t2.inline("sexe")


def test_inline_metrics(cleveland):
    result = cs.compare_models("cad ~ .", cleveland, models=["logistic", "knn"])
    assert result.inline("knn", "auc").startswith(f"AUC {result.estimate('knn'):.3f} (95% CI ")
    assert result.differences().inline("auc").startswith("difference in AUC ")
