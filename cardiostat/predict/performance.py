"""Held-out performance, with intervals that allow for overlapping training sets."""

from collections.abc import Sequence

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.predict.resampling import Split
from cardiostat.stats import auc
from cardiostat.stats.estimate import critical, wilson_interval

THRESHOLD = 0.5
METRICS = {"auc": "AUC", "accuracy": "Accuracy", "sensitivity": "Sensitivity", "specificity": "Specificity"}


def _fold_metrics(risk: Array, event: Array) -> list[float]:
    right = (risk >= THRESHOLD) == event
    return [auc.area(risk, event), right.mean(), right[event].mean(), right[~event].mean()]


def summarise(
    risks: Sequence[Array], splits: Sequence[Split], y: Array, conf_level: float
) -> dict[str, tuple[float, float, float]]:
    """Each metric's mean over the folds, with Nadeau and Bengio's corrected variance in a score interval."""
    event = y.astype(bool)
    folds = np.array([_fold_metrics(risk, event[split.test]) for risk, split in zip(risks, splits, strict=True)])
    overlap = np.mean([len(split.test) / len(split.train) for split in splits])
    variances = (1 / len(splits) + overlap) * folds.var(axis=0, ddof=1)
    cases, controls = int(event.sum()), int((~event).sum())
    reach, results = critical(conf_level, len(splits) - 1), {}
    for metric, mean, variance, n in zip(
        METRICS, folds.mean(axis=0), variances, (None, len(y), cases, controls), strict=True
    ):
        inside = float(np.clip(mean, 1e-9, 1 - 1e-9))
        # Folds can agree by luck, but no estimate is surer than its patients allow.
        most = n or inside * (1 - inside) / auc.hanley_mcneil_variance(inside, cases, controls)
        effective = min(most, inside * (1 - inside) / variance) if variance > 0 else most
        results[metric] = (float(mean), *wilson_interval(float(mean), effective, reach))
    return results
