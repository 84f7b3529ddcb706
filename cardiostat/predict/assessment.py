"""How models did on held-out patients: the result of a comparison, and of most validations."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from cardiostat.core.errors import OptionError, check_choice
from cardiostat.core.finding import Finding
from cardiostat.core.numbers import Part, level_percent, with_interval
from cardiostat.core.result import Result
from cardiostat.core.table import Row, Table, cell, header
from cardiostat.core.words import as_list
from cardiostat.data.scope import Several
from cardiostat.predict.performance import METRICS, UNBOUNDED, HeldOut, Tests, interval, measures
from cardiostat.predict.task import Task
from cardiostat.stats import calibration
from cardiostat.tables.listing import Illustrated
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

Picture = Literal["roc", "pr", "calibration", "decision", "confusion"]
COLUMNS = ["model", "metric", "estimate", "conf_low", "conf_high"]
HEADLINE = ("auc", "brier", "calibration_slope", "sensitivity", "specificity")
MOST_ACROSS = 4


def metric_parts(metric: str, estimate: float, low: float, high: float) -> tuple[Part, ...]:
    return with_interval(estimate, low, high, 2 if metric in UNBOUNDED else 3 if metric in ("auc", "brier") else 2)


def chosen_metrics(metrics: Several, default: Iterable[str]) -> list[str]:
    for name in (names := as_list(metrics) or list(default)):
        check_choice("A metric", name, METRICS)
    return names


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Result):
    """``pairs`` are the (model, reference) that :meth:`differences` gives by default."""

    task: Task
    tests: Tests
    models: dict[str, HeldOut]
    pairs: tuple[tuple[str, str], ...]
    caption: str
    description: str
    rule: str
    conf_level: float
    findings: tuple[Finding, ...]
    validated: object = field(default=None, kw_only=True, repr=False)  # the model, if validate() made this

    @cached_property
    def _numbers(self) -> dict[str, dict[str, tuple[float, float, float]]]:
        def of(model: HeldOut) -> dict[str, tuple[float, float, float]]:
            found = measures(model, self.tests, self._metrics)
            return {
                name: interval(name, found[name], self.tests, self.conf_level) if name in found else (math.nan,) * 3
                for name in self._metrics
            }

        return {name: of(model) for name, model in self.models.items()}

    @property
    def _metrics(self) -> list[str]:
        return [name for name in METRICS if name != "auc_pooled" or len(self.tests.rows) > 1]

    def topics(self) -> tuple[str, ...]:
        return ("performance", *["fairness"] * self.task.by_site, *["external"] * (not self.tests.overlap))

    def estimate(self, model: str, metric: str = "auc") -> float:
        """One model's metric, as a number."""
        check_choice("model", model, self.models)
        check_choice("metric", metric, self._metrics)
        return float(self._numbers[model][metric][0])

    def _group_sizes(self) -> tuple[float, ...]:
        return self.task.group_sizes

    def tidy(self) -> pd.DataFrame:
        records = [(model, metric, *values) for model, own in self._numbers.items() for metric, values in own.items()]
        return pd.DataFrame(records, columns=COLUMNS)

    def glance(self) -> pd.DataFrame:
        y, splits = self.task.y, len(self.tests.rows)
        row = {"n": len(y), "events": int(y.sum()), "event": self.task.outcome.event, "splits": splits}
        return pd.DataFrame([row | {"threshold": self.rule, "seed": self.task.seed}])

    def limits_in_words(self, pooled: bool = False) -> str:
        level = level_percent(self.conf_level)
        if len(self.tests.rows) == 1:
            return f"The {level} limits are DeLong's for the AUC, Wald's for calibration and Wilson's for shares."
        pooling = "The AUC is the mean over held-out sets; other metrics pool them."
        if pooled:
            pooling = "All metrics pool the held-out sets."
        return f"{pooling} The {level} limits allow for overlapping training sets (Nadeau and Bengio)."

    def _notes(self) -> str:
        return (
            f"{self.limits_in_words()} A patient counted as positive at or above {self.rule}. "
            f"{self.task.outcome.statement()}"
        )

    def methods(self) -> str:
        return f"{self.description} {self._notes()}"

    def _table(self, metrics: Several = None, across: bool | None = None) -> Table:
        over = f"Estimate ({level_percent(self.conf_level)} CI)"
        across = len(self.models) <= MOST_ACROSS if across is None else across
        names = chosen_metrics(metrics, list(METRICS)[:-1] if across else HEADLINE)
        cells = [
            [cell(*metric_parts(name, *own.get(name, own["auc"]))) for name in names] for own in self._numbers.values()
        ]
        titles = {name: model.title for name, model in self.models.items()}, {name: METRICS[name] for name in names}
        tops, sides = titles if across else titles[::-1]
        lines = zip(*cells, strict=True) if across else cells
        headers = (
            header("Metric" if across else "Model", align="left"),
            *(header(title, spanner=over, key=key) for key, title in tops.items()),
        )
        rows = tuple(Row((cell(sides[key]), *line), key=(key,)) for key, line in zip(sides, lines, strict=True))
        return RenderedTable(headers, rows, self.caption, (self.methods(),))

    def show(self, *metrics: str, across: bool | None = None) -> Table:
        """The table with just these metrics. The models go ``across`` as columns if there are at most four."""
        return self.finished(self._table(metrics, across))

    def predictions(self) -> pd.DataFrame:
        """One row for each held-out patient, split and model. These are patient rows: no report takes them."""
        rows, sizes = self.tests.stacked[0], list(map(len, self.tests.rows))
        shared = {
            "row": self.task.index[rows],
            "split": np.repeat(np.arange(len(sizes)), sizes),
            "y": self.task.y[rows],
        }
        frames = [
            pd.DataFrame({"model": name, **shared}).assign(
                score=(score := np.concatenate(model.scores)),
                risk=score if model.gives_risk else math.nan,
                positive=np.concatenate(model.positive()),
            )
            for name, model in self.models.items()
        ]
        return pd.concat(frames, ignore_index=True)

    def by_split(self, metric: str = "auc") -> pd.DataFrame:
        """One metric in each split's held-out rows: a row a split, a column a model."""
        check_choice("metric", metric, METRICS)

        def value(model: HeldOut, index: int) -> float:
            own = replace(model, scores=(model.scores[index],), thresholds=(model.thresholds[index],))
            found = measures(own, Tests(self.task.y, (self.tests.rows[index],)), [metric])
            return found[metric].estimate if found else math.nan

        splits = pd.RangeIndex(len(self.tests.rows), name="split")
        return pd.DataFrame({name: [value(model, k) for k in splits] for name, model in self.models.items()}, splits)

    def confusion(self) -> pd.DataFrame:
        """Each model's true and false positives and negatives; over repeats, each patient counts once in all."""
        rows, weights = self.tests.stacked
        cells = (2 * self.task.y[rows] + np.concatenate(model.positive()) for model in self.models.values())
        counts = [np.bincount(own, weights, 4).round(9) for own in cells]
        return pd.DataFrame(counts, pd.Index(self.models, name="model"), ["tn", "fp", "fn", "tp"])

    def net_benefit(self, thresholds: Sequence[float] | None = None) -> pd.DataFrame:
        """The decision curve: each model's net benefit at each threshold risk, beside that of treating all."""
        rows, weights = self.tests.stacked
        y, top = self.task.y[rows], min(0.9, max(0.1, 4 * self.task.y.mean()))
        grid = np.linspace(0, top, 91)[1:] if thresholds is None else np.ravel(thresholds)
        if grid.dtype.kind not in "iuf" or not (((grid := np.unique(grid) * 1.0) >= 0) & (grid < 1)).all():
            raise OptionError("thresholds must be risks, from 0 to under 1.")
        risks = {name: np.concatenate(m.scores if m.gives_risk else m.positive()) for name, m in self.models.items()}
        benefits = {name: calibration.net_benefit(risk, y, weights, grid) for name, risk in risks.items()}
        benefits["treat all"] = calibration.net_benefit(np.ones(len(y)), y, weights, grid)
        return pd.DataFrame(benefits, pd.Index(grid, name="threshold"))

    def differences(self, reference: str | None = None, metrics: Several = None) -> Illustrated:
        """Paired differences on the same patients and folds, with limits and p-values.

        By default each model is set against logistic regression, the first recipe, the clinician, and itself
        without the clinician, where there are such.
        """
        from cardiostat.predict.breakdowns import differences

        return differences(self, reference, metrics)

    def subgroups(self, by: Several, metrics: Several = None) -> Illustrated:
        """The same held-out predictions, judged within each level of some columns."""
        from cardiostat.predict.breakdowns import subgroups

        return subgroups(self, by, metrics)

    def plot(self, kind: Picture = "roc") -> "Figure":
        """ROC or precision-recall curves, calibration, the decision curve, or confusion matrices."""
        from cardiostat.predict.pictures import PICTURES

        return PICTURES[kind](self)
