"""Absolute standardised mean differences, averaged over pairs of groups as R's tableone does."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats.means import Moments


def smd_of_means(groups: Sequence[Moments]) -> float:
    distances = []
    for a, b in combinations(groups, 2):
        gap, sd = abs(a.mean - b.mean), math.sqrt((a.variance + b.variance) / 2)
        distances.append(gap / sd if sd != 0 else math.inf if gap else 0.0)
    return sum(distances) / len(distances)


def smd_of_counts(counts: Array) -> float:
    """Yang and Dalton's distance for a levels × groups table; infinite if two groups share no level."""
    shares = (counts / counts.sum(axis=0)).T
    distances = []
    for index, first in enumerate(shares[:-1]):
        others = shares[index + 1 :]
        total = np.maximum(first + others, 1e-300)
        # Their Mahalanobis form reduces to this ratio by the Sherman-Morrison identity.
        apart, overlap = ((first - others) ** 2 / total).sum(axis=1), (first * others / total).sum(axis=1)
        with np.errstate(divide="ignore"):
            distances.append(np.sqrt(apart / overlap))
    return float(np.concatenate(distances).mean())
