"""Arithmetic, comparison and logic. A missing input gives a missing result, unless logic settles it."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import FormulaError
from cardiostat.data.column import Column, continuous
from cardiostat.data.formula.values import Site, Value, defined, logical, numbers, truth

Function = Callable[..., Value]


def calculate(function: Callable[..., Any], site: Site, *inputs: Value) -> Value:
    arrays = [numbers(value) for value in inputs]
    with np.errstate(all="ignore"):
        result = function(*arrays)
    if not np.ndim(result):
        return float(result)
    undefined = reduce(np.logical_or, [np.isinf(array) for array in arrays if array.ndim], ~np.isfinite(result))
    missing = reduce(np.logical_or, map(np.isnan, arrays))
    return continuous(site.text, np.where(missing, np.nan, np.where(undefined, np.inf, result)))


def _beside(value: Value, other: Value) -> Value:
    if isinstance(value, str) and isinstance(other, Column):
        raise FormulaError(f"'{other.name}' holds numbers, so it cannot be compared with the text '{value}'.")
    return value


def _two_factors(left: Column, right: Column, by_order: bool) -> tuple[Array, Array]:
    if left.variable.is_yes_no and right.variable.is_yes_no:
        return left.yes(), right.yes()
    wider = max(left, right, key=lambda column: len(column.levels))
    nested = {*left.levels, *right.levels} == set(wider.levels)
    if not (nested and (wider.variable.ordered or not by_order)):
        if all(column.level_numbers() is not None or column.variable.is_yes_no for column in (left, right)):
            return left.numbers(), right.numbers()
        if by_order or not set(left.levels) & set(right.levels):
            raise FormulaError(
                f"'{left.name}' and '{right.name}' have no common scale. Give them the same levels, in order."
            )
    place = {
        level: float(index) for index, level in enumerate(dict.fromkeys(wider.levels + left.levels + right.levels))
    }
    return left.per_level([place[x] for x in left.levels]), right.per_level([place[x] for x in right.levels])


def _comparable(left: Value, right: Value, by_order: bool) -> tuple[Array, Array]:
    """Both sides as numbers that compare as the values do."""
    if not (isinstance(left, Column) and left.is_factor):
        if isinstance(right, Column) and right.is_factor:
            return _comparable(right, left, by_order)[::-1]
        return defined(_beside(left, right)), defined(_beside(right, left))
    if isinstance(right, Column):
        return _two_factors(left, right, by_order) if right.is_factor else (defined(left), defined(right))
    if isinstance(right, bool) and left.variable.is_yes_no:
        return left.yes(), defined(right)
    numeric = left.level_numbers() is not None or left.variable.is_yes_no
    if not isinstance(right, str) and numeric:
        return defined(left), defined(right)
    if by_order and not left.variable.ordered:
        raise FormulaError(f"The levels of '{left.name}' have no order. Compare with == or %in%, or declare an order.")
    return left.per_level(np.arange(len(left.levels))), np.array(left.levels.index(left.variable.level(right)), float)


def _compare(test: Callable[[Array, Array], Array], site: Site, left: Value, right: Value) -> Value:
    if any(isinstance(side, float) and np.isnan(side) for side in (left, right)):
        raise FormulaError(f"'{site.text}' is never known. To find missing values, use is.na().")
    a, b = _comparable(left, right, by_order=test not in (operator.eq, operator.ne))
    return logical(site.text, test(a, b), np.isnan(a) | np.isnan(b))


def _among(site: Site, value: Value, choices: Value) -> Value:
    pairs = [_comparable(value, choice, False) for choice in (choices if isinstance(choices, tuple) else (choices,))]
    return logical(site.text, reduce(np.logical_or, (a == b for a, b in pairs)), np.isnan(pairs[0][0]))


def _either(decisive: int, site: Site, left: Value, right: Value) -> Value:
    """``|`` if one true side decides it, ``&`` if one false side does."""
    a, b = truth(left), truth(right)
    decided = (a == decisive) | (b == decisive)
    return logical(site.text, decided == bool(decisive), ~decided & (np.isnan(a) | np.isnan(b)))


def _not(site: Site, value: Value) -> Value:
    values = truth(value)
    return logical(site.text, values == 0, np.isnan(values))


def _sequence(site: Site, first: float, last: float) -> Value:
    if not (isinstance(first, float) and isinstance(last, float) and 0 <= last - first <= 10_000):
        raise FormulaError(f"In '{site.text}', : needs two numbers, as in 1:3. To multiply, use *.")
    return tuple(np.arange(first, last + 1e-9).tolist())


_ARITHMETIC: dict[str, Callable[..., Array]] = {
    "+": lambda *addends: reduce(np.add, addends),
    "negate": np.negative,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
OPERATORS: dict[str, Function] = {
    **{sign: partial(calculate, function) for sign, function in _ARITHMETIC.items()},
    **{sign: partial(_compare, getattr(operator, name)) for sign, name in _COMPARISONS.items()},
    "(": lambda site, value: value,
    "%in%": _among,
    "|": partial(_either, 1),
    "&": partial(_either, 0),
    "!": _not,
    ":": _sequence,
}
