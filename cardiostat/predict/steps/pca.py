"""Principal components in place of many features."""

from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.numbers import level_percent
from cardiostat.data.column import continuous
from cardiostat.predict.coding import Coding, learn_coding
from cardiostat.predict.features import Feature, Features, Training
from cardiostat.predict.steps.base import Keep, Learnt, Step


@dataclass(frozen=True)
class _Components:
    replaced: frozenset[str]
    coding: Coding
    loadings: Array
    prefix: str

    def __call__(self, features: Features) -> Features:
        coding, made = self.coding, {x: f for x, f in features.by_name.items() if x not in self.replaced}
        scores = self.loadings @ ((coding.matrix(features) - coding.centre[:, None]) / coding.spread[:, None])
        sources = tuple(dict.fromkeys(source for slot in coding.slots for source in slot.sources))
        for number, row in enumerate(scores, 1):
            name = f"{self.prefix}{number}"
            made[name] = Feature(continuous(name, row), name, sources, plain=False, scaled=True)
        return replace(features, by_name=made)


@dataclass(frozen=True)
class Pca(Step):
    """``components`` is their number, or the share of the variance that they keep."""

    components: float

    def learn(self, training: Training) -> Learnt:
        from sklearn.decomposition import PCA

        features = training.features
        names = self.targets(features, factors=None if self.variables else False)
        names = [name for name in names if not features.by_name[name].forced]
        coding, x = learn_coding(features.only(names))
        if len(x) < 2:
            return Learnt(Keep(tuple(features.by_name)))
        wanted = self.components if self.components < 1 else min(int(self.components), len(x), features.rows - 1)
        found = PCA(wanted, svd_solver="covariance_eigh" if features.rows > len(x) else "full")
        found.fit((x.T - coding.centre) / coding.spread)
        real = found.explained_variance_ratio_ > 1e-12
        # One common factor gives the first component an SD of 1, so that the block does not swamp other features.
        loadings = found.components_[real] / np.sqrt(found.explained_variance_[0])
        prefix = "PC"
        while f"{prefix}1" in features.by_name:
            prefix += "'"
        return Learnt(_Components(frozenset(names), coding, loadings, prefix))

    def describe(self) -> str:
        if self.components < 1:
            return (
                f"the principal components{self.of_which()} that keep {level_percent(self.components)} of the variance"
            )
        return f"up to {self.components:g} principal components{self.of_which()}"
