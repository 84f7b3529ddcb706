import re

import numpy as np
import pytest
from scipy import linalg

import cardiostat as cs
from cardiostat.core.disclosure import to_hide
from cardiostat.tables.layout import lay_out

STYLE = cs.style(hide_below=5)


def body(result):
    return {line.cells[0].text: [cell.text for cell in line.cells[1:]] for line in lay_out(result.table(STYLE)).lines}


@pytest.mark.parametrize("seed", range(60))
def test_no_small_cell_follows_from_the_sums(seed):
    rng = np.random.default_rng(seed)
    inner = rng.geometric(0.08, rng.integers(2, 6, 2)) - 1
    counts = np.column_stack((inner.sum(axis=1), inner))
    hidden, small = to_hide(counts, 5), (counts > 0) & (counts < 5)
    rows, columns = np.nonzero(hidden)
    sums = [(rows == row) * np.where(columns == 0, -1, 1) for row in range(len(counts))]
    sums += [columns == column for column in range(counts.shape[1])]
    assert hidden[small].all()
    assert hidden.any() == small.any()
    if small.any():
        assert (np.abs(linalg.null_space(np.array(sums, float))).sum(axis=1) > 1e-9).all()


def test_table_1(cleveland):
    rows = body(cs.table1("~ sex + restecg + thal | cad", cleveland))
    assert rows["Sex: male"][:2] == ["206 (68.0%)", "92 (56.1%)"]
    assert rows["ST-T abnormality"][:3] == rows["Missing, n"][:3] == ["‡"] * 3
    assert rows["Resting ECG"][3:] == ["‡", "‡"]
    assert rows["reversible defect"][:3] == ["117 (‡)", "28 (‡)", "89 (‡)"]


def test_a_small_group_takes_another_with_it(cleveland):
    layout = lay_out(cs.table1("~ age | restecg", cleveland).table(STYLE))
    assert [head.text[-3:] for head in layout.headers[1:5]] == ["303", "151", "(‡)", "(‡)"]
    assert [cell.text for cell in layout.lines[0].cells[3:5]] == ["‡", "‡"]


def test_effects_and_their_plot(cleveland):
    result = cs.table2("cad ~ sex + restecg", cleveland)
    rows = body(result)
    assert rows["male"][0] == "114/206"
    assert set(rows["ST-T abnormality"] + rows["LV hypertrophy"]) == {"‡"}
    (picture,) = [block for block in cs.report(result.plot(), style=STYLE).blocks if hasattr(block, "figure")]
    assert not any("ST-T" in text.get_text() for text in picture.figure.axes[0].texts)
    with pytest.raises(cs.OptionError, match="hidden"):
        result.inline("restecg", "LV hypertrophy", style=STYLE)


def test_flow_and_findings(cleveland):
    data = cleveland.exclude("age < 35", reason="Young").exclude("age > 70", reason="Old")
    assert body(data.flow()) == {
        "Assessed": ["", "‡"],
        "Young": ["‡", "300"],
        "Old": ["6", "294"],
        "Included": ["", "294"],
    }
    text = repr(cs.report(data.flow(), cs.glm("cad ~ thal", data), style=STYLE))
    assert not re.search(r"\b(303|2 of)\b", text)


def test_a_figure_that_cannot_hide_is_refused(cleveland):
    with pytest.raises(cs.OptionError, match="count under 5"):
        cs.report(cs.plot_bars("~ restecg | cad", cleveland), style=STYLE)


@pytest.mark.parametrize("join", [cs.merge_tables, cs.stack_tables])
def test_joining_keeps_the_limit_of_any_part(join):
    d = cs.datasets.cleveland()
    joined = join({"a": cs.table1("~ age | cad", d), "b": cs.table1("~ restecg | cad", d).table(STYLE)})
    assert "4 (1.3%)" not in joined.to_text()


def test_e_values_hide_what_their_table_hides():
    text = cs.e_value(cs.table2("cad ~ restecg + age", cs.datasets.cleveland())).table(STYLE).to_text()
    assert "3.73" not in text
    assert "1.05 (1.02 to 1.08)" in text


