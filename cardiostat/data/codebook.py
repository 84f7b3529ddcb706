"""The codebook: labels, units, kinds and levels of a cohort's variables."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError, suggest
from cardiostat.core.files import PathLike
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import join
from cardiostat.data.variable import Variable, level_text
from cardiostat.tables.rendered import RenderedTable

Entries = Mapping[str, Variable | Mapping[str, Any]] | Iterable[Variable] | PathLike


class _UnknownVariableError(OptionError, KeyError):
    __str__ = Exception.__str__


@checked
class Codebook(Mapping[str, Variable]):
    """An unchangeable mapping from column names to their :class:`Variable` entries, or one read from its file.

    >>> book = Codebook({"sbp": {"label": "Systolic pressure", "unit": "mmHg", "missing": [999]}})
    >>> book.update("sbp", range=(60, 260))["sbp"].range
    (60.0, 260.0)
    """

    def __init__(self, entries: Entries = ()) -> None:
        if isinstance(entries, str | os.PathLike):
            from cardiostat.data.readers import load_codebook

            entries = load_codebook(entries)
        if isinstance(entries, Mapping):
            entries = [
                Variable(name).updated(**entry) if isinstance(entry, Mapping) else entry
                for name, entry in entries.items()
            ]
        listed: list[Any] = (
            list(entries) if pd.api.types.is_list_like(entries) else [] if entries is None else [entries]
        )
        if not all(isinstance(entry, Variable) for entry in listed):
            raise OptionError('A codebook is a file, or a mapping such as {"age": {"label": "Age", "unit": "years"}}.')
        self._entries = {entry.name: entry for entry in listed}

    def __getitem__(self, name: str) -> Variable:
        if name not in self._entries:
            raise _UnknownVariableError(f"The codebook has no variable '{name}'.{suggest(name, self._entries)}")
        return self._entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def update(self, name: str, /, **changes: Any) -> "Codebook":
        """A new codebook with these fields of one variable changed."""
        return Codebook({**self._entries, name: self[name].updated(**changes)})

    def save(self, path: PathLike) -> Path:
        """Write the codebook as CSV or Excel, to be edited and passed back as ``codebook=``."""
        from cardiostat.data.readers.codebook_file import write_codebook

        return write_codebook(self, path)

    def tidy(self) -> pd.DataFrame:
        """One row a variable, one column a field."""
        names = [entry.name for entry in fields(Variable) if entry.repr]
        return pd.DataFrame([[getattr(entry, name) for name in names] for entry in self.values()], columns=names)

    def table(self) -> Table:
        """The codebook as a table."""
        rows = tuple(
            Row(tuple(map(cell, (entry.name, entry.title_with_unit, entry.kind or "", _values(entry)))))
            for entry in self.values()
        )
        headers = tuple(header(title, align="left") for title in ("Variable", "Label", "Kind", "Levels or range"))
        return RenderedTable(headers, rows, "Codebook")

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def _values(entry: Variable) -> str:
    label_of = dict(entry.remarks)
    levels = [label_of.get(level, level) for level in entry.levels]
    return join(levels, 6) if levels else " to ".join(map(level_text, entry.range or ()))
