from pathlib import Path

import pytest

import cardiostat as cs
from cardiostat.core.files import write_file


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    target = write_file(tmp_path / "table.md", "old")

    def interrupt(self, content):
        self.touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_file(target, "new")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.md", "old")]


def test_an_impossible_place_is_a_clear_error(tmp_path):
    with pytest.raises(cs.FileError, match="Cannot write"):
        write_file(write_file(tmp_path / "file", "") / "below", "text")
