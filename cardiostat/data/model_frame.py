"""The rows and values that a model is fitted to, and the same values for new patients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.words import quoted
from cardiostat.data.cohort import Data, as_cohort
from cardiostat.data.column import Column, complete_rows
from cardiostat.data.encode import encode, strays_error
from cardiostat.data.formula.evaluate import evaluate_term
from cardiostat.data.formula.syntax import Node, names_in
from cardiostat.data.formula.terms import Formula
from cardiostat.data.formula.values import Curve
from cardiostat.data.frames import Names
from cardiostat.data.outcome import read_response
from cardiostat.data.scope import Scope
from cardiostat.data.variable import EVENT_WORDS, NO_EVENT_WORDS, Variable
from cardiostat.stats.summaries import Sample

Values = dict[Node, Column | Curve]


def check_levels(seen: Variable, value: Column | Curve) -> None:
    if isinstance(value, Column) and value.is_factor:
        unseen = [level for level in value.observed()[0].levels if level not in seen.levels]
        if unseen:
            raise DataError(
                f"'{seen.name}' has the level {quoted(unseen)}, which the model has not seen. "
                f"It knows {quoted(seen.levels)}; recode or exclude the other rows."
            )


def as_trained(column: Column) -> Variable:
    """Its variable, with what new data need to know of its values."""
    if column.is_factor or not len(column.values):
        return column.variable
    span = float(np.fmin.reduce(column.values)), float(np.fmax.reduce(column.values))
    return replace(column.variable, trained_span=span)


class NewData:
    """New patients' columns, read as the training data were, whatever they look like by themselves."""

    is_raw = True
    weights = None

    def __init__(self, data: Data, trained: Mapping[str, Variable]) -> None:
        self.cohort, self.trained = as_cohort(data), trained
        self.names, self.rows = Names(self.cohort.data.columns), len(self.cohort)

    def column(self, name: str, kind: str | None = None) -> Column:
        found, entry = self.names.get(name), self.trained[name]
        declared = self.cohort.declared(found)
        entry = replace(entry, kind="categorical" if entry.is_factor or kind else "continuous", findings=())
        entry = replace(entry, missing=(*entry.missing, *declared.missing), range=declared.range or entry.range)
        column = encode(self.cohort.data[found], entry)
        if column.variable.kind == "non-numeric":
            raise strays_error(self.cohort.data[found], column.variable)
        if entry.is_yes_no and len(column.levels) > 2:  # True, 1 and yes are one answer
            words = EVENT_WORDS | NO_EVENT_WORDS
            meant = [entry.level(level) if level.casefold() in words else level for level in column.levels]
            column = Column(column.variable, column.per_level(list(map(column.levels.index, meant)), -1))
        return column


@dataclass(frozen=True)
class Inputs:
    """What a formula learnt from its training data: enough to evaluate it on new patients."""

    formula: Formula
    columns: dict[str, Variable]
    factors: dict[Node, Variable]
    learnt: dict[Any, Any]

    def evaluate(self, data: Data) -> tuple[Values, Array]:
        """The values of the terms and offsets, and which rows lack any of them."""
        source = NewData(data, self.columns)
        values = {node: evaluate_term(node, source, self.learnt) for node in self.factors}
        for node, value in values.items():
            check_levels(self.factors[node], value)
        masks = (value.missing() for value in values.values())
        return values, reduce(np.logical_or, masks, np.zeros(source.rows, bool))


@dataclass(frozen=True)
class ModelFrame:
    """The complete rows. ``rows`` says which rows of the cohort they are."""

    inputs: Inputs
    response: Column
    values: Values
    rows: Array | slice
    findings: tuple[Finding, ...]
    scope: Scope

    def column(self, name: str, kind: str | None = None) -> Column:
        """A column of the cohort, on these rows."""
        return self.scope.column(name, kind).take(self.rows)

    def sample(self, values: Array) -> Sample:
        """Values on these rows, weighted under a design."""
        return Sample(values, None if self.scope.weights is None else self.scope.weights[self.rows])

    def used(self) -> Array:
        mask = np.zeros(self.scope.rows, bool)
        mask[self.rows] = True
        return mask

    @property
    def formula(self) -> Formula:
        return self.inputs.formula

    @property
    def n(self) -> int:
        return len(self.response.values)


def total_offset(formula: Formula, values: Values) -> Array | None:
    return np.sum([values[node].values for node in formula.offsets], axis=0) if formula.offsets else None


def constant(name: str, consequence: str) -> Finding:
    return Finding("constant", (name,), f"'{name}' has the same value in every row used, so {consequence}.")


def model_frame(
    formula: Formula,
    scope: Scope,
    also_complete: tuple[Column, ...] = (),
    among: Array | None = None,
    learnt: dict[Any, Any] | None = None,
) -> ModelFrame:
    """``among`` marks the rows to choose from, as for a subgroup. ``learnt`` gives knots from another copy."""
    learnt = {} if learnt is None else learnt
    response = read_response(formula, scope)
    # As in R, knots and centres come from all rows, before incomplete ones are dropped.
    values = {node: evaluate_term(node, scope, learnt) for node in (*formula.factors, *formula.offsets)}
    needed = (response, *values.values(), *also_complete)
    pool = slice(None) if among is None else np.flatnonzero(among)
    rows, dropped = complete_rows({value.variable.name: value.missing()[pool] for value in needed})
    rows = rows if isinstance(pool, slice) else pool[rows]
    findings = [*formula.findings, *(f for value in needed for f in value.variable.findings), *dropped]
    for node, value in values.items():
        values[node] = value = value.take(rows)
        if isinstance(value, Column) and value.is_factor:
            values[node], empty = value.observed()
            single = len(values[node].variable.levels) == 1
            findings += [constant(value.name, "it has no estimate")] if single else empty
    columns = {name: scope.variable(name) for node in values for name in names_in(node)}
    columns |= {name: as_trained(scope.column(name)) for name in columns if columns[name].kind == "continuous"}
    inputs = Inputs(formula, columns, {node: value.variable for node, value in values.items()}, learnt)
    return ModelFrame(inputs, response.take(rows), values, rows, distinct(findings), scope)
