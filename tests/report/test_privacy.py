"""No saved document holds what one patient's cell says. The cohort is simulated."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import cardiostat as cs
from cardiostat.cli.advice import in_shell_terms

PATIENTS = 100
# Every planted text has ZQX in it. Dates and numbers cannot, so they are listed.
PLANTED = re.compile(r"zqx|13/01/40|1940-01-13|19400113|98,?765|4,?123,?456,?789", re.IGNORECASE)


def letters(number):
    return "".join(chr(97 + int(digit)) for digit in f"{number:03}")


def planted_cohort(rows_a_patient):
    rng = np.random.default_rng(3)
    born = pd.date_range("1940-01-13", periods=PATIENTS, freq="41D")
    frame = pd.DataFrame(
        {
            "patient_id": [f"ZQX{number:03}" for number in range(PATIENTS)],
            "who": [f"Zqx{letters(number)} Zqxson" for number in range(PATIENTS)],
            "surname": [f"Zqx{letters(number % 30)}" for number in range(PATIENTS)],
            "nhs_number": 4_123_456_789 + 7919 * np.arange(PATIENTS),
            "born": born.strftime("%d/%m/%y"),
            "birth_iso": born.strftime("%Y-%m-%d"),
            "v7": born.strftime("%Y%m%d").astype(int),
            "seen": (born + pd.Timedelta(days=29_000)).strftime("%Y-%m-%d").astype(object),
            "history": [f"ZQX told us a long story, number {number}" for number in range(PATIENTS)],
            "age": rng.integers(40, 85, PATIENTS),
            "weight": rng.normal(80, 10, PATIENTS).round(1),
            "troponin": rng.lognormal(size=PATIENTS).round(2).astype(object),
            "smoker": rng.choice(["yes", "no"], PATIENTS).astype(object),
            "pain": rng.choice(["typical", "atypical", "none"], PATIENTS).astype(object),
            "valve": rng.choice(["mild", "severe"], PATIENTS).astype(object),
            "problems": "none",
            "comments": None,
            "other": None,
            "ill": rng.integers(0, 2, PATIENTS),
        }
    ).astype({"problems": object})
    frame.loc[5, "troponin"] = "haemolysed, ZQX"
    frame.loc[6, "seen"] = "ask ZQX"
    frame.loc[7, "smoker"] = "ZQXSMOKER"
    frame.loc[8, "pain"] = "none, says his wife ZQX"
    frame.loc[9, "valve"] = "see letter from Dr ZQX"
    frame.loc[10, "weight"] = 98765
    frame.loc[11:16, "comments"] = ["ZQX", "zqx", "ZQX rang", "refused", "refused", "refused"]
    frame.loc[17, "other"] = "Zqx"
    frame.loc[20:32, "problems"] = [f"fell at ZQX street {number}" for number in range(13)]
    visits = frame.loc[frame.index.repeat(rows_a_patient)].reset_index(drop=True)
    return visits.assign(sbp=rng.normal(130, 15, len(visits)).round())


def contents(path):
    if not zipfile.is_zipfile(path):
        return re.sub(r"base64,[^\"]+", "", path.read_text(encoding="utf-8"))
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))


@pytest.mark.parametrize(("rows_a_patient", "suffix"), [(1, "csv"), (3, "csv"), (3, "xlsx")])
def test_no_planted_cell_is_in_any_saved_report(tmp_path, rows_a_patient, suffix):
    frame, source = planted_cohort(rows_a_patient), tmp_path / f"cohort.{suffix}"
    lines = [
        ["Exported by ZQX"],
        list(frame),
        *frame.to_numpy().tolist(),
        [],
        ["Withdrawn: ZQX"],
        ["Total", *[None] * 8, 1],
    ]
    sheet = pd.DataFrame([line + [None] * (frame.shape[1] - len(line)) for line in lines])
    write = sheet.to_csv if suffix == "csv" else sheet.to_excel
    write(source, index=False, header=False)
    cohort = cs.read_data(
        source, codebook={"valve": {"levels": ["mild", "severe"]}, **{name: {} for name in frame if name != "valve"}}
    )
    assert len(cohort) == len(frame)
    cleaned = cohort.exclude("patient_id == 'ZQX099'").recode("troponin", {"haemolysed, ZQX": None})
    cleaned = cleaned.recode("pain", {"atypical": "typical"}).derive(copy="smoker")

    analysis = cs.analyze("ill ~ . + troponin", cohort, workers=1)
    table, bars = cs.table1("~ . | ill", cleaned), cs.plot_bars("~ smoker + pain + valve", cleaned)
    others = [
        cleaned.flow(),
        cs.audit("ill ~ .", cleaned),
        cs.table2("ill ~ smoker + pain", cleaned),
        cleaned.codebook.table(),
    ]
    written = [analysis.reworded(in_shell_terms).save(tmp_path / f"analysis.{x}") for x in ("html", "docx")]
    written += [cs.report(table, *others).save(tmp_path / f"report.{x}") for x in ("html", "docx", "tex")]
    written += [table.save(tmp_path / f"table.{x}") for x in ("xlsx", "csv", "md", "txt")]
    written.append(bars.save(tmp_path / "bars.svg"))
    for path in written:
        found = PLANTED.search(text := contents(path))
        assert not found, f"{path.name}: {text[max(0, found.start() - 80) : found.end() + 40]}"
    assert not PLANTED.search(repr(analysis.findings))
    drawn = [block.figure for block in analysis.blocks if hasattr(block, "figure")]
    assert drawn
    assert not any(PLANTED.search(text.get_text()) for figure in drawn for axes in figure.axes for text in axes.texts)


def test_a_document_names_the_row_and_the_terminal_shows_the_cell():
    frame = planted_cohort(1)
    messages = " ".join(finding.message for finding in cs.audit("ill ~ .", frame).findings)
    assert "'troponin' should hold numbers, but has text of 15 characters in row 6" in messages
    assert "'weight' has 1 value far above the rest (row 11)" in messages
    with pytest.raises(cs.DataError, match="haemolysed, ZQX"):
        cs.table1("~ troponin", frame)


def test_a_remark_is_still_counted_kept_and_can_be_named_or_shown():
    cohort = cs.Cohort(planted_cohort(1)).exclude("age > 200")
    assert cs.table1("~ pain", cohort).inline("pain", "(remark in row 9)") == "1 (1.0%)"
    assert cohort["pain"][8] == "none, says his wife ZQX"
    assert (
        cs.table1("~ I(pain == 'none, says his wife ZQX')", cohort).tidy().query("stat == 'count'")["value"].min() == 1
    )
    assert "ZQX" in repr(cs.table1("~ pain", cohort.declare("pain", levels=cohort.codebook["pain"].levels)))
    assert cs.fit_model("ill ~ pain", cohort).predict(cohort).notna().all()


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        (["White", "Black", "Asian"], "American Indian or Alaska Native"),
        (["male", "female"], "Prefer not to say"),
        (["yes", "no"], "Unknown"),
        (["CHF", "COPD", "Coma"], "Cirrhosis"),
        (["Lung cancer", "Heart failure"], "Colon cancer"),
        (["0-5", "5-10"], "10-100"),
        (["STEMI", "NSTEMI"], "Unstable angina"),
        (["No", "Yes"], "Prediabetes"),
        (["None", "Mild"], "Moderate to severe"),
        (["I", "II"], "Stage 3b"),
        (["aspirin", "statin"], "aspirin, statin"),
    ],
)
def test_a_rare_level_is_no_remark(common, rare):
    assert rare in repr(cs.table1("~ x", {"x": [*common * 20, rare]}))


@pytest.mark.parametrize("name", ["name", "patient_name", "v1"])
def test_names_are_no_levels_without_an_identifier_either(name):
    data = {name: planted_cohort(4)["who"], "age": np.arange(400) / 7}
    assert "Zqx" not in repr(cs.table1("~ .", data))


@pytest.mark.parametrize("rows", [6, 20])
@pytest.mark.parametrize("remarks", [["Mrs Zqx is HIV positive"], ["ask Zqx"] * 2, ["Zqx 07700 900123"]])
def test_a_remark_among_long_levels(rows, remarks):
    levels = ["Myocardial infarction", "Unstable Angina Pectoris, type 2"] * rows
    assert "Zqx" not in repr(cs.table1("~ diagnosis", {"diagnosis": [*levels, *remarks]}))


def test_names_are_known_by_the_patient_wherever_the_identifier_is(tmp_path):
    frame = planted_cohort(5).head(120).assign(v1=lambda d: d["surname"])[["patient_id", "nhs_number", "v1", "sbp"]]
    frame.to_parquet(tmp_path / "cohort.parquet")
    by_registry = frame.drop(columns="patient_id").rename(columns={"nhs_number": "registry_no"})
    for data in (frame.drop(columns="nhs_number").set_index("patient_id"), by_registry, tmp_path / "cohort.parquet"):
        assert "Zqx" not in repr(cs.table1("~ .", data))


def test_a_few_names_among_empty_cells():
    spouses = [f"Zqx{letters(number % 5)} Zqxson" for number in range(6)]
    assert "Zqx" not in repr(cs.table1("~ .", {"spouse": [*spouses, *[None] * 94], "age": np.arange(100) / 7}))


@pytest.mark.parametrize("name", ["mobile", "address", "name", "notes_available"])
def test_a_category_is_not_known_by_its_name_alone(name):
    assert "Aided" in repr(cs.table1("~ .", {name: [*["Aided", "Bedbound"] * 20, "Independent"]}))


def test_a_flag_called_participant_is_no_identifier():
    wards = [f"Ward {letter}" for letter in "ABCDEFGHIJ"]
    assert "Ward J" in repr(cs.table1("~ v1", {"participant": [0, 1] * 50, "v1": wards * 10}))
