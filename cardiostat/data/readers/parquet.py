"""Parquet files and folders."""

from pathlib import Path

from cardiostat.core.errors import FileError, import_extra
from cardiostat.data.cohort import Cohort
from cardiostat.data.frames import as_frame
from cardiostat.data.readers.assemble import assemble_typed
from cardiostat.data.readers.options import Options
from cardiostat.data.variable import Variable


def read_parquet(path: Path, options: Options, columns: list[str] | None = None) -> Cohort:
    arrow, parquet = (import_extra(module, "arrow", "Reading Parquet") for module in ("pyarrow", "pyarrow.parquet"))
    try:
        frame = as_frame(parquet.read_table(path, columns=columns))
    except arrow.ArrowException as error:
        raise FileError(f"Cannot read '{path.name}' as Parquet: {error}") from error
    frame = frame.reset_index(drop=not any(frame.index.names))
    arrow.default_memory_pool().release_unused()
    return assemble_typed(path.name, frame, list(map(Variable, frame.columns)), options)
