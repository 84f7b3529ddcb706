"""One term of one or more models, as rows of an effect table."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Literal

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import OptionError
from cardiostat.core.numbers import decimals_for, round_half_up
from cardiostat.data.column import Column
from cardiostat.data.formula.design import DesignColumn, reference_level
from cardiostat.data.formula.terms import Term
from cardiostat.data.formula.values import Curve
from cardiostat.models.effects import Effect, EffectRow
from cardiostat.models.model import Model

Unit = float | Literal["sd", "iqr", "auto"]
GLOBAL_TEST = "Likelihood-ratio test of the variable as a whole."


def step_of(column: Column | Curve, unit: Unit) -> tuple[float, str]:
    """How far a continuous variable moves for one reported effect, and the label that says so."""
    variable, values = column.variable, column.values
    if isinstance(unit, str):
        spread = float(np.subtract(*np.quantile(values, [0.75, 0.25])) if unit == "iqr" else values.std(ddof=1))
        step = 10.0 ** round(math.log10(spread)) if unit == "auto" and spread > 0 else spread
    else:
        step = float(unit)
    if not step > 0 and unit != "auto":
        raise OptionError(f"per= gives '{variable.name}' a step of {step:g}. Pass a number above 0.")
    if unit in ("sd", "iqr"):
        size = f"{round_half_up(step, decimals_for(step, 3))} {variable.unit}".strip()
        return step, f"{variable.title}, per {str(unit).upper()} ({size})"
    if step in (0, 1):
        return 1.0, f"{variable.title}, per 1 {variable.unit}" if variable.unit else variable.title
    return step, f"{variable.title}, per {step:g} {variable.unit}".strip()


def _effect(model: Model, column: DesignColumn, step: float) -> Effect:
    index = [own.name for own in model.design.columns].index(column.name)
    found, fit = model.coefficients, model.fit
    if not fit.estimable[index]:
        code = "aliased" if fit.aliased[index] else "separation"
        return Effect(reason=f"No finite estimate ({code}).")
    with np.errstate(over="ignore"):
        estimate, low, high = np.exp(step * np.array([found.estimate, found.conf_low, found.conf_high])[:, index])
    return Effect(estimate, low, high, found.p_value[index])


def _counts(model: Model, members: Array | None = None) -> tuple[int, int]:
    y = model.y if members is None else model.y[members]
    return len(y), int(y.sum())


def term_rows(term: Term, models: Mapping[str, Model], units: Mapping[str, Unit]) -> list[EffectRow]:
    """``models`` are on the same rows, and each holds the term."""
    last = list(models.values())[-1]
    values = {node: last.frame.values[node] for node in term}
    name = ":".join(value.variable.name for value in values.values())
    steps = {
        node: step_of(value, units.get(value.variable.name, 1.0))
        for node, value in values.items()
        if isinstance(value, Column) and not value.is_factor
    }
    label = " × ".join(
        steps[node][1] if node in steps else value.variable.title_with_unit for node, value in values.items()
    )
    step = float(np.prod([size for size, _ in steps.values()]))
    columns = [column for column in last.design.columns if column.term == term]
    curved = any(isinstance(value, Curve) for value in values.values())
    if not columns:
        reason = Effect(reason="No estimate: it has one value in every row used.")
        return [EffectRow(name, None, label, *_counts(last), dict.fromkeys(models, reason))]
    if len(columns) == 1 and columns[0].level is None and not curved:
        effects = {key: _effect(model, columns[0], step) for key, model in models.items()}
        return [EffectRow(name, None, label, *_counts(last), effects)]

    tests = {key: Effect(p_value=m.term_p(term), note=GLOBAL_TEST) for key, m in models.items() if len(columns) > 1}
    rows = [EffectRow(name, None, label, *_counts(last), tests, parent=True)]
    if curved:
        return rows
    by_level = {}
    for column in columns:
        factors = [(values[p.node], p.level) for p in column.pieces if p.level is not None]
        members = reduce(
            np.logical_and, (value.values == value.variable.levels.index(level) for value, level in factors)
        )
        effects = {key: _effect(model, column, step) for key, model in models.items()}
        shown = " × ".join(level for _, level in factors)
        by_level[column.level] = EffectRow(name, column.level, shown, *_counts(last, members), effects, indent=1)
    if len(term) > 1:
        return [*rows, *by_level.values()]
    variable = values[term[0]].variable
    if (reference := reference_level(variable)) not in by_level:
        members = values[term[0]].values == variable.levels.index(reference)
        effects = dict.fromkeys(models, Effect(1.0, reference=True))
        by_level[reference] = EffectRow(name, reference, reference, *_counts(last, members), effects, indent=1)
    return [*rows, *(by_level[level] for level in variable.levels)]
