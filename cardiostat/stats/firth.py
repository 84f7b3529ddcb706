"""Firth's penalised logistic likelihood (Biometrika 1993;80:27-38), for our Newton solver."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.stats import newton


@dataclass(frozen=True)
class FirthProblem:
    """The penalty is always the whole design's, so that a restricted fit gives the penalised ratio test."""

    plain: newton.Problem

    @property
    def x(self) -> Array:
        return self.plain.x

    def of(self, models: Array) -> "FirthProblem":
        return self

    def evaluate(self, coefficients: Array) -> newton.Derivatives:
        deviance, score, information = self.plain.evaluate(coefficients)
        x, offset = self.x, 0.0 if self.plain.offset is None else self.plain.offset
        for model, theta in enumerate(coefficients):
            sizes, directions = np.linalg.eigh(information[model])
            if sizes[0] <= 0:
                deviance[model] = np.inf
                continue
            eta = theta @ x + offset
            variance = special.expit(eta) * special.expit(-eta)
            leverage = variance * (((directions / np.sqrt(sizes)).T @ x) ** 2).sum(axis=0)
            deviance[model] -= np.log(sizes).sum()
            score[model] += x @ (leverage * (0.5 - special.expit(eta)))
            # Each row counts 1 + leverage times, as in logistf's covariance.
            information[model] += (x * (variance * leverage)) @ x.T
        return deviance, score, information
