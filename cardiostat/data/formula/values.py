"""What an expression evaluates to, and the conversions between those forms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError
from cardiostat.core.words import plural
from cardiostat.data.column import Column, factor
from cardiostat.data.variable import Variable
from cardiostat.stats.summaries import Sample

T = TypeVar("T")


@dataclass(frozen=True)
class Curve:
    """Several columns (rows × columns) that together give one variable a flexible shape."""

    variable: Variable
    values: Array
    is_factor = False

    def missing(self) -> Array:
        return np.isnan(self.values[:, 0])

    def take(self, rows: Array | slice) -> "Curve":
        return Curve(self.variable, self.values[rows])


Value = Column | Curve | float | str | bool | tuple


@dataclass(frozen=True)
class Site:
    """One call in a formula: its text, and its place in what the formula has learnt from the training data."""

    text: str
    learnt: dict[Any, Any]
    key: Any
    weights: Array | None = None  # each row's, under a design

    def sample(self, value: "Value") -> Sample:
        """The known values, from which something is to be learnt."""
        values = np.atleast_1d(defined(value))
        if not (known := ~np.isnan(values)).any():
            raise DataError(f"'{getattr(value, 'name', value)}' has no values. Leave it out.")
        return Sample(values, self.weights if isinstance(value, Column) else None).where(known)

    def remember(self, learn: Callable[[], T]) -> T:
        if self.key not in self.learnt:
            self.learnt[self.key] = learn()
        return self.learnt[self.key]


def numbers(value: Value) -> Array:
    """As floats, in which an infinity marks a result that is not defined."""
    if isinstance(value, Column):
        return value.numbers()
    if isinstance(value, float | bool):
        return np.array(float(value))
    shown = repr(value) if isinstance(value, str) else "a list or a curve"
    raise FormulaError(f"A number is needed where the formula has {shown}. Column names take backticks, not quotes.")


def defined(value: Value) -> Array:
    """As floats, all of them finite or missing."""
    values = numbers(value)
    if isinstance(value, Column) and (infinite := np.isinf(values)).any():
        raise DataError(
            f"'{value.name}' is infinite or undefined in {plural(infinite.sum(), 'row')}, first in row "
            f"{infinite.argmax() + 1}. Correct or exclude those rows, or use a function that is defined there."
        )
    return values


def number_list(value: Value) -> Array:
    return np.array([float(numbers(item)) for item in (value if isinstance(value, tuple) else (value,))])


def truth(value: Value) -> Array:
    """1, 0, or NaN where it is not known."""
    values = (
        value.yes() if isinstance(value, Column) and value.variable.is_yes_no and value.is_factor else defined(value)
    )
    if not np.isin(values[~np.isnan(values)], (0, 1)).all():
        raise FormulaError(f"'{getattr(value, 'name', value)}' is not true or false. Compare it, as in age >= 18.")
    return values


def logical(name: str, true: Array, unknown: Array) -> Value:
    if not np.ndim(true):
        return bool(true)
    return factor(name, np.where(unknown, -1, true), ("False", "True"))
