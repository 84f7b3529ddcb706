"""A formula's tree into its response, terms and groups, by Wilkinson and Rogers' algebra as R has it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from cardiostat.core.errors import FormulaError
from cardiostat.core.finding import Finding
from cardiostat.core.words import as_list, quoted
from cardiostat.data.formula.functions import check_function
from cardiostat.data.formula.syntax import COMPARISONS, Call, Constant, Name, Node, names_in, parse, quote
from cardiostat.data.frames import Names
from cardiostat.data.scope import WHAT_IT_IS, Scope, Several
from cardiostat.data.variable import ANALYSABLE

MAX_TERMS = 100_000
Term = tuple[Node, ...]
_Terms = dict[frozenset[Node], None]  # an ordered set
DOT = Name(".")


@dataclass(frozen=True)
class Formula:
    text: str
    response: Node | None
    terms: tuple[Term, ...]
    intercept: bool = True
    offsets: tuple[Node, ...] = ()
    groups: tuple[Node, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def factors(self) -> list[Node]:
        """Every expression that a term is made of, once."""
        return list(dict.fromkeys(node for term in self.terms for node in term))

    def split_off(self, function: str) -> tuple["Formula", list[Node]]:
        """The formula without its ``strata(...)`` or ``cluster(...)`` terms, and what stood in them."""
        calls = [node for node in self.factors if isinstance(node, Call) and node.function == function]
        if any(len(term) > 1 and set(term) & set(calls) for term in self.terms):
            raise FormulaError(f"{function}() cannot be part of an interaction. Add it with +.")
        if odd := [call for call in calls if call.keywords or not call.arguments]:
            raise FormulaError(f"'{odd[0].text}' is not understood. {function}() takes columns, and no options.")
        inside = [node for call in calls for node in call.arguments]
        # A dot would take in the same column again, as a term with no estimate.
        in_dot = inside if "." in names_in(parse(self.text)) or function == "strata" else []
        terms = [term for term in self.terms if term[0] not in calls and (len(term) > 1 or term[0] not in in_dot)]
        return replace(self, terms=tuple(terms)), inside

    def single_terms(self, function: str) -> list[Node]:
        """The terms, for a function that takes variables one at a time."""
        if joint := [term for term in self.terms if len(term) > 1] + [(node,) for node in self.offsets]:
            shown = ":".join(node.text for node in joint[0])
            raise FormulaError(
                f"{function} cannot take '{shown}'. Join the variables with +, or use I() to compute one."
            )
        return self.factors


@contextmanager
def _backtick_hint(source: object, names: Names) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        bare = re.sub(r"`[^`]*`", "", source) if isinstance(source, str) else ""
        awkward = [name for name in names.all if quote(name) != name and name in bare and not name.isdigit()]
        if not awkward or not max(awkward, key=len):
            raise
        name = max(awkward, key=len)
        raise FormulaError(f"The column '{name}' needs backticks in a formula. Write {quote(name)}.") from error


def _resolved(node: Node, names: Names) -> Node:
    """The tree with each name spelt as its column is, and each function known to be allowed."""
    if isinstance(node, Name) and node.text in ("T", "F") and names.find(node.text) is None:
        return Constant(node.text == "T", node.text)
    if isinstance(node, Name):
        return node if node == DOT else Name(names.get(node.text))
    if isinstance(node, Constant):
        return node
    check_function(node.function)
    arguments = tuple(_resolved(argument, names) for argument in node.arguments)
    return replace(node, arguments=arguments, keywords=tuple((k, _resolved(v, names)) for k, v in node.keywords))


def read_expression(source: str, names: Names) -> Node:
    """A condition or a calculation; or one column's name, with or without backticks."""
    if isinstance(source, str) and (name := names.find(source)) is not None:
        return Name(name)
    with _backtick_hint(source, names):
        return _resolved(parse(source), names)


def as_term(text: str, names: Names) -> str:
    """A column's name or a piece of a formula, ready to stand in a formula."""
    if (name := names.find(text)) is not None:
        return quote(name)
    if re.fullmatch(r"[\w .]+", text) and text != ".":
        names.get(text)
    tree = read_expression(text, names)
    return f"I({text})" if isinstance(tree, Call) and tree.function in (*COMPARISONS, "&", "|") else text


def named_in(formula: Formula, scope: Scope) -> set[str]:
    """The columns that a formula spells out, as against those that its dot stands for."""
    found = map(scope.names.find, names_in(parse(formula.text)))
    return {name for name in found if name is not None}


def read_terms(listed: Several, scope: Scope) -> list[Term]:
    """Columns' names, or pieces of a formula such as ``"ns(age, 3) + sex"``."""
    pieces = [as_term(text, scope.names) for text in as_list(listed)]
    return list(read_formula("~ " + " + ".join(pieces), scope).terms) if pieces else []


