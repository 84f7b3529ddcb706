"""The one place where arguments are checked: against the annotations of the function that takes them.

A pandas user's Index, Series or array becomes the list or mapping that the annotation names. Whatever could be misread,
such as the text "FALSE" for False, is refused.
"""

import inspect
import math
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np
import pandas as pd

from cardiostat.core.errors import OptionError
from cardiostat.core.words import join

Checked = TypeVar("Checked", bound=Callable[..., Any])

# The formula's parser and the cohort check these, and can say more about them.
_READ_ELSEWHERE = ("self", "formula", "data", "newdata", "other")
_IN_WORDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
    pd.Series: "a Series",
    np.ndarray: "an array",
}


class _MismatchError(Exception):
    """The value is not of the annotated type."""


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _scalar(value: object, wanted: type) -> Any:
    is_truth = isinstance(value, bool | np.bool_)
    if wanted is bool and (is_truth or (isinstance(value, int) and value in (0, 1))):
        return bool(value)
    if wanted is int and isinstance(value, Real) and not is_truth and float(value).is_integer():
        return int(value)  # type: ignore[call-overload]
    if wanted is float and isinstance(value, Real) and not is_truth:
        return value
    if wanted is str and isinstance(value, str):
        return value
    raise _MismatchError


def _items(value: Any, item_type: Any) -> list[Any]:
    if isinstance(value, Mapping):
        raise _MismatchError
    if not _is_collection(value):
        return [_conformed(value, item_type)]
    items = sorted(value, key=str) if isinstance(value, Set) and not hasattr(value, "mapping") else value
    return [_conformed(item, item_type) for item in items]


def _as_one_type(value: Any, annotation: Any) -> Any:
    origin, inner = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (bool, int, float, str):
        return _scalar(value, origin)
    if origin is Literal:
        if isinstance(value, str) and value in inner:
            return value
    elif origin is Mapping:
        if isinstance(value, Mapping | pd.Series):
            return {_conformed(key, inner[0]): _conformed(item, inner[1]) for key, item in value.items()}
    elif origin in (Iterable, Sequence):
        return _items(value, inner[0])
    elif origin is tuple:
        if len(items := _items(value, inner[0])) == len(inner):
            return tuple(items)
    elif not isinstance(origin, type) or getattr(origin, "_is_protocol", False):
        return value  # as for NumPy's ArrayLike, which the function converts and checks
    if origin not in (Mapping, tuple) and isinstance(origin, type) and isinstance(value, origin):
        return value
    raise _MismatchError


def _conformed(value: Any, annotation: Any) -> Any:
    alternatives = _alternatives(annotation)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if Any in alternatives or object in alternatives:
        return value
    if _is_collection(value) and iter(value) is value:  # a generator could be tried only once
        value = list(value)
    # A list comes last, because it would take a single value too.
    for alternative in sorted(alternatives, key=lambda each: get_origin(each) in (Iterable, Sequence)):
        with suppress(_MismatchError):
            return _as_one_type(value, alternative)
    raise _MismatchError


def _in_words(annotation: Any) -> list[str]:
    words: list[str] = []
    for alternative in _alternatives(annotation):
        origin, inner = get_origin(alternative) or alternative, get_args(alternative)
        if origin is Literal:
            words += map(repr, inner)
        elif origin is Mapping:
            words.append(f"a mapping (each value {join(_in_words(inner[1]), 12, 'or')})")
        elif origin in (Iterable, Sequence):
            words.append(f"a list (each item {join(_in_words(inner[0]), 12, 'or')})")
        elif origin is tuple:
            words.append(f"{len(inner)} numbers")
        elif origin is not NoneType:
            words.append(_IN_WORDS.get(origin) or f"a {getattr(origin, '__name__', origin)}")
    return list(dict.fromkeys(words))


def _shown(value: object) -> str:
    if isinstance(value, str | Real | list | tuple | dict | NoneType):
        return reprlib.repr(value)
    return f"this {type(value).__name__}"


def _with_names_as_text(value: Any) -> Any:
    """Columns, levels and titles may be called 0 or 2020."""

    def text(name: object) -> object:
        return str(name) if isinstance(name, Integral | np.bool_) else name

    if isinstance(value, Mapping):
        return {text(key): item for key, item in value.items()}
    return list(map(text, value)) if isinstance(value, list | tuple | range | pd.Index) else value


def conform(name: str, value: Any, annotation: Any) -> Any:
    """The value as the annotated type, or an error that says what ``name`` takes."""
    is_unknown = isinstance(value, float) and math.isnan(value) and annotation is float
    if not is_unknown:
        with suppress(_MismatchError):
            return _conformed(value, annotation)
        with suppress(_MismatchError):
            return _conformed(_with_names_as_text(value), annotation)
    if isinstance(value, list | tuple | pd.Index) and len(value) == 1 and str in _alternatives(annotation):
        with suppress(_MismatchError):
            return _scalar(value[0], str)
    subject = f"{name}=" if name.isidentifier() else "it"
    raise OptionError(f"{name} cannot be {_shown(value)}: {subject} takes {join(_in_words(annotation), 14, 'or')}.")


@cache
def _parameters(function: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, inspect.Parameter]]:
    signature = inspect.signature(function)
    annotated = {name: each for name, each in signature.parameters.items() if each.annotation is not each.empty}
    return signature, {name: each for name, each in annotated.items() if name not in _READ_ELSEWHERE}


def _argument(parameter: inspect.Parameter, value: Any) -> Any:
    name, annotation = parameter.name, parameter.annotation
    if value is parameter.default:
        return value
    is_optional = parameter.default is not parameter.empty
    if value is None and is_optional and (parameter.default == () or name in ("seed", "title")):
        return parameter.default
    if parameter.kind is parameter.VAR_POSITIONAL:
        return tuple(conform(name, item, annotation) for item in value)
    if parameter.kind is parameter.VAR_KEYWORD:
        return {key: conform(key, item, annotation) for key, item in value.items()}
    return conform(name, value, annotation)


def checked(target: Checked) -> Checked:
    """A public function with its arguments checked; or a class, with those of its public methods."""
    if isinstance(target, type):
        for name, member in list(vars(target).items()):
            if (
                inspect.isfunction(member)
                and (name == "__getitem__" or not name.startswith("_"))
                and _parameters(member)[1]
            ):
                setattr(target, name, checked(member))
        return target

    @wraps(target)
    def call(*args: Any, **kwargs: Any) -> Any:
        signature, parameters = _parameters(target)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:
            if "weights" in kwargs and "weights" not in signature.parameters:
                raise OptionError(
                    f"{target.__name__} takes no weights=. For sampling weights, pass cs.svydesign(data, weights=) as "
                    "the data."
                ) from None
            return target(*args, **kwargs)  # for Python's own message about the call
        for name, value in bound.arguments.items():
            if name in parameters:
                bound.arguments[name] = _argument(parameters[name], value)
        return target(*bound.args, **bound.kwargs)

    return call  # type: ignore[return-value]
