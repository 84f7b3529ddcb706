"""Kaplan-Meier curves with the numbers at risk, and hazard ratios over time."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import PercentFormatter

from cardiostat.core.arrays import Array
from cardiostat.plots.curves import draw_band
from cardiostat.plots.figure import GREY, Figure, colour, new_figure, panels, series_style, styled, text_inches

MOST_STEPS, MOST_BANDS = 3_000, 3


@styled
def survival_plot(
    curves: Mapping[str, tuple[Array, Array]],
    ticks: Array,
    labels: tuple[str, str],
    test: str,
    rising: bool,
    caption: str,
) -> Figure:
    """Each curve has four rows (time, survival and limits), and its numbers at risk at the ``ticks``."""
    left, table = max(0.6, max(map(text_inches, curves)) + 0.35), 0.17 * (len(curves) + 1)
    width, height = left + 4.3, 3.5 + table
    figure = new_figure(width, height, caption, layout=None)
    axes = figure.add_axes(
        (left / width, (table + 0.6) / height, 4.05 / width, 2.8 / height), xlabel=labels[0], ylabel=labels[1]
    )
    lines = []
    for index, (name, (steps, at_risk)) in enumerate(curves.items()):
        time, *values = steps[:, np.unique(np.linspace(0, steps.shape[1] - 1, MOST_STEPS).round().astype(int))]
        middle, low, high = 1 - np.array(values) if rising else values
        lines += axes.step(time, middle, where="post", **series_style(index))
        if len(curves) <= MOST_BANDS:
            axes.fill_between(time, low, high, step="post", color=colour(index), alpha=0.15, linewidth=0)
        y = -(0.72 + 0.17 * index) / 2.8
        axes.text((0.08 - left) / 4.05, y, name, transform=axes.transAxes, color=colour(index), va="center")
        for tick, count in zip(ticks, at_risk, strict=True):
            axes.text(tick, y, f"{count:,}", transform=axes.get_xaxis_transform(), ha="center", va="center")
    axes.text((0.08 - left) / 4.05, -0.55 / 2.8, "Number at risk", transform=axes.transAxes, weight="bold", va="center")
    last = max(steps[0, -1] for steps, _ in curves.values())
    axes.set(xticks=ticks, xlim=(0, last or 1), ylim=(0, None if rising else 1.01))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(curves) > 1:
        axes.legend(lines, list(curves), title=test, loc="best", alignment="left")
    figure.counts = [count for _, at_risk in curves.values() for count in (*at_risk, *-np.diff(at_risk))]
    return figure


@styled
def hazard_panels(terms: Mapping[str, tuple[Array, float]], time: str, caption: str) -> Figure:
    """For each coefficient, its band over time and its constant estimate."""
    figure, each = panels(len(terms), caption, height=1.9)
    for axes, (title, (band, constant)) in zip(each, terms.items(), strict=True):
        draw_band(axes, band)
        axes.axhline(constant, color=GREY, linewidth=0.8, linestyle="--")
        axes.set(title=textwrap.fill(title, 32), xlabel=time, ylabel="Log hazard ratio")
    return figure
