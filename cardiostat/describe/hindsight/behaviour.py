"""How a column behaves beside the outcome, where no measurement taken beforehand would."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.data.column import Column
from cardiostat.stats import auc, contingency

FEWEST_WITH_EACH_OUTCOME = 15  # among fewer, a sound marker can part the outcomes fully by luck
SLIPS = 0.02  # a share of the rarer outcome's rows, in which two codings of one thing may differ
SURPRISING = 8  # rows expected by chance, where none is found


@dataclass(frozen=True)
class Behaviour:
    """``y`` is 0 or 1 in every row."""

    column: Column
    y: Array

    @cached_property
    def counts(self) -> Array:
        """For each distinct value, in rising order: its rows without the event, and with it."""
        known = ~self.column.missing()
        places = np.unique(self.column.values[known], return_inverse=True)[1]
        cells = np.bincount(2 * places + self.y[known], minlength=2 * places.max(initial=0) + 2)
        return cells.reshape(-1, 2)

    @property
    def totals(self) -> Array:
        return self.counts.sum(axis=0)

    @cached_property
    def area(self) -> float:
        """The AUC, if it differs clearly from one half; else one half. Levels stand in the order of their risks."""
        if not self.totals.all() or len(self.counts) < 2:
            return 0.5
        counts = self.counts
        if self.column.is_factor:
            if not contingency.pearson(counts).p_value < 0.001:
                return 0.5
            counts = counts[np.argsort(counts[:, 1] / counts.sum(axis=1))]
        without, with_event = (counts / self.totals).T
        area = float(with_event @ (np.cumsum(without) - without / 2))
        null_variance = auc.hanley_mcneil_variance(0.5, self.totals[1], self.totals[0])
        return area if self.column.is_factor or abs(area - 0.5) > 3.3 * np.sqrt(null_variance) else 0.5

    @property
    def strength(self) -> float:
        return max(self.area, 1 - self.area)

    def restates_outcome(self) -> bool:
        """Its levels, or its values on either side of one cut, give the outcome."""
        rarer = self.totals.min()
        if self.column.is_factor:
            has_few_levels = len(self.counts) <= max(4, self.totals.sum() / 10)
            return bool(has_few_levels and rarer >= 5 and self.counts.min(axis=1).sum() <= SLIPS * rarer)
        below = np.cumsum(self.counts, axis=0)
        wrong_side = below[:, 1] + self.totals[0] - below[:, 0]
        either_way = np.minimum(wrong_side, self.totals.sum() - wrong_side)
        # Rounding can leave both outcomes at the one value beside the cut.
        mixed = self.counts.min(axis=1)
        by_rounding = np.where(mixed <= SLIPS * rarer, mixed, 0)
        fewest_wrong = (np.minimum(either_way, np.roll(either_way, 1)) - by_rounding).min()
        return bool(rarer >= FEWEST_WITH_EACH_OUTCOME and fewest_wrong <= SLIPS / 10 * rarer)

    def has_code_for_outcome(self) -> bool:
        """One of several codes stands for an outcome, as "killed" does on a scale of injury."""
        if not 5 <= len(self.counts) <= 20 or self.totals.min() < FEWEST_WITH_EACH_OUTCOME:
            return False
        rows, n = self.counts.sum(axis=1), float(self.totals.sum())
        covariances = self.counts[:, 1] - rows * (self.totals[1] / n)
        variances = rows * (1 - rows / n) * (self.totals[0] * (self.totals[1] / n))
        return bool((np.abs(covariances) >= 0.9 * np.sqrt(variances)).any())

    def gaps_give_outcome(self) -> bool:
        """It is known with one outcome only, or missing for most who have one outcome and for few of the others."""
        sizes = np.bincount(self.y, minlength=2)
        known = self.totals / sizes
        less, more = np.argsort(known)
        is_for_one_outcome = known[less] <= SLIPS * known[more] and known[more] * sizes[less] >= SURPRISING
        difference = known[more] - known[less]
        is_mostly_so = difference >= (0.6 if known[more] >= 1 - SLIPS else 0.8) and sizes.min() >= SURPRISING
        return bool(is_for_one_outcome or is_mostly_so)

    def _sole_value(self, outcome: int, most_others: float) -> int | None:
        """The place of the one value that all with this outcome have, if ``most_others`` of the rest have another."""
        place = int(self.counts[:, outcome].argmax())
        if not self.totals.all() or self.counts[place, outcome] < (1 - SLIPS / 2) * self.totals[outcome]:
            return None
        differing = 1 - self.counts[place, 1 - outcome] / self.totals[1 - outcome]
        share_overall = 1 - self.counts[place].sum() / self.totals.sum()
        return place if differing >= most_others and share_overall * self.totals[outcome] >= SURPRISING else None

    def varies_with_one_outcome(self) -> bool:
        """As a cause of death that is "none" for all survivors. Two values are not enough: a test may be specific."""
        return len(self.counts) > 2 and any(self._sole_value(outcome, 0.8) is not None for outcome in (0, 1))

    def is_nested_with_outcome(self) -> bool:
        """All with one outcome share a value, as all who died in hospital have died."""
        return any(self._sole_value(outcome, 0.1) is not None for outcome in (0, 1))

    def stops_at_end_of_study(self, least_share: float) -> bool:
        """That share of those with one outcome have the greatest value, and hardly anyone else does."""
        if self.column.is_factor or len(self.counts) <= 10 or not self.totals.all():
            return False
        shares = self.counts[-1] / self.totals
        fewer, more = np.argsort(shares)
        by_chance = (self.counts[-1].sum() / self.totals.sum()) ** self.counts[-1, more]
        is_surprising = shares[more] * self.totals[fewer] >= SURPRISING and by_chance < 0.001
        return bool(shares[more] >= least_share and shares[fewer] <= 0.1 * shares[more] and is_surprising)

    def only_with_event(self) -> Array | None:
        """For a yes/no column whose one level never occurs without the event: the rows that have that level."""
        if len(self.counts) != 2 or (self.counts[:, 0] > 0).all():
            return None
        values = np.unique(self.column.values[~self.column.missing()])
        return self.column.values == values[self.counts[:, 0].argmin()]


def agreement(first: Array, second: Array) -> float:
    """The size of the correlation of two conditions."""
    if first.all() or second.all() or not (first.any() and second.any()):
        return 0.0
    return abs(float(np.corrcoef(first, second)[0, 1]))
