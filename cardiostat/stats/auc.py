"""The ROC curve, its area, and DeLong's variance (Biometrics 1988;44:837-845)."""

import math
from collections.abc import Sequence

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.stats.estimate import Alternative, Estimate, critical, normal_p, open_side
from cardiostat.stats.ranks import rank_sum_test, rank_sums, runs


def _share_below(ordered: Array, scores: Array) -> Array:
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(ordered))


def area(scores: Array, event: Array) -> float:
    """The chance that a row with the event scores above one without, ties counting half."""
    return float(_share_below(np.sort(scores[~event]), np.sort(scores[event])).mean())


def tie_runs(ordered: Array) -> tuple[Array, Array]:
    """In rows that are each sorted: for every value, where its run of equal values starts, and where the next does."""
    n = ordered.shape[-1]
    places = np.broadcast_to(np.arange(n), ordered.shape)
    rises = ordered[..., 1:] != ordered[..., :-1]
    if rises.all():
        return places, places + 1
    edge = np.ones((*ordered.shape[:-1], 1), bool)
    starts = np.maximum.accumulate(np.where(np.concatenate((edge, rises), -1), places, 0), axis=-1)
    ends = np.where(np.concatenate((rises, edge), -1), places + 1, n)
    return starts, np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]


def _weight_below(weights: Array, starts: Array, ends: Array) -> Array:
    totals = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1))
    np.cumsum(weights, axis=-1, out=totals[..., 1:])
    return (np.take_along_axis(totals, starts, -1) + np.take_along_axis(totals, ends, -1)) / 2


def areas(scores: Array, y: Array, weights: Sequence[Array | None] = (None,)) -> list[Array]:
    """The area of each row of ``scores`` (models × patients), under each set of weights of that shape."""
    order = np.argsort(scores, axis=-1)
    starts, ends = tie_runs(np.take_along_axis(scores, order, -1))

    def ordered(values: Array) -> Array:
        return values[order] if values.ndim == 1 else np.take_along_axis(values, order, -1)

    found, ordered_y = [], ordered(y)
    for each in weights:
        own = 1.0 if each is None else ordered(each)
        cases, controls = ordered_y * own, (1 - ordered_y) * own
        with np.errstate(invalid="ignore"):
            pairs = cases.sum(axis=-1) * controls.sum(axis=-1)
            found.append(np.vecdot(cases, _weight_below(controls, starts, ends)) / pairs)
    return found


def influence(scores: Array, event: Array) -> tuple[float, Array]:
    """The area, and each row's pull on it. The squares of the pulls add up to DeLong's variance."""
    order = np.argsort(scores)
    case, ties = event[order], tie_runs(scores[order])
    cases, controls = int(case.sum()), int((~case).sum())
    placement = np.where(case, _weight_below(~case, *ties) / controls, 1 - _weight_below(case, *ties) / cases)
    auc, pulls = float(placement[case].mean()), np.empty(len(scores))
    case_scale, control_scale = (1 / math.sqrt(max(n * (n - 1), 1)) for n in (cases, controls))
    pulls[order] = (placement - auc) * np.where(case, case_scale, control_scale)
    return auc, pulls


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


def _standard_error(influence_values: Array, clusters: Array | None) -> float:
    """With clusters, each one's influence values add up first (Obuchowski, Biometrics 1997;53:567-578)."""
    return float(np.linalg.norm(influence_values if clusters is None else np.bincount(clusters, influence_values)))


def delong_clustered(scores: Array, event: Array, clusters: Array, conf_level: float = 0.95) -> Estimate:
    """The area with limits that allow for clusters, and Wald's test that it is one half."""
    auc, influence_values = influence(scores, event)
    error = _standard_error(influence_values, clusters)
    half_width = critical(conf_level) * error
    low, high = np.clip([auc - half_width, auc + half_width], 0, 1)
    z = (auc - 0.5) / error if error else math.nan
    return Estimate("AUC with clustered DeLong limits", auc, low, high, z, p_value=normal_p(z) if error else math.nan)


def delong_paired(
    first: Array,
    second: Array,
    event: Array,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    clusters: Array | None = None,
) -> Estimate:
    """The difference between the areas of two scores of the same patients."""
    (area_1, pulls_1), (area_2, pulls_2) = influence(first, event), influence(second, event)
    gap, error = area_1 - area_2, _standard_error(pulls_1 - pulls_2, clusters)
    z, reach = gap / error if error else math.nan if gap else 0.0, critical(conf_level, alternative=alternative) * error
    low, high = open_side(gap - reach, gap + reach, alternative)
    return Estimate("DeLong's test for paired ROC curves", gap, low, high, z, p_value=normal_p(z, alternative))


def precision_points(scores: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """Sensitivity and precision at each threshold, from high to low."""
    order = np.argsort(-scores)
    last = np.append(np.diff(scores[order]) != 0, True)
    true, called = np.cumsum((y * weights)[order])[last], np.cumsum(weights[order])[last]
    return true / true[-1], true / called


def average_precision(scores: Array, y: Array) -> tuple[float, Array]:
    """The mean over events of the precision at their scores, and each row's pull on it."""
    order = np.argsort(-scores)
    own, (starts, called) = y[order].astype(float), tie_runs(scores[order])
    precision, events = np.cumsum(own)[called - 1] / called, own.sum()
    value, pulls = float(np.vecdot(own, precision) / events), np.empty(len(y))
    # A row also moves the precision of every event that scores no higher.
    counted, lowered = (np.cumsum(part[::-1])[::-1][starts] for part in (own / called, own * precision / called))
    pulls[order] = (own * (precision - value + counted) - lowered) / events
    return value, pulls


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
