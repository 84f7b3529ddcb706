"""200 fictional notes, written and labelled by a language model that had not seen the rules. Tune nothing to them."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import cardiostat as cs

NOTES = pd.read_json(Path(__file__).with_name("model_written_notes.jsonl"), lines=True)


def test_each_field_is_right_in_95_percent_of_notes():
    found, labels = cs.extract_text(NOTES[["note"]], "note").data, pd.DataFrame(NOTES["labels"].tolist())
    assert labels.shape == (200, 17)
    for field, label in labels.items():
        own = found[field]
        same = np.isclose(own, label, rtol=0, atol=0.6) if field == "weight" else own.astype(object) == label
        assert (same | (own.isna() & label.isna())).mean() >= 0.95, field


def test_the_stress_echo_study_starts_from_notes(monkeypatch, tmp_path):
    NOTES[["note"]].to_csv(tmp_path / "notes.csv", index=False)
    monkeypatch.setattr(
        sys, "argv", ["stress_echo.py", "--quick", f"--out={tmp_path}", f"--notes={tmp_path}/notes.csv"]
    )
    runpy.run_path(str(Path(__file__).parents[2] / "analyses/stress_echo.py"), run_name="__main__")
    page = (tmp_path / "stress_echo.html").read_text(encoding="utf-8")
    assert "Ranked inside folds" in page
    assert not any(note[:40] in page for note in NOTES["note"])
