import re
import sys

import docx
import pytest

from cardiostat.calculator.risk import Calculator
from cardiostat.cli import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command line; give what it printed, or its error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["cardiostat", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return " ".join((stop.value.code or capsys.readouterr().out).split())

    return call


@pytest.fixture
def file(cleveland, tmp_path):
    data = cleveland.data.rename(columns={"chol": "LDL-C, fasting", "cad": "Cath"})
    data.assign(Cath=data["Cath"].map({"yes": "Cad", "no": "Normal"})).head(120).to_csv(
        tmp_path / "cohort.csv", index=False
    )
    return tmp_path / "cohort.csv"


def test_demo_writes_both_reports(run, tmp_path):
    assert "Crude and adjusted odds ratios" in run("demo", "--out", "out")
    html = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert html.count('src="data:image/png') >= 2
    assert not re.search(r'(src|href)="(?!data:)', html)
    word = docx.Document(tmp_path / "out/report.docx")
    assert (len(word.tables), len(word.inline_shapes)) == (html.count("<table>"), html.count("<img"))


def test_analyze_asks_for_the_event_and_then_for_confounders(run, file):
    assert 'Pass --event "Cad" or --event "Normal"' in run("analyze", file, "--outcome", "Cath")
    printed = run("analyze", file, "--outcome", "Cath", "--event", "cad")
    assert "Crude odds ratios" in printed
    assert "with --adjust" in printed


def test_analyze_with_named_variables(run, file):
    printed = run(
        "analyze",
        file,
        "--outcome",
        "oldpeak > 1",
        "--vars",
        "LDL-C, fasting",
        "--vars",
        "cp,thal",
        "--adjust",
        "age,sex",
    )
    assert "allow for age and sex" in printed
    assert "trestbps" not in printed


def test_single_tables(run, file, tmp_path):
    assert "Characteristics by Cath" in run("table1", file, "--by", "cath", "--out", "table1.md")
    assert "| age |" in (tmp_path / "table1.md").read_text(encoding="utf-8")
    assert "Agreement" in run("rank", file, "--outcome", "Cath", "--event", "Cad", "--method", "auc,chisq")


def test_mistakes_get_a_message(run, file):
    assert "Did you mean 'cohort.csv'" in run("table1", "cohort.cvs")
    assert "Did you mean 'Cath'" in run("table1", file, "--by", "Cat")
    assert "Cannot read" in run("table1", file.parent)
    before = file.read_bytes()
    assert "would overwrite" in run("table1", file, "--out", file)
    assert file.read_bytes() == before


def test_the_codebook_round_trip(run, file, tmp_path):
    assert "Wrote codebook.csv" in run("codebook", file)
    book = tmp_path / "codebook.csv"
    book.write_text(book.read_text(encoding="utf-8").replace("age,,,", "age,Age at entry,years,"), encoding="utf-8")
    assert "may hold your edits" in run("codebook", file)
    assert "Age at entry, years" in run("audit", file, "--codebook", book)


def test_a_style_and_small_cells(run, file):
    printed = run("table1", file, "--by", "Cath", "--vars", "age,thal", "--style", "lancet", "--hide-below", "5")
    assert "p value" in printed
    assert "·" in printed
    assert "‡ Hidden" in printed


def test_serve(run, file, monkeypatch):
    monkeypatch.setattr(Calculator, "serve", lambda self, *where: print(self, where))
    given = ("serve", file, "--formula", "Cath ~ product", "--event", "Cad", "--derive", "product = thalach * trestbps")
    assert "from thalach, trestbps ('127.0.0.1', 8000, None)" in run(*given)
    assert "Pass --token" in run(*given, "--host", "0.0.0.0")


def test_analyze_leaves_out_and_puts_back(run, file):
    given = ("--outcome", "oldpeak > 1", "--vars", ".", "--exclude", "cp,thal", "--keep", "age", "--workers", "1")
    printed = run("analyze", file, *given)
    assert "Left out as you asked: 'cp' and 'thal'" in printed
    assert "asymptomatic" not in printed


def test_errors_give_advice_for_the_command_line(run, file, cleveland):
    assert "--outcome 'ca == 3' or --outcome 'ca %in% c(2, 3)'" in run("analyze", file, "--outcome", "ca")
    cleveland.data.assign(age=lambda d: d["age"].mask(d.index < 5, 999)).to_csv(file, index=False)
    assert "list 999 as missing in a codebook" in run("table1", file)


@pytest.mark.parametrize("name", ["report.docx", "report.html"])
def test_a_report_that_was_edited_is_replaced_only_by_force(run, file, tmp_path, name):
    command = ("analyze", file, "--outcome", "sex", "--event", "male", "--vars", "age", "--out", "out")
    assert "Wrote" in run(*command)
    assert "Wrote" in run(*command)
    path = tmp_path / "out" / name
    if name.endswith("docx"):
        document = docx.Document(path)
        document.add_paragraph("A co-author's remark")
        document.save(path)
    else:
        path.write_bytes(path.read_bytes().replace(b"Summary", b"Summery"))
    before = {each: each.read_bytes() for each in path.parent.iterdir()}
    assert "may hold someone's edits" in run(*command)
    assert "--force" in run("demo", "--out", "out")
    assert before == {each: each.read_bytes() for each in path.parent.iterdir()}
    assert "Wrote" in run(*command, "--force")
    assert path.read_bytes() != before[path]
