"""The exact p-value of an r × c table, by Mehta and Patel's network (JASA 1983;78:427-434).

Columns are filled one at a time. A node is what remains of the row totals, and a table is a path
through the nodes. Its length is the sum of log(1 / count!), which orders tables by probability.
Partial paths grow from both ends and meet in the middle.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array

TIE = 1e-7  # R's tolerance for tables that are as probable as the observed one
BUDGET = 1_500_000  # the most edges or partial paths in one step


class _TooLargeError(Exception):
    pass


@dataclass(frozen=True)
class _Stage:
    """The ways to fill one column, as edges from one layer of nodes to the next."""

    source: Array
    target: Array
    length: Array


@dataclass(frozen=True)
class _Paths:
    """Partial paths, sorted by node and then length, with the log of their summed weight."""

    node: Array
    length: Array
    log_mass: Array


def _ranges(starts: Array, sizes: Array, budget: int) -> tuple[Array, Array]:
    """For ranges laid end to end: which range each element is from, and its value."""
    if sizes.sum() > budget:
        raise _TooLargeError
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]


def _stages(rows: Array, columns: Array, budget: int) -> list[_Stage]:
    log_factorial = special.gammaln(np.arange(rows.max() + 1) + 1)
    if np.log2(rows + 1.0).sum() > 62:
        raise _TooLargeError
    radix = np.concatenate(([1], np.cumprod(rows[:-1] + 1)))
    nodes, stages = rows[None, :], []
    for total in columns:
        source, left, length = np.arange(len(nodes)), np.full(len(nodes), total), np.zeros(len(nodes))
        remaining = nodes
        for row in range(len(rows)):
            least = np.maximum(left - remaining[:, row + 1 :].sum(axis=1), 0)
            parent, count = _ranges(least, np.minimum(left, remaining[:, row]) - least + 1, budget)
            source, left, remaining = source[parent], left[parent] - count, remaining[parent]
            remaining[:, row] -= count
            length = length[parent] - log_factorial[count]
        remaining.sort(axis=1)
        _, first, target = np.unique(remaining @ radix, return_index=True, return_inverse=True)
        nodes = remaining[first]
        stages.append(_Stage(source, target, length))
    return stages


def _reduce(function: np.ufunc, stage: _Stage, ahead: Array) -> Array:
    starts = np.flatnonzero(np.diff(stage.source, prepend=-1))
    return function.reduceat(stage.length + ahead[stage.target], starts)


def _fan_out(paths: _Paths, ends: Array) -> Array:
    return np.bincount(ends)[paths.node]


def _extend(paths: _Paths, near: Array, far: Array, length: Array, budget: int) -> _Paths:
    """Follow every edge whose ``near`` end is a path's node."""
    order = np.argsort(near, kind="stable")
    path, edge = _ranges(np.searchsorted(near[order], paths.node), _fan_out(paths, near), budget)
    edge = order[edge]
    return _Paths(far[edge], paths.length[path] + length[edge], paths.log_mass[path] + length[edge])


def _merge(paths: _Paths, keep: Array | slice = slice(None)) -> _Paths:
    node, length, log_mass = paths.node[keep], paths.length[keep], paths.log_mass[keep]
    if not len(node):
        return _Paths(node, length, log_mass)
    order = np.argsort(length)
    order = order[np.argsort(node[order].astype(np.min_scalar_type(node.max())), kind="stable")]
    node, length = node[order], length[order]
    starts = np.flatnonzero(np.concatenate(([True], (np.diff(node) != 0) | (np.diff(length) > TIE / 100))))
    return _Paths(node[starts], length[starts], np.logaddexp.reduceat(log_mass[order], starts))


def _meet(front: _Paths, back: _Paths, limit: float) -> Array:
    """For each front path, the log weight of its completions that are no longer than the limit."""
    starts = np.flatnonzero(np.diff(back.node, prepend=-1))
    running = np.concatenate([np.logaddexp.accumulate(part) for part in np.split(back.log_mass, starts[1:])])
    # Complex numbers sort by their real part first, so one search serves every node.
    last = np.searchsorted(back.node + 1j * back.length, front.node + 1j * (limit - front.length), "right") - 1
    found = (last >= 0) & (back.node[last] == front.node)
    return front.log_mass[found] + running[last[found]]


def _network_p(counts: Array, budget: int) -> float:
    sizes = np.sort(counts.sum(axis=0))
    # The largest columns go at the two ends, where there is a single node.
    stages = _stages(np.sort(counts.sum(axis=1)), np.concatenate((sizes[-2:-1], sizes[:-2], sizes[-1:])), budget)
    limit = TIE - special.gammaln(counts + 1).sum()
    longest, shortest, mass = [np.zeros(1)], [np.zeros(1)], [np.zeros(1)]
    for stage in reversed(stages):
        for bound, function in ((longest, np.maximum), (shortest, np.minimum), (mass, np.logaddexp)):
            bound.insert(0, _reduce(function, stage, bound[0]))

    front = back = _Paths(np.zeros(1, int), np.zeros(1), np.zeros(1))
    first, last, p = 0, len(stages), 0.0
    while first < last and len(front.node):
        ahead, behind = stages[first], stages[last - 1]
        if _fan_out(front, ahead.source).sum() <= _fan_out(back, behind.target).sum():
            front = _extend(front, ahead.source, ahead.target, ahead.length, budget)
            first += 1
            certain = front.length + longest[first][front.node] <= limit
            p += np.exp(front.log_mass[certain] + mass[first][front.node[certain]] - mass[0]).sum()
            front = _merge(front, ~certain & (front.length + shortest[first][front.node] <= limit))
        else:
            back = _merge(_extend(back, behind.target, behind.source, behind.length, budget))
            last -= 1
    return min(float(p + np.exp(_meet(front, back, limit) - mass[0]).sum()), 1.0)


def exact_p(counts: Array, effort: int = 1) -> float | None:
    """None where the table is too large for ``effort`` times the usual budget."""
    wide = min(counts, counts.T, key=lambda table: (len(table), sorted(table.sum(axis=1))))
    try:
        return _network_p(wide, BUDGET * effort)
    except _TooLargeError:
        return None
