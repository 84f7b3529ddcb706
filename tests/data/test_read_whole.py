"""Every patient is read once, and nothing else is read as one. All files here are simulated."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

import cardiostat as cs

HEADER = ["id", "site", "age", "sbp"]
PATIENTS = [[f"P{i}", "north" if i < 12 else "south", 41 + i * 7 % 30, 110.5 + i * 11 % 50] for i in range(24)]


def as_text(rows, separator=","):
    return "".join(separator.join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)


def codes(cohort):
    return [finding.code for finding in cohort.findings]


def sums(rows):
    return [sum(row[place] for row in rows) for place in (2, 3)]


def means(rows):
    return [round(total / len(rows), 2) for total in sums(rows)]


NORTH, SOUTH = PATIENTS[:12], PATIENTS[12:]
LAYOUTS = {
    "subtotals": [*NORTH, ["Subtotal", None, *sums(NORTH)], *SOUTH, ["Subtotal", None, *sums(SOUTH)]],
    "stale subtotals": [*NORTH, ["Sub-total north", None, 1, 2], *SOUTH],
    "as Excel groups": [
        *(*NORTH, [None, "north Total", *sums(NORTH)]),
        *(*SOUTH, [None, "south Total", *sums(SOUTH)]),
        [None, "Grand Total", *sums(PATIENTS)],
    ],
    "means by site": [*NORTH, ["Mean", "north", *means(NORTH)], *SOUTH, ["Mean", "south", *means(SOUTH)]],
    "German": [*NORTH, ["Zwischensumme", None, *sums(NORTH)], *SOUTH],
    "unlabelled sum": [*PATIENTS, [None, None, *sums(PATIENTS)]],
    "one unlabelled sum": [*PATIENTS, [None, None, None, sums(PATIENTS)[1]]],
    "unlabelled subtotals": [*NORTH, [None, None, *sums(NORTH)], *SOUTH, [None, "south", *sums(SOUTH)]],
    "unlabelled mean": [*PATIENTS, [None, None, *means(PATIENTS)]],
    "sum and mean": [*PATIENTS, [None, None, *sums(PATIENTS)], [None, None, *means(PATIENTS)]],
    "rounded means": [*PATIENTS, [None, None, *(round(mean, 1) for mean in means(PATIENTS))]],
    "one average": [*PATIENTS, [None, None, None, sums(PATIENTS)[1] / 24]],
    "statistics": [*NORTH, ["Mean", None, 55, 130], ["St dev", None, 9.1, 14], ["N", None, 12, 12], *SOUTH],
    "headings": [["Cases", None, None, None], *NORTH, ["Controls", None, None, None], *SOUTH],
    "total on top": [["Total", None, *sums(PATIENTS)], *PATIENTS],
    "units": [[None, "-", "years", "mmHg"], *PATIENTS],
    "units with dashes": [["-", "-", "-", "$"], *PATIENTS],
    "rarer units": [["–", "–", "[-]", "10^9/L"], *PATIENTS],
    "dashes alone": [["-", "-", "-", "-"], *PATIENTS],
    "a rule": [["---"] * 4, *NORTH, ["-----"] * 4, *SOUTH],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", ["csv", "german", "xlsx"])
def test_sums_and_units_are_no_patients(read, write_workbook, layout, form):
    rows = [HEADER, *LAYOUTS[layout]]
    if form == "xlsx":
        cohort = cs.read_data(write_workbook(rows))
    else:
        cohort = read(as_text(rows) if form == "csv" else as_text(rows, ";").replace(".", ","))
    assert cohort.data.to_numpy().tolist() == PATIENTS


def test_a_sum_is_found_by_arithmetic_alone_and_its_row_is_named(read):
    rows = [row[2:] for row in PATIENTS]
    cohort = read(as_text([HEADER[2:], *rows[:12], sums(NORTH), *rows[12:], sums(SOUTH), sums(PATIENTS)]))
    assert cohort.data.to_numpy().tolist() == rows
    assert "rows 14, 27 and 28 of 'cohort.csv'" in cohort.findings[0].message


def test_totals_where_patients_have_no_identifier(read):
    north, south = ([row[1:] for row in rows] for rows in (NORTH, SOUTH))
    means_of_south = [["Mean", *means(SOUTH)], ["SD", 9.1, 14], ["Max", 70, 159.5]]
    rows = [*north, ["north Total", *sums(NORTH)], *south, *means_of_south, ["Subtotal", 999, 2999], *north]
    assert read(as_text([HEADER[1:], *rows])).data.to_numpy().tolist() == [*north, *south, *north]


def test_a_sum_that_takes_in_the_identifiers(read):
    frame = pd.DataFrame([[number, *row[2:]] for number, row in enumerate(PATIENTS, 1)], columns=["id", "age", "sbp"])
    assert len(read(pd.concat([frame, frame.sum().to_frame().T]).to_csv(index=False))) == 24


@pytest.mark.parametrize(
    "content",
    [
        "id,operation,smoker,age\n1,Hemi,yes,60\n2,Hemi,no,70\n3,Total hip,,65\n4,Hemi,no,80\n5,Total hip,yes,72\n",
        "sex,gastrectomy,age\nf,Partial,50\nm,Subtotal,60\n,Subtotal,55\nm,Partial,71\n",
        "patient,age,sbp\nAnn Lee,50,120\nSum Wong,61,130\nMax,70,140\nBo Wu,44,150\n",
        "test,value\n" + "HDL,50\nLDL,120\nTotal cholesterol,170\n" * 20,
        "test_id,value,unit\n" + "HDL,50,mg\nLDL,120,mg\nTotal cholesterol,200,mg\n" * 20,
        "patient_id,test,value\n" + "".join(f"{i},HDL,50\n{i},LDL,120\n{i},Total,170\n" for i in range(20)),
    ],
)
def test_a_level_called_total_is_a_patients(read, content):
    assert len(read(content)) == content.count("\n") - 1


def test_subtotals_in_a_long_file(read):
    block = [[i, 40 + i % 37, 110 + i % 53] for i in range(50_000)]
    total = ["Subtotal", sum(row[1] for row in block), sum(row[2] for row in block)]
    cohort = read(as_text([["id", "age", "sbp"], *block, total, *block, total, *block]))
    assert (len(cohort), cohort["age"].max(), cohort["id"].max()) == (150_000, 76, 49_999)


@pytest.mark.parametrize("seed", range(30))
def test_no_patient_is_taken_for_a_sum(read, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"operation": rng.choice(["Total", "Subtotal", "Partial", "Average", None], 200)})
    frame = frame.assign(
        stents=rng.poisson(0.6, 200), cost=rng.lognormal(2, 2, 200).round(), age=rng.integers(55, 66, 200)
    )
    frame[["stroke", "angina"]] = rng.random((200, 2)) < 0.2
    frame = frame.astype({"stroke": int, "angina": int}).assign(id=np.where(rng.random(200) < 0.1, None, range(200)))
    kept = frame[["age", *rng.permutation(frame.columns.drop("age"))[: 1 + seed % 6]]]
    assert len(read(kept.to_csv(index=False))) == 200


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("rows", [30, 90_000])
@pytest.mark.parametrize("notes", [('"crushing pain', "5'10\""), ('"', '"'), ('"crushing pain', "none")])
def test_a_stray_quote_is_refused_with_its_line(read, separator, rows, notes):
    note_of = {rows - 20: notes[0], rows - 5: notes[1]}
    content = as_text(
        [["id", "age", "note"], *([i, 50 + i % 30, note_of.get(i, "none")] for i in range(rows))], separator
    )
    with pytest.raises(cs.FileError, match=f"Line {rows - 18} .* quotation mark"):
        read(content)


def test_ditto_marks_among_words_alone(read):
    with pytest.raises(cs.FileError, match=r"Line 3 .* quotation mark"):
        read('ward,sex\nCCU,F\n",M\n",F\nICU,M\n')


def test_a_note_of_several_lines_is_one_cell(read):
    note = "Pain, at rest, 3 days\nNo dyspnoea, no oedema, no syncope\n\n2, maybe, 3 attacks"
    frame = pd.DataFrame({"id": range(1, 9), "age": range(50, 58), "note": [note + "." * i for i in range(8)]})
    assert read(frame.to_csv(index=False))["note"].tolist() == frame["note"].tolist()


def test_a_ditto_mark_takes_the_value_above(write_workbook):
    cohort = cs.read_data(write_workbook([["arm", "dose"], ["stent", 5], ['"', "〃"], ['"', 10], ["bypass", '"']]))
    assert cohort.data.to_numpy().tolist() == [["stent", 5], ["stent", 5], ["stent", 10], ["bypass", 10]]
    assert "rows 2 and 3" in cohort.codebook["arm"].findings[0].message


@pytest.mark.parametrize("rows", [4, 24])
@pytest.mark.parametrize("header", ["id,site,age,sbp", ",site,age,sbp", '"",site,age,sbp', "site,age,sbp"])
@pytest.mark.parametrize("last", ["25", "25,sou", "25,south,6", "25,south,6\n"])
def test_text_that_is_cut_short_is_refused(read, header, rows, last):
    body = as_text([[number, *row[1:]] for number, row in enumerate(PATIENTS[:rows], 1)])
    with pytest.raises(cs.FileError, match=f"cut short: its last row, in line {rows + 2}"):
        read(f"{header}\n{body}{last}")


@pytest.mark.parametrize("last", ["70,", "70,Norm"])
def test_a_cut_inside_the_last_cell(read, last):
    content = "age,cath\n" + "50,Normal\n61,Cad\n" * 15 + last
    assert "may be cut short: it stops, with no line end, at a cell in row 32" in read(content).findings[0].message
    assert read(content + "\n").findings == read(content.replace(last, "70,Cad") + "\x1a").findings == ()


def test_a_long_file_that_is_cut_short(read):
    with pytest.raises(cs.FileError, match="cut short"):
        read("id,age,chol,sex\n" + "1,50,210,1\n" * 120_000 + "2,61")


def test_a_file_of_words_with_an_unnamed_first_column(read):
    assert read(",sex,pain\n1,male,typical\n2,female,none\n3,male,atypical\n").data.shape == (3, 3)


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_that_is_cut_short(read, tmp_path, rng, version):
    frame = pd.DataFrame(rng.normal(size=(300, 7)), columns=list("abcdefg"))
    pyreadstat.write_xport(frame, tmp_path / "whole.xpt", file_format_version=version)
    whole = (tmp_path / "whole.xpt").read_bytes()
    assert len(read(whole, "cohort.xpt")) == 300
    for size in (10_003, len(whole) - 80, len(whole) - 56):
        with pytest.raises(cs.FileError, match="cut short"):
            read(whole[:size], "cohort.xpt")
    with pytest.raises(cs.FileError, match="several data sets"):
        read(whole + whole[240:], "cohort.xpt")


def test_a_comma_is_thousands_only_where_something_shows_it(read, write_workbook):
    content = 'age,ddimer\n50,"1,849"\n61,"2,015"\n'
    with pytest.raises(cs.FileError, match="decimals or thousands"):
        read(content)
    assert read(content, decimal=",")["ddimer"].tolist() == [1.849, 2.015]
    assert read(content + '70,"0,512"\n')["ddimer"][0] == 1.849
    assert read(content + "70,512\n71,860\n")["ddimer"][0] == 1849
    on_trust = read(content.replace("61", "61.5"))
    assert (on_trust["ddimer"][0], on_trust.codebook["ddimer"].findings[0].code) == (1849, "thousands-mark")
    workbook = write_workbook([["age", "ddimer"], [50, 1.2], [61, "1,849"], [70, 2.4]])
    with pytest.raises(cs.FileError, match="decimals or thousands"):
        cs.read_data(workbook)
    assert cs.read_data(workbook, decimal=",")["ddimer"].tolist() == [1.2, 1.849, 2.4]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((encoding, ["Ж", "М"]) for encoding in ("utf-8", "utf-8-sig", "utf-16")),  # noqa: RUF001
        ("utf-8", ["女", "男"]),
        ("cp1252", ["décédé", "vivant"]),
        ("cp1252", ["œdème", "“où”"]),
        ("utf-16-le", ["décédé", "vivant"]),
    ],
)
def test_short_words_in_any_alphabet(read, encoding, words):
    content = as_text([["age", "state"], *([40 + i % 50, words[i % 2]] for i in range(200))], ";")
    cohort = read(content.encode(encoding))
    assert (list(cohort.data), cohort["state"][:2].tolist()) == (["age", "state"], words)


def test_windows_text_in_a_transport_file(read, tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"state": ["dXcXdX", "vivant"]}), tmp_path / "ascii.xpt")
    content = (tmp_path / "ascii.xpt").read_bytes().replace(b"dXcXdX", "décédé".encode("cp1252"))
    assert read(content, "cohort.xpt")["state"].tolist() == ["décédé", "vivant"]


def test_merged_cells_hold_for_all_that_they_cover(write_workbook):
    rows = [[], [None, "crp", "ldl"], [None, 1.5, 3.1], [None, 2.5, 3.2], [], [None, 3.5, 3.3], [None, None, None]]
    merges = [("A1:A2", "arm"), ("B1:C1", "Laboratory"), ("A3:A4", "stent"), ("A5:C5", "Second year")]
    cohort = cs.read_data(write_workbook(rows, [*merges, ("A6:A7", "bypass"), ("B7:C7", 0.5)]))
    assert list(cohort.data) == ["arm", "crp", "ldl"]
    expected = [["stent", 1.5, 3.1], ["stent", 2.5, 3.2], ["bypass", 3.5, 3.3], ["bypass", 0.5, 0.5]]
    assert cohort.data.to_numpy().tolist() == expected
    assert [finding.message[-20:] for finding in cohort.findings[-2:]] == [f"row {x} of the sheet)." for x in (5, 7)]


def test_a_row_that_is_merged_throughout_is_one_patient(write_workbook):
    rows = [["age", "sbp"], [], [], [], [50, 120.5]]
    assert cs.read_data(write_workbook(rows, [("A2:A4", 80), ("B2:B4", 150)]))["age"].tolist() == [80, 50]


def test_names_that_repeat_under_groups_take_the_groups_name(write_workbook):
    rows = [[], [None, "BP", "EF", "BP", "EF"], [1, 120, 55, 180, 60], [2, 130, 50, 170, 45]]
    path = write_workbook(rows, [("A1:A2", "id"), ("B1:C1", "Rest"), ("D1:E1", "Peak")])
    assert list(cs.read_data(path).data) == ["id", "Rest BP", "Rest EF", "Peak BP", "Peak EF"]


def test_redcaps_labels_of_several_forms(read):
    cohort = read("Record ID,Age,Complete?,LVEF,Complete?\n1,50,Complete,55,Incomplete\n2,61,Complete,40,Complete\n")
    assert list(cohort.data) == ["Record ID", "Age", "Complete? 1", "LVEF", "Complete? 2"]


def test_merged_cells_and_durations_in_open_document(tmp_path):
    def word(text, span=""):
        return f'<table:table-cell office:value-type="string" {span}><text:p>{text}</text:p></table:table-cell>'

    def hours(count):
        return f'<table:table-cell office:value-type="time" office:time-value="PT{count:02}H00M00S"/>'

    rows = [
        word("arm") + word("stay"),
        word("stent", 'table:number-rows-spanned="2"') + hours(2),
        "<table:covered-table-cell/>" + hours(26),
        word("bypass") + hours(150),
    ]
    spaces = " ".join(f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table", "text"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "cohort.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="A">{table}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    cohort = cs.read_data(tmp_path / "cohort.ods")
    assert cohort["arm"].tolist() == ["stent", "stent", "bypass"]
    assert (cohort["stay"] / pd.Timedelta(hours=1)).tolist() == [2, 26, 150]


@pytest.mark.parametrize("evidence", ["gaps", "age", "age once", "visit"])
@pytest.mark.parametrize("source", ["file", "frame"])
def test_an_identifier_on_first_rows_alone(read, rng, evidence, source):
    visits = np.full(40, 3) if evidence == "gaps" else rng.integers(1, 4, 40)
    patient = np.repeat(np.arange(40), visits)
    whole = pd.DataFrame({"patient_id": patient + 100, "sbp": rng.normal(130, 15, len(patient)).round(1)})
    whole["ill"] = rng.integers(0, 2, len(patient))
    if evidence == "age":
        whole["age"] = rng.integers(40, 80, 40)[patient]
    if evidence == "age once":
        whole["age"] = np.where(whole["patient_id"].duplicated(), np.nan, rng.integers(40, 80, len(patient)))
    if evidence == "visit":
        whole["visit"] = whole.groupby("patient_id").cumcount()
    typed = whole.assign(patient_id=whole["patient_id"].mask(whole["patient_id"].duplicated()))
    data = read(typed.to_csv(index=False)) if source == "file" else typed
    pd.testing.assert_frame_equal(
        cs.glm("ill ~ sbp", data).tidy(), cs.glm("ill ~ sbp + cluster(patient_id)", whole).tidy()
    )
    assert "identifier-filled" in codes(cs.audit("~ sbp", data))
    assert typed["patient_id"].hasnans


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6])
def test_identifiers_that_are_simply_missing_stay_so(cleveland, rng, share):
    data = cleveland.data.sort_values("age").assign(id=np.where(rng.random(303) < share, np.nan, np.arange(303)))
    data.iloc[0, -1] = 0
    assert cs.Cohort(data)["id"].isna().sum() == data["id"].isna().sum()


def test_rows_of_other_ages_are_other_patients(rng):
    matched = cs.Cohort({"mrn": [x for case in range(40) for x in (case + 100, None)], "age": rng.integers(40, 80, 80)})
    assert matched["mrn"].isna().sum() == 40
    assert "missing-ids" in codes(cs.audit("~ age", matched))


def test_broken_formulas_are_named(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "cohort.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["age", 50, 61, 70])
        sheet.write_column(0, 1, ["bmi", 21.5, None, 30.25])
        sheet.write_formula(2, 1, "=1/0", None, "#DIV/0!")
    for cohort in (cs.read_data(tmp_path / "cohort.xlsx"), read("age,bmi\n50,21.5\n61,#DIV/0!\n70,30.25\n")):
        assert cohort["bmi"].dropna().tolist() == [21.5, 30.25]
        assert "#DIV/0! in row 2" in cs.table1("~ bmi", cohort).findings[0].message


def test_a_late_error_among_decimal_commas(read):
    cohort = read("age;bmi\n" + "50;21,5\n61;30,25\n" * 300_000 + "70;#WERT!\n")
    assert (cohort["bmi"].mean(), cohort.codebook["bmi"].findings[0].code) == (25.875, "formula-error")


def test_formulas_that_were_never_calculated(write_workbook, tmp_path):
    rows = [["kg", "lb", "stroke"], *([60 + i, f"=A{i + 2}*2.2" if i > 1 else 140, 0] for i in range(5))]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "other.xlsx")
    for path in (write_workbook(rows), tmp_path / "other.xlsx"):
        cohort = cs.read_data(path)
        assert (cohort.findings[0].variables, cohort["lb"].count(), cohort["stroke"].count()) == (("lb",), 2, 5)


def test_a_parquet_folder_keeps_every_column_and_type(tmp_path):
    pd.DataFrame({"age": [50, 61], "ward": [1, 2], "ldl": [None, None]}).to_parquet(tmp_path / "2.parquet")
    later = pd.DataFrame({"id": range(7, 9), "age": [70.5, 44.5], "ward": ["3a", "1"], "ldl": [3.1, 4.2]})
    later.set_index("id").to_parquet(tmp_path / "10.parquet")
    (tmp_path / "README.txt").write_text("Two years")
    cohort = cs.read_data(tmp_path)
    assert (cohort["age"].tolist(), cohort["id"].tolist()[2:]) == ([50, 61, 70.5, 44.5], [7, 8])
    assert (cohort["ward"].tolist(), cohort["ldl"].count()) == (["1", "2", "3a", "1"], 2)
    assert cohort.findings[0].variables == ("id",)
    formula = "~ age + ldl"
    pd.testing.assert_frame_equal(cs.table1(formula, tmp_path).tidy(), cs.table1(formula, cohort).tidy())


def test_parquet_files_of_unlike_types(tmp_path):
    pd.DataFrame({"hba1c": np.float32([5.7, 6.1]), "ill": [True, False]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"hba1c": [5.7, 6.3], "ill": [1.0, 0.0]}).to_parquet(tmp_path / "b.parquet")
    assert cs.read_data(tmp_path).data.to_numpy().tolist() == [[5.7, 1], [6.1, 0], [5.7, 1], [6.3, 0]]


def test_partition_values_keep_their_zeros_and_their_order(tmp_path):
    frame = pd.DataFrame({"site": ["007", "010", "002"] * 6, "month": [10, 2, 1] * 6, "age": np.arange(18) + 50.5})
    frame.to_parquet(tmp_path / "cohort", partition_cols=["site", "month"])
    book = cs.read_data(tmp_path / "cohort").codebook
    assert (book["site"].levels, book["month"].levels) == (("002", "007", "010"), ("1", "2", "10"))
    formula = "~ age + month | site"
    pd.testing.assert_frame_equal(cs.table1(formula, tmp_path / "cohort").tidy(), cs.table1(formula, frame).tidy())
