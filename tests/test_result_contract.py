"""What holds for every result."""

import contextlib
import io
import pickle
import re

import pandas as pd
import pytest

import cardiostat as cs
from cardiostat.tables.layout import lay_out

TEST = "estimate conf_low conf_high statistic df p_value n method"
EFFECTS = "variable level model estimate conf_low conf_high p_value n events"
METRICS = "model metric estimate conf_low conf_high"
IMPORTANCE = "variable importance conf_low conf_high cohens_d rank"
COEFFICIENTS = "term variable level estimate std_error conf_low conf_high p_value"
MEASURES = f"measure {TEST}"
RESULTS = {
    "subgroups": (lambda d: cs.subgroups("cad ~ exang + age", d, by=["sex", "thal"]), EFFECTS),
    "model_table": (lambda d: cs.model_table(cs.glm("cad ~ age", d), cs.glm("cad ~ thal", d)), EFFECTS),
    "anova": (lambda d: cs.anova(cs.glm("cad ~ rcs(age, 3) * sex", d)), "term statistic df p_value n method"),
    "curve": (lambda d: cs.glm("cad ~ ns(age, 3) * sex", d).curve("age"), "value estimate conf_low conf_high"),
    "check_model": (lambda d: cs.check_model(cs.glm("cad ~ .", d)), "check term value df p_value ok"),
    "e_value": (
        lambda d: cs.e_value(cs.table2("cad ~ age + cp", d)),
        "variable level estimate conf_low conf_high e_value e_value_limit",
    ),
    "two_by_two": (lambda d: cs.two_by_two("cad ~ sex", d), MEASURES),
    "mantelhaen_test": (lambda d: cs.mantelhaen_test("cad ~ sex | restecg", d), MEASURES),
    "diagnostic_accuracy": (lambda d: cs.diagnostic_accuracy("cad ~ exang", d), MEASURES),
    "audit": (
        lambda d: cs.audit("cad ~ .", d),
        "variable kind n missing missing_event missing_no_event p_missing distinct min max outliers",
    ),
    "flow": (lambda d: cs.Cohort(d).exclude("ca > 2").flow(), "reason excluded unknown remaining"),
    "table1": (lambda d: cs.table1("~ . | cad", d), "variable level group stat value method"),
    "rank_features": (
        lambda d: cs.rank_features("cad ~ .", d),
        "variable level score conf_low conf_high p_value q_value n rank",
    ),
    "glm": (
        lambda d: cs.glm("cad ~ ns(age, 3) + sex * cp", d),
        COEFFICIENTS,
    ),
    "table2": (lambda d: cs.table2("cad ~ age * sex + thal", d), EFFECTS),
    "compare_models": (
        lambda d: cs.compare_models("cad ~ .", d, models=["logistic"]),
        METRICS,
    ),
    "differences": (
        lambda d: cs.compare_models("cad ~ .", d, models=["logistic", "tree"], expert="exang").differences(),
        "model reference metric estimate conf_low conf_high p_value",
    ),
    "performance by subgroup": (
        lambda d: cs.compare_models("cad ~ .", d, models="logistic").subgroups(["restecg", "thal"]),
        f"{METRICS} variable level n events",
    ),
    "validate": (lambda d: cs.validate("cad ~ age + thal", d, resamples=20), METRICS),
    "external validation": (lambda d: cs.validate(cs.glm("cad ~ age + ca", d[:200]), newdata=d[200:]), METRICS),
    "select_features": (lambda d: cs.select_features("cad ~ .", d, k=2, nested=True), "variable selected step score"),
    "frequency": (
        lambda d: cs.select_features("cad ~ .", d, method="jmim", k=3).frequency(),
        "variable folds share selected",
    ),
    "size curve": (lambda d: cs.select_features("cad ~ .", d, method="auc").curve(), "size estimate std_error chosen"),
    "coxph": (lambda d: cs.coxph("Surv(age, cad) ~ sex + thal", d), COEFFICIENTS),
    "cox_zph": (lambda d: cs.cox_zph(cs.coxph("Surv(age, cad) ~ sex + thal", d)), "term statistic df p_value"),
    "survfit": (
        lambda d: cs.survfit("Surv(age, cad) ~ restecg", d, times=[50, 90]),
        "group time n_risk n_event estimate conf_low conf_high",
    ),
    "survdiff": (lambda d: cs.survdiff("Surv(age, cad) ~ sex", d), TEST),
    "incidence_rate": (
        lambda d: cs.incidence_rate("Surv(age, cad) ~ sex", d),
        "group n events time estimate conf_low conf_high",
    ),
    "mice": (lambda d: cs.mice(d, m=2, iterations=2), "variable missing method"),
    "pooled": (lambda d: cs.glm("cad ~ thal", cs.mice(d, m=3, iterations=2)), f"{COEFFICIENTS} df fmi"),
    "weighted table1": (
        lambda d: cs.table1("~ . | cad", cs.svydesign(d, weights="age")),
        "variable level group stat value method",
    ),
    "balance": (lambda d: cs.propensity_weights("exang ~ age + thal", d).balance(), "variable before after"),
    "fit_model": (lambda d: cs.fit_model("cad ~ .", d), "term variable estimate"),
    "permutation": (lambda d: cs.explain("cad ~ age + thal", d), IMPORTANCE),
    "shap": (lambda d: cs.explain("cad ~ .", d, method="shap"), IMPORTANCE),
    "sample_size": (lambda d: cs.sample_size(parameters=9, prevalence=0.2), "criterion n events events_per_parameter"),
    **{
        name: (lambda d, name=name, formula=formula: getattr(cs, name)(formula, d), TEST)
        for formula, names in {
            "age ~ cad": "t_test wilcox_test cohens_d hedges_g",
            "age ~ thal": "oneway_test kruskal_test",
            "exang ~ cad": "chisq_test fisher_test cramers_v mcnemar_test",
            "age ~ chol": "cor_test",
            "cad ~ age": "roc",
            "cad ~ age + chol": "roc_test",
        }.items()
        for name in names.split()
    },
}


