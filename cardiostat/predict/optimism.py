"""Efron and Harrell's bootstrap correction of a model's performance on its own patients."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from cardiostat.core.arrays import Array
from cardiostat.core.errors import check_choice
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Number, level_percent, with_interval
from cardiostat.core.parallel import cluster, in_threads, run_tasks
from cardiostat.core.result import Result
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.predict.assessment import COLUMNS
from cardiostat.predict.performance import LEAST_INFLATION
from cardiostat.predict.resampling import Split
from cardiostat.predict.task import Task
from cardiostat.stats import auc, calibration, newton
from cardiostat.stats.estimate import critical, wilson_interval
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

# Each index: its title, and the least and most that it can be.
INDICES = {
    "auc": ("AUC", 0, 1),
    "dxy": ("Somers' Dxy", -1, 1),
    "r2": ("Nagelkerke's R²", -math.inf, 1),
    "brier": ("Brier score", 0, 1),
    "calibration_slope": ("Calibration slope", -math.inf, math.inf),
    "calibration_intercept": ("Calibration intercept", -math.inf, math.inf),
    "joint_intercept": ("Intercept beside the slope", -math.inf, math.inf),
}
VALUES_A_BATCH = 130_000
CURVE_POINTS = 50
TEST_WEIGHT = 1.25  # as in rms's limits
Refit = Callable[[Sequence[Split]], Array]  # the log odds of all patients (splits × patients), from each split's model


@dataclass(frozen=True)
class RefitDesign:
    """Logistic models with one fixed design, fitted to many samples at once from the whole cohort's estimates."""

    problem: newton.Problem
    start: Array

    def __call__(self, splits: Sequence[Split]) -> Array:
        weights, problem = np.array([split.counts for split in splits], float), self.problem
        start = np.tile(self.start, (len(splits), 1))
        fits = newton.fit(newton.Problem(problem.x, problem.y, weights, problem.offset), start, settled_at=1e-3)
        return fits.coefficients @ problem.x + (0.0 if problem.offset is None else problem.offset)


def _indices(odds: Array, y: Array, weights: Array | None, area: Array, at_peak: bool = False) -> Array:
    """Indices × models. ``at_peak``, the log odds are a maximum-likelihood fit to these very rows."""
    own = np.ones(len(y)) if weights is None else weights
    n, events = own.sum(axis=-1), own @ y
    null = -2 * (special.xlogy(events, events / n) + special.xlogy(n - events, 1 - events / n))
    against = np.exp(np.minimum(odds * (1 - 2 * y), 600))
    brier = np.vecdot((against / (1 + against)) ** 2, own) / n
    if at_peak:
        deviance, (intercept, shift), slope = (
            2 * np.vecdot(np.log1p(against), own),
            np.zeros((2, len(odds))),
            np.ones(len(odds)),
        )
    else:
        line, level = calibration.recalibrate(odds, y, weights)
        deviance, (intercept, slope) = line.deviance, np.where(line.converged, line.coefficients.T, np.nan)
        shift = np.where(level.converged, level.coefficients[:, 0], np.nan)
    r2 = np.expm1((deviance - null) / n) / np.expm1(-null / n)
    return np.array([area, 2 * area - 1, r2, brier, slope, shift, intercept])


def _batch(refit: Refit, splits: Sequence[Split], y: Array, at_peak: bool) -> Array:
    """Each model's indices in its sample and in the cohort, and its AUC among the patients that it has not seen."""
    odds, counts = refit(splits), np.array([split.counts for split in splits], float)
    in_sample, in_cohort, unseen = auc.areas(odds, y, (counts, None, counts == 0))
    return np.vstack((_indices(odds, y, counts, in_sample, at_peak), _indices(odds, y, None, in_cohort), unseen))


def _side_spreads(values: Array) -> tuple[float, float]:
    """The spread of the values below their mean, and of those above it."""
    gaps = values[~np.isnan(values)]
    if len(gaps) < 2:
        return math.nan, math.nan
    gaps = gaps - gaps.mean()
    sides = gaps[gaps <= 0], gaps[gaps >= 0]
    below, above = (gaps, gaps) if min(map(len, sides)) < 10 else sides
    return math.sqrt(below @ below / (len(below) - 1)), math.sqrt(above @ above / (len(above) - 1))


