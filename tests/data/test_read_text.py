import gzip

import numpy as np
import pandas as pd
import pytest

import cardiostat as cs

CLEAN = "id,crp,smoker,valve\n001,4.5,yes,None\n002,1250.25,no,Mild\n003,,yes,None\n004,0.9,yes,\n005,7,no,Mild\n"
EXPECTED = {
    "id": ["001", "002", "003", "004", "005"],
    "crp": [4.5, 1250.25, None, 0.9, 7],
    "smoker": ["yes", "no", "yes", "yes", "no"],
    "valve": ["None", "Mild", "None", None, "Mild"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


def cells(cohort):
    return {name: [None if pd.isna(value) else value for value in series] for name, series in cohort.data.items()}


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",,", ",?,").replace(",\n", ",NA\n").replace(",", "  "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("1250.25", '"1,250.25"'),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Valve study, 2024\n\n" + CLEAN,
    "padded title": "Valve study;;;\nExported;2024;;\n;;;\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "groups above": ",Laboratory,History,History\n" + CLEAN,
    "units row": f"{HEADER}\n,mg/L,,\n{BODY}",
    "units in cells": CLEAN.replace("4.5", "4.5%").replace("25,", "25 %,").replace(".9", ".9%").replace(",7", ",7%"),
    "blank rows": CLEAN.replace("003", ",,,\n\n  \n003") + ",,,\n",
    "header again": CLEAN.replace("003", f"{HEADER}\n003"),
    "totals": CLEAN + "Total,1262.65,,\n\nSource: the valve registry\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("004,0.9,yes", "004,0.9,YES"),
    **{
        f"missing as {gap}": CLEAN.replace(",,", f",{gap},").replace(",\n", f",{gap}\n")
        for gap in ("NA", "?", ".", "#N/A", " n/a ")
    },
    "dash among numbers": CLEAN.replace(",,", ",-,"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(read, form):
    assert cells(read(FORMS[form])) == EXPECTED


def test_gzip_and_no_header(read):
    assert cells(read(gzip.compress(BODY.encode()), "cohort.csv.gz", names=HEADER.split(","))) == EXPECTED


def test_windows_text(read):
    assert list(read("créatinine µmol/L,âge\n80,51\n95,62\n".encode("cp1252")).data) == ["créatinine µmol/L", "âge"]


def test_utf8_whose_only_sign_is_a_minus(read, rng):
    values = rng.normal(size=60).round(1)
    content = "sex,change\n" + "".join(f"female,{value}\n" for value in values)
    assert cells(read(content.replace("-", "−")))["change"] == values.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_large_file_whose_first_accent_comes_late(read, encoding):
    cohort = read(("age,town\n" + "50,Lyon-Villeurbanne\n" * 250_000 + "61,Orléans\n").encode(encoding))
    assert cohort.codebook["town"].levels[1] == "Orléans"
    assert cohort["age"].max() == 61


def test_codes_survive_however_late_their_zeros_come(read):
    assert cells(read("id,icd9\n1,410.10\n2,410.1\n"))["icd9"] == ["410.10", "410.1"]
    late = "note,cause\n" + '"a, b",410.1\n' * 5000 + '"a, b",038.9\n'
    assert read(late).codebook["cause"].levels == ("038.9", "410.1")


def test_genotypes_are_not_spellings(read):
    assert read("snp\nAA\nAa\naa\nAA\n").codebook["snp"].levels == ("aa", "Aa", "AA")


def test_r_row_names(read):
    assert list(read('"age" "sex"\n"1" 50 "f"\n"2" 61 "m"\n"4" 47 "m"\n', "cohort.txt").data) == [
        "row_id",
        "age",
        "sex",
    ]


@pytest.mark.parametrize(
    "dates",
    [
        "2020-03-01|2020-12-25",
        "01/03/2020|25/12/2020",
        "3/1/2020|12/25/2020",
        "01.03.2020|25.12.2020",
        "1 Mar 2020|25-Dec-2020",
    ],
)
def test_dates(read, dates):
    assert cells(read("seen\n" + dates.replace("|", "\n")))["seen"] == [
        pd.Timestamp("2020-03-01"),
        pd.Timestamp("2020-12-25"),
    ]


def test_day_and_month_are_never_guessed(read):
    cohort = read("seen,age\n01/03/2020,50\n02/04/2020,61\n")
    assert (
        "row 1 has the form '##/##/####', which could start with the day" in cohort.codebook["seen"].findings[0].message
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("age,sex\n", "no rows of data"),
        (np.random.default_rng(0).bytes(5000), "is not text"),
        (BODY, "no header"),
        ("63,1,145\n67,<1,160\n41,0,120\n50,1,130\n", "no header"),
        ("age,age\n1,2\n", "'age' more than once"),
        ("age;cost\n50;1.234\n61;12.500\n", "'cost' has values such as '1.234'"),
        (CLEAN.replace("0.9", "0,9").replace("yes,\n", "yes,Mild\n"), "Line 5 .* 5 fields"),
        ("a,b\n" + "1,2\n" * 2000 + "1,2,3\n", "Line 2002 .* 3 fields"),
        (CLEAN.replace("Mild", '"Mild', 1), "quotation mark"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, message):
    with pytest.raises(cs.FileError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert cells(read("age;cost\n50;1.234\n-9;12.500\n", decimal=",", na=[-9])) == {
        "age": [50, None],
        "cost": [1234, 12500],
    }


def test_too_many_levels(read):
    cohort = read("code,group\n" + "".join(f"K{number},{number % 2}\n" for number in range(100_000)))
    with pytest.raises(cs.DataError, match="'code' has 100,000 distinct values"):
        cs.table1("~ code | group", cohort, categorical="code")


def test_damaged_files_give_a_cohort_or_our_error(read, rng):
    outcomes = set()
    for _ in range(400):
        text = list(rng.choice([CLEAN, GERMAN]))
        for place in rng.integers(0, len(text), 4):
            text[place] = rng.choice(["", ",", ";", "\n", '"', " ", "\t", "é", "-", "1e999", "\r", "2020-01-01", "inf"])
        try:
            outcomes.add(bool(repr(cs.audit("~ .", read("".join(text))))))
        except cs.CardiostatError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_codes_survive_when_they_repeat(read):
    cohort = read("clinic,discharge_dx\n" + "001,410.1\n012,410.10\n" * 30)
    assert [entry.levels for entry in cohort.codebook.values()] == [("001", "012"), ("410.1", "410.10")]


@pytest.mark.parametrize(
    "foot", ["\nMean,60.5,,\nSD,5.9,,\n", "Total (n=5),9,,\nSource: registry\n", ",,,\n,1262.65,,\n", "Gesamt,3,,\n"]
)
def test_summaries_are_no_patients(read, foot):
    assert cells(read(CLEAN + foot)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("operation,age,sex\nPartial,50,f\nPartial,61,m\nTotal,70,f\n", 3),
        ("name,age,sex\nAnn Lee,50,f\nBo Wu,61,m\nAnn C Lee,,\n", 3),
        ("id,age,sex,trop\nP1,,m,n/d\n" + "P2,50,m,0.5\n" * 3, 4),
        (
            '"","site","sex","trop"\n"P1","B","f","<0.01"\n'
            + '"P2","B","f",0.5\n"P3","A","f",0.7\n\n"P4","A","m","<0.01"\n"P5","A","m",1\n',
            5,
        ),
    ],
)
def test_odd_patients_are_kept(read, content, rows):
    assert len(read(content)) == rows


@pytest.mark.parametrize("rows", [300, 120_000])
def test_a_line_that_lost_a_value_is_refused_however_late(read, rows):
    whole = "1,50,210,1\n"
    with pytest.raises(cs.FileError, match=f"Line {rows + 2} .* 3 fields"):
        read("id,age,chol,sex\n" + whole * rows + "301,210,1\n" + whole * 50)
