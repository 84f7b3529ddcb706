"""The columns that one analysis can see."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.words import as_list
from cardiostat.data.cohort import Cohort, Data, as_cohort
from cardiostat.data.column import Column
from cardiostat.data.encode import encode
from cardiostat.data.frames import Names, Special
from cardiostat.data.variable import ANALYSABLE, Variable
from cardiostat.stats.sampling import Sampling

AnyData: TypeAlias = Data | Special
Several = str | Iterable[str] | None
WHAT_IT_IS = {"identifier": "an identifier", "date": "a date", "text": "free text"}


class Scope:
    """A cohort's columns under this call's ``categorical=`` and ``continuous=``, encoded on demand.

    ``amounts`` are continuous where they would otherwise be taken for numeric codes. With ``special``, the data may be
    a design or imputations, which ``source`` then keeps.
    """

    in_memory = True

    def __init__(
        self,
        data: AnyData | None,
        categorical: Several = None,
        continuous: Several = None,
        amounts: Several = None,
        special: bool = False,
    ) -> None:
        self.source: Any = data if special and isinstance(data, Special) and data.in_memory == self.in_memory else None
        self.cohort, *self._others = map(as_cohort, [data] if self.source is None else self.source.cohorts)
        self.sampling: Sampling | None = getattr(self.source, "sampling", None)
        self.hidden: tuple[str, ...] = getattr(self.source, "hidden", ())
        self._kinds = categorical, continuous, amounts = as_list(categorical), as_list(continuous), as_list(amounts)
        self.names = Names(self.cohort.data.columns)
        self.rows = len(self.cohort)
        self._forced = dict.fromkeys(map(self.names.get, as_list(categorical)), "categorical")
        for name in map(self.names.get, as_list(continuous)):
            if self._forced.setdefault(name, "continuous") != "continuous":
                raise OptionError(f"'{name}' is listed as both categorical and continuous. Choose one.")
        self._amounts = set(map(self.names.find, as_list(amounts)))
        self._variables: dict[str, Variable] = {}
        self._columns: dict[str, Column] = {}

    def like(self, cohort: Data) -> "Scope":
        """Another cohort under the same options."""
        return Scope(cohort, *self._kinds)

    @cached_property
    def others(self) -> list["Scope"]:
        """The imputed copies after the first, which this scope itself is."""
        return list(map(self.like, self._others))

    def holding(self, name: str) -> Cohort:
        """A cohort that has this column."""
        return self.cohort

    def _encode(self, name: str, kind: str | None) -> Column:
        entry = (cohort := self.holding(name)).declared(name)
        return encode(cohort.data[name], entry.updated(kind=kind) if kind else entry)

    def _inferred(self, name: str) -> Column:
        if name in self._columns:
            return self._columns[name]
        column = self._encode(name, self._forced.get(name))
        if name in self._amounts and column.variable.kind == "categorical" and column.level_numbers() is not None:
            column = self._encode(name, "continuous")
        self._variables[name] = column.variable
        if column.is_factor or not column.values.flags.owndata:  # cheap to keep, unlike a copy as floats
            self._columns[name] = column
        return column

    def variable(self, name: str) -> Variable:
        return self._variables.get(name) or self._inferred(name).variable

    def labels(self, name: str) -> Column:
        """A column that only tells rows apart or together, such as clusters: any kind, any number of levels."""
        name = self.names.get(name)
        places = pd.factorize(self.holding(name).data[name])[0]
        return Column(Variable(name, kind="continuous"), np.where(places < 0, np.nan, places))

    def column(self, name: str, kind: str | None = None) -> Column:
        """The column for analysis, as the given kind if there is one."""
        column = self._encode(name, kind) if kind else self._inferred(name)
        variable = column.variable
        if variable.kind in ANALYSABLE:
            return column
        if len(column.values):  # numbers that look like an identifier, yet were asked for by name
            return Column(replace(variable, kind="continuous"), column.values)
        if variable.kind == "non-numeric":
            raise DataError(next(f.message for f in variable.findings if f.code == "non-numeric"))
        raise DataError(
            f"'{name}' looks like {WHAT_IT_IS[str(variable.kind)]}, which cannot be analysed as it stands. "
            f'Leave it out, or pass categorical=["{name}"] if its values are groups.'
        )
