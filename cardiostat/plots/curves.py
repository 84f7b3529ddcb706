"""Curves of prediction models."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from cardiostat.core.arrays import Array
from cardiostat.plots.axes import axis_limits, scale_axis
from cardiostat.plots.figure import GREY, SINGLE_COLUMN, Figure, colour, new_figure, series_style, styled

Curves = Mapping[str, tuple[Array, Array]]


@styled
def roc_plot(curves: Curves, caption: str) -> Figure:
    """Each curve is (false positive rates, true positive rates)."""
    figure = new_figure(4.0, 4.0, caption)
    axes = figure.add_subplot(aspect="equal", xlabel="1 − specificity", ylabel="Sensitivity")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    lines = [axes.plot(*curve, **series_style(index))[0] for index, curve in enumerate(curves.values())]
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    axes.legend(lines, list(curves), loc="lower right")
    return figure


def draw_band(axes: Axes, band: Array, index: int = 0) -> None:
    """``band`` has four rows: x, the estimate, and its limits."""
    axes.fill_between(band[0], band[2], band[3], color=colour(index), alpha=0.18, linewidth=0)
    axes.plot(band[0], band[1], color=colour(index))


def draw_density(axes: Axes, values: Array, limits: tuple[float, float]) -> None:
    """Where the patients are, as low grey bars along the foot."""
    counts, edges = np.histogram(values, 40, limits)
    heights = 0.1 * counts / max(counts.max(), 1)
    axes.stairs(heights, edges, fill=True, color="#CCCCCC", transform=axes.get_xaxis_transform(), zorder=0)


@styled
def effect_curve(
    band: Array, values: Array, x_label: str, y_label: str, title: str, caption: str, *, log: bool
) -> Figure:
    figure = new_figure(SINGLE_COLUMN + 0.5, 3.0, caption)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label + " (log scale)" * log, xlim=band[0, [0, -1]])
    draw_band(axes, band)
    draw_density(axes, values, (band[0, 0], band[0, -1]))
    axes.axhline(float(log), color=GREY, linewidth=0.6, linestyle="--")
    axes.set_title(title, weight="normal")
    low, high = axis_limits(band[1:].T, float(log), log)
    scale_axis(axes, "y", low / (high / low) ** 0.1 if log else low - (high - low) / 10, high, log)
    return figure
