"""The functions that a formula may call, with R's names and arguments. No other runs."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError, suggest
from cardiostat.core.words import quoted
from cardiostat.data import column as columns
from cardiostat.data.column import Column, continuous
from cardiostat.data.encode import as_factor, encode
from cardiostat.data.formula.operators import OPERATORS, Function, calculate
from cardiostat.data.formula.syntax import Call
from cardiostat.data.formula.values import Curve, Site, Value, defined, logical, number_list, numbers, truth
from cardiostat.data.variable import Variable, level_text
from cardiostat.stats import splines
from cardiostat.stats.summaries import Sample

MAX_CURVE_COLUMNS = 30
AS_CATEGORY = ("factor", "as.factor", "ordered", "relevel")


def _column(site: Site, value: Value) -> Column:
    if not isinstance(value, Column):
        raise FormulaError(f"'{site.text}' needs a column as its first argument.")
    return value


def _whole(site: Site, value: Value, least: int, most: int = MAX_CURVE_COLUMNS) -> int:
    if not (isinstance(value, float) and value.is_integer() and least <= value <= most):
        raise FormulaError(f"'{site.text}' needs a whole number from {least} to {most} as its second argument.")
    return int(value)


def _texts(value: Value) -> list[str]:
    return [level_text(item) for item in (value if isinstance(value, tuple) else (value,))]


def _labelled(site: Site, column: Column, labels: Value | None) -> Column:
    if labels is None:
        return column
    if len(_texts(labels)) != len(column.levels):
        raise FormulaError(f"'{site.text}' has {len(_texts(labels))} labels for the levels {quoted(column.levels)}.")
    new = dict(zip(column.levels, _texts(labels), strict=True))
    reference = None if column.variable.reference is None else new[column.variable.reference]
    entry = replace(column.variable, levels=tuple(new.values()), codes=(), reference=reference, event=None)
    return Column(entry, column.values)


def _factor(
    site: Site, x: Value, levels: Value | None = None, labels: Value | None = None, ordered: bool = False
) -> Column:
    column = as_factor(_column(site, x))
    if levels is not None:
        place = column.variable.positions()
        column = column.with_levels([column.levels[place[text]] if text in place else text for text in _texts(levels)])
        column = Column(replace(column.variable, reference=column.levels[0]), column.values)
    column = Column(replace(column.variable, ordered=ordered or column.variable.ordered), column.values)
    return _labelled(site, column, labels)


def _relevel(site: Site, x: Value, ref: Value) -> Column:
    column = _factor(site, x)
    first = site.remember(lambda: column.variable.level(ref))
    has_order = len(column.levels) > 2 and (column.variable.ordered or column.level_numbers() is not None)
    if not has_order:  # levels that have an order keep it, for a trend
        column = column.with_levels([first, *(level for level in column.levels if level != first)])
    entry = column.variable.updated(kind=column.variable.kind, reference=first)
    return Column(replace(entry, ordered=entry.ordered and has_order), column.values)


def _as_number(site: Site, x: Value) -> Column:
    column = _column(site, x)
    entry = column.variable.updated(kind="continuous", levels=(), reference=None, event=None)
    return Column(entry, column.numbers())


def _as_numeric(site: Site, x: Value) -> Column:
    """Of a factor that the formula itself made, the places of its levels, as in R."""
    (argument,) = site.key.arguments
    if not (isinstance(argument, Call) and argument.function in (*AS_CATEGORY, "cut")):
        return _as_number(site, x)
    column = _column(site, x)
    if not column.is_factor:
        return column
    # R's factor() drops the levels that have no rows, unless they are listed.
    lists_levels = argument.function == "cut" or len(argument.arguments) > 1 or "levels" in dict(argument.keywords)
    keeps_all = lists_levels and argument.function != "relevel"
    levels = site.remember(lambda: (column if keeps_all else column.observed()[0]).variable.reference_first())
    if unseen := [level for level in column.observed()[0].levels if level not in levels]:
        raise DataError(f"'{site.text}' has no number for {quoted(unseen)}, which the model has not seen.")
    return continuous(site.text, column.with_levels(levels).per_level(np.arange(len(levels)) + 1.0))


def _as_is(site: Site, x: Value) -> Value:
    """A condition or a text column stays a category; numbers stay numbers."""
    if isinstance(x, Column) and x.is_factor and (x.levels == ("False", "True") or x.level_numbers() is None):
        return x
    return _as_number(site, x) if isinstance(x, Column) else x


def _cut(
    site: Site, x: Value, breaks: Value, labels: Value | None = None, right: bool = True, include_lowest: bool = False
) -> Column:
    values = defined(_column(site, x))

    def equal_widths() -> Array:
        low, high = site.sample(x).quantiles([0, 1])
        edges = np.linspace(low, high, _whole(site, breaks, 2, 1000) + 1)
        edges[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
        return edges

    edges = np.sort(number_list(breaks)) if isinstance(breaks, tuple) else site.remember(equal_widths)
    if len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        raise FormulaError(f"'{site.text}' needs at least two breaks, all different; they are {quoted(edges)}.")
    places = np.searchsorted(edges, values, "left" if right else "right") - 1
    places[places == len(edges) - 1] = -1
    digits = next(
        d
        for d in range(3 if len(edges) and not isinstance(breaks, tuple) else 6, 18)
        if len({f"{e:.{d}g}" for e in edges}) == len(edges)
    )
    shown = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(shown)]
    if include_lowest:
        end = 0 if right else len(names) - 1
        places[values == edges[0 if right else -1]] = end
        names[end] = f"[{names[end][1:-1]}]"
    if labels is False:
        return continuous(site.text, np.where(places < 0, np.nan, places + 1.0))
    bands = columns.factor(site.text, places, names, ordered=True)
    return _labelled(
        site, Column(replace(bands.variable, label=_column(site, x).variable.title_with_unit), bands.values), labels
    )


def _scale(site: Site, x: Value, center: bool | float = True, scale: bool | float = True) -> Column:
    def learn() -> tuple[float, float]:
        sample = site.sample(x)
        middle = sample.mean() if center is True else float(center)
        spread = sample.root_mean_square(middle) if scale is True else float(scale)
        return middle, spread if spread > 0 else 1.0

    middle, spread = site.remember(learn)
    return continuous(site.text, (defined(_column(site, x)) - middle) / spread)


def _curve(site: Site, x: Value, values: Array) -> Curve:
    return Curve(Variable(site.text, _column(site, x).variable.title_with_unit, kind="continuous"), values)


def _too_few_values(site: Site) -> DataError:
    return DataError(f"There are too few distinct values for '{site.text}'. Ask for a simpler curve, or give knots.")


def _poly(site: Site, x: Value, degree: Value = 1.0, raw: bool = False) -> Curve:
    order, values = _whole(site, degree, 1), defined(_column(site, x))
    if raw:
        return _curve(site, x, values[:, None] ** np.arange(1, order + 1))

    def learn() -> tuple[Array, Array]:
        known = site.sample(x).values
        if len(np.unique(known)) <= order:
            raise _too_few_values(site)
        return splines.learn_polynomials(known, order)

    return _curve(site, x, splines.polynomials(values, *site.remember(learn)))


def _ns(
    site: Site, x: Value, df: Value = 1.0, knots: Value | None = None, boundary_knots: Value | None = None
) -> Curve:
    def learn() -> Array:
        sample = site.sample(x)
        low, high = (
            (sample.minimum(), sample.maximum()) if boundary_knots is None else np.sort(number_list(boundary_knots))
        )
        if knots is not None:
            inner = np.sort(number_list(knots))
        else:
            inside = sample.where((sample.values >= low) & (sample.values <= high))
            inner = inside.quantiles(np.linspace(0, 1, _whole(site, df, 1) + 1)[1:-1])
            # As R does, move a knot that falls on a boundary an eighth of the way to the next knot.
            for end in (low, high):
                if (inner == end).any() and len(others := inner[inner != end]):
                    inner[inner == end] += (others[np.abs(others - end).argmin()] - end) / 8
        if low == high or (inner <= low).any() or (inner >= high).any():
            raise _too_few_values(site)
        return np.concatenate(([low], inner, [high]))

    return _curve(site, x, splines.natural_spline(defined(_column(site, x)), site.remember(learn)))


def _rcs(site: Site, x: Value, parms: Value = 5.0) -> Curve:
    def learn() -> Array:
        if isinstance(parms, tuple):
            knots = np.unique(number_list(parms))
        else:
            sample = site.sample(x)
            knots = splines.harrell_knots(sample.values, _whole(site, parms, 3), sample.weights)
        if len(knots) < 3:
            raise _too_few_values(site)
        return knots

    return _curve(site, x, splines.restricted_cubic(defined(_column(site, x)), site.remember(learn)))


def _ifelse(site: Site, test: Value, yes: Value, no: Value) -> Value:
    condition = truth(_column(site, test))
    if not any(
        isinstance(side, str) or (isinstance(side, Column) and side.level_numbers() is None and side.is_factor)
        for side in (yes, no)
    ):
        chosen = np.where(condition == 1, numbers(yes), numbers(no))
        return continuous(site.text, np.where(np.isnan(condition), np.nan, chosen))

    def texts(side: Value) -> Array | str | None:
        if isinstance(side, Column):
            column = _factor(site, side)
            return np.array([*column.levels, None], object)[column.values]
        return None if side != side else level_text(side)

    chosen = np.where(np.isnan(condition), None, np.where(condition == 1, texts(yes), texts(no)))  # type: ignore[call-overload, arg-type]
    return encode(pd.Series(chosen), Variable(site.text, kind="categorical"))


def _is_na(site: Site, x: Value) -> Value:
    return logical(site.text, _column(site, x).missing(), np.array(False))


def _summary(function: Callable[[Sample], float]) -> Function:
    def summarise(site: Site, x: Value, *, na_rm: bool = True) -> Value:
        return site.remember(lambda: function(site.sample(x)))

    return summarise


def _quantile(site: Site, x: Value, probs: Value = (0.0, 0.25, 0.5, 0.75, 1.0), na_rm: bool = True) -> Value:
    points = site.remember(lambda: tuple(site.sample(x).quantiles(number_list(probs)).tolist()))
    return points if isinstance(probs, tuple) else points[0]


def _parallel(strict: np.ufunc, lenient: np.ufunc, site: Site, *values: Value, na_rm: bool = False) -> Value:
    if not na_rm:
        return calculate(lambda *arrays: reduce(strict, arrays), site, *values)
    return continuous(site.text, reduce(lenient, map(defined, values)))


def _elsewhere(site: Site, *arguments: Value, **options: Value) -> Value:
    if site.key.function == "Surv":
        raise FormulaError(f"'{site.text}' belongs in coxph, table2, survfit, survdiff or incidence_rate.")
    raise FormulaError(f"'{site.text}' has no place here. Add it with + to the terms of a regression model.")


def _as_date(site: Site, x: Value) -> Value:
    """Days since 1970, as dates are counted."""
    if isinstance(x, Column) and x.variable.kind == "date":
        return x
    if not isinstance(x, str):
        raise FormulaError(f"'{site.text}' needs a date in quotes, or a column of dates.")
    try:
        return (datetime.fromisoformat(x) - datetime(1970, 1, 1)) / timedelta(days=1)
    except (TypeError, ValueError) as error:
        raise FormulaError(f"'{x}' is no date. Write it as year-month-day, such as 2024-03-01.") from error


def _of_one(function: Callable[[Array], Array]) -> Function:
    return lambda site, x: calculate(function, site, x)


FUNCTIONS: dict[str, Function] = {
    "I": _as_is,
    "as.numeric": _as_numeric,
    "offset": _as_number,
    "factor": _factor,
    "as.factor": _factor,
    "ordered": partial(_factor, ordered=True),
    "relevel": _relevel,
    "cut": _cut,
    "scale": _scale,
    "poly": _poly,
    "ns": _ns,
    "rcs": _rcs,
    "ifelse": _ifelse,
    "is.na": _is_na,
    "c": lambda site, *items: tuple(x for item in items for x in (item if isinstance(item, tuple) else (item,))),
    "Surv": _elsewhere,
    "strata": _elsewhere,
    "cluster": _elsewhere,
    "as.Date": _as_date,
    "Pair": lambda site, x, y: (x, y),
    "log": lambda site, x, base=np.e: calculate(lambda v, b: np.log(v) / np.log(b), site, x, base),
    "round": lambda site, x, digits=0.0: calculate(lambda v: np.round(v, int(digits)), site, x),
    "pmin": partial(_parallel, np.minimum, np.fmin),
    "pmax": partial(_parallel, np.maximum, np.fmax),
    "ceiling": _of_one(np.ceil),
    **{name: _of_one(getattr(np, name)) for name in ("log2", "log10", "log1p", "exp", "sqrt", "abs", "floor")},
    "mean": _summary(Sample.mean),
    "median": _summary(Sample.median),
    "min": _summary(Sample.minimum),
    "max": _summary(Sample.maximum),
    "sd": _summary(Sample.sd),
    "quantile": _quantile,
}


def check_function(name: str) -> None:
    if name not in FUNCTIONS and name not in OPERATORS and name != "~":
        hint = " For a category, write factor()." if name == "C" else suggest(name.removeprefix("np."), FUNCTIONS)
        raise FormulaError(
            f"The function '{name}' is not allowed in a formula.{hint} Allowed are {', '.join(sorted(FUNCTIONS))}."
        )