class _Expander:
    def __init__(self, dot: list[Node]) -> None:
        self.dot, self.intercept = dot, True
        self.order: dict[Node, int] = {}

    def leaves(self, nodes: Iterable[Node]) -> _Terms:
        terms: _Terms = {}
        for node in nodes:
            self.order.setdefault(node, len(self.order))
            terms[frozenset({node})] = None
        return terms

    def product(self, left: _Terms, right: _Terms) -> _Terms:
        if len(left) * len(right) > MAX_TERMS:
            raise FormulaError(f"The formula has more than {MAX_TERMS:,} terms. Ask for fewer interactions.")
        return dict.fromkeys(a | b for a in left for b in right)

    def total(self, addends: tuple[Node, ...]) -> _Terms:
        terms: _Terms = {}
        for addend in addends:
            minus = isinstance(addend, Call) and addend.function == "negate"
            node = addend.arguments[0] if minus and isinstance(addend, Call) else addend
            if isinstance(node, Constant) and node.value in (0, 1):
                self.intercept = bool(node.value) != minus
            elif minus:
                for term in self.expand(node):
                    terms.pop(term, None)
            else:
                terms |= self.expand(node)
        return terms

    def expand(self, node: Node) -> _Terms:
        match node:
            case Name():
                return self.leaves(self.dot if node == DOT else [node])
            case Constant(0 | 1) | Call("negate"):
                return self.total((node,))
            case Constant():
                raise FormulaError(f"{node.text} is no variable. Put a column's name in backticks, arithmetic in I().")
            case Call("+", addends):
                return self.total(addends)
            case Call("(", (inner,)):
                return self.expand(inner)
            case Call(":" | "*" | "/" | "%in%" as operator, (a, b)):
                left, right = self.expand(a), self.expand(b)
                whole: _Terms = {frozenset().union(*left): None}
                if operator == "/":
                    return left | self.product(whole, right)
                return (left | right if operator == "*" else {}) | self.product(left, right)
            case Call("^", (base, Constant(float(power)))) if power.is_integer() and power >= 1:
                terms = once = self.expand(base)
                if len(once) == 1:  # R would silently drop the power
                    raise FormulaError(f"In a formula, ^ crosses terms. For a power, write I({node.text}).")
                for _ in range(min(int(power), len(once)) - 1):
                    terms = terms | self.product(terms, once)
                return terms
            case Call("^" | "~" | "|"):
                raise FormulaError(f"'{node.text}' cannot be a term. Put arithmetic and conditions in I().")
            case Call(function, arguments) if function in COMPARISONS and any(
                isinstance(side, Call) and side.function == "+" for side in arguments
            ):
                raise FormulaError(f"'{node.text}' is read as one comparison. Put the condition alone in I().")
        return self.leaves([node])

    def terms(self, node: Node) -> list[Term]:
        return [tuple(sorted(term, key=self.order.__getitem__)) for term in sorted(self.expand(node), key=len)]


def _left_out(scope: Scope, names: list[str]) -> list[Finding]:
    variables = [scope.variable(name) for name in names]
    findings = [
        replace(finding, message=f"{finding.message} Until then it is left out.")
        for variable in variables
        for finding in variable.findings
        if finding.code == "non-numeric"
    ]
    for kind, what in WHAT_IT_IS.items():
        if alike := tuple(variable.name for variable in variables if variable.kind == kind):
            verb = "looks like" if len(alike) == 1 else "each look like"
            findings.append(Finding("left-out", alike, f"Left out: {quoted(alike)} {verb} {what}."))
    return findings


def read_formula(source: str, scope: Scope, grouped: bool = False) -> Formula:
    """``response ~ terms``, with ``| groups`` after it where ``grouped`` allows."""
    with _backtick_hint(source, scope.names):
        tree = _resolved(parse(source), scope.names)
    if not isinstance(tree, Call) or tree.function != "~":
        example = "~ age + sex | group" if grouped else "outcome ~ age + sex"
        raise FormulaError(f"'{source}' has no ~. A formula looks like \"{example}\".")
    response, right = tree.arguments[0] if len(tree.arguments) == 2 else None, tree.arguments[-1]
    groups: list[Node] = []
    while grouped and isinstance(right, Call) and right.function == "|":
        right, after = right.arguments
        groups[:0] = dict.fromkeys(node for term in _Expander([]).terms(after) for node in term)

    dot: list[Node] = []
    unusable: list[str] = []
    if "." in names_in(right):
        taken = {name for node in (response, *groups) if node is not None for name in names_in(node)}
        others = [name for name in scope.names.all if name not in taken and name not in scope.hidden]
        dot = [Name(name) for name in others if scope.variable(name).kind in ANALYSABLE]
        unusable = [name for name in others if scope.variable(name).kind not in ANALYSABLE]
    expander = _Expander(dot)
    terms = expander.terms(right)
    offsets = [node for term in terms for node in term if isinstance(node, Call) and node.function == "offset"]
    mentioned = set(names_in(right))
    return Formula(
        source,
        response,
        tuple(term for term in terms if not set(term) & set(offsets)),
        expander.intercept,
        tuple(dict.fromkeys(offsets)),
        tuple(groups),
        tuple(_left_out(scope, [name for name in unusable if name not in mentioned])),
    )
