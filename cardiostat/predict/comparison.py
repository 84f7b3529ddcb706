"""Several models on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cardiostat.core.arrays import Array
from cardiostat.core.errors import FormulaError, OptionError, check_choice, check_count, check_fraction
from cardiostat.core.finding import Finding, distinct
from cardiostat.core.numbers import Number, level_percent, phrase, with_interval
from cardiostat.core.parallel import run_tasks
from cardiostat.core.result import DEFAULT_SEED, Result
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import as_list, quoted
from cardiostat.data.cohort import Data
from cardiostat.data.column import complete_rows
from cardiostat.data.formula.syntax import names_in
from cardiostat.data.formula.terms import Formula, read_formula
from cardiostat.data.outcome import Outcome, as_outcome, read_response
from cardiostat.data.scope import Scope, Several
from cardiostat.predict.learners import LEARNERS, Predictions
from cardiostat.predict.performance import METRICS, THRESHOLD, summarise
from cardiostat.predict.preparation import Columns, prepare
from cardiostat.predict.resampling import Split, VFold, vfold
from cardiostat.stats.auc import roc_points
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """``risks`` has, for each model, the held-out probabilities of each split."""

    outcome: Outcome
    risks: dict[str, list[Array]]
    splits: list[Split]
    resamples: VFold
    seed: int
    conf_level: float
    findings: tuple[Finding, ...]

    def _performance(self, model: str) -> dict[str, tuple[float, float, float]]:
        return summarise(self.risks[model], self.splits, self.outcome.y, self.conf_level)

    def tidy(self) -> pd.DataFrame:
        records = [
            (model, metric, *values) for model in self.risks for metric, values in self._performance(model).items()
        ]
        return pd.DataFrame(records, columns=["model", "metric", "estimate", "conf_low", "conf_high"])

    def glance(self) -> pd.DataFrame:
        y = self.outcome.y
        return pd.DataFrame([{"n": len(y), "events": int(y.sum()), "splits": len(self.splits), "seed": self.seed}])

    def methods(self) -> str:
        return (
            f"Prediction was judged by {self.resamples.describe()} (seed {self.seed}), with the same folds for every "
            f"model: {'; '.join(LEARNERS[model].description for model in self.risks)}. Imputing (median or mode), "
            f"coding and scaling were learnt within each training fold. A risk of {THRESHOLD} or more counted as "
            f"positive. Estimates are means over folds, with {level_percent(self.conf_level)} limits that allow for "
            f"overlapping training sets (Nadeau and Bengio). {self.outcome.statement()}"
        )

    def _table(self) -> Table:
        over = f"Estimate ({level_percent(self.conf_level)} CI)"
        headers = (header("Model", align="left"), *(header(title, spanner=over) for title in METRICS.values()))
        rows = tuple(
            Row(
                (
                    cell(LEARNERS[model].title),
                    *(cell(*with_interval(*v)) for v in self._performance(model).values()),
                )
            )
            for model in self.risks
        )
        caption = f"Cross-validated prediction of {self.outcome.column.variable.running_title}"
        return RenderedTable(headers, rows, caption, (self.methods(),))

    def plot(self) -> "Figure":
        """Each model's ROC curve, averaged over the folds as its AUC is."""
        from cardiostat.plots.curves import roc_plot

        grid, event, curves = np.linspace(0, 1, 501), self.outcome.y.astype(bool), {}
        for model, risks in self.risks.items():
            points = (roc_points(risk, event[split.test])[1:] for risk, split in zip(risks, self.splits, strict=True))
            mean = np.mean([np.interp(grid, *curve) for curve in points], axis=0)
            label = phrase(LEARNERS[model].title, ", AUC ", Number(self._performance(model)["auc"][0]))
            curves[label] = (np.append(0, grid), np.append(0, mean))
        title = self.outcome.column.variable.running_title
        return roc_plot(curves, f"ROC curves for {title} in held-out patients, averaged over the folds.")


def _run_split(
    formula: Formula, columns: Columns, y: Array, split: Split, models: list[str], seed: int
) -> list[Predictions]:
    train, test = prepare(
        formula, columns.take(split.train), columns.take(split.test), (len(split.train), len(split.test))
    )
    if not train.shape[1]:
        return [(np.full(len(test), y[split.train].mean()), "")] * len(models)
    return [LEARNERS[model].predict(train, y[split.train], test, seed) for model in models]


def compare_models(
    formula: str,
    data: Data,
    *,
    models: Sequence[str] = ("logistic", "svm", "forest"),
    resamples: VFold | None = None,
    event: object = None,
    seed: int = DEFAULT_SEED,
    conf_level: float = 0.95,
    workers: int | None = None,
    categorical: Several = None,
    continuous: Several = None,
) -> Comparison:
    """Cross-validate several models on the same folds, with imputing, coding and scaling inside each fold.

    The intervals use Nadeau and Bengio's corrected variance (Machine Learning 2003;52:239-281).

    >>> import cardiostat as cs
    >>> result = cs.compare_models("cad ~ .", cs.datasets.cleveland(), models=["logistic"])
    >>> float(result.tidy().query("metric == 'auc'")["estimate"].iloc[0].round(1))
    0.9
    """
    names, resamples = list(dict.fromkeys(as_list(models))), resamples or vfold(10)
    for name in names or [""]:
        check_choice("A model", name, LEARNERS)
    if not isinstance(resamples, VFold):
        raise OptionError(f"resamples must be a plan such as cs.vfold(10), not {resamples!r}.")
    check_fraction("conf_level", conf_level)
    check_count("seed", seed, least=0)
    scope = Scope(data, categorical, continuous)
    parsed = read_formula(formula, scope)
    if not parsed.terms or parsed.offsets:
        raise FormulaError(f"compare_models needs predictors and takes no offset, unlike '{formula}'.")
    outcome = as_outcome(read_response(parsed, scope), event)
    rows, dropped = complete_rows({outcome.name: outcome.column.missing()})
    outcome = outcome.take(rows)
    columns = Columns({name: scope.column(name) for node in parsed.factors for name in names_in(node)}).take(rows)
    splits = resamples.splits(outcome.y, seed)
    tasks = [(parsed, columns, outcome.y, split, names, seed) for split in splits]
    by_model = dict(
        zip(names, zip(*run_tasks(_run_split, tasks, "Cross-validating", workers), strict=True), strict=True)
    )

    findings = [*scope.cohort.findings, *parsed.findings, *dropped]
    findings += [finding for column in columns.by_name.values() for finding in column.variable.findings]
    if gaps := tuple(name for name, column in columns.by_name.items() if column.missing().any()):
        findings.append(Finding("imputed", gaps, f"Missing values of {quoted(gaps)} were imputed within each fold."))
    for name, results in by_model.items():
        if count := sum(flag == "separation" for _, flag in results):
            message = (
                f"{LEARNERS[name].title} met separation in {count} of {len(splits)} folds, so some of its risks are "
                "0 or 1. Fewer predictors or a penalty would suit these data better."
            )
            findings.append(Finding("separation", (), message))
    risks = {name: [risk for risk, _ in results] for name, results in by_model.items()}
    return Comparison(outcome, risks, splits, resamples, seed, conf_level, distinct(findings))
