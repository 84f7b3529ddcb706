"""Verbs that make or change a column."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, OptionError
from cardiostat.core.words import join
from cardiostat.data import kinds
from cardiostat.data.cleaning.dates import as_timestamps
from cardiostat.data.cleaning.scope import CleaningScope, compute
from cardiostat.data.cohort import Cohort
from cardiostat.data.column import Column, factor
from cardiostat.data.encode import decode, encode
from cardiostat.data.flow import Derivation, Seen, Step
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import read_expression
from cardiostat.data.frames import Names
from cardiostat.data.missing_codes import refuse_codes
from cardiostat.data.outcome import with_event_from_order
from cardiostat.data.scope import Scope
from cardiostat.data.shapes import rows_where, shape_of
from cardiostat.data.variable import ANALYSABLE, Variable, level_text


def _with_column(
    cohort: Cohort,
    entry: Variable,
    values: object,
    description: str,
    sources: Iterable[str],
    redo: Callable[[Cohort], Cohort],
) -> Cohort:
    scope, derivation, names = Scope(cohort), None, dict.fromkeys(sources)
    if names and all(scope.variable(name).kind in ANALYSABLE for name in names):
        derivation = Derivation(entry.name, tuple(Seen.of(scope.column(name)) for name in names), redo)
    data = cohort.data.copy(deep=False)
    data[entry.name] = values
    return cohort.changed(data, Step(description, derivation=derivation), [entry])


def derive(
    cohort: Cohort, name: str, expression: str, learnt: dict[Any, Any] | None = None, weights: Array | None = None
) -> Cohort:
    """``learnt`` keeps such things as ``mean(age)``, so that a new patient gets the cohort's."""
    learnt = {} if learnt is None else learnt
    column = compute(CleaningScope(cohort, weights, is_raw=True), expression, learnt)
    node = read_expression(expression, Names(cohort.data.columns))
    column, sources = with_event_from_order(node, column), names_in(node)
    redo = partial(derive, name=name, expression=expression, learnt=learnt)
    entry, values = Variable(name, ordered=column.variable.ordered), decode(column)
    if column.variable.reference in column.levels:
        entry = replace(entry, reference=column.variable.reference, event=column.variable.event)
    if column.variable.kind == "date":
        values = as_timestamps(column.values)
    elif column.levels == ("False", "True"):
        values = (
            pd.arrays.BooleanArray(column.values == 1, column.missing())
            if column.missing().any()
            else column.values == 1
        )
    elif expression.lstrip().startswith(("I(", "as.numeric(")) and not column.is_factor:
        entry = replace(entry, kind="continuous")
    return _with_column(cohort, entry, values, f"{name} was computed as {expression}.", sources, redo)


def band_labels(breaks: Sequence[float], right: bool = False) -> list[str]:
    first, *_, last = shown = [f"{point:.10g}" for point in (*breaks, breaks[-1])]
    inner = [f">{a} to {b}" if right else f"{a} to <{b}" for a, b in pairwise(shown[:-1])]
    return [f"≤{first}", *inner, f">{last}"] if right else [f"<{first}", *inner, f"≥{last}"]


def banded(column: Column, breaks: Sequence[float], labels: Sequence[str], right: bool = False) -> Column:
    values, old = column.numbers(), column.variable
    places = np.where(np.isnan(values), -1, np.searchsorted(breaks, values, "left" if right else "right"))
    bands = factor(old.name, places, list(labels), ordered=True)
    return Column(replace(bands.variable, label=old.label, unit=old.unit, direction=old.direction), bands.values)


def cut(
    cohort: Cohort,
    name: str,
    breaks: Sequence[float] | None,
    labels: Sequence[str] | None,
    right: bool,
    into: str | None,
) -> Cohort:
    scope = Scope(cohort)
    column = refuse_codes(scope.column(scope.names.get(name)))
    points = [
        p
        for p in (column.variable if breaks is None else Variable(name, cuts=tuple(np.ravel(breaks)))).cuts
        if np.isfinite(p)
    ]
    if not points or len(set(points)) < len(points):
        raise OptionError(f"'{name}' needs cut points, all different. Pass them, or give them as cuts in the codebook.")
    shown = band_labels(points, right)
    if labels:
        if len(labels) != len(shown):
            raise OptionError(f"'{name}' gets {len(shown)} bands ({join(shown)}), but there are {len(labels)} labels.")
        shown = [f"{label} ({limits})" for label, limits in zip(labels, shown, strict=True)]
    bands = banded(column, points, shown, right)
    entry = replace(bands.variable, name=into or column.name)
    redo = partial(cut, name=column.name, breaks=points, labels=labels, right=right, into=into)
    return _with_column(
        cohort, entry, decode(bands), f"{column.name} was banded as {join(shown, 20)}.", [column.name], redo
    )


