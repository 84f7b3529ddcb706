"""Imputing, coding and scaling, learnt from training rows alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.data.column import Column
from cardiostat.data.encode import as_factor
from cardiostat.data.formula.design import plan_design
from cardiostat.data.formula.evaluate import evaluate_term
from cardiostat.data.formula.terms import Formula
from cardiostat.data.formula.values import Curve


@dataclass(frozen=True)
class Columns:
    """Encoded columns by name, as a source for a formula."""

    by_name: dict[str, Column]

    def column(self, name: str, kind: str | None = None) -> Column:
        return as_factor(self.by_name[name]) if kind else self.by_name[name]

    def take(self, rows: Array | slice) -> "Columns":
        return Columns({name: column.take(rows) for name, column in self.by_name.items()})


def _imputed(train: Column, test: Column) -> tuple[Column, Column]:
    """The median or the commonest level of the training rows, which also stands in for a level that they lack."""
    fill: Any
    if train.is_factor:
        train = train.observed()[0]
        test, fill = test.with_levels(train.levels), train.counts().argmax() if train.levels else -1
    else:
        known = train.values[~train.missing()]
        fill = np.median(known) if len(known) else 0.0
    first, second = (
        replace(c, values=np.where(c.missing(), fill, c.values).astype(c.values.dtype)) for c in (train, test)
    )
    return first, second


def prepare(formula: Formula, train: Columns, test: Columns, sizes: tuple[int, int]) -> tuple[Array, Array]:
    """The training and held-out matrices (rows × features), with the training rows at mean 0 and SD 1."""
    pairs = {name: _imputed(column, test.by_name[name]) for name, column in train.by_name.items()}
    sources = [Columns({name: pair[side] for name, pair in pairs.items()}) for side in (0, 1)]
    learnt: dict[Any, Any] = {}
    values: list[dict[Any, Column | Curve]] = [{}, {}]
    for node in formula.factors:
        first, second = (evaluate_term(node, source, learnt) for source in sources)
        if isinstance(first, Column) and isinstance(second, Column):
            first, second = _imputed(first, second)
        values[0][node], values[1][node] = first, second
    usable = [
        term for term in formula.terms if all(values[0][n].variable.levels or not values[0][n].is_factor for n in term)
    ]
    design = plan_design(replace(formula, terms=tuple(usable), intercept=True), values[0])
    x_train, x_test = (design.matrix(side, size)[1:] for side, size in zip(values, sizes, strict=True))
    varies = np.ptp(x_train, axis=1) > 0
    centre, spread = x_train[varies].mean(axis=1), x_train[varies].std(axis=1)
    return (x_train[varies].T - centre) / spread, (x_test[varies].T - centre) / spread
