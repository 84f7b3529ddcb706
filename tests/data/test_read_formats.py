from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from r_values import SHARED, needs_shared

import cardiostat as cs

FORMATS = SHARED / "data/formats"


def known(cohort, name):
    return cohort[name].dropna().tolist()


@pytest.fixture
def workbook(tmp_path):
    sheets = {
        "Notes": [["Valve study"]],
        "Patients": [
            ["Valve study"],
            [],
            ["id", "crp", "smoker", "seen", "fasting", "creat"],
            ["001", 4.5, "Yes", date(2020, 3, 1), True, 1.125],
            [],
            ["002", "3,9", "yes ", None, False, "NA"],
            ["003", "NA", "no", date(2020, 12, 25), True, 2.215],
            ["004", 1.234, "yes", date(2021, 1, 2), True],
        ],
        "Visits": [["id", "ef"], ["001", 55], ["002", 40]],
        "Planned": [["id", "ef"]],
    }
    with xlsxwriter.Workbook(tmp_path / "cohort.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return tmp_path / "cohort.xlsx"


def test_a_workbook_as_people_keep_it(workbook):
    cohort = cs.read_data(workbook)
    assert list(cohort.data) == ["id", "crp", "smoker", "seen", "fasting", "creat"]
    assert known(cohort, "creat") == [1.125, 2.215]
    assert (known(cohort, "id")[0], known(cohort, "crp")) == ("001", [4.5, 3.9, 1.234])
    assert (cohort.codebook["smoker"].levels, cohort.codebook["fasting"].known_event()) == (("no", "yes"), "True")
    assert known(cohort, "seen")[0] == pd.Timestamp("2020-03-01")
    assert "'Visits'" in cohort.findings[-1].message


def test_choosing_a_sheet(workbook):
    assert (
        known(cs.read_data(workbook, sheet="visits"), "ef") == known(cs.read_data(workbook, sheet=3), "ef") == [55, 40]
    )
    with pytest.raises(cs.FileError, match="no rows of data"):
        cs.read_data(workbook, sheet="Planned")
    with pytest.raises(cs.FileError, match="no sheet 'Labs'"):
        cs.read_data(workbook, sheet="Labs")


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame(
        {"sbp": [120, 135, 999, 150, 128, 141], "smoking": [1, 2, 3, 1, 9, 2], "sex": ["F", "M", "", "F", "M", "F"]}
    )
    pyreadstat.write_sav(
        frame.assign(pulse=frame["sbp"]),
        tmp_path / "cohort.sav",
        column_labels={"sbp": "Systolic pressure"},
        variable_value_labels={
            **{name: {999: "Not measured"} for name in ("sbp", "pulse")},
            "smoking": {3: "Current", 1: "Never", 2: "Former", 9: "Refused"},
        },
        missing_ranges={"sbp": [{"lo": 900, "hi": 999}], "smoking": [9]},
    )
    cohort = cs.read_data(tmp_path / "cohort.sav")
    book = cohort.codebook
    assert (cohort["sbp"].mean(), book["sbp"].label, book["sbp"].missing) == (
        134.8,
        "Systolic pressure",
        ("900 to 999",),
    )
    assert (book["smoking"].levels, cohort["sex"].isna().sum()) == (("Never", "Former", "Current"), 1)
    assert "999 ('Not measured')" in book["pulse"].findings[0].message
    again = cs.read_data(
        tmp_path / "cohort.sav",
        codebook=book.update("smoking", levels=["Current", "Former", "Never"]).save(tmp_path / "book.csv"),
    )
    assert known(again, "smoking") == known(cohort, "smoking")
    assert again.codebook["smoking"].levels[0] == "Current"


def test_stata_codes_that_share_a_label_stay_apart(tmp_path):
    labels = {"cause": {1: "Cardiac", 2: "Other", 3: "Other"}}
    pyreadstat.write_dta(pd.DataFrame({"cause": [1, 2, 3, 1]}), tmp_path / "cohort.dta", variable_value_labels=labels)
    cohort = cs.read_data(tmp_path / "cohort.dta")
    assert known(cohort, "cause") == ["Cardiac", "Other (2)", "Other (3)", "Cardiac"]
    assert "codes 2 and 3 share the label 'Other'" in cs.table1("~ cause", cohort).findings[0].message


def test_sas_transport_zeros(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"event": [0.0, 1, 0], "sex": ["F", "M", "M"]}), tmp_path / "cohort.xpt")
    cohort = cs.read_data(tmp_path / "cohort.xpt")
    assert (known(cohort, "event"), known(cohort, "sex")) == ([0, 1, 0], ["F", "M", "M"])


def test_parquet_polars_and_arrow(cleveland, tmp_path):
    data = cleveland.data[["age", "cp", "cad"]]
    data.to_parquet(tmp_path / "cohort.parquet")
    for form in (cs.read_data(tmp_path / "cohort.parquet"), pa.table(data)):
        pd.testing.assert_frame_equal(cs.table1("~ . | cad", form).tidy(), cs.table1("~ . | cad", data).tidy())
    polars = pl.DataFrame({"sex": pl.Series(["m", "f", None], dtype=pl.Categorical), "age": [50, None, 61]})
    assert cs.Cohort(polars).codebook["sex"].levels == ("f", "m")


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta", "sas7bdat", "xpt", "parquet", "csv.gz"])
@pytest.mark.parametrize("content", [b"", b"age,sex\n50,f\n" * 100])
def test_a_file_that_is_not_what_its_suffix_says(tmp_path, suffix, content):
    (tmp_path / f"cohort.{suffix}").write_bytes(content)
    with pytest.raises(cs.FileError, match=f"cohort.{suffix}"):
        cs.read_data(tmp_path / f"cohort.{suffix}")


@needs_shared
@pytest.mark.parametrize(
    "name", ["sample.sav", "sample.zsav", "sample.dta", "sample.sas7bdat", "sample.xpt", "sample_missing.sav"]
)
def test_pyreadstats_samples(name):
    cohort, text = cs.read_data(FORMATS / name), cs.read_data(FORMATS / "sample.csv")
    for column in ("mynum", "mydate", "dtime"):
        # pandas 2 parses no date before 1677, so the text file's column stays text there.
        plain = float if column == "mynum" else pd.Timestamp
        assert known(cohort, column) == list(map(plain, known(text, column)))
    if "sas" not in name and "xpt" not in name:
        assert known(cohort, "myord") == ["low", "medium", "high", "low", "low"]


@needs_shared
def test_special_missing_values_and_the_sas_catalogue():
    for name in ("missing_test.dta", "missing_test.sas7bdat"):
        assert cs.read_data(FORMATS / name).data.count().tolist() == [0] * 8 + [1]
    cohort = cs.read_data(FORMATS / "test_data_win.sas7bdat", catalog=FORMATS / "test_formats_win.sas7bcat")
    assert cohort.data.astype(str).equals(cs.read_data(FORMATS / "sas_formatted.csv").data.astype(str))
    assert all(len(cs.read_data(file).codebook) for file in FORMATS.iterdir() if file.suffix != ".sas7bcat")
