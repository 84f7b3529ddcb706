"""A category's levels as indicators, each a feature of its own."""

from dataclasses import dataclass, replace

import numpy as np

from cardiostat.data.column import Column
from cardiostat.data.formula.design import reference_level
from cardiostat.data.variable import Variable
from cardiostat.predict.coding import filled, typical
from cardiostat.predict.features import Features, Training
from cardiostat.predict.steps.base import Learnt, Step


@dataclass(frozen=True)
class _Indicators:
    fills: dict[str, float]
    levels: dict[str, dict[int, Variable]]

    def __call__(self, features: Features) -> Features:
        made = {}
        for name, feature in features.by_name.items():
            if name not in self.levels:
                made[name] = feature
                continue
            values = filled(feature.column, self.fills[name]).values
            for place, entry in self.levels[name].items():
                column = Column(entry, (values == place).view(np.int8))
                made[entry.name] = replace(feature, column=column, term=entry.name)
        return replace(features, by_name=made)


@dataclass(frozen=True)
class Dummy(Step):
    one_hot: bool
    takes = "categories"

    def _entries(self, name: str, variable: Variable) -> dict[int, Variable]:
        return {
            place: Variable(f"{name}: {level}", f"{variable.title}: {level}", kind="binary", levels=("0", "1"))
            for place, level in enumerate(variable.levels)
            if self.one_hot or level != reference_level(variable)
        }

    def learn(self, training: Training) -> Learnt:
        columns = {name: training.features.column(name) for name in self.targets(training.features, factors=True)}
        columns = {name: column for name, column in columns.items() if len(column.levels) > 2}
        fills = {name: typical(column) for name, column in columns.items()}
        return Learnt(_Indicators(fills, {name: self._entries(name, c.variable) for name, c in columns.items()}))

    def describe(self) -> str:
        return f"{'one-hot' if self.one_hot else 'dummy'} coding{self.of_which()}"