def test_a_finding_gives_no_size_of_a_small_group():
    d = {"x": np.arange(41) * 1.5, "g": ["a"] * 20 + ["b"] * 20 + ["c"]}
    assert "n=1" in repr(table := cs.table1("~ x | g", d))
    assert "n=1" not in table.table(STYLE).to_text()


RARE = {
    "sbp": np.linspace(100, 180, 300),
    "rare": [1, 0] * 2 + [0] * 296,
    "ill": [0, 1, 1] * 100,
    "days": np.arange(300) % 47 + 1.5,
}
OF_A_RARE_GROUP = {
    **dict.fromkeys(("t_test", "wilcox_test", "cohens_d", "oneway_test", "kruskal_test", "cor_test"), "sbp ~ rare"),
    **dict.fromkeys(("chisq_test", "fisher_test", "cramers_v", "mcnemar_test", "rank_features"), "ill ~ rare"),
    **dict.fromkeys(("glm", "roc", "two_by_two"), "ill ~ rare"),
    **dict.fromkeys(("survdiff", "survfit", "incidence_rate", "coxph"), "Surv(days, ill) ~ rare"),
    "roc_test": "rare ~ sbp + days",
}


@pytest.mark.parametrize("function", OF_A_RARE_GROUP)
def test_a_test_of_a_small_group_shows_no_number(function):
    result = getattr(cs, function)(OF_A_RARE_GROUP[function], RARE)
    assert not re.search(r"\d", str(list(body(result).values())))
    assert not re.search(r"\d\.\d", "".join(note.text for note in lay_out(result.table(STYLE)).footnotes))
    assert "‡" not in result.table(cs.style(hide_below=1)).to_text()


def test_only_the_rows_that_rest_on_a_small_group_are_hidden():
    for result in (cs.rank_features("ill ~ rare + sbp", RARE), cs.anova(cs.glm("ill ~ rare + sbp", RARE))):
        assert "‡" in body(result)["rare"]
        assert "‡" not in body(result)["sbp"]
    assert body(cs.fit_model("ill ~ rare + sbp", RARE))["rare"] == ["‡"]


def test_a_group_is_counted_in_patients():
    data = RARE | {"patient_id": np.arange(300) // 10, "arm": ["new"] * 20 + ["old"] * 280}
    assert body(cs.table1("~ sbp | arm", data))["sbp"][1:3] == ["‡", "‡"]
    assert set(body(cs.t_test("sbp ~ arm", data))["new − old"]) == {"‡"}


def test_a_report_survives_figures_that_it_must_leave_out():
    text = repr(cs.analyze("rare ~ sbp + ill", RARE, style=STYLE))
    assert "A forest plot could not be computed" in text
    assert not re.search(r"\b(2|298) (patients|had|\()", text)


def test_the_cells_of_an_interaction_do_not_follow_by_subtraction(cleveland):
    """Of 35 women with non-anginal pain, 1 has the disease."""
    rows = body(cs.glm("cad ~ sex * cp + age", cleveland))
    assert {label for label, cells in rows.items() if re.search(r"\d", str(cells))} == {"Age, per 1 year"}


def test_a_small_group_written_as_an_amount():
    assert set(body(cs.glm("ill ~ I(rare) + sbp", RARE))["rare"]) == {"‡"}


def test_an_smd_does_not_give_away_a_small_count_of_missing_values(cleveland):
    assert body(cs.table1("~ thal | cad", cleveland))["Thallium scan"][3:] == ["‡", "‡"]


@pytest.mark.parametrize("plot", [cs.plot_histogram, cs.plot_swarm])
def test_figures_of_single_patients_are_refused(cleveland, plot, tmp_path):
    with pytest.raises(cs.OptionError, match="count under 5"):
        plot("chol ~ cad", cleveland).save(tmp_path / "figure.svg", style=STYLE)


def test_a_summary_does_not_call_a_hidden_effect_absent():
    data = RARE | {"sign": [0, 1, 1] * 99 + [1, 0, 0]}
    assert "The odds ratios that rest on a small count are hidden" in " ".join(
        repr(cs.analyze("ill ~ sign + days", data, style=STYLE)).split()
    )


def test_a_median_that_is_not_reached_is_hidden_too():
    result = cs.survfit("Surv(days, rare) ~ ill", RARE)
    assert "Not reached" in repr(result)
    assert "Not reached" not in result.table(STYLE).to_text()
