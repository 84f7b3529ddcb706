"""The API reference names everything public, as the code has it now."""

import re
import runpy
from pathlib import Path

import cardiostat as cs

DOCS = Path(__file__).parents[1] / "docs"
TEXT = (DOCS / "api.md").read_text(encoding="utf-8")


def test_every_public_name_is_listed():
    names = TEXT.split("## Methods and properties")[0]
    assert set(cs.__all__) - set(re.findall(r"^\| `(\w+)", names, re.MULTILINE)) == set()


def test_every_entry_is_described():
    assert [line for line in TEXT.splitlines() if line.endswith("|  |")] == []


def test_the_page_is_current():
    assert runpy.run_path(str(DOCS / "make_api.py"))["page"]() == TEXT, "Run python docs/make_api.py."
