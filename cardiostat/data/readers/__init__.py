"""Files into cohorts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from cardiostat.core.errors import FileError, check_choice, check_count, suggest
from cardiostat.core.files import PathLike
from cardiostat.core.words import as_list
from cardiostat.data.codebook import Codebook, Entries
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers.delimited import read_delimited
from cardiostat.data.readers.options import Options
from cardiostat.data.variable import level_text


def _existing(path: PathLike) -> Path:
    file = Path(path).expanduser()
    if not file.exists():
        beside = [other.name for other in file.parent.iterdir()] if file.parent.is_dir() else []
        raise FileError(f"There is no file '{path}'.{suggest(file.name, beside)}")
    return file


def read_data(
    path: PathLike,
    *,
    codebook: Entries = (),
    names: Sequence[str] | None = None,
    na: Sequence[object] | str = (),
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    skip: int | None = None,
    encoding: str | None = None,
) -> Cohort:
    """Read a file as a cohort.

    The separator, the decimal mark and the header row are found from the content; ``sep``, ``decimal`` and
    ``skip`` (rows above the header) settle them where it is ambiguous. ``names`` is for a file without a header.
    ``na`` adds to the usual spellings of missing. Whatever was tidied on the way in is listed in findings.

    >>> import pathlib, tempfile
    >>> file = pathlib.Path(tempfile.mkdtemp(), "cohort.csv")
    >>> _ = file.write_text("id;potassium\\n001;4,5\\n002;3,9\\n003;?\\n")
    >>> read_data(file).data["potassium"].tolist()
    [4.5, 3.9, nan]
    """
    check_choice("decimal", decimal, (None, ".", ","))
    if skip is not None:
        check_count("skip", skip, least=0)
    missing = tuple(map(level_text, na if isinstance(na, list | tuple | set) else [na]))
    options = Options(tuple(as_list(names)), missing, sep, decimal, skip, encoding, Codebook(codebook))
    try:
        return read_delimited(_existing(path), options)
    except OSError as error:
        raise FileError(f"Cannot read '{path}': {error.strerror or error}.") from error
