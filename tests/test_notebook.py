"""The tutorial notebook runs from top to bottom, and stores no outputs."""

import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[1] / "examples/tutorial.ipynb"
CODE = [cell for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"] if cell["cell_type"] == "code"]


def test_the_notebook_writes_its_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in CODE:
        exec("".join(cell["source"]), names)
    assert (tmp_path / "paper.docx").exists()


def test_the_notebook_stores_no_outputs():
    assert all(cell["outputs"] == [] and cell["execution_count"] is None for cell in CODE)
