"""Joint mutual information maximisation (Bennasar, Hicks and Setchi, Expert Syst Appl 2015;42:8520-8532)."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.parallel import MANY_ROWS, in_threads


def equal_width_bins(values: Array, count: int) -> Array:
    """Closed on the left. The allowance keeps a value that lies on an edge above it, in any unit."""
    low, high = values.min(), values.max()
    scale = count / (high - low) if high > low else 0.0
    places = values * scale
    places -= low * scale - 1e-9
    return np.minimum(places.astype(np.min_scalar_type(count)), count - 1)


def _entropy(counts: Array) -> float:
    """Times the number of rows, less a constant."""
    counts = counts[counts > 0]
    return -float(np.vecdot(counts, np.log(counts)))


def jmim(
    codes: Sequence[Array], y: Array, first: Sequence[int], allowed: Callable[[int], bool]
) -> Iterator[tuple[int, float]]:
    """The features in their order of choice, with their scores in nats. Those in ``first`` lead.

    A candidate scores the least information about ``y`` that it has jointly with any one chosen feature. That can
    only fall, so a candidate is brought up to date only while it leads.
    """
    sizes, n = [int(own.max()) + 1 for own in codes], len(y)
    kind = np.min_scalar_type(2 * max(sizes) ** 2)
    outcome, base = y.astype(kind), _entropy(np.bincount(y)) + n * math.log(n)
    chosen: list[tuple[Array, int]] = []

    def information(index: int, partner: Array, width: int) -> float:
        cells = codes[index].astype(kind, copy=False) * kind.type(width)
        cells += partner
        counts = np.bincount(cells, minlength=sizes[index] * width)
        return round(max(base + _entropy(counts[::2] + counts[1::2]) - _entropy(counts), 0.0) / n, 12)

    def everyone(partner: Array, width: int) -> list[float]:
        return in_threads(lambda index: information(index, partner, width), range(len(codes)), n > MANY_ROWS)

    def take(index: int) -> None:
        chosen.append((codes[index].astype(kind) * kind.type(2) + outcome, 2 * sizes[index]))

    alone = everyone(outcome, 2)
    leaders = list(first) or [max(filter(allowed, range(len(codes))), key=alone.__getitem__)]
    for index in leaders:
        yield index, min((information(index, *own) for own in chosen), default=alone[index])
        take(index)
    queue = [(-score, index, 1) for index, score in enumerate(everyone(*chosen[0])) if index not in leaders]
    heapq.heapify(queue)
    while queue:
        loss, index, seen = heapq.heappop(queue)
        if seen < len(chosen):
            heapq.heappush(queue, (max(loss, -information(index, *chosen[seen])), index, seen + 1))
        elif allowed(index):
            yield index, -loss
            take(index)
