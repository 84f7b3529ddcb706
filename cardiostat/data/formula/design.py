"""Terms into a design matrix, coded and named as R's ``model.matrix`` does with treatment contrasts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.core.parallel import MANY_ROWS, in_threads
from cardiostat.core.words import quoted
from cardiostat.data.column import Column
from cardiostat.data.formula.syntax import Name, Node, quote
from cardiostat.data.formula.terms import Formula, Term
from cardiostat.data.formula.values import Curve
from cardiostat.data.variable import Variable

MAX_COLUMNS = 5_000
INTERCEPT = "(Intercept)"
Values = Mapping[Node, Column | Curve]


@dataclass(frozen=True)
class Piece:
    """One factor of a design column: a level's indicator, a column of a curve, or the values themselves."""

    node: Node
    variable: Variable
    level: str | None = None
    index: int | None = None

    @property
    def name(self) -> str:
        text = quote(self.node.text) if isinstance(self.node, Name) else self.node.text
        if self.index is not None:
            return f"{text}{self.index + 1}"
        return text if self.level is None or _is_indicator(self.node, self.variable) else text + self.level


@dataclass(frozen=True)
class DesignColumn:
    pieces: tuple[Piece, ...]

    @property
    def term(self) -> Term:
        return tuple(piece.node for piece in self.pieces)

    @property
    def key(self) -> tuple[tuple[Node, str | None, int | None], ...]:
        """What tells columns apart. Their names cannot: level 2 of ``type`` is called as a column ``type2`` is."""
        return tuple((piece.node, piece.level, piece.index) for piece in self.pieces)

    @property
    def name(self) -> str:
        return ":".join(piece.name for piece in self.pieces) or INTERCEPT

    @property
    def variable(self) -> str:
        return ":".join(piece.variable.name for piece in self.pieces) or INTERCEPT

    @property
    def level(self) -> str | None:
        return ":".join(piece.level for piece in self.pieces if piece.level is not None) or None


def _is_indicator(node: Node, variable: Variable) -> bool:
    """A bare 0/1 column, which R takes as a number."""
    if not isinstance(node, Name) or variable.is_category:
        return False
    return variable.levels == ("0", "1") and reference_level(variable) == "0"


def reference_level(variable: Variable) -> str:
    if variable.reference is not None:
        return variable.reference
    if variable.kind == "binary" and variable.event is not None:
        return next(level for level in variable.levels if level != variable.event)
    return variable.levels[0]


def _pieces(node: Node, value: Column | Curve, every_level: bool) -> list[Piece]:
    variable = value.variable
    if isinstance(value, Curve):
        return [Piece(node, variable, index=index) for index in range(value.values.shape[1])]
    if not value.is_factor:
        return [Piece(node, variable)]
    if every_level and not _is_indicator(node, variable):
        return [Piece(node, variable, level) for level in variable.reference_first()]
    reference = reference_level(variable)
    return [Piece(node, variable, level) for level in variable.levels if level != reference]


def _piece_values(piece: Piece, value: Column | Curve) -> Array:
    if piece.level is None:
        return value.values if piece.index is None else value.values[:, piece.index]
    levels = value.variable.levels
    return value.values == (levels.index(piece.level) if piece.level in levels else -2)


@dataclass(frozen=True)
class Design:
    columns: tuple[DesignColumn, ...]

    @property
    def intercept(self) -> bool:
        return bool(self.columns) and not self.columns[0].pieces

    def spans(self) -> dict[Term, list[int]]:
        """The columns of each term but the intercept."""
        spans: dict[Term, list[int]] = {}
        for index, column in enumerate(self.columns):
            if column.pieces:
                spans.setdefault(column.term, []).append(index)
        return spans

    def matrix(self, values: Values, rows: int) -> Array:
        """Terms × rows. Rows with a missing value come out meaningless, for the caller to drop."""
        matrix = np.empty((len(self.columns), rows))

        def fill(index: int) -> None:
            factors = [_piece_values(piece, values[piece.node]) for piece in self.columns[index].pieces]
            matrix[index] = factors[0] if factors else 1.0
            for other in factors[1:]:
                matrix[index] *= other

        in_threads(fill, range(len(matrix)), rows > MANY_ROWS)
        return matrix


def plan_design(formula: Formula, values: Values) -> Design:
    """``values`` holds no empty level."""
    columns = [DesignColumn(())] if formula.intercept else []
    needs_baseline = not formula.intercept
    earlier: list[set[Node]] = []
    for term in formula.terms:
        choices = []
        for node in term:
            rest = set(term) - {node}
            # A factor keeps all its levels when the model lacks the term that its reference would repeat.
            every_level = bool(rest) and not any(rest <= other for other in earlier)
            if needs_baseline and values[node].is_factor and not _is_indicator(node, values[node].variable):
                every_level, needs_baseline = True, False
            choices.append(_pieces(node, values[node], every_level))
        if len(columns) + math.prod(map(len, choices)) > MAX_COLUMNS:
            raise DataError(
                f"With {quoted(node.text for node in term)} the model has more than {MAX_COLUMNS:,} coefficients. "
                "Use fewer terms, or merge levels."
            )
        columns += [DesignColumn(pieces[::-1]) for pieces in product(*reversed(choices))]
        earlier.append(set(term))
    return Design(tuple(columns))
