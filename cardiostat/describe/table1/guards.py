"""Which cells of Table 1 are hidden under a limit on counts."""

from dataclasses import dataclass, field

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.disclosure import ALL, COUNT_ONLY, NOTHING, to_hide

MISSING = -1


def hidden_groups(sizes: Array, limit: int) -> Array:
    """For Overall and each group: the small ones, and if one alone is, the next, since Overall is their sum."""
    hidden = (sizes > 0) & (sizes < limit)
    if hidden.sum() == 1 and (others := np.flatnonzero(sizes >= limit)).size:
        hidden[others[sizes[others].argmin()]] = True
    return np.append(sizes.sum() < limit, hidden)


def header_guard(sizes: Array, place: int, limit: int) -> int | None:
    return COUNT_ONLY if hidden_groups(sizes, limit)[place] else ALL  # which here keeps the group's name


@dataclass(frozen=True)
class VariableGuards:
    """``counts`` has a row for each level, or one for the known values of a measurement; then one for the missing."""

    counts: Array
    sizes: Array
    by_row: bool
    _found: dict[int, Array] = field(default_factory=dict)

    def _hidden(self, limit: int) -> Array:
        if limit not in self._found:
            counts = self.counts if self.counts.shape[1] > 1 else self.counts.repeat(2, axis=1)
            self._found[limit] = to_hide(counts, limit) | hidden_groups(self.sizes, limit)
        return self._found[limit]

    def count(self, row: int, place: int, limit: int) -> int | None:
        hidden = self._hidden(limit)
        if hidden[row, place]:
            return NOTHING
        # A percentage gives away its denominator.
        return COUNT_ONLY if (hidden[row, 0] if self.by_row else hidden[MISSING, place]) and row != MISSING else ALL

    def measure(self, place: int, limit: int) -> int | None:
        few = (self.counts[0] > 0) & (self.counts[0] < limit)
        hidden = hidden_groups(self.sizes, limit)[place] or (
            few.any() and hidden_groups(self.counts[0, 1:], limit)[place]
        )
        return NOTHING if hidden or few[place] else ALL

    def comparison(self, limit: int) -> int | None:
        """A p-value or an SMD can be solved for a hidden cell."""
        levels = self.counts[:MISSING]
        is_hidden = ((levels > 0) & (levels < limit)).any() or hidden_groups(self.sizes, limit).any()
        # A level that is hidden only to protect a small count of missing values would give that away.
        protects_another = len(levels) > 1 and self._hidden(limit)[:MISSING].any()
        return NOTHING if is_hidden or protects_another else ALL
