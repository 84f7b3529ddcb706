"""Axes for effects: logarithmic for ratios, with plain numbers for ticks."""

import math
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from cardiostat.core.arrays import Array

WIDEST_RATIO = 50.0


def axis_limits(points: Array, null: float | None, log: bool) -> tuple[float, float]:
    """Room for every estimate and the null. ``points`` has rows of an estimate and its limits."""
    with np.errstate(divide="ignore"):
        points = np.log(points) if log else points
    anchors = [*points[:, 0][np.isfinite(points[:, 0])], *([] if null is None else [0.0 if log else null])] or [0.0]
    ends = points[np.isfinite(points)]
    if log:  # one wild interval must not squeeze all the others
        ends = np.clip(ends, min(-math.log(WIDEST_RATIO), *anchors), max(math.log(WIDEST_RATIO), *anchors))
    low, high = min([*anchors, *ends]), max([*anchors, *ends])
    margin = 0.05 * (high - low) or 0.5
    return (
        (math.exp(max(low - margin, -300)), math.exp(min(high + margin, 300))) if log else (low - margin, high + margin)
    )


def scale_axis(axes: Axes, which: Literal["x", "y"], low: float, high: float, log: bool) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    if log:
        axes.set(**{f"{which}scale": "log"})
        axis.set_minor_locator(NullLocator())
    decades = math.log10(high / low) if log else 0
    steps = (1,) if decades > 2.6 else (1, 2, 5)
    locator = LogLocator(subs=steps, numticks=8) if decades > 0.75 else MaxNLocator(5, steps=[1, 2, 5, 10])
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    axis.set_ticks(ticks, [f"{float(f'{tick:.10g}') + 0:g}".replace("-", "−") for tick in ticks])
    axes.set(**{f"{which}lim": (low, high)})
