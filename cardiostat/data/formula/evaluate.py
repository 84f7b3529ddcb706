"""Evaluating one expression on a cohort's columns."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import CardiostatError, FormulaError
from cardiostat.core.words import join
from cardiostat.data.column import Column
from cardiostat.data.formula.functions import AS_CATEGORY, FUNCTIONS
from cardiostat.data.formula.operators import OPERATORS, Function
from cardiostat.data.formula.syntax import Call, Constant, Name, Node, children
from cardiostat.data.formula.values import Curve, Site, Value, defined
from cardiostat.data.missing_codes import refuse_codes, undeclared_codes
from cardiostat.data.scope import Scope

_signature = cache(inspect.signature)


class Source(Protocol):
    """``is_raw`` columns are as the user gave them, and may hold undeclared codes for missing."""

    @property
    def is_raw(self) -> bool: ...

    @property
    def weights(self) -> Array | None: ...

    def column(self, name: str, kind: str | None = None) -> Column: ...


def _check_switches(node: Call, function: Function, arguments: list[Value], keywords: dict[str, Value]) -> None:
    """An argument that takes TRUE or FALSE must not take "FALSE", which Python counts as true."""
    signature = _signature(function)
    for name, value in signature.bind(None, *arguments, **keywords).arguments.items():
        if signature.parameters[name].annotation is bool and not (isinstance(value, bool | float) and value in (0, 1)):
            raise FormulaError(f"In '{node.text}', {name.replace('_', '.')} must be TRUE or FALSE.")


@dataclass(frozen=True)
class _Evaluator:
    """An expression such as ``age == 999`` deals with a code for missing itself: ``named_numbers`` has those."""

    source: Source
    learnt: dict[Any, Any]
    named_numbers: set[float]
    checks_codes: bool

    def column(self, node: Name, caller: str | None) -> Column:
        if node.text == ".":
            raise FormulaError("A dot stands for all other variables only among the terms. Name the column here.")
        if caller in AS_CATEGORY:
            return self.source.column(node.text, "categorical")
        column = self.source.column(node.text)
        is_amount = caller is not None or not column.is_factor
        return refuse_codes(column, self.named_numbers) if is_amount and self.checks_codes else column

    def blanks_every_code(self, node: Node, result: Column, caller: str | None = None) -> bool:
        """Is the result missing wherever a column in this expression has a code?"""
        if isinstance(node, Call):
            return all(self.blanks_every_code(child, result, node.function) for child in children(node))
        if isinstance(node, Constant) or caller in AS_CATEGORY:
            return True
        column = self.source.column(node.text)
        codes = list(undeclared_codes(column))
        return not codes or bool(result.missing()[np.isin(column.numbers(), codes)].all())

    def value(self, node: Node, caller: str | None = None) -> Value:
        if isinstance(node, Constant):
            return node.value
        if isinstance(node, Name):
            return self.column(node, caller)
        if self.checks_codes and _can_blank_rows(node):
            value = replace(self, checks_codes=False).value(node)
            if isinstance(value, Column) and self.blanks_every_code(node, value):
                return value
        function = OPERATORS.get(node.function) or FUNCTIONS.get(node.function)
        if function is None:
            raise FormulaError(f"'{node.text}' has a ~ where a value is needed. A formula takes one ~.")
        arguments = [self.value(argument, node.function) for argument in node.arguments]
        keywords = {key.lower().replace(".", "_"): self.value(value, key) for key, value in node.keywords}
        try:
            _check_switches(node, function, arguments, keywords)
            return function(Site(node.text, self.learnt, node, self.source.weights), *arguments, **keywords)
        except CardiostatError:
            raise
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise FormulaError(
                f"The arguments in '{node.text}' do not fit {node.function}(). Check them against R's."
            ) from error


def _named_numbers(node: Node, in_equality: bool = False) -> set[float]:
    """The numbers that a column is compared with for equality."""
    if isinstance(node, Constant):
        return {node.value} if in_equality and isinstance(node.value, float) else set()
    if isinstance(node, Name):
        return set()
    in_equality = in_equality or node.function in ("==", "!=", "%in%")
    return set().union(*(_named_numbers(child, in_equality) for child in children(node)))


def _can_blank_rows(node: Node) -> bool:
    """Is this ``ifelse(condition, NA, x)``, or the same the other way round?"""
    if not (isinstance(node, Call) and node.function == "ifelse"):
        return False
    return any(isinstance(child, Constant) and child.text == "NA" for child in children(node))


def evaluate_term(node: Node, source: Source, learnt: dict[Any, Any] | None = None) -> Column | Curve:
    """Knots, centres and the like come from ``learnt`` where it has them, and are put there where not."""
    learnt = {} if learnt is None else learnt
    value = _Evaluator(source, learnt, _named_numbers(node), source.is_raw).value(node)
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


def labels_of(node: Node, scope: Scope) -> Column:
    """What stands in ``strata()`` or ``cluster()``. A column there may be of any kind."""
    return scope.labels(node.text) if isinstance(node, Name) else evaluate(node, scope)


def grouping_of(nodes: Sequence[Node], scope: Scope) -> str | None:
    """The name under which the scope's ``labels`` finds the combinations of these expressions."""
    if not nodes:
        return None
    return scope.add_grouping(join(node.text for node in nodes), [labels_of(node, scope) for node in nodes])
