"""The centre and the spread of one variable: R's own without weights, and those of R's survey with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats import sampling


@dataclass(frozen=True)
class Sample:
    """Known values, with their weights under a design."""

    values: Array
    weights: Array | None = None

    def where(self, kept: Array) -> "Sample":
        return Sample(self.values[kept], None if self.weights is None else self.weights[kept])

    def _unequal_weights(self) -> Array | None:
        return self.weights if self.weights is not None and len(self.weights) and np.ptp(self.weights) else None

    def quantiles(self, shares: Sequence[float] | Array) -> Array:
        if (weights := self._unequal_weights()) is None:
            return np.quantile(self.values, shares)
        if not all(0 <= share <= 1 for share in shares):
            raise ValueError("A quantile's share is from 0 to 1.")
        return sampling.quantiles(self.values, weights, tuple(shares))

    def median(self) -> float:
        return float(self.quantiles([0.5])[0])

    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    def root_mean_square(self, centre: float) -> float:
        """With the divisor n - 1, so that about the mean it is the SD."""
        n = len(self.values)
        mean_square = np.average((self.values - centre) ** 2, weights=self.weights)
        return math.sqrt(mean_square * n / (n - 1)) if n > 1 else math.nan

    def sd(self) -> float:
        return self.root_mean_square(self.mean())

    def skewness(self) -> float:
        deviations = self.values - self.mean()
        variance = np.average(deviations**2, weights=self.weights)
        return float(np.average(deviations**3, weights=self.weights) / variance**1.5) if variance > 0 else 0.0

    def minimum(self) -> float:
        return float(self.values.min())

    def maximum(self) -> float:
        return float(self.values.max())
