"""Leaving features out by name or pattern."""

from dataclasses import dataclass

from cardiostat.core.words import join
from cardiostat.predict.features import Training
from cardiostat.predict.steps.base import Keep, Learnt, Step


@dataclass(frozen=True)
class Remove(Step):
    """With ``others``, all but the named features go."""

    others: bool
    keeps_units = True

    def learn(self, training: Training) -> Learnt:
        named, features = set(self.targets(training.features, factors=None)), training.features.by_name
        return Learnt(
            Keep(tuple(name for name, own in features.items() if own.forced or (name in named) == self.others))
        )

    def describe(self) -> str:
        return f"{'keeping only' if self.others else 'leaving out'} {join(self.variables)}"
