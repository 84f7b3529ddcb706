"""Dropping one of each pair of features that say nearly the same."""

from dataclasses import dataclass

import numpy as np

from cardiostat.describe.ranking.scores import amounts, is_nominal
from cardiostat.predict.features import Training
from cardiostat.predict.steps.base import Keep, Learnt, Step
from cardiostat.stats.correlation import pairwise


@dataclass(frozen=True)
class Redundancy(Step):
    threshold: float

    def learn(self, training: Training) -> Learnt:
        features, gone = training.features.by_name, set()
        names = [
            name
            for name in self.targets(training.features, factors=None)
            if features[name].plain and not is_nominal(features[name].column)
        ]
        if len(names) > 1:
            r = np.nan_to_num(np.abs(pairwise([amounts(features[name].column) for name in names])[0])).round(12)
            overlap = np.where([features[name].forced for name in names], -1.0, r.sum(axis=1).round(10))
            pairs = np.argwhere(np.triu(r > self.threshold, 1))
            for first, second in pairs[np.argsort(-r[tuple(pairs.T)], kind="stable")]:
                worse = first if overlap[first] > overlap[second] else second
                if names[first] not in gone and names[second] not in gone and overlap[worse] >= 0:
                    gone.add(names[worse])
        return Learnt(Keep(tuple(name for name in features if name not in gone)))

    def describe(self) -> str:
        return f"dropping one of each pair{self.of_which()} with |r| over {self.threshold:g}"
