"""The panels of a model's checks."""

import textwrap
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.plots.curves import draw_band
from cardiostat.plots.figure import GREY, Figure, colour, panels, styled

MOST_TERMS, MOST_POINTS = 14, 3_000
_GUIDE = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}


@styled
def check_panels(
    groups: Array | None,
    inflation: Mapping[str, float],
    most_inflation: float,
    influence: tuple[Array, Array],
    shapes: Sequence[tuple[str, Array, Array]],
    scale: str,
    caption: str,
) -> Figure:
    """``shapes`` gives, for a variable, its label, a spline's band and the straight line."""
    figure, each = panels((groups is not None) + bool(inflation) + 1 + len(shapes), caption, height=2.3)
    remaining = zip(ascii_uppercase, each, strict=False)

    def panel(title: str, **labels: object) -> Any:
        letter, axes = next(remaining)
        axes.set(title=f"{letter}  {title}", **labels)
        return axes

    if groups is not None:
        axes = panel("Calibration", xlabel="Predicted risk", ylabel="Observed share")
        axes.plot([0, groups.max()], [0, groups.max()], **_GUIDE)
        axes.errorbar(groups[0], groups[1], np.abs(groups[2:] - groups[1]), fmt="o", markersize=3, linewidth=0.8)
    if inflation:
        worst = sorted(inflation, key=inflation.__getitem__)[-MOST_TERMS:]
        axes = panel("Collinearity", xlabel="Variance inflation")
        axes.barh(range(len(worst)), [inflation[term] for term in worst], 0.6, tick_label=[t[:18] for t in worst])
        axes.axvline(most_inflation, **_GUIDE)
    shown = np.argsort(influence[1])[-MOST_POINTS:]
    axes = panel("Influence", xlabel="Fitted value", ylabel="Cook's distance")
    axes.plot(
        influence[0][shown], influence[1][shown], "o", color=colour(0), markersize=2, alpha=0.6, markeredgewidth=0
    )
    for label, band, line in shapes:
        axes = panel("Linearity", xlabel=textwrap.fill(label, 36), ylabel=f"{scale}, against the median")
        draw_band(axes, band)
        axes.plot(band[0], line, **_GUIDE)
    return figure
