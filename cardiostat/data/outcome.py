"""A binary outcome, and which of its two values is the event."""

from dataclasses import dataclass

import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, FormulaError
from cardiostat.core.words import quoted
from cardiostat.data.column import Column
from cardiostat.data.encode import as_factor
from cardiostat.data.formula.evaluate import evaluate
from cardiostat.data.formula.functions import AS_CATEGORY
from cardiostat.data.formula.syntax import Call, Node, children, names_in, quote
from cardiostat.data.formula.terms import Formula
from cardiostat.data.scope import Scope


@dataclass(frozen=True)
class Outcome:
    """``column`` has two levels, the event second, so that its values are 0, 1 and -1 for missing."""

    column: Column

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def title(self) -> str:
        return self.column.variable.title

    @property
    def event(self) -> str:
        return self.column.levels[1]

    @property
    def y(self) -> Array:
        return self.column.values

    def statement(self) -> str:
        return f"The event is {self.name} = {self.event}, against {self.column.levels[0]}."

    def take(self, rows: Array | slice) -> "Outcome":
        """These rows, which must hold both values."""
        outcome = Outcome(self.column.take(rows))
        if not (counts := outcome.column.counts()).all():
            absent = self.column.levels[int(counts.argmin())]
            raise DataError(
                f"None of the {counts.sum():,} usable rows has {self.name} = {absent}, so there is nothing to compare. "
                "Check the exclusions, and leave out variables that are mostly missing."
            )
        return outcome


def _how_to_choose(column: Column) -> str:
    """Only the user knows which values are the event: 0, 1 and 2 may be grades, or censoring, transplant and death."""
    is_numeric = column.level_numbers() is not None and not column.variable.codes
    last_two = [level if is_numeric else f'"{level}"' for level in column.levels[-2:]]
    name = quote(column.name)
    return (
        f"Say which of them is the event, as in I({name} == {last_two[1]}) or I({name} %in% c({', '.join(last_two)})). "
        "First declare missing any value that means not known"
    )


def as_outcome(column: Column, event: object = None) -> Outcome:
    name = column.name
    if not column.is_factor:
        values = pd.Series(column.values).dropna()
        if values.nunique() != 2:
            example = f", as in I({quote(name)} > {values.median():g})" if len(values) else ""
            raise DataError(
                f"The outcome '{name}' has {values.nunique():,} distinct values, not two. Make it a condition{example}."
            )
        column = as_factor(column)
    column, _ = column.observed()
    variable, levels = column.variable, column.levels
    if len(levels) != 2:
        way_out = _how_to_choose(column) if len(levels) > 2 else "Check the exclusions"
        raise DataError(f"The outcome '{name}' needs two values, but has {quoted(levels) or 'none'}. {way_out}.")
    chosen = variable.known_event() if event is None else variable.level(event)
    if chosen is None:
        raise DataError(
            f"'{name}' has the values {quoted(levels)}, and either could be the event. "
            f'Pass event="{levels[0]}" or event="{levels[1]}".'
        )
    return Outcome(column.with_levels(sorted(levels, key=chosen.__eq__)))


def read_response(formula: Formula, scope: Scope) -> Column:
    if formula.response is None:
        raise FormulaError(f"'{formula.text}' has no outcome. Name it before the ~, as in \"cad ~ age + sex\".")
    own = set(names_in(formula.response))
    if repeated := [name for node in formula.factors for name in names_in(node) if name in own]:
        raise FormulaError(f"'{repeated[0]}' is both the outcome and a predictor. Take it out of the predictors.")
    return evaluate_response(formula.response, scope)


def evaluate_response(node: Node, scope: Scope) -> Column:
    return with_event_from_order(node, evaluate(node, scope))


def with_event_from_order(node: Node, column: Column) -> Column:
    """Where the expression itself puts two levels in order, the second is the event, as in R."""
    is_put_in_order = isinstance(node, Call) and node.function in AS_CATEGORY and len(children(node)) > 1
    if not is_put_in_order or column.variable.reference is None or len(column.levels) != 2:
        return column
    return Column(column.variable.updated(event=column.levels[1]), column.values)
