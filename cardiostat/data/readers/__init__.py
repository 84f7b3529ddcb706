"""Files into cohorts."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal

from cardiostat.core.arguments import checked
from cardiostat.core.errors import FileError, OptionError, check_count, suggest
from cardiostat.core.files import Input, PathLike, protect
from cardiostat.core.words import as_list
from cardiostat.data.codebook import Codebook, Entries
from cardiostat.data.cohort import Cohort
from cardiostat.data.readers.options import Options
from cardiostat.data.variable import level_text

# Named, not imported, so that each format loads only its own library. Any other suffix is delimited text.
_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"), "labelled"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}


def is_parquet(file: Path) -> bool:
    files = file.rglob("*") if file.is_dir() else ()
    return any(_READERS.get(each.suffix.lower()) == "parquet" for each in chain([file], files))


@contextmanager
def _opening(path: PathLike, holds: Input) -> Iterator[tuple[Path, str]]:
    """The file and the name of its reader."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"A file's path is needed, not {type(path).__name__}. For a DataFrame, use cs.Cohort().")
    file = Path(path).expanduser()
    try:
        if not file.exists():
            beside = [other.name for other in file.parent.iterdir()] if file.parent.is_dir() else []
            raise FileError(f"There is no file '{path}'.{suggest(file.name, beside)}")
        yield file, "parquet" if is_parquet(file) else _READERS.get(file.suffix.lower(), "delimited")
        protect(file, holds)
    except OSError as error:
        raise FileError(f"Cannot read '{path}': {error.strerror or error}.") from error


def load_codebook(path: PathLike) -> Codebook:
    from cardiostat.data.readers.codebook_file import read_codebook
    from cardiostat.data.readers.delimited import text_rows
    from cardiostat.data.readers.workbook import cell_text, read_sheet

    with _opening(path, "codebook") as (file, reader):
        if reader == "workbook":
            return read_codebook(file.name, [list(map(cell_text, row)) for row in read_sheet(file, None).rows])
        return read_codebook(file.name, text_rows(file))


@checked
def read_data(
    path: PathLike,
    *,
    codebook: Entries = (),
    sheet: str | int | None = None,
    catalog: PathLike | None = None,
    names: Sequence[str] | None = None,
    na: Sequence[object] | str = (),
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    skip: int | None = None,
    encoding: str | None = None,
) -> Cohort:
    """Read delimited text (also gzipped), Excel, SPSS, Stata, SAS or Parquet as a cohort.

    ``codebook`` is a codebook or its file. ``sheet`` is a name or a number from 1; ``catalog`` is SAS's file of
    value labels. The separator, the decimal mark and the header row are found from the content; ``sep``,
    ``decimal`` and ``skip`` (rows above the header) settle them where it is ambiguous. ``names`` is for a file
    without a header. ``na`` adds to the usual spellings of missing. Findings list whatever was tidied on the way in.

    >>> import pathlib, tempfile
    >>> file = pathlib.Path(tempfile.mkdtemp(), "cohort.csv")
    >>> _ = file.write_text("id;potassium\\n001;4,5\\n002;3,9\\n003;?\\n")
    >>> read_data(file).data["potassium"].tolist()
    [4.5, 3.9, nan]
    """
    if skip is not None:
        check_count("skip", skip, least=0)
    missing = tuple(map(level_text, na if isinstance(na, list | tuple | set) else [na]))
    formats = None if catalog is None else Path(catalog)
    options = Options(tuple(as_list(names)), missing, sep, decimal, skip, encoding, Codebook(codebook), sheet, formats)
    if len(set(options.names)) < len(options.names):
        raise OptionError("names= lists a name twice. Give each column its own name.")
    with _opening(path, "cohort") as (file, reader):
        return resolve_name(f"{__name__}.{reader}:read_{reader}")(file, options)
