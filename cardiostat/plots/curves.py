"""Curves of prediction models."""

from collections.abc import Mapping

from cardiostat.core.arrays import Array
from cardiostat.plots.figure import GREY, Figure, new_figure, series_style, styled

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
