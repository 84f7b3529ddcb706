"""The columns that one analysis can see."""

from collections.abc import Iterable
from dataclasses import replace

from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.words import as_list
from cardiostat.data.cohort import Data, as_cohort
from cardiostat.data.column import Column
from cardiostat.data.encode import encode
from cardiostat.data.frames import Names
from cardiostat.data.variable import ANALYSABLE, Variable

Several = str | Iterable[str] | None
WHAT_IT_IS = {"identifier": "an identifier", "date": "a date", "text": "free text"}


class Scope:
    """A cohort's columns under this call's ``categorical=`` and ``continuous=``, encoded on demand.

    ``amounts`` are continuous where they would otherwise be taken for numeric codes.
    """

    def __init__(
        self, data: Data, categorical: Several = None, continuous: Several = None, amounts: Several = None
    ) -> None:
        self.cohort = as_cohort(data)
        self.names = Names(self.cohort.data.columns)
        self.rows = len(self.cohort)
        self._forced = dict.fromkeys(map(self.names.get, as_list(categorical)), "categorical")
        for name in map(self.names.get, as_list(continuous)):
            if self._forced.setdefault(name, "continuous") != "continuous":
                raise OptionError(f"'{name}' is listed as both categorical and continuous. Choose one.")
        self._amounts = set(map(self.names.find, as_list(amounts)))
        self._variables: dict[str, Variable] = {}
        self._factors: dict[str, Column] = {}

    def _encode(self, name: str, kind: str | None) -> Column:
        entry = self.cohort.declared(name)
        return encode(self.cohort.data[name], entry.updated(kind=kind) if kind else entry)

    def _inferred(self, name: str) -> Column:
        if name in self._factors:
            return self._factors[name]
        column = self._encode(name, self._forced.get(name))
        if name in self._amounts and column.variable.kind == "categorical" and column.level_numbers() is not None:
            column = self._encode(name, "continuous")
        self._variables[name] = column.variable
        if column.is_factor:  # small to keep and slow to make, unlike floats
            self._factors[name] = column
        return column

    def variable(self, name: str) -> Variable:
        return self._variables.get(name) or self._inferred(name).variable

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
