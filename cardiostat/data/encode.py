"""A pandas column and its codebook entry become a ``Column`` with a complete entry."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.words import join, quoted
from cardiostat.data import kinds
from cardiostat.data.column import Column, code_type
from cardiostat.data.precision import as_typed
from cardiostat.data.shapes import rows_where, shape_of
from cardiostat.data.times import in_unit, is_time_unit
from cardiostat.data.variable import Kind, Variable, level_text

GLANCE_FOR_TEXT = 3_000
_NO_VALUES = np.empty(0)


def _as_numbers(series: pd.Series) -> Array | None:
    if series.dtype.kind not in "iuf":
        return None
    if isinstance(series.dtype, np.dtype):
        return as_typed(series.to_numpy())
    is_single = getattr(series.dtype, "numpy_dtype", None) == np.float32
    return as_typed(series.to_numpy(np.float32 if is_single else float, na_value=np.nan))


def distinct_texts(series: pd.Series) -> tuple[Array, list[str]]:
    """Each row's place (-1 if missing) in a list of the distinct values as text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        places, values = series.array.codes, series.dtype.categories
    else:
        try:
            places, values = pd.factorize(series)
        except TypeError as error:
            raise DataError(f"'{series.name}' holds lists or other objects. Give each cell one value.") from error
    return places, list(map(level_text, values.to_numpy() if values.dtype.kind == "f" else values.tolist()))


def _too_many_levels(name: str, count: int) -> DataError:
    return DataError(
        f"'{name}' has {count:,} distinct values, and a category can have at most {kinds.MAX_LEVELS:,}. "
        "Treat it as continuous, or group its values first."
    )


def _missing_levels(variable: Variable) -> list[str]:
    """Declared levels whose label or code is also declared missing."""
    pairs = zip(variable.levels, variable.codes or variable.levels, strict=True) if variable.missing else ()
    return [
        level
        for level, code in pairs
        if any(variable.means_missing(float(x) if kinds.NUMBER.fullmatch(x) else x) for x in (level, code))
    ]


def _factor(variable: Variable, places: Array, texts: list[str], in_order: bool, raw: bool = False) -> Column:
    """``texts`` may repeat, and an empty one is missing. ``raw`` values are codes rather than labels."""
    if gone := _missing_levels(variable):
        texts = ["" if text in gone else text for text in texts]
        variable = variable.updated(
            levels=[level for level in variable.levels if level not in gone],
            reference=None if variable.reference in gone else variable.reference,
        )
    known = variable.positions(codes_first=raw)
    new = list(dict.fromkeys(text for text in texts if text and text not in known))
    if len(new) > kinds.MAX_LEVELS:
        raise _too_many_levels(variable.name, len(new))
    if variable.levels and new:
        folded = {text.casefold(): place for text, place in known.items()}
        if len(folded) == len({*known}):
            known |= {text: folded[text.casefold()] for text in new if text.casefold() in folded}
        used = {texts[place] for place in pd.unique(places) if place >= 0}
        new = [text for text in new if text in used and text not in known]
    if not variable.levels and len(new) == 1 and new[0].casefold() == "unchecked":
        new = [*new, "Checked"]  # a box that nobody ticked still counts those who did
    if not in_order:
        new = kinds.in_order(new)
    if variable.levels and new:
        variable = variable.noting(
            "out-of-range",
            f"'{variable.name}' has {quoted(new)}, which the codebook does not list; each was kept as a level. "
            "Add it to the codebook's levels or missing codes.",
        )
    known |= {text: len(variable.levels) + index for index, text in enumerate(new)}
    levels = (*variable.levels, *new)
    codes = (*variable.codes, *new) if variable.codes else ()
    variable = replace(variable, kind="binary" if len(levels) == 2 else "categorical", levels=levels, codes=codes)
    lookup: Array = np.array([*(known.get(text, -1) for text in texts), -1], code_type(len(levels)))
    unchanged = places.dtype == lookup.dtype and (lookup[:-1] == np.arange(len(texts))).all()
    return Column(variable, places if unchanged else lookup.take(places))


def _distinct_numbers(values: Array) -> tuple[Array, Array]:
    if values.dtype.kind == "i" and len(values) and (low := int(values.min())) + 1 == values.max():
        return (values > low).view(np.int8), np.array([low, low + 1])  # 0/1 codes need no hashing
    return pd.factorize(values)


def _from_numbers(variable: Variable, values: Array) -> Column:
    for low, high in variable.missing_spans():
        values = np.where((values >= low) & (values <= high), np.nan, values)
    inferred = variable.kind is None and not variable.levels
    if variable.kind == "categorical":
        variable = replace(variable, is_category=True)
    if variable.kind is None:
        with np.errstate(invalid="ignore"):
            kind = kinds.kind_of_numbers(variable, values) if inferred else "categorical"
        variable = replace(variable, kind=kind)
    if not variable.is_factor:
        return Column(variable, values.astype(float, copy=False))
    places, numbers = _distinct_numbers(values)
    if len(numbers) > kinds.MAX_LEVELS:
        raise _too_many_levels(variable.name, len(numbers))
    column = _factor(variable, places, list(map(level_text, numbers)), in_order=False, raw=True)
    if inferred and len(numbers) > 2:
        message = (
            f"'{variable.name}' has only the whole numbers {', '.join(column.levels)}, so they were taken as "
            f'categories. Pass continuous=["{variable.name}"] if they are amounts.'
        )
        return Column(column.variable.noting("coded-as-category", message), column.values)
    return column


