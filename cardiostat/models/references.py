"""A reference level that nothing can be compared with gives way to the largest one."""

from dataclasses import replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.finding import Finding
from cardiostat.core.words import plural
from cardiostat.data.column import Column
from cardiostat.data.model_frame import ModelFrame
from cardiostat.models.method import Method


def _can_be_compared(column: Column, y: Array, method: Method) -> Array:
    """For each level, whether it has two rows, and outcomes that give its odds, hazard or rate a finite logarithm."""
    rows = column.counts()
    events = np.bincount(column.values, y, len(rows))
    comparable = rows > 1
    if method.binary or method.family.name != "gaussian":
        comparable &= events > 0
    if method.binary and not method.timed and method.family.name == "binomial":
        comparable &= events < rows
    return comparable


def _better_reference(column: Column, y: Array, frame: ModelFrame, method: Method) -> str | None:
    comparable = _can_be_compared(column, y, method)
    if comparable[0] or comparable.sum() < 2:
        return None
    sizes = np.bincount(column.values, frame.sample(y).weights, len(comparable))
    return column.levels[int(np.where(comparable, sizes, 0).argmax())]


def with_comparable_references(frame: ModelFrame, y: Array, method: Method) -> ModelFrame:
    """A declared reference stays. So do all under Firth's penalty, which gives every level an estimate."""
    if method.firth or not frame.formula.intercept:
        return frame
    values, findings = dict(frame.values), list(frame.findings)
    for node, column in frame.values.items():
        if not isinstance(column, Column) or len(column.levels) < 3 or column.variable.reference is not None:
            continue
        # Imputed copies share what is learnt, and must share their references.
        key = ("reference", node)
        if key not in frame.inputs.learnt:
            frame.inputs.learnt[key] = _better_reference(column, y, frame, method)
        if (reference := frame.inputs.learnt[key]) in column.levels:
            values[node] = Column(replace(column.variable, reference=reference), column.values)
            rows = column.counts()[0]
            reason = f"has {plural(rows, 'row')}" + (", all with one outcome" if rows > 1 else "")
            message = f"The reference of '{column.name}' is '{reference}', because '{column.levels[0]}' {reason}."
            findings.append(Finding("other-reference", (column.name,), message))
    return replace(frame, values=values, findings=tuple(findings))
