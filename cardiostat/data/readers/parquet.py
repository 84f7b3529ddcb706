"""Parquet files and folders.

pyarrow gives a folder the columns and types of its first file, and reads site=007 as 7. So each file is read by itself.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from cardiostat.core.errors import FileError, import_extra
from cardiostat.core.finding import Finding
from cardiostat.core.parallel import in_threads
from cardiostat.core.words import quoted
from cardiostat.data.cohort import Cohort
from cardiostat.data.frames import as_frame, with_sorted_categories
from cardiostat.data.readers.assemble import assemble_typed
from cardiostat.data.readers.options import Options
from cardiostat.data.variable import Variable

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX = "__index_level_"


def _arrow(module: str = "pyarrow") -> Any:
    return import_extra(module, "arrow", "Reading Parquet")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (_arrow().ArrowException, OSError) as error:
        raise FileError(f"Cannot read '{path.name}' as Parquet: {error}") from error


@dataclass(frozen=True)
class _Part:
    """One file. ``partition`` has the values that its folders' names give to all its rows."""

    file: Path
    partition: dict[str, str | None]
    schema: Any
    rows: int

    @property
    def counted_index(self) -> dict[str, range]:
        """pandas stores an index of evenly spaced identifiers in the metadata alone."""
        indexes = (self.schema.pandas_metadata or {}).get("index_columns", ())
        named = [index for index in indexes if isinstance(index, dict) and index.get("name")]
        ranges = {str(index["name"]): range(index["start"], index["stop"], index["step"]) for index in named}
        return {name: values for name, values in ranges.items() if len(values) == self.rows}

    @property
    def names(self) -> list[str]:
        stored = [name for name in self.schema.names if not name.startswith(_UNNAMED_INDEX)]
        return list(dict.fromkeys([*self.counted_index, *stored, *self.partition]))

    def read(self, columns: list[str]) -> dict[str, Any]:
        """Those of the columns that it has."""
        arrow = _arrow()
        with _reading(self.file), _arrow("pyarrow.parquet").ParquetFile(self.file) as file:
            table = file.read([name for name in columns if name in self.schema.names])
        found = dict(zip(table.column_names, table.columns, strict=True))
        for name, values in self.counted_index.items():
            if name in columns:
                found.setdefault(name, arrow.chunked_array([arrow.array(values, arrow.int64())]))
        for name, text in self.partition.items():
            if name in columns:
                repeated = arrow.repeat(arrow.scalar(text, arrow.string()), self.rows)
                found.setdefault(name, arrow.chunked_array([repeated]))
        return found


def _is_data_file(file: Path, folder: Path) -> bool:
    """Spark and Hive leave notes beside the data, and do not always write a suffix."""
    if not file.is_file() or any(part[0] in "._" and "=" not in part for part in file.relative_to(folder).parts):
        return False
    with file.open("rb") as opened:
        return file.suffix.lower() in (".parquet", ".pq") or opened.read(4) == b"PAR1"


def _in_natural_order(file: Path) -> list[Any]:
    """So that part 2 comes before part 10."""
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"(\d+)", file.as_posix()))]


def _parts(path: Path) -> list[_Part]:
    files = [file for file in path.rglob("*") if _is_data_file(file, path)] if path.is_dir() else [path]
    parts = []
    for file in sorted(files, key=_in_natural_order):
        pairs = (folder.split("=", 1) for folder in file.relative_to(path).parts[:-1] if "=" in folder)
        partition = {unquote(name): None if text == _NO_PARTITION else unquote(text) for name, text in pairs}
        with _reading(file), _arrow("pyarrow.parquet").ParquetFile(file) as opened:
            parts.append(_Part(file, partition, opened.schema_arrow, opened.metadata.num_rows))
    return parts


def _names(parts: list[_Part]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part.names))


def names_and_rows(path: Path) -> tuple[list[str], int]:
    parts = _parts(path)
    return _names(parts), sum(part.rows for part in parts)


def _common_type(pieces: list[Any]) -> Any:
    """The type that holds the values of every file. Numbers beside text are text, and are then read as cells are."""
    arrow = _arrow()
    types = dict.fromkeys(piece.type for piece in pieces if piece.null_count < len(piece)) or [pieces[0].type]
    if len(types) > 1:
        types = [arrow.int8() if arrow.types.is_boolean(each) else each for each in types]
    try:
        schemas = [arrow.schema([("values", each)]) for each in types]
        return arrow.unify_schemas(schemas, promote_options="permissive").field(0).type
    except arrow.ArrowException:
        return arrow.large_string()


def _stacked(name: str, parts: list[_Part], contents: list[dict[str, Any]]) -> Any:
    arrow = _arrow()
    common = _common_type([content[name] for content in contents if name in content])
    chunks = []
    for part, content in zip(parts, contents, strict=True):
        if name in content and content[name].null_count < part.rows:
            chunks += content[name].cast(common).chunks
        else:
            chunks.append(arrow.nulls(part.rows, common))
    column = arrow.chunked_array(chunks, common)
    if arrow.types.is_integer(common) and column.null_count:
        largest = _arrow("pyarrow.compute").max(column).as_py() or 0
        if largest > 2**53:  # as floats, which pandas would make of them, these would lose their last digits
            return column.cast(arrow.large_string())
    return column


def _uneven_columns(source: str, parts: list[_Part], names: list[str]) -> tuple[Finding, ...]:
    in_each_file = [set(part.names) for part in parts if part.rows]
    uneven = tuple(name for name in names if not all(name in present for present in in_each_file))
    message = f"Some files in '{source}' lack {quoted(uneven)}, which is missing in their rows."
    return (Finding("uneven-columns", uneven, message),) if uneven else ()


def read_parquet(path: Path, options: Options, columns: list[str] | None = None) -> Cohort:
    parts = _parts(path)
    names = columns or _names(parts)
    contents = in_threads(lambda part: part.read(names), parts)
    with _reading(path):
        table = _arrow().table({name: _stacked(name, parts, contents) for name in names})
        del contents
        frame = as_frame(table.to_pandas(date_as_object=False))
    del table
    if not any(part.schema.pandas_metadata for part in parts):
        frame = with_sorted_categories(frame)
    for name in frame.columns:
        if pd.api.types.infer_dtype(frame[name]) == "boolean" and frame[name].dtype == object:
            frame[name] = frame[name].astype("boolean")
    _arrow().default_memory_pool().release_unused()
    entries = list(map(Variable, frame.columns))
    return assemble_typed(path.name, frame, entries, options, _uneven_columns(path.name, parts, names))