def _batches(splits: Sequence[Split], rows: int, refit: Refit) -> list[Sequence[Split]]:
    size = max(1, min(VALUES_A_BATCH // rows, 50 if isinstance(refit, RefitDesign) else 5))
    return [splits[start : start + size] for start in range(0, len(splits), size)]


def _sample_curves(refit: Refit, splits: Sequence[Split], y: Array, grid: Array) -> Array:
    """Each refitted model's smooth calibration curve, in its sample and in the cohort (splits × 2 × grid)."""
    curves = []
    for split, risk in zip(splits, special.expit(refit(splits)), strict=True):
        in_sample = calibration.lowess(risk[split.train], y[split.train], grid)
        curves.append([in_sample, calibration.lowess(risk, y, grid)])
    return np.array(curves)


@dataclass(frozen=True)
class Resampling:
    """What it takes to repeat a validation's fits."""

    refit: Refit
    splits: Sequence[Split]
    workers: int | None

    def calibration(self, risk: Array, y: Array, conf_level: float) -> pd.DataFrame:
        """As ``rms::calibrate``: the smooth curve, less its mean optimism at each predicted risk."""
        ordered, y = np.sort(risk), y.astype(float)
        grid = np.linspace(ordered[4], ordered[-5], CURVE_POINTS)
        tasks = [(self.refit, batch, y, grid) for batch in _batches(self.splits, len(y), self.refit)]
        curves = np.concatenate(run_tasks(_sample_curves, tasks, "Bootstrapping the curve", self.workers))
        training, test = curves[:, 0], curves[:, 1]
        apparent = calibration.lowess(risk, y, grid)
        corrected = apparent - pd.DataFrame(training - test).mean().to_numpy()
        below, above = np.array([_side_spreads(point) for point in (training - TEST_WEIGHT * test).T]).T
        z = critical(conf_level)
        shares = {"apparent": apparent, "estimate": corrected}
        shares |= {"conf_low": corrected - z * above, "conf_high": corrected + z * below}
        return pd.DataFrame({"predicted": grid} | {name: np.clip(share, 0, 1) for name, share in shares.items()})


@dataclass(frozen=True, repr=False, eq=False)
class Optimism(Result):
    """A model's indices, less what the bootstrap shows them to be overstated by; see :func:`validate`."""

    covers = ("performance",)
    task: Task
    name: str
    odds: Array
    frame: pd.DataFrame
    unseen_auc: float
    description: str
    conf_level: float
    findings: tuple[Finding, ...]
    resampling: Resampling
    validated: object = field(default=None, kw_only=True, repr=False)  # the model, if validate() made this

    def estimate(self, metric: str = "auc") -> float:
        """One corrected metric, as a number."""
        check_choice("metric", metric, INDICES)
        return float(self.frame.set_index("metric")["estimate"][metric])

    def _group_sizes(self) -> tuple[float, ...]:
        return self.task.group_sizes

    def tidy(self) -> pd.DataFrame:
        return self.frame[COLUMNS].copy()

    def details(self) -> pd.DataFrame:
        """Each index as apparent, in the samples (training), in the cohort (test), and corrected."""
        return self.frame.drop(columns="model").set_index("metric")

    def glance(self) -> pd.DataFrame:
        y, row = self.task.y, {"resamples": int(self.frame["resamples"].max()), "out_of_bag_auc": self.unseen_auc}
        return pd.DataFrame([{"n": len(y), "events": int(y.sum()), "event": self.task.outcome.event} | row])

    def methods(self) -> str:
        return f"{self.description} {self.task.outcome.statement()}"

    def _table(self) -> Table:
        titles = ("Apparent", "Optimism", f"Corrected ({level_percent(self.conf_level)} CI)")
        rows = tuple(
            Row(
                (
                    cell(INDICES[row.metric][0]),
                    cell(Number(row.apparent, 3)),
                    cell(Number(row.optimism, 3)),
                    cell(*with_interval(row.estimate, row.conf_low, row.conf_high, 3)),
                )
            )
            for row in self.frame.itertuples()
        )
        caption = f"Bootstrap validation of a model for {self.task.subject}"
        return RenderedTable((header("Metric", align="left"), *map(header, titles)), rows, caption, (self.methods(),))

    @cached_property
    def _curve(self) -> pd.DataFrame:
        return self.resampling.calibration(special.expit(self.odds), self.task.y, self.conf_level)

    def calibration(self) -> pd.DataFrame:
        """The observed share at each ``predicted`` risk: ``apparent``, and corrected for optimism with its limits.

        The smooth curve is drawn again in every bootstrap sample, as by ``rms::calibrate``.
        """
        return self._curve.copy()

    def plot(self) -> "Figure":
        """The smooth calibration curve, as it appears in the cohort itself and corrected for optimism."""
        from cardiostat.plots.curves import calibration_plot

        curve, risk = self._curve, special.expit(self.odds)
        band = curve[["predicted", "estimate", "conf_low", "conf_high"]].to_numpy().T
        caption = (
            f"Calibration for {self.task.subject}. The curves are by lowess, with a {level_percent(self.conf_level)} "
            "band for the corrected one. The dots are tenths of risk, and the grey bars show where the patients are."
        )
        panel = band, calibration.in_groups(risk, self.task.y), risk
        return calibration_plot({"": panel}, caption, apparent=(band[0], curve["apparent"].to_numpy()))


def _at_least_sampling(limits: Array, area: float, y: Array, conf_level: float) -> Array:
    """rms's limits take their width from the apparent AUC, whose variance is too small in an overfitted model."""
    inside = min(max(area, 1e-9), 1 - 1e-9)
    variance = LEAST_INFLATION * auc.hanley_mcneil_variance(inside, y.sum(), len(y) - y.sum())
    low, high = wilson_interval(inside, inside * (1 - inside) / variance, critical(conf_level))
    return np.array([min(limits[0], low), max(limits[1], high)])


def correct(
    odds: Array, y: Array, refit: Refit, splits: Sequence[Split], conf_level: float, workers: int | None
) -> tuple[pd.DataFrame, float]:
    """The indices of the log odds with their corrections, and the mean AUC among patients left out of a sample."""
    y, batched = y.astype(float), isinstance(refit, RefitDesign)
    at_peak = isinstance(refit, RefitDesign) and refit.problem.offset is None and np.ptp(refit.problem.x[0]) == 0
    tasks = [(refit, batch, y, at_peak) for batch in _batches(splits, len(y), refit)]
    if batched and workers is None and cluster() is None and len(y) * len(splits) < 20_000_000:
        done = in_threads(lambda task: _batch(*task), tasks)
    else:
        done = run_tasks(_batch, tasks, "Bootstrapping", workers)
    found, count = np.hstack(done), len(INDICES)
    apparent = _indices(odds[None], y, None, auc.areas(odds[None], y)[0], at_peak)[:, 0]
    records: list[tuple] = []
    for (name, (_, least, most)), own, training, test in zip(
        INDICES.items(), apparent, found[:count], found[count:-1], strict=True
    ):
        usable = ~np.isnan(training - test)
        means = [side[usable].mean() if usable.any() else math.nan for side in (training, test)]
        corrected, (below, above) = own - (means[0] - means[1]), _side_spreads(training - TEST_WEIGHT * test)
        limits = np.clip(corrected + critical(conf_level) * np.array([-above, below]), least, most)
        wider = _at_least_sampling(limits, corrected, y, conf_level) if name == "auc" else limits
        wider = 2 * np.array(records[0][6:8]) - 1 if name == "dxy" else wider
        records.append((name, own, *means, means[0] - means[1], corrected, *wider, *limits, int(usable.sum())))
    columns = ["metric", "apparent", "training", "test", "optimism", *COLUMNS[2:], "rms_low", "rms_high", "resamples"]
    return pd.DataFrame(records, columns=columns), float(pd.Series(found[-1]).mean())
