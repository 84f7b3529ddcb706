import math
from pathlib import Path

import openpyxl
import pytest

import cardiostat as cs
from cardiostat import Variable

FIRST_FORMAT = Path(__file__).parent / "fixtures/codebook_format_1.csv"
EXPECTED = cs.Codebook(
    [
        Variable("id", kind="identifier"),
        Variable(
            "sbp",
            "Systolic pressure",
            "mmHg",
            "continuous",
            missing=(-9, "900 to 999"),
            range=(60, 260),
            cuts=(120, 140),
            direction="positive",
        ),
        Variable("potassium", "=K⁺", "µmol/L", "continuous", range=(2.5, math.inf)),
        Variable(
            "smoking",
            "Smoking",
            "",
            "categorical",
            ("never", "former", "current"),
            (1, 2, 3),
            True,
            "former",
            missing=(9,),
            direction="positive",
        ),
        Variable("ef", kind="categorical", levels=("<=40", "41;49", "a|b", "x=1"), direction="negative"),
        Variable("status", "Vital status", "", "binary", ("alive", "dead"), (1, 2), event="dead"),
    ]
)


def test_the_first_format_opens_whole():
    assert cs.Codebook(FIRST_FORMAT) == EXPECTED


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_saved_codebook_comes_back_the_same(suffix, tmp_path, cleveland):
    for book in (EXPECTED, cleveland.codebook):
        assert cs.Codebook(book.save(tmp_path / f"book.{suffix}")) == book


def test_a_label_is_never_a_formula(tmp_path):
    assert openpyxl.load_workbook(EXPECTED.save(tmp_path / "book.xlsx")).active["B4"].data_type == "s"
    assert ",'=K⁺," in EXPECTED.save(tmp_path / "book.csv").read_text(encoding="utf-8")


def test_a_codebook_as_people_type_it(tmp_path):
    (tmp_path / "book.csv").write_text(
        "My codebook;;;;\nVariable;Levels;Min;Missing;Notes\nSEX;0=female|1=male;;;ask Ann\n;;;;\nna;;120,5;0, 999;\n"
    )
    (tmp_path / "data.csv").write_text("sex,na\n0,140\n1,999\n1,0\n")
    cohort = cs.read_data(tmp_path / "data.csv", codebook=tmp_path / "book.csv")
    assert cohort["sex"].tolist() == ["female", "male", "male"]
    assert (cohort["na"].count(), cohort.codebook["na"].range[0]) == (1, 120.5)


def test_labels_that_are_other_codes_map_once():
    cohort = cs.Cohort({"grade": [1, 2, 3, 3]}, {"grade": {"levels": {1: 0, 2: 1, 3: 2}}})
    assert cohort.exclude("grade == 0")["grade"].tolist() == ["1", "2", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,label\nage,Age", "no column 'variable'"),
        ("variable,kind\nage,numbr", r"row 2 .*\(age\).*'numbr'"),
        ("variable,min\nage,old", "min has 'old'"),
        ("variable,min,max\nage,90,18", "range of 'age'"),
        ('variable,levels\nsex,"0=f, 1=m"', r"Put \| between"),
        ("variable,levels,event\ncad,no|yes,maybe", "no level 'maybe'"),
        ("variable\nage\nage", "listed twice"),
        ("variable,format\nage,2", "newer cardiostat"),
    ],
)
def test_mistakes_name_their_row(tmp_path, text, message):
    (tmp_path / "book.csv").write_text(text)
    with pytest.raises(cs.FileError, match=message):
        cs.Codebook(tmp_path / "book.csv")