@pytest.mark.parametrize("name", RESULTS)
def test_contract(name, cleveland, tmp_path):
    analyse, columns = RESULTS[name]
    data = cleveland.data.copy()
    result = analyse(data)
    pd.testing.assert_frame_equal(data, cleveland.data)
    assert isinstance(result, cs.Result)
    assert list(result.tidy().columns) == columns.split()
    pd.testing.assert_frame_equal(result.tidy(), analyse(data).tidy())
    assert len(result.glance()) == 1
    assert result.methods().endswith(".")
    assert all(
        isinstance(finding, cs.Finding) and finding.message in " ".join(repr(result).split())
        for finding in result.findings
    )
    for text in (repr(result), result._repr_html_(), result.table().to_markdown()):
        assert not re.search(r"\b(nan|None|inf)\b", text)
    assert result.save(tmp_path / "result.docx").stat().st_size > 0
    if hasattr(result, "plot"):
        assert result.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", [name for name in RESULTS if name != "sample_size"])
def test_under_a_limit_that_every_group_falls_below_no_number_shows(name, cleveland):
    result, style = RESULTS[name][0](cleveland.data), cs.style(hide_below=1000)
    layout = lay_out(result.table(style))
    cells = {cell.text for line in layout.lines for cell in line.cells[1:]}
    assert not [text for text in cells if re.search(r"[1-9]", text) and not re.fullmatch(r"\d+ levels|\d+th", text)]
    assert not re.search(r"\b(139|164)\b|(AUC is|p =|p <) \d", repr(cs.report(result, style=style)))
    if hasattr(result, "plot") and name not in ("flow", "mice"):  # the one hides its counts, the other shows no patient
        with pytest.raises(cs.OptionError, match="count under 1000"):
            cs.report(result.plot(), style=style)


@pytest.mark.parametrize("encoding", ["cp1252", "cp850", "ascii"])
def test_results_print_on_any_stream(cleveland, encoding):
    data = cleveland.cut("age", [50, 65]).declare("sex", label="Giới tính ♀")
    table = cs.table1("~ age + sex + thal | cad", data)
    results = [table, table.table("lancet"), cs.report(table, "χ²"), data, cs.t_test("chol ~ cad", data), data.flow()]
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    with contextlib.redirect_stdout(stream):
        print(*results, cs.Finding("too-few", (), "χ² ≥ 4"), cs.recipe("cad ~ β"), sep="\n")
        printed, exact = repr(table).splitlines(), table.table().to_text()
    assert "≥65" in exact
    assert next(line for line in printed if ">=65" in line).index("41 (") == next(
        x for x in printed if "<50" in x
    ).index("87 (")


def test_report_stays_a_function_once_its_package_is_imported():
    import cardiostat.report.document

    assert cs.report is not cardiostat.analyze
    assert callable(cs.report)


def test_the_package_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(cs)) is cs
