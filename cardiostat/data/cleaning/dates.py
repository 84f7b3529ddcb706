"""Which expressions give dates. Inside a calculation, a date is its number of days since 1970."""

from dataclasses import replace

import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import FormulaError
from cardiostat.data.formula.syntax import COMPARISONS, Call, Constant, Name, Node, children
from cardiostat.data.scope import Scope
from cardiostat.data.times import SECONDS_IN, has_zones

IN_UTC = "\0utc"  # after a column's name, asks the scope for its moments in UTC
_PICK_AMONG_ARGUMENTS = ("pmin", "pmax", "ifelse", "c")
_FOLLOW_FIRST_ARGUMENT = ("(", "I", "min", "max", "mean", "median", "quantile", "round", "floor", "ceiling")


def _candidates(call: Call) -> tuple[Node, ...]:
    """The arguments from which a function such as pmin picks its result."""
    return children(call)[1:] if call.function == "ifelse" else call.arguments


def _net_dates(node: Node, scope: Scope) -> int:
    """Dates added less dates subtracted: 1 for a date, and 0 for a number or the days between two dates."""
    if isinstance(node, Name):
        is_count = scope.cohort.data[node.text].dtype.kind in "iuf" and not scope.cohort.data[node.text].min() > 1e7
        return int(scope.variable(node.text).kind == "date" and not is_count)
    if isinstance(node, Constant):
        return 0
    if node.function == "as.Date":
        return 1
    if node.function in ("+", "negate"):
        total = sum(_net_dates(argument, scope) for argument in node.arguments)
        return total if node.function == "+" else -total
    if node.function in _FOLLOW_FIRST_ARGUMENT and node.arguments:
        return _net_dates(node.arguments[0], scope)
    if node.function in _PICK_AMONG_ARGUMENTS:
        given = [choice for choice in _candidates(node) if not (isinstance(choice, Constant) and choice.text == "NA")]
        kinds = {_net_dates(choice, scope) for choice in given}
        if len(kinds) > 1:
            raise FormulaError(f"'{node.text}' mixes dates with other values. Write a date as '2024-03-01'.")
        return kinds.pop() if kinds else 0
    return 0


def is_date(node: Node, scope: Scope) -> bool:
    net = _net_dates(node, scope)
    if net not in (0, 1):
        raise FormulaError(f"'{node.text}' is neither a date nor a number of days. Subtract one date from another.")
    return net == 1


def _as_date(node: Node) -> Node:
    if isinstance(node, Constant) and isinstance(node.value, str):
        return Call("as.Date", (node,), text=node.text)
    if isinstance(node, Call) and node.function in ("negate", "c"):
        return replace(node, arguments=tuple(map(_as_date, node.arguments)))
    return node


def _in_days(node: Node, scope: Scope) -> Node:
    """A duration that is added to a date or taken from one, whatever its unit."""
    if isinstance(node, Call) and node.function in ("negate", "("):
        return replace(node, arguments=tuple(_in_days(argument, scope) for argument in node.arguments))
    if not isinstance(node, Name) or scope.cohort.data[node.text].dtype.kind != "m":
        return node
    per_day = SECONDS_IN["day"] / SECONDS_IN[scope.variable(node.text).unit.casefold()]
    return Call("/", (node, Constant(per_day, text=str(per_day))), text=node.text)


def with_dates(node: Node, scope: Scope) -> Node:
    """The expression, with text that stands beside a date read as a date."""
    if not isinstance(node, Call):
        return node
    node = replace(node, arguments=tuple(with_dates(argument, scope) for argument in node.arguments))
    if node.function not in (*COMPARISONS, *_PICK_AMONG_ARGUMENTS, "+", "%in%"):
        return node
    if not any(_net_dates(argument, scope) for argument in node.arguments):
        return node
    sides = tuple(map(_as_date, node.arguments))
    if node.function == "+":
        sides = tuple(_in_days(side, scope) for side in sides)
    if node.function in COMPARISONS and len({_net_dates(side, scope) for side in sides}) > 1:
        raise FormulaError(f"'{node.text}' compares a date with a number. Write a date in quotes, as '2024-03-01'.")
    return replace(node, arguments=sides)


def _dates_in(node: Node, scope: Scope) -> list[Node]:
    """The columns of dates in an expression, and the dates that it spells out."""
    if isinstance(node, Call) and node.function != "as.Date":
        return [date for child in children(node) for date in _dates_in(child, scope)]
    return [node] if _net_dates(node, scope) else []


def _in_utc(node: Node, dates: list[Node]) -> Node:
    if isinstance(node, Call):
        return replace(node, arguments=tuple(_in_utc(argument, dates) for argument in node.arguments))
    return Name(node.text + IN_UTC) if node in dates else node


def on_one_clock(node: Node, scope: Scope) -> Node:
    """Moments with time zones are compared and subtracted in UTC. Beside a plain date, each keeps its local day."""
    if not isinstance(node, Call):
        return node
    is_between_dates = node.function in COMPARISONS or (node.function == "+" and not _net_dates(node, scope))
    dates = _dates_in(node, scope) if is_between_dates else []
    if dates and all(isinstance(date, Name) and has_zones(scope.cohort.data[date.text]) for date in dates):
        return _in_utc(node, dates)
    return replace(node, arguments=tuple(on_one_clock(argument, scope) for argument in node.arguments))


def as_timestamps(days: Array) -> Array:
    """To the second, which is as far as a count of days keeps exact."""
    return pd.to_datetime((days * 86_400).round(), unit="s").to_numpy()
