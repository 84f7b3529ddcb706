"""A Parquet file or folder that is read one column at a time."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.arrays import Array
from cardiostat.core.errors import FileError
from cardiostat.core.files import PathLike
from cardiostat.data.codebook import Codebook, Entries
from cardiostat.data.cohort import Cohort
from cardiostat.data.column import Column
from cardiostat.data.frames import Special
from cardiostat.data.identifiers import possible_identifiers
from cardiostat.data.personal import for_print, patient_numbers
from cardiostat.data.readers import is_parquet
from cardiostat.data.readers.assemble import entry_for
from cardiostat.data.readers.options import Options
from cardiostat.data.readers.parquet import names_and_rows, read_parquet
from cardiostat.data.scope import AnyData, Scope, Several


@dataclass(frozen=True, eq=False)
class ColumnFile(Special):
    """``data`` has the columns and no rows; see :func:`scan_parquet`."""

    path: Path
    options: Options
    data: pd.DataFrame
    rows: int
    in_memory = False
    refusal = "Only table1, rank_features and audit read a column at a time. Load the file with cs.read_data()."

    @property
    def cohorts(self) -> tuple[Cohort, ...]:
        return (Cohort(self.data.reindex([0])),)


class _FileScope(Scope):
    """It keeps the last column alone."""

    in_memory = False

    def __init__(self, file: ColumnFile, *kinds: Any) -> None:
        super().__init__(file, *kinds, special=True)  # type: ignore[misc]
        self.rows, self._last = file.rows, self.cohort.data.columns[:0]

    @cached_property
    def _patients(self) -> Array | None:
        names = possible_identifiers(self.names.all, [])
        return patient_numbers(read_parquet(self.source.path, Options(), names).data, []) if names else None

    def _encode(self, name: str, kind: str | None) -> Column:
        return for_print(self.holding(name).encoded(name, kind, lambda: self._patients))

    def holding(self, name: str) -> Cohort:
        if name not in self._last:
            self._columns.clear()
            self._one = self.cohort  # so that the last column is freed before the next is read
            book = Codebook([entry_for(name, self.source.options)])
            self._one = read_parquet(self.source.path, replace(self.source.options, codebook=book), [name])
            self._last = self._one.data.columns
        return self._one


@checked
def scan_parquet(path: PathLike, *, codebook: Entries = ()) -> ColumnFile:
    """A Parquet file or folder for :func:`table1`, :func:`rank_features` and :func:`audit`, read a column at a time.

    Those functions also take the path itself; this adds a codebook. It needs the ``arrow`` extra.

    >>> import tempfile, cardiostat as cs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cs.datasets.cleveland().data.to_parquet(f"{folder}/d.parquet")
    ...     cs.table1("~ age", scan_parquet(f"{folder}/d.parquet")).inline("age")
    '54.4 (9.0)'
    """
    if not (file := Path(path).expanduser()).exists():
        raise FileError(f"There is no file '{path}'.")
    names, rows = names_and_rows(file)
    if not rows:
        raise FileError(f"'{file.name}' has no rows of data.")
    return ColumnFile(file, Options(codebook=Codebook(codebook)), pd.DataFrame(columns=names), rows)


def open_scope(
    data: AnyData | PathLike, categorical: Several, continuous: Several, amounts: Several = None, special: bool = False
) -> Scope:
    """For the functions that can do with one column at a time."""
    if isinstance(data, str | os.PathLike) and is_parquet(Path(data).expanduser()):
        data = scan_parquet(data)
    if isinstance(data, ColumnFile):
        return _FileScope(data, categorical, continuous, amounts)
    return Scope(data, categorical, continuous, amounts, special)
