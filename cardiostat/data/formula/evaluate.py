"""Evaluating one expression on a cohort's columns."""

from dataclasses import replace
from typing import Any, Protocol

from cardiostat.core.errors import CardiostatError, FormulaError
from cardiostat.data.column import Column
from cardiostat.data.formula.functions import FUNCTIONS
from cardiostat.data.formula.operators import OPERATORS
from cardiostat.data.formula.syntax import Call, Constant, Name, Node
from cardiostat.data.formula.values import Curve, Site, Value, defined

_AS_CATEGORY = ("factor", "as.factor", "ordered", "relevel")


class Source(Protocol):
    def column(self, name: str, kind: str | None = None) -> Column: ...


def _evaluate(node: Node, source: Source, learnt: dict[Any, Any], kind: str | None = None) -> Value:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Name):
        if node.text == ".":
            raise FormulaError("A dot stands for all other variables only among the terms. Name the column here.")
        return source.column(node.text, kind)
    function = OPERATORS.get(node.function) or FUNCTIONS.get(node.function)
    if function is None:
        raise FormulaError(f"'{node.text}' has a ~ where a value is needed. A formula takes one ~.")
    wanted = "categorical" if node.function in _AS_CATEGORY else None
    arguments = [_evaluate(argument, source, learnt, wanted) for argument in node.arguments]
    keywords = {key.lower().replace(".", "_"): _evaluate(value, source, learnt) for key, value in node.keywords}
    try:
        return function(Site(node.text, learnt, node), *arguments, **keywords)
    except CardiostatError:
        raise
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        raise FormulaError(
            f"The arguments in '{node.text}' do not fit {node.function}(). Check them against R's."
        ) from error


def evaluate_term(node: Node, source: Source, learnt: dict[Any, Any] | None = None) -> Column | Curve:
    """Knots, centres and the like come from ``learnt`` where it has them, and are put there where not."""
    value = _evaluate(node, source, {} if learnt is None else learnt)
    if not isinstance(value, Column | Curve):
        raise FormulaError(f"'{node.text}' is not one value a row. Name a column, in backticks and not in quotes.")
    if isinstance(value, Column) and not value.is_factor:
        defined(value)
    if isinstance(node, Call) and node.function == "I" and not isinstance(node.arguments[0], Name):
        return replace(value, variable=replace(value.variable, name=node.text, label=value.variable.title))
    return value


def evaluate(node: Node, source: Source, learnt: dict[Any, Any] | None = None) -> Column:
    value = evaluate_term(node, source, learnt)
    if isinstance(value, Curve):
        raise FormulaError(f"'{node.text}' makes several columns, which only a regression model can take.")
    return value
