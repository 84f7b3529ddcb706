"""The ROC curve, its area, and DeLong's variance (Biometrics 1988;44:837-845)."""

import math

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Estimate, critical
from cardiostat.stats.ranks import rank_sum_test, rank_sums, runs


def _share_below(ordered: Array, scores: Array) -> Array:
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(ordered))


def area(scores: Array, event: Array) -> float:
    """The chance that a row with the event scores above one without, ties counting half."""
    return float(_share_below(np.sort(scores[~event]), np.sort(scores[event])).mean())


def delong(scores: Array, event: Array, conf_level: float = 0.95) -> Estimate:
    """The area with DeLong's limits, and the rank-sum test that it is one half."""
    cases, controls = np.sort(scores[event]), np.sort(scores[~event])
    placements = _share_below(controls, cases), _share_below(cases, controls)
    auc = float(placements[0].mean())
    variance = sum(part.var(ddof=1) / len(part) if len(part) > 1 else math.nan for part in placements)
    reach = critical(conf_level) * math.sqrt(variance)
    test = rank_sum_test(rank_sums([cases, controls]))
    low, high = np.clip([auc - reach, auc + reach], 0, 1)
    return Estimate("AUC with DeLong limits", auc, low, high, test.statistic, p_value=test.p_value)


def roc_points(scores: Array, event: Array) -> tuple[Array, Array, Array]:
    """Thresholds from high to low, with the false and true positive rates of ``score >= threshold``."""
    cases, controls = np.sort(scores[event]), np.sort(scores[~event])
    thresholds = np.concatenate(([math.inf], runs(np.sort(scores))[0][::-1]))
    false, true = (1 - np.searchsorted(side, thresholds) / len(side) for side in (controls, cases))
    return thresholds, false, true


def hanley_mcneil_variance(auc: float, cases: float, controls: float) -> float:
    """The variance expected of an area, in Newcombe's symmetric form (Stat Med 2006;25:559-573)."""
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return auc * (1 - auc) * (1 + ((cases + controls) / 2 - 1) * shape) / (cases * controls)
