"""Z-scores, min-max scaling and logarithms."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.data.column import Column
from cardiostat.predict.features import Training
from cardiostat.predict.steps.base import ByColumn, Learnt, Step


def _known(training: Training, names: list[str]) -> dict[str, Array]:
    columns = {name: training.features.column(name) for name in names}
    return {name: known for name, c in columns.items() if len(known := c.values[~c.missing()]) > 1}


def _linear(column: Column, origin: float, unit: float) -> Column:
    return Column(column.variable, (column.values - origin) / (unit or 1.0))


def _logarithm(column: Column, offset: float, floor: float) -> Column:
    shifted = column.values + offset
    return Column(column.variable, np.log(np.where(shifted <= 0, floor, shifted)))


@dataclass(frozen=True)
class Scale(Step):
    min_max: bool
    takes = "amounts"

    def learn(self, training: Training) -> Learnt:
        def function(x: Array) -> partial[Column]:
            origin, unit = (x.min(), np.ptp(x)) if self.min_max else (x.mean(), x.std(ddof=1) * (np.ptp(x) > 0))
            return partial(_linear, origin=origin, unit=unit)

        known = _known(training, self.targets(training.features))
        return Learnt(ByColumn({name: function(values) for name, values in known.items()}, scales=True))

    def describe(self) -> str:
        return ("min-max scaling" if self.min_max else "z-scores") + self.of_which()


@dataclass(frozen=True)
class Log(Step):
    """A held-out value with no logarithm counts as half the least training value."""

    offset: float | None
    takes = "amounts"

    def _function(self, name: str, values: Array) -> partial[Column]:
        least, offset = values.min(), self.offset or 0.0
        if least + offset <= 0 and self.offset is not None:
            raise DataError(f"'{name}' has {least:g}, which has no logarithm. Raise offset=, or leave it out.")
        if least + offset <= 0:
            offset = (values[values > least].min(initial=least + 2 * (np.ptp(values) or 1.0)) - least) / 2 - least
        return partial(_logarithm, offset=offset, floor=(least + offset) / 2)

    def learn(self, training: Training) -> Learnt:
        known = _known(training, self.plain_targets(training.features))
        return Learnt(ByColumn({name: self._function(name, values) for name, values in known.items()}))

    def describe(self) -> str:
        shift = "shifted above zero where needed" if self.offset is None else f"after adding {self.offset:g}"
        return f"logarithms{self.of_which()} ({shift})"
