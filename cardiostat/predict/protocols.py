"""Two ways of judging the same models on the same patients, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from cardiostat.core.arguments import checked
from cardiostat.core.errors import OptionError, check_choice
from cardiostat.core.finding import distinct
from cardiostat.core.numbers import level_percent, with_interval
from cardiostat.core.style import phrase
from cardiostat.core.table import Row, cell, header
from cardiostat.predict.assessment import Assessment
from cardiostat.predict.performance import METRICS, HeldOut, Measure, Tests, difference, interval, measures
from cardiostat.tables.listing import Listing
from cardiostat.tables.rendered import RenderedTable

if TYPE_CHECKING:
    from cardiostat.plots.figure import Figure

Side = Assessment | Sequence[Assessment]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SideBySide(Listing):
    """``points`` is models × sides × (estimate, limits, standard error over the splits)."""

    titles: list[str]
    sides: list[str]
    points: np.ndarray

    def plot(self, kind: Literal["forest", "lines"] = "forest") -> "Figure":
        """Both estimates with their intervals; or, for models in a sequence, as lines with standard errors."""
        from cardiostat.plots.forest import ForestRow, forest_plot
        from cardiostat.plots.selection import sequence_plot

        metric, caption = METRICS[self.summary["metric"]], self.printed.caption
        if kind == "lines":
            series = dict(zip(self.sides, self.points[:, :, [0, 3]].swapaxes(0, 1), strict=True))
            return sequence_plot(self.titles, series, metric, f"{caption}, with one standard error each way.")
        rows = [
            ForestRow(title, tuple((a, b, c) for a, b, c, _ in own), (phrase(*row.cells[-1].parts),))
            for title, own, row in zip(self.titles, self.points, self.printed.rows, strict=True)
        ]
        return forest_plot(rows, ["Difference"], self.sides, metric, f"{caption}.", null=None)


def _same_rows(first: Tests, second: Tests) -> bool:
    return (
        np.array_equal(first.y, second.y)
        and len(first.rows) == len(second.rows)
        and all(map(np.array_equal, first.rows, second.rows))
    )


@checked
def side_by_side(sides: Mapping[str, Side], metric: str = "auc") -> SideBySide:
    """What one protocol gains over another: for each model in both, the first's metric less the second's, paired.

    Each side is a result of :func:`compare_models`, or a list of them, on the same patients and splits. The limits
    are those of ``differences()`` (Nadeau and Bengio, Machine Learning 2003;52:239-281).

    >>> import cardiostat as cs
    >>> d = cs.datasets.cleveland()
    >>> both = {name: cs.compare_models(f"cad ~ {name}", d, models="logistic") for name in ("thalach", "chol")}
    >>> bool(cs.side_by_side(both).tidy()["conf_low"][0] > 0)
    True
    """
    check_choice("metric", metric, METRICS)
    listed = (
        [[own] if isinstance(own, Assessment) else own for own in sides.values()] if isinstance(sides, Mapping) else []
    )
    every = [result for side in listed if isinstance(side, Sequence) for result in side]
    if len(listed) != 2 or not every or not all(isinstance(result, Assessment) for result in every):
        raise OptionError('Pass two comparisons by name, as in {"As published": first, "Nested": second}.')
    tests, level = every[0].tests, every[0].conf_level
    if not all(_same_rows(tests, result.tests) for result in every):
        raise OptionError("Paired differences need the same patients and splits. Use one resamples= and one seed.")
    first, second = ({name: model for result in side for name, model in result.models.items()} for side in listed)
    if not (names := [name for name in first if name in second]):
        raise OptionError("The two sides have no model's name in common. Give the models the same names.")

    def measure(model: HeldOut) -> Measure:
        return measures(model, tests, [metric]).get(metric) or Measure(np.nan, np.zeros(len(tests.y)))

    def numbers(own: Measure) -> tuple[float, ...]:
        limits = (np.nan,) * 3 if np.isnan(own.estimate) else interval(metric, own, tests, level)
        return *limits, pd.Series(own.deviations, dtype=float).sem()

    pairs = [(measure(first[name]), measure(second[name])) for name in names]
    points, gaps = (
        np.array([list(map(numbers, pair)) for pair in pairs]),
        [difference(metric, a - b, tests, level) for a, b in pairs],
    )
    frame = pd.DataFrame(gaps, columns=["estimate", "conf_low", "conf_high", "p_value"])
    frame = pd.concat(
        (pd.DataFrame({"model": names, "first": points[:, 0, 0], "second": points[:, 1, 0]}), frame), axis=1
    )
    titles, labels = [first[name].title for name in names], list(map(str, sides))
    rows = tuple(
        Row((cell(title), *(cell(*with_interval(x[0], x[1], x[2], 3)) for x in (*own, gap))), key=(name,))
        for name, title, own, gap in zip(names, titles, points, gaps, strict=True)
    )
    over = f"{METRICS[metric]} ({level_percent(level)} CI)"
    headers = (header("Model", align="left"), *(header(title, spanner=over) for title in (*labels, "Difference")))
    description = f"'{labels[0]}' was set against '{labels[1]}' on the same held-out patients, by paired differences."
    caption = f"{METRICS[metric]} for {every[0].task.subject}: {labels[0]}, against {labels[1]}"
    table = RenderedTable(headers, rows, caption, (f"{description} {every[0].limits_in_words()}",))
    findings = distinct(f for result in every for f in result.findings if f.code == "rows-dropped")
    summary = {"n": len(tests.y), "metric": metric}
    return SideBySide(
        frame,
        summary,
        description,
        table,
        findings,
        group_sizes=every[0].task.group_sizes,
        titles=titles,
        sides=labels,
        points=points,
    )
