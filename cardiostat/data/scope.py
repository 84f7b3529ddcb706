"""The columns that one analysis can see."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.words import as_list, join
from cardiostat.data.cohort import Cohort, Data, as_cohort
from cardiostat.data.column import Column
from cardiostat.data.encode import strays_error
from cardiostat.data.frames import Names, Special
from cardiostat.data.personal import for_print
from cardiostat.data.variable import ANALYSABLE, Variable
from cardiostat.stats.sampling import Sampling

AnyData: TypeAlias = Data | Special
Several = str | Iterable[str] | None
Labels: TypeAlias = (
    str | pd.Series | np.ndarray | Sequence[str | float]
)  # a column's name, several names, or one value a row
WHAT_IT_IS = {"identifier": "an identifier", "date": "a date", "text": "free text"}


def as_labels(name: str, values: pd.Series | Array) -> Column:
    places = pd.factorize(values)[0]
    return Column(Variable(name, kind="continuous"), np.where(places < 0, np.nan, places))


class Scope:
    """A cohort's columns under this call's ``categorical=`` and ``continuous=``, encoded on demand.

    ``amounts`` are continuous where they would otherwise be taken for numeric codes. With ``special``, the data may be
    a design or imputations, which ``source`` then keeps.
    """

    in_memory = True
    is_raw = True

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
        self.weights: Array | None = None if self.sampling is None else self.sampling.weights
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
        self._groupings: dict[str, Column] = {}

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
        return for_print(self.holding(name).encoded(name, kind))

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
        if name in self._groupings:
            return self._groupings[name]
        name = self.names.get(name)
        return as_labels(name, self.holding(name).data[name])

    def add_grouping(self, name: str, columns: Sequence[Column]) -> str:
        """Let :meth:`labels` find the combinations of these columns under this name."""
        combined = np.zeros(self.rows, np.int64)
        for column in columns:
            combined = pd.factorize(combined * (self.rows + 1) + pd.factorize(column.values)[0])[0]
        unknown = np.logical_or.reduce([column.missing() for column in columns])
        self._groupings[name] = as_labels(name, np.where(unknown, np.nan, combined))
        return name

    def names_or_values(self, given: Labels, option: str) -> list[str] | pd.Series:
        """The columns that an option names; or the values that it gives, a row each, if they are no column's."""
        if isinstance(given, str):
            return [self.names.get(given)]
        if np.ndim(given) != 1:
            raise OptionError(f"{option}= takes the name of a column, or one value for each row.")
        if len(given) != self.rows and len(given) and all(isinstance(item, str) for item in islice(given, 100)):
            is_named_like_column = getattr(given, "name", None) in self.names.all
            if not is_named_like_column:
                return [self.names.get(str(name)) for name in given]
        return self._row_values(given, option)

    def _row_values(self, given: Any, option: str) -> list[str] | pd.Series:
        data = self.cohort.data
        if not self.in_memory:
            raise OptionError(f"For a file that is read a column at a time, {option}= takes a column's name.")
        values = pd.Series(given)
        if isinstance(given, pd.Series) and not given.index.equals(data.index):
            # Exclusions keep the index. A design has its own, which says nothing of another table's rows.
            can_align = self.sampling is None and given.index.is_unique and data.index.isin(given.index).all()
            if can_align:
                values = given.reindex(data.index)
            elif not (given.name in data and np.array_equal(given, data[given.name])):
                raise OptionError(f"The Series for {option}= has other rows than the data. Pass a column's name.")
        if len(values) != self.rows:
            raise OptionError(f"{option}= has {len(values):,} values for {self.rows:,} rows. Pass a column's name.")
        values = values.set_axis(data.index)
        if values.name in data and values.equals(data[values.name]):
            return [values.name]
        return values

    def columns_in(self, given: Labels | bool | None) -> list[str]:
        """The columns that such an option takes up, which a formula's dot then leaves out."""
        found = [] if isinstance(given, bool | None) else self.names_or_values(given, "")
        return found if isinstance(found, list) else []

    def grouping(self, given: Labels, option: str) -> str:
        """The name under which :meth:`labels` finds what an option such as ``cluster=`` gives."""
        found = self.names_or_values(given, option)
        if isinstance(found, pd.Series):
            return self.add_grouping(f"the {option} given", [as_labels(option, found)])
        return found[0] if len(found) == 1 else self.add_grouping(join(found), list(map(self.labels, found)))

    def column(self, name: str, kind: str | None = None) -> Column:
        """The column for analysis, as the given kind if there is one."""
        column = self._encode(name, kind) if kind else self._inferred(name)
        variable = column.variable
        if variable.kind in ANALYSABLE:
            return column
        if len(column.values):  # numbers that look like an identifier, yet were asked for by name
            return Column(replace(variable, kind="continuous"), column.values)
        if variable.kind == "non-numeric":
            raise strays_error(self.holding(name).data[name], variable)
        raise DataError(
            f"'{name}' looks like {WHAT_IT_IS[str(variable.kind)]}, which cannot be analysed as it stands. "
            f'Leave it out, or pass categorical=["{name}"] if its values are groups.'
        )
