"""A logistic likelihood under a ridge penalty."""

from dataclasses import dataclass, replace

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import newton


@dataclass(frozen=True)
class Shrunk:
    plain: newton.Problem
    penalties: Array

    @property
    def x(self) -> Array:
        return self.plain.x

    def of(self, models: Array) -> "Shrunk":
        return replace(self, plain=self.plain.of(models))

    def evaluate(self, coefficients: Array) -> newton.Derivatives:
        deviance, score, information = self.plain.evaluate(coefficients)
        pull = coefficients * self.penalties
        return deviance + np.vecdot(pull, coefficients), score - pull, information + np.diag(self.penalties)
