"""Ways to split a cohort into training and held-out rows."""

from dataclasses import dataclass

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError, check_count
from cardiostat.core.words import plural


@dataclass(frozen=True)
class Split:
    train: Array
    test: Array
    repeat: int = 0


@dataclass(frozen=True)
class VFold:
    v: int
    repeats: int

    def describe(self) -> str:
        return f"stratified {self.v}-fold cross-validation" + f", repeated {self.repeats} times" * (self.repeats > 1)

    def splits(self, y: Array, seed: int) -> list[Split]:
        from sklearn.model_selection import RepeatedStratifiedKFold

        for count, noun in zip(np.bincount(y, minlength=2), ("non-event", "event"), strict=True):
            if count < self.v:
                way_out = f"Use cs.vfold({count}) at most" if count > 2 else "These data cannot validate a model"
                raise DataError(
                    f"{plural(count, noun)} cannot fill {self.v} folds: each needs both outcomes. {way_out}."
                )
        splitter = RepeatedStratifiedKFold(n_splits=self.v, n_repeats=self.repeats, random_state=seed)
        return [Split(train, test, index // self.v) for index, (train, test) in enumerate(splitter.split(y, y))]


def vfold(v: int = 10, *, repeats: int = 1) -> VFold:
    """V-fold cross-validation, stratified by the outcome. Kohavi, IJCAI 1995;2:1137-1143.

    >>> vfold(10, repeats=5).describe()
    'stratified 10-fold cross-validation, repeated 5 times'
    """
    check_count("v", v, least=2)
    check_count("repeats", repeats)
    return VFold(v, repeats)