def _recoded_factor(column: Column, mapping: Mapping[Any, Any], name: str) -> tuple[Variable, object]:
    old = column.variable
    new_of = {old.level(key): None if pd.isna(value) else level_text(value) for key, value in mapping.items()}
    texts = [new_of.get(level, level) for level in column.levels]
    levels = tuple(dict.fromkeys(text for text in texts if text is not None))
    # Labels that are swapped keep their order and their roles; labels that are renamed pass theirs on.
    levels = column.levels if set(levels) == set(column.levels) else levels
    kept = {
        key: value if value in levels else new_of.get(value)
        for key in ("reference", "event")
        if (value := getattr(old, key))
    }
    entry = Variable(name, old.label, old.unit, range=old.range)
    if all(map(kinds.NUMBER.fullmatch, levels)) and not kinds.are_codes(name, levels):
        return entry, column.per_level([np.nan if text is None else float(text) for text in texts])
    series = pd.Series(np.array([*texts, None], object)[column.values])
    if len(levels) > kinds.MAX_LEVELS:
        return entry, series.to_numpy()
    # Merged levels keep their order only if they were neighbours.
    steps = np.diff([levels.index(text) for text in texts if text is not None])
    entry = entry.updated(
        levels=levels, ordered=old.ordered and (levels == column.levels or bool((steps >= 0).all())), **kept
    )
    entry = replace(entry, remarks=tuple(pair for pair in old.remarks if pair[0] in levels))
    return entry, decode(encode(series, entry))


def _for_the_log(value: Any, column: Column, declared: Variable) -> str:
    """The log enters reports, so one patient's text is given by its shape and its rows."""
    if not column.is_factor:
        return str(value)
    level = column.variable.level(value)
    is_stray = declared.kind == "non-numeric" and not kinds.NUMBER.fullmatch(level)
    if is_stray or declared.kind in ("identifier", "text") or level in dict(declared.remarks):
        has_level = column.values == column.levels.index(level)
        return f"{shape_of(level)} ({rows_where(has_level)})" if has_level.any() else shape_of(level)
    return str(value)


def recode(cohort: Cohort, name: str, mapping: Mapping[Any, Any], into: str | None) -> Cohort:
    scope = CleaningScope(cohort)
    name = scope.names.get(name)
    column, declared = scope.column(name), scope.variable(name)
    if declared.kind == "date":
        raise DataError(f"'{name}' holds dates, which cannot be recoded. Use derive() or exclude().")
    if column.is_factor:
        entry, values = _recoded_factor(column, mapping, into or name)
        entry = replace(entry, label=declared.label, unit=declared.unit, range=declared.range)
        if declared.kind == "non-numeric":  # any strays that remain must be found again
            entry, values = entry.updated(levels=()), np.asarray(values)
    else:
        try:
            pairs = {float(old): np.nan if pd.isna(new) else float(new) for old, new in mapping.items()}
        except (TypeError, ValueError) as error:
            raise DataError(
                f"'{name}' is continuous, so recode() takes numbers or None. For bands, use cut()."
            ) from error
        entry, values = (
            replace(cohort.declared(name), name=into or name),
            pd.Series(column.values).replace(pairs).to_numpy(),
        )
    present = column.observed()[0].levels
    known = {old: new for old, new in mapping.items() if not present or column.variable.level(old) in present}
    shown = {old: _for_the_log(old, column, declared) for old in mapping}
    changes = join((f"{shown[old]} as {'missing' if pd.isna(new) else new}" for old, new in mapping.items()), 20)
    return _with_column(
        cohort,
        entry,
        values,
        f"{name} was recoded: {changes}.",
        [name],
        partial(recode, name=name, mapping=known, into=into),
    )