def _non_numeric(variable: Variable, strays: list[str], is_stray: Array) -> Column:
    shapes = join(dict.fromkeys(map(shape_of, strays[: kinds.GLANCE])), 3, "or")
    message = (
        f"'{variable.name}' should hold numbers, but has {shapes} in {rows_where(is_stray)}. "
        "Replace each with a number, or list it among the codebook's missing codes."
    )
    return Column(replace(variable, kind="non-numeric").noting("non-numeric", message), _NO_VALUES)


def strays_error(series: pd.Series, variable: Variable) -> DataError:
    """For a column whose kind is non-numeric. Unlike its finding, the error shows the cells."""
    finding = next(finding for finding in variable.findings if finding.code == "non-numeric")
    texts = {text.strip() for text in distinct_texts(series.dropna())[1]} - {"", *variable.missing}
    cells = sorted(text for text in texts if not kinds.NUMBER.fullmatch(text))
    error = DataError(f"{finding.message} They read {quoted(cells, 4)}.")
    error.without_cells = finding.message
    return error


def _from_text(variable: Variable, places: Array, texts: list[str], categorical: bool) -> Column:
    absent = {text.casefold() for text in (*variable.missing, *_missing_levels(variable))}
    texts = [text if text.strip() and not (absent and text.casefold() in absent) else "" for text in texts]
    if variable.is_factor or (variable.kind is None and variable.levels):
        return _factor(variable, places, texts, categorical)
    if variable.kind == "continuous":
        code_of = dict(zip(variable.levels, variable.codes, strict=False)) | {"True": "1", "False": "0"}
        texts = [code_of.get(text, text) for text in texts]
    if (
        categorical
        and len(texts) <= kinds.MOST_CODES
        and not kinds.named_like_id(variable.name)
        and variable.kind is None
    ):
        return _factor(variable, places, texts, in_order=True)
    counts = np.bincount(places + 1, minlength=len(texts) + 1)[1:]
    kept = [index for index, text in enumerate(texts) if text and counts[index]]
    present, counts = [texts[index].strip() for index in kept], counts[kept]
    amounts = variable.kind == "continuous" or not (categorical or kinds.are_codes(variable.name, present))
    if amounts and all(map(kinds.NUMBER.fullmatch, present)):
        numbers = np.full(len(texts) + 1, np.nan)
        numbers[kept] = np.array(present, float)
        return _from_numbers(replace(variable, levels=(), codes=(), reference=None, event=None), numbers[places])
    kind = "non-numeric" if variable.kind == "continuous" else kinds.kind_of_text(variable.name, present, counts)
    if kind == "non-numeric":
        odd = np.array([not kinds.NUMBER.fullmatch(text) for text in present])
        return _non_numeric(variable, np.array(present, object)[odd].tolist(), np.isin(places, np.array(kept)[odd]))
    if kind in ("binary", "categorical") or (categorical and len(texts) <= 50 and kind != "identifier"):
        return _factor(variable, places, texts, categorical)
    return Column(replace(variable, kind=kind), _NO_VALUES)


def kind_at_a_glance(series: pd.Series, variable: Variable) -> Kind | None:
    """An identifier, a date or free text that its first rows give away, to spare a pass over a million values."""
    if variable.kind is not None or len(series) < 10 * GLANCE_FOR_TEXT:
        return None
    places, texts = distinct_texts(series.iloc[:GLANCE_FOR_TEXT])
    if len(texts) <= kinds.MAX_LEVELS or isinstance(series.dtype, pd.CategoricalDtype):
        return None
    glance = _from_text(variable, places, texts, categorical=False)
    return None if len(glance.values) or glance.variable.kind == "non-numeric" else glance.variable.kind


def encode(series: pd.Series, variable: Variable) -> Column:
    """Identifiers, dates and free text that are not numbers come back with their kind and no values."""
    if variable.kind == "non-numeric":
        variable = variable.updated(kind=None)
    if variable.kind in ("date", "text"):
        return Column(variable, _NO_VALUES)
    if (numbers := _as_numbers(series)) is not None:
        return _from_numbers(variable, numbers)
    if variable.kind == "identifier":
        return Column(variable, _NO_VALUES)
    if series.dtype.kind == "m":
        unit = variable.unit if is_time_unit(variable.unit) else "days"
        return _from_numbers(replace(variable, unit=unit), in_unit(series, unit))
    if series.dtype.kind == "M" and not variable.is_factor:
        return Column(replace(variable, kind="date"), _NO_VALUES)
    if series.dtype == bool and variable.kind != "continuous":
        return _factor(variable, series.to_numpy().view(np.int8), ["False", "True"], in_order=True)
    if kind := kind_at_a_glance(series, variable):
        return Column(replace(variable, kind=kind), _NO_VALUES)
    categorical = isinstance(series.dtype, pd.CategoricalDtype)
    if categorical:
        variable = replace(variable, ordered=variable.ordered or bool(series.dtype.ordered), is_category=True)
    return _from_text(variable, *distinct_texts(series), categorical)


def as_factor(column: Column) -> Column:
    return column if column.is_factor else _from_numbers(column.variable.updated(kind="categorical"), column.values)


def decode(column: Column) -> Array | pd.Categorical:
    """The column as pandas holds it: floats, or labels in their order."""
    if not column.is_factor:
        return column.values
    if column.levels == ("0", "1") and not (column.variable.is_category or column.variable.codes):
        return column.numbers()
    return pd.Categorical.from_codes(column.values, list(column.levels), ordered=column.variable.ordered)
