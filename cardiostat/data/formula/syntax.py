"""Text into a tree, by R's rules of precedence."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cardiostat.core.errors import FormulaError

MAX_DEPTH = 100


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Constant:
    value: float | str | bool
    text: str = field(default="", compare=False)


@dataclass(frozen=True)
class Call:
    """A function or an operator. A sum holds all its terms, those to subtract wrapped in ``negate``."""

    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...] = ()
    text: str = field(default="", compare=False)


Node = Name | Constant | Call

_PLAIN_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?![\w.]))|(?P<name>{_PLAIN_NAME})|`(?P<quoted>[^`]+)`
    |(?P<string>"[^"]*"|'[^']*')|(?P<operator>%in%|%%|%/%|\*\*|&&|\|\||[<>=!]=|[-+*/^:~|&<>!=(),]))""",
    re.VERBOSE,
)
_SPELLINGS = {"**": "^", "&&": "&", "||": "|", "and": "&", "or": "|", "not": "!"}
_CONSTANTS = {"TRUE": True, "FALSE": False, "True": True, "False": False, "Inf": math.inf, "NA": math.nan}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BINDING = {"~": 1, "|": 2, "&": 3, **dict.fromkeys(COMPARISONS, 5), "+": 6, "-": 6, "*": 7, "/": 7}
_BINDING |= {"%in%": 8, "%%": 8, "%/%": 8, ":": 9, "^": 11}
_PREFIX = {"~": ("~", 1), "!": ("!", 4), "-": ("negate", 10), "+": ("(", 10)}


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = re.fullmatch(_PLAIN_NAME, name) and name not in (*_SPELLINGS, *_CONSTANTS)
    return name if plain else f"`{name}`"


def children(call: Call) -> tuple[Node, ...]:
    return (*call.arguments, *(value for _, value in call.keywords))


def names_in(node: Node) -> Iterator[str]:
    if isinstance(node, Name):
        yield node.text
    elif isinstance(node, Call):
        for child in children(node):
            yield from names_in(child)


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    start: int
    end: int


class _Parser:
    def __init__(self, source: str) -> None:
        self.source, self.place, self.tokens = source, 0, []
        end = 0
        while match := _TOKEN.match(source, end):
            kind, end = str(match.lastgroup), match.end()
            text = match[kind]
            if kind in ("name", "operator") and text in _SPELLINGS:
                kind, text = "operator", _SPELLINGS[text]
            self.tokens.append(_Token(kind, text, end - len(match[0].lstrip()), end))
        if rest := source[end:].strip():
            raise self.error(f"a {rest[0]} is not closed" if rest[0] in "`'\"" else f"'{rest[:12]}' is not understood")
        self.tokens.append(_Token("end", "", end, end))

    def error(self, problem: str) -> FormulaError:
        shown = self.source if len(self.source) < 200 else self.source[:200] + "…"
        return FormulaError(f"Cannot read '{shown}': {problem}.")

    def operator(self, ahead: int = 0) -> str:
        token = self.tokens[min(self.place + ahead, len(self.tokens) - 1)]
        return token.text if token.kind == "operator" else ""

    def take(self) -> _Token:
        self.place += 1
        return self.tokens[self.place - 1]

    def since(self, start: int) -> str:
        return self.source[start : self.tokens[self.place - 1].end]

    def unexpected(self) -> FormulaError:
        token = self.tokens[self.place]
        if token.kind == "end":
            return self.error("it ends too soon; a name or a closing bracket is missing")
        hints = {"=": "; to compare, write ==", ",": "; join variables with +"}
        hint = hints.get(token.text, "") if token.kind == "operator" else "; an operator such as + is missing before it"
        return self.error(f"'{token.text}' is out of place{hint}")

    def expect(self, operator: str) -> None:
        if self.operator() != operator:
            raise self.unexpected()
        self.take()

    def expression(self, floor: int, depth: int) -> Node:
        start = self.tokens[self.place].start
        left = self.operand(depth)
        while _BINDING.get(operator := self.operator(), 0) > floor:
            depth += 1
            if operator in ("+", "-"):
                left = Call("+", (left, *self.addends(depth)), text=self.since(start))
                continue
            self.take()
            right = self.expression(9 if operator == "^" else _BINDING[operator], depth)
            if operator in COMPARISONS and self.operator() in COMPARISONS:
                raise self.error("comparisons cannot be chained; join them with &")
            left = Call(operator, (left, right), text=self.since(start))
        return left

    def addends(self, depth: int) -> Iterator[Node]:
        while self.operator() in ("+", "-"):
            sign = self.take()
            term = self.expression(_BINDING["+"], depth)
            yield term if sign.text == "+" else Call("negate", (term,), text=self.since(sign.start))

    def operand(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise self.error(f"it nests more than {MAX_DEPTH} operations")
        operator = self.operator()
        if self.tokens[self.place].kind == "end" or (operator and operator not in (*_PREFIX, "(")):
            raise self.unexpected()
        token = self.take()
        if operator:
            function, binding = _PREFIX.get(operator, ("(", 0))
            inner = self.expression(binding, depth + 1)
            if operator == "(":
                self.expect(")")
            return Call(function, (inner,), text=self.since(token.start))
        if token.kind in ("number", "string"):
            return Constant(float(token.text) if token.kind == "number" else token.text[1:-1], token.text)
        if token.kind == "name" and self.operator() == "(":
            return self.call(token, depth + 1)
        if token.kind == "name" and token.text in _CONSTANTS:
            return Constant(_CONSTANTS[token.text], token.text)
        return Name(token.text)

    def call(self, function: _Token, depth: int) -> Call:
        arguments, keywords = [], []
        self.expect("(")
        while self.operator() != ")":
            if self.tokens[self.place].kind == "name" and self.operator(1) == "=":
                key = self.take().text
                self.take()
                keywords.append((key, self.expression(1, depth)))
            else:
                arguments.append(self.expression(1, depth))
            if self.operator() != ")":
                self.expect(",")
        self.take()
        return Call(function.text, tuple(arguments), tuple(keywords), self.since(function.start))


def parse(source: object) -> Node:
    if not isinstance(source, str):
        raise FormulaError(
            f'The formula must be text such as "cad ~ age + sex", not {type(source).__name__}. '
            "It comes before the data."
        )
    parser = _Parser(source)
    tree = parser.expression(0, 0)
    if parser.tokens[parser.place].kind != "end":
        raise parser.unexpected()
    return tree
