from r_values import agree, cases, cohort, run


@cases("models", "glm")
def test_glm(case):
    fit, expected = run(case), case["expected"]
    tidy = fit.tidy()
    if "term" in expected:
        spelt = [[term.upper().replace(" ", "") for term in terms] for terms in (tidy["term"], expected["term"])]
        assert spelt[0] == spelt[1]
    for name, values in expected["tidy"].items():
        agree(tidy[name], values, name)
    for name, value in expected.get("glance", {}).items():
        agree(fit.glance()[name], value, name)
    if "predict" in expected:
        agree(fit.predict(cohort(case["data"]).data.head(8)), expected["predict"], "predict")


@cases("models", "table2")
def test_table2(case):
    tidy = run(case).tidy()
    for model, expected in case["expected"].items():
        rows = tidy[tidy["model"] == model]
        agree(rows.loc[rows["estimate"].isna(), "p_value"], expected.pop("global", []), "global p")
        for name, values in expected.items():
            agree(rows.loc[rows["conf_low"].notna(), name], values, f"{model} {name}")
