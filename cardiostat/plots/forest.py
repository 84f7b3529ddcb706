"""Estimates and intervals drawn on the rows of their table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cardiostat.core.errors import OptionError
from cardiostat.plots.axes import axis_limits, scale_axis
from cardiostat.plots.figure import GREY, MARKERS, Figure, colour, new_figure, styled, text_inches

ROW, INDENT, GAP = 0.185, 0.13, 0.16  # inches
NARROWEST_PANEL, USUAL_WIDTH = 2.1, 6.7
MOST_ROWS = 300
Point = tuple[float, float, float]


@dataclass(frozen=True)
class ForestRow:
    """``points`` has an estimate with its limits, or None, for each series; ``texts`` has the other columns."""

    label: str
    points: tuple[Point | None, ...] = ()
    texts: tuple[str, ...] = ()
    indent: int = 0
    bold: bool = False


def _series(axes: Axes, points: Sequence[tuple[float, ...]], index: int, limits: tuple[float, float]) -> None:
    y, estimate, low, high = np.array(points).reshape(-1, 4).T
    ink = colour(index)
    axes.hlines(y, np.clip(low, *limits), np.clip(high, *limits), ink, linewidth=1.0)
    for clipped, end, arrow in ((low < limits[0], limits[0], "<"), (high > limits[1], limits[1], ">")):
        axes.plot(np.full(clipped.sum(), end), y[clipped], arrow, color=ink, markersize=3.5, clip_on=False)
    axes.plot(estimate, y, MARKERS[index % len(MARKERS)], color=ink, markersize=3.6)


@styled
def forest_plot(
    rows: Sequence[ForestRow],
    headers: Sequence[str],
    series: Sequence[str],
    axis_label: str,
    caption: str,
    *,
    null: float | None,
    log: bool = False,
    limits: tuple[float, float] | None = None,
) -> Figure:
    """An interval that runs past the axis ends in an arrow."""
    if len(rows) > MOST_ROWS:
        raise OptionError(f"A plot holds at most {MOST_ROWS} rows, and this has {len(rows):,}. Plot fewer variables.")
    if limits is not None and not (0 if log else -math.inf) < limits[0] < limits[1]:
        raise OptionError(f"limits must be (lowest, highest){', both above 0' * log}, not {limits}.")
    left = GAP + max(text_inches(row.label, row.bold) + INDENT * row.indent for row in rows)
    widths = [
        GAP + max(text_inches(title, True), *(text_inches(row.texts[index]) for row in rows if row.texts), 0.0)
        for index, title in enumerate(headers)
    ]
    panel = max(NARROWEST_PANEL, USUAL_WIDTH - left - sum(widths))
    body = len(rows) * ROW * max(1.0, 0.3 + 0.35 * len(series))
    top = 0.1 + 0.14 * max((title.count("\n") + 1 for title in headers), default=0)
    bottom = 0.45 + 0.2 * (len(series) > 1)
    width, height = left + panel + sum(widths) + 0.1, top + body + bottom
    figure = new_figure(width, height, caption, layout=None)
    axes = figure.add_axes(((left + 0.05) / width, bottom / height, panel / width, body / height))
    drawn = np.array([point for row in rows for point in row.points if point] or [(math.nan,) * 3])
    limits = limits or axis_limits(drawn, null, log)
    scale_axis(axes, "x", *limits, log)
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[], xlabel=axis_label)
    axes.spines["left"].set_visible(False)
    if null is not None:
        axes.axvline(null, color=GREY, linewidth=0.6, linestyle="--")
    for index in range(len(series)):
        shift = (index - (len(series) - 1) / 2) * 0.72 / len(series)
        points = [(y + shift, *point) for y, row in enumerate(rows) if row.points and (point := row.points[index])]
        _series(axes, points, index, limits)

    across = axes.get_yaxis_transform()  # x in panel widths, y in rows
    centres = 1 + (np.cumsum(widths) - np.array(widths) / 2 + GAP / 4) / panel
    for centre, title in zip(centres, headers, strict=True):
        axes.text(centre, -0.7, title, transform=across, ha="center", va="bottom", weight="bold")
    for y, row in enumerate(rows):
        weight = "bold" if row.bold else "normal"
        axes.text(
            (INDENT * row.indent - left) / panel, y, row.label, transform=across, va="center_baseline", weight=weight
        )
        for centre, text in zip(centres, row.texts, strict=False):
            axes.text(centre, y, text, transform=across, ha="center", va="center_baseline")
    if len(series) > 1:
        keys = [
            Line2D([], [], color=colour(i), marker=MARKERS[i % len(MARKERS)], markersize=3.6)
            for i in range(len(series))
        ]
        figure.legend(
            keys, series, loc="lower center", bbox_to_anchor=((left + panel / 2) / width, 0), ncols=len(series)
        )
    return figure
