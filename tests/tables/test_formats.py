"""Users' text comes out as typed, in every format."""

import csv
import html
import re
import shutil
import subprocess
import unicodedata

import docx
import openpyxl
import pytest

import cardiostat as cs

LABELS = ["<b>LV</b> 40% & over", "a_b | c\\d", "$5 to $6", "=1+1", "β-blocker, Sjögren", "[x] *y* #1 ~2 ^3 {z} --"]
needs_latex = pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no LaTeX")


@pytest.fixture(scope="module")
def data(cleveland):
    for name, label in zip(("age", "chol", "thalach", "oldpeak", "trestbps", "cad"), LABELS, strict=True):
        cleveland = cleveland.declare(name, label=label, unit="")
    return cleveland


@pytest.fixture(scope="module")
def table(data):
    return cs.table1("~ age + chol + thalach + oldpeak + trestbps + cp | cad", data)


def test_word(table, tmp_path):
    (native,) = docx.Document(table.save(tmp_path / "t.docx")).tables
    assert set(LABELS) <= {cell.text for row in native.rows for cell in row.cells}
    assert len(native._tbl.xpath(".//w:tblHeader")) == 2


def test_excel(table, tmp_path):
    cells = [cell for row in openpyxl.load_workbook(table.save(tmp_path / "t.xlsx")).active for cell in row]
    assert set(LABELS) <= {cell.value for cell in cells}
    assert {cell.data_type for cell in cells if cell.value} == {"s"}


def test_html_and_markdown(table):
    assert all(html.escape(label) in table.table().to_html() for label in LABELS)
    assert all(label in re.sub(r"\\(.)", r"\1", table.table().to_markdown()) for label in LABELS)


def test_csv(table, tmp_path):
    with table.save(tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        head, *rows = csv.reader(file)
    assert [row[0] for row in rows[:5]] == [*LABELS[:3], "'=1+1", LABELS[4]]
    assert head[2] == f"{LABELS[5]}: no, N = 164"


def test_latex_is_escaped(table):
    text = table.table().to_latex()
    assert r"40\% \& over" in text
    assert r"a\_b" in text
    assert "<b>" not in text


@needs_latex
def test_pdflatex_takes_any_sign_with_no_package(tmp_path):
    names = ["Nguyễn Thị Hương", "Đặng Phước Hải", "Wałęsa", "♀ ♂ ✓ ✗", "Жанна 中 😀"]
    table = cs.table1("~ group", {"group": names * 5}).table().with_caption("Bệnh viện Chợ Rẫy ♀")
    ranges = (range(32, 0x250), range(0x370, 0x400), range(0x1E00, 0x1F00), range(0x2000, 0x27C0))
    table.footnote(" ".join(chr(code) for codes in ranges for code in codes)).save(tmp_path / "t.tex")
    preamble = r"\documentclass{article}\usepackage{lmodern,booktabs,longtable}"
    (tmp_path / "a.tex").write_text(preamble + r"\begin{document}\listoftables\input{t}\end{document}")
    for _ in range(2):  # the second run sets the list of tables
        subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.run(["pdftotext", "-raw", "a.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    letters = re.sub("[^A-Za-z0-9+]", "", unicodedata.normalize("NFD", text))
    assert all(word in letters for word in ("NguyenThiHuong", "angPhuocHai", "U+0416"))


def test_a_cell_too_long_for_excel_is_refused(cleveland, tmp_path):
    table = cs.table1("~ age", cleveland).table()
    table.footnote("x" * 32_767).save(tmp_path / "fits.xlsx")
    for too_long in (table.footnote("x" * 32_768), cleveland.declare("age", label="x" * 40_000).codebook):
        with pytest.raises(cs.FileError, match="Excel holds at most 32,767"):
            too_long.save(tmp_path / "long.xlsx")
    assert not (tmp_path / "long.xlsx").exists()


@needs_latex
@pytest.mark.parametrize("whole", [True, False])
def test_latex_compiles(table, data, tmp_path, whole):
    if whole:
        cs.report(table, cs.table2("cad ~ age + chol", data).plot(), LABELS[0], title=LABELS[2]).save(
            tmp_path / "a.tex"
        )
    else:
        table.save(tmp_path / "t.tex", "lancet")
        preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs,longtable}"
        (tmp_path / "a.tex").write_text(preamble + r"\begin{document}\input{t}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.run(["pdftotext", "-raw", "a.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert all("".join(label.split()) in "".join(text.split()) for label in LABELS[:5])


def test_figures(data, tmp_path):
    figure = cs.table2("cad ~ age + chol + thalach + oldpeak + trestbps", data).plot()
    drawn = html.unescape(figure.save(tmp_path / "f.svg", style="lancet").read_text(encoding="utf-8"))
    assert all(label in drawn for label in LABELS[:5])
    assert re.search(r"1·\d+ \(\d·\d+–", drawn)


@pytest.mark.parametrize(
    ("suffix", "width", "pixels"), [("png", "single", 350), ("tiff", "double", 720), ("png", 127, 500)]
)
def test_journal_widths(table, tmp_path, suffix, width, pixels):
    from PIL import Image

    figure = table.plot()
    before = figure.get_figwidth()
    with Image.open(figure.save(tmp_path / f"f.{suffix}", 100, width=width)) as image:
        assert image.width == pytest.approx(pixels, abs=1)
    assert figure.get_figwidth() == before
