"""A cohort: patients' data with their codebook."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd

from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural
from cardiostat.data.codebook import Codebook, Entries
from cardiostat.data.encode import decode, encode
from cardiostat.data.frames import Names, as_frame
from cardiostat.data.variable import Variable


class Cohort:
    """A DataFrame (``data``) with its ``codebook``. Nothing changes a cohort: each verb returns a new one.

    Coded values take their labels, and the codebook's missing codes become missing.

    >>> d = Cohort(pd.DataFrame({"sex": [1, 0, 9]}), {"sex": {"levels": {0: "female", 1: "male"}, "missing": [9]}})
    >>> d.data["sex"].tolist()
    ['male', 'female', nan]
    """

    def __init__(self, data: Any, codebook: Entries = (), *, findings: Iterable[Finding] = ()) -> None:
        self.data: pd.DataFrame = as_frame(data)
        self.findings = tuple(findings)
        self._declared: dict[str, Variable] = {}
        names = Names(self.data.columns)
        for entry in Codebook(codebook).values():
            # One codebook may serve several files, so an entry without a column is no fault.
            if (name := names.find(entry.name)) is not None:
                self._declare(replace(entry, name=name))

    def _declare(self, entry: Variable) -> None:
        self._declared[entry.name] = entry
        if entry.codes or entry.missing:
            column = encode(self.data[entry.name], entry)
            if len(column.values):
                numeric_levels = column.is_factor and not entry.codes and self.data[entry.name].dtype.kind in "iuf"
                self.data[entry.name] = column.numbers() if numeric_levels else decode(column)
                self._declared[entry.name] = column.variable

    def declared(self, name: str) -> Variable:
        """The entry as far as it was given, before anything is inferred."""
        return self._declared.get(name) or Variable(name)

    @property
    def codebook(self) -> Codebook:
        """An entry for every column: what was declared, completed from the data."""
        return Codebook(encode(self.data[name], self.declared(name)).variable for name in self.data.columns)

    def declare(self, name: str, /, **fields: Any) -> "Cohort":
        """A cohort with these codebook fields set for one variable.

        >>> import cardiostat as cs
        >>> cs.datasets.cleveland().declare("chol", label="Cholesterol").codebook["chol"].title_with_unit
        'Cholesterol, mg/dL'
        """
        name = Names(self.data.columns).get(name)
        entries = self._declared | {name: self.declared(name).updated(**fields)}
        return Cohort(self.data, entries, findings=self.findings)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, name: str) -> pd.Series:
        return self.data[Names(self.data.columns).get(name)]

    def __repr__(self) -> str:
        return f"Cohort of {plural(len(self), 'row')} and {plural(self.data.shape[1], 'variable')}\n{self.codebook!r}"


Data: TypeAlias = Cohort | pd.DataFrame | Mapping[str, Any]


def as_cohort(data: Data) -> Cohort:
    cohort = data if isinstance(data, Cohort) else Cohort(data)
    if not len(cohort):
        raise DataError("The data have no rows. Check the file, and any exclusions that came before.")
    return cohort
