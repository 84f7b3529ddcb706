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


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_file_keeps_its_permissions_and_a_link_its_target(tmp_path, mode):
    target = write_file(tmp_path / "table.md", "old")
    target.chmod(mode)
    (tmp_path / "link.md").symlink_to(target)
    write_file(tmp_path / "link.md", "new")
    assert (target.read_text(), target.stat().st_mode & 0o777, (tmp_path / "link.md").is_symlink()) == (
        "new",
        mode,
        True,
    )


def test_a_read_only_file_is_refused(tmp_path):
    target = write_file(tmp_path / "table.md", "old")
    target.chmod(0o444)
    with pytest.raises(cs.FileError, match="read-only"):
        write_file(target, "new")
    assert target.read_text() == "old"


def test_nothing_is_saved_over_a_cohort(cleveland, tmp_path):
    source = tmp_path / "cohort.csv"
    cleveland.data.to_csv(source, index=False)
    cohort, before = cs.read_data(source), source.read_bytes()
    (tmp_path / "link.csv").symlink_to(source)
    table = cs.table1("~ age | cad", cohort.exclude("age < 40").data)
    for result in (table, cs.stack_tables([table, table]), cohort.codebook):
        for path in (source, tmp_path / "link.csv", tmp_path / ".." / tmp_path.name / "cohort.csv"):
            with pytest.raises(cs.FileError, match="A cohort was read from"):
                result.save(path)
    assert source.read_bytes() == before
    book = cohort.codebook.save(tmp_path / "book.csv")
    assert cs.read_data(source, codebook=book).codebook.save(book) == book
    with pytest.raises(cs.FileError, match="A codebook was read from"):
        table.save(book)
