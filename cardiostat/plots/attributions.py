"""SHAP values: for a cohort as swarms, and for one patient as a waterfall."""

from collections.abc import Sequence

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap

from cardiostat.core.arrays import Array
from cardiostat.core.numbers import decimals_for, round_half_up
from cardiostat.plots.distributions import swarm_places
from cardiostat.plots.figure import COLOURS, GREY, Figure, colour, new_figure, styled, text_inches


@styled
def summary_plot(rows: Sequence[tuple[str, Array, Array]], scale: str, caption: str) -> Figure:
    """Each row has a label, its SHAP values, and for each a shade from 0 to 1, or NaN for grey."""
    figure = new_figure(4.2 + max(text_inches(label) for label, *_ in rows), 0.3 * len(rows) + 0.9, caption)
    axes = figure.add_subplot(xlabel=f"SHAP value, {scale}", ylim=(len(rows) - 0.4, -0.6))
    shades = LinearSegmentedColormap.from_list("value", [COLOURS[0], "#D9CFC4", COLOURS[1]]).with_extremes(bad=GREY)
    step = np.ptp(np.concatenate([values for _, values, _ in rows])) / 90 or 1.0
    for y, (_, values, shade) in enumerate(rows):
        order = np.argsort(values)
        side = swarm_places(values[order], step)
        spacing = min(0.05, 0.4 / max(np.abs(side).max(), 1))
        axes.scatter(values[order], y + spacing * side, 5, shades(shade[order]), linewidths=0)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.set_yticks(range(len(rows)), [label for label, *_ in rows])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    key = figure.colorbar(ScalarMappable(cmap=shades), ax=axes, aspect=35, shrink=0.6, label="Value of the variable")
    key.set_ticks([0, 1], labels=["Low", "High"])
    return figure


@styled
def waterfall_plot(labels: Sequence[str], values: Array, baseline: float, scale: str, caption: str) -> Figure:
    """From the baseline at the foot, up through the values to the patient's own figure."""
    ends = baseline + np.cumsum(values[::-1])[::-1]
    decimals = decimals_for(np.abs(values).max(), 2, 2)

    def shown(value: float) -> str:
        return round_half_up(value, decimals).replace("-", "−")

    figure = new_figure(3.8 + max(map(text_inches, labels)), 0.24 * len(labels) + 1.1, caption)
    axes = figure.add_subplot(xlabel=scale[0].upper() + scale[1:], ylim=(len(labels) + 0.4, -1.4))
    axes.use_sticky_edges = False
    bars = axes.barh(range(len(labels)), values, 0.65, ends - values, color=[colour(int(v > 0)) for v in values])
    axes.bar_label(bars, ["+" * int(value > 0) + shown(value) for value in values], padding=2, fontsize=7)
    axes.vlines(ends[1:], np.arange(len(labels) - 1), np.arange(1, len(labels)), GREY, linewidth=0.5, zorder=0)
    for x, y, name in ((baseline, len(labels) - 0.1, "Baseline"), (ends[0], -0.9, "This patient")):
        axes.vlines(x, -0.5, len(labels) - 0.5, GREY, linestyles=":", linewidth=0.6, zorder=0)
        axes.text(x, y, f"{name}: {shown(x)}", ha="center", va="center", size=7)
    axes.set_yticks(range(len(labels)), labels)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.margins(x=0.18)
    return figure
