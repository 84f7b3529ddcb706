import cardiostat as cs


def covered(report, title):
    (table,) = [own for own in report.checklists if own.caption.startswith(title)]
    return {row.key[0]: row.cells[2].parts[0] for row in table.rows}


def test_methods_say_what_ran(cleveland):
    t1, t2 = cs.table1("~ age + restecg | cad", cleveland), cs.table2("cad ~ sex + thal", cleveland, adjust=["age"])
    models = cs.compare_models("cad ~ .", cleveland, models="logistic", resamples=cs.vfold(5), seed=77)
    text = cs.report(t1.table().bold_p(), t2.plot(), models).methods()
    for expected in (
        "Welch's t-test",
        "Fisher's exact",
        "age",
        "5-fold",
        "seed 77",
        "imputation",
        cs.__version__,
    ):
        assert expected in text
    assert text.count("The event is cad = yes") == 1
    assert "Fisher" not in cs.report(cs.table1("~ age | cad", cleveland)).methods()


def test_two_events_are_each_named(cleveland):
    text = cs.report(cs.glm("cad ~ age", cleveland), cs.glm("exang ~ age", cleveland)).methods().split("\n\n")
    assert "cad = yes" in text[0]
    assert "exang = yes" in text[1]


def test_checklists_follow_the_results(cleveland):
    t1 = cs.table1("~ age | cad", cleveland)
    assert [table.caption for table in cs.report(t1).checklists] == ["STROBE items"]
    assert not cs.report(t1, checklists=False).checklists
    report = cs.report(cleveland.flow().plot(), t1, cs.validate("cad ~ age", cleveland, resamples=10))
    strobe, tripod = covered(report, "STROBE"), covered(report, "TRIPOD")
    assert (strobe["13"], strobe["14a, b"], strobe["16"]) == ("Figure 1", "Table 1", "")
    assert (tripod["23a"], tripod["10"]) == ("Table 2", "")


def test_one_style_reaches_tables_figures_and_phrases(cleveland):
    t2 = cs.table2("cad ~ sex", cleveland)
    figure = t2.plot()
    report = cs.report(t2, figure, t2.inline("sex"), style="lancet")
    assert repr(report).count("2·10–6·07") >= 2
    assert any("2·10–6·07" in text.get_text() for text in report.blocks[1].figure.axes[0].texts)
    assert any("2.10 to 6.07" in text.get_text() for text in figure.axes[0].texts)
