"""Taking in a caller's table, and finding its columns by name."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from cardiostat.core.errors import DataError, FormulaError, import_extra, suggest
from cardiostat.core.words import quoted
from cardiostat.data.kinds import in_order


class Special:
    """Data that are more than one plain table. A function that does not ask for such refuses them."""

    refusal: ClassVar[str]
    in_memory: ClassVar[bool] = True

    @property
    def cohorts(self) -> tuple[Any, ...]:
        raise NotImplementedError


def with_sorted_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow's categories stand in the order of first sight, which must not choose the reference level."""
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
            seen = frame[name].cat.remove_unused_categories()
            by_text = {str(level): level for level in seen.cat.categories}
            frame[name] = seen.cat.reorder_categories([by_text[text] for text in in_order(by_text)])
    return frame


def _from_arrow(data: Any) -> pd.DataFrame:
    """A polars or Arrow table."""
    import_extra("pyarrow", "arrow", "Taking a polars or Arrow table")
    came_from_pandas = getattr(data.schema, "pandas_metadata", None) is not None
    return data.to_pandas() if came_from_pandas else with_sorted_categories(data.to_pandas())


def as_frame(data: object) -> pd.DataFrame:
    """A pandas frame of our own that shares the caller's arrays, with text for column names."""
    if isinstance(data, Special):
        raise DataError(data.refusal)
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
    elif hasattr(data, "to_pandas"):
        frame = _from_arrow(data)
    elif isinstance(data, Mapping):
        try:
            frame = pd.DataFrame(data if any(map(pd.api.types.is_list_like, data.values())) else [data])
        except ValueError as error:
            raise DataError(f"These columns do not make a table: {error}.") from error
    elif isinstance(data, str | os.PathLike):
        raise DataError(f"The data must be a table, not the text '{data}'. Read a file with cs.read_data() first.")
    else:
        raise DataError(f"The data must be a Cohort or a DataFrame, not {type(data).__name__}.")
    if not all(isinstance(name, str) for name in frame.columns):
        frame.columns = list(map(str, frame.columns))
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise DataError(f"More than one column is called {quoted(twice)}. Give each column its own name.")
    return frame


class Names:
    """Column names, found as typed or else in another letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = dict.fromkeys(names)

    @cached_property
    def _folded(self) -> dict[str, str | None]:
        folded: dict[str, str | None] = {}
        for name in self.all:
            folded[name.casefold()] = None if name.casefold() in folded else name
        return folded

    def find(self, name: str) -> str | None:
        return name if name in self.all else self._folded.get(str(name).casefold())

    def get(self, name: str) -> str:
        if (found := self.find(name)) is None:
            hint = suggest(name, self.all) or f" The columns are {quoted(self.all, 12)}."
            raise FormulaError(f"'{name}' is not a column of the data.{hint}")
        return found
