"""Curves of prediction models."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cardiostat.core.arrays import Array
from cardiostat.plots.axes import axis_limits, scale_axis
from cardiostat.plots.figure import (
    GREY,
    SINGLE_COLUMN,
    Figure,
    colour,
    new_figure,
    panels,
    series_style,
    styled,
    text_inches,
)

Curves = Mapping[str, tuple[Array, Array]]
MOST_IN_LEGEND = 6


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


def _lines(axes: Axes, curves: Curves, **legend: Any) -> None:
    lines = [axes.plot(*curve, **series_style(index))[0] for index, curve in enumerate(curves.values())]
    extra = [line for line in axes.get_lines() if line not in lines and not str(line.get_label()).startswith("_")]
    labels = [*curves, *(str(line.get_label()) for line in extra)]
    if len(labels) > MOST_IN_LEGEND or max(map(text_inches, labels)) > 2.1:
        figure: Any = axes.figure
        figure.set_figheight(figure.get_figheight() + 0.16 * len(labels))
        figure.legend([*lines, *extra], labels, loc="outside lower center")
    else:
        axes.legend([*lines, *extra], labels, **legend)


def _square(caption: str, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, unit = new_figure(SINGLE_COLUMN, SINGLE_COLUMN, caption), (-0.01, 1.01)
    return figure, figure.add_subplot(aspect="equal", xlabel=x_label, ylabel=y_label, xlim=unit, ylim=unit)


@styled
def roc_plot(curves: Curves, caption: str) -> Figure:
    """Each curve is (false positive rates, true positive rates)."""
    figure, axes = _square(caption, "1 − specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    _lines(axes, curves, loc="lower right")
    return figure


@styled
def precision_plot(curves: Curves, prevalence: float, caption: str) -> Figure:
    figure, axes = _square(caption, "Sensitivity (recall)", "Positive predictive value (precision)")
    axes.axhline(prevalence, color=GREY, linewidth=0.6, label="Chance")
    _lines(axes, curves, loc="lower left" if prevalence > 0.25 else "best")
    return figure


@styled
def decision_plot(curves: Curves, treat_all: tuple[Array, Array], caption: str) -> Figure:
    figure, (thresholds, everyone) = new_figure(SINGLE_COLUMN + 0.5, 3.3, caption), treat_all
    axes = figure.add_subplot(xlabel="Threshold risk", ylabel="Net benefit", xlim=(0, thresholds[-1]))
    axes.plot(thresholds, everyone, color=GREY, linewidth=0.8, label="Treat all")
    axes.axhline(0, color="black", linewidth=0.8, label="Treat none")
    axes.set_ylim(-0.15 * everyone.max(), 1.35 * everyone.max())
    _lines(axes, curves, loc="upper right")
    return figure


@styled
def calibration_plot(
    models: Mapping[str, tuple[Array, Array, Array]], caption: str, apparent: tuple[Array, Array] | None = None
) -> Figure:
    """For each model its smooth band, its groups of risk (mean, observed, limits) and its risks.

    With an ``apparent`` curve, the band is the one corrected for optimism.
    """
    figure, each = panels(len(models), caption, height=2.3 if len(models) > 1 else 3.1)
    top = min(1.0, 1.1 * max(max(np.nanmax(band[:2]), groups[:2].max()) for band, groups, _ in models.values()))
    for index, (axes, (title, (band, groups, risks))) in enumerate(zip(each, models.items(), strict=True)):
        axes.set(aspect="equal", xlabel="Predicted risk", ylabel="Observed share", xlim=(0, top), ylim=(0, top))
        axes.set_title(textwrap.fill(title, 34))
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, linestyle="--")
        draw_band(axes, band, index)
        draw_density(axes, risks, (0, top))
        axes.plot(groups[0], groups[1], "o", color=colour(index), markersize=2.5, clip_on=False)
        if apparent is not None:
            axes.get_lines()[1].set_label("Corrected for optimism")
            axes.plot(*apparent, **series_style(1), label="Apparent")
            axes.legend(loc="upper left")
    return figure
