"""Panels that show how variables are distributed in groups."""

import textwrap
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from cardiostat.core.arrays import Array
from cardiostat.plots.figure import Figure, colour, panels, styled, text_inches

MOST_DOTS = 400
Groups = Sequence[Array]


def _bin_edges(groups: Groups) -> Array:
    values = np.concatenate(groups)
    low, high = values.min(), values.max()
    count = int(np.clip(2 * len(values) ** (1 / 3), 6, 50))
    edges = np.histogram_bin_edges(values, count)
    if not (values % 1).any():  # whole numbers need bins of whole width, or they show false spikes
        step = max(1, round((high - low) / count))
        edges = np.arange(low - 0.5, high + step, step)
    return edges


def _histogram(axes: Axes, groups: Groups) -> None:
    edges = _bin_edges(groups)
    for index, own in enumerate(groups):
        if len(own):
            shares = 100 * np.histogram(own, edges)[0] / len(own)
            axes.stairs(
                shares, edges, fill=True, facecolor=to_rgba(colour(index), 0.25), edgecolor=colour(index), linewidth=0.9
            )


def _box(axes: Axes, groups: Groups, width: float = 0.55, dots: bool = True) -> None:
    for index, own in enumerate(groups):
        if len(own):
            line = {"color": colour(index) if dots else "black", "linewidth": 0.9}
            axes.boxplot(
                own,
                positions=[index],
                widths=width,
                patch_artist=True,
                showfliers=dots,
                showcaps=dots,
                manage_ticks=False,
                boxprops={"facecolor": to_rgba(colour(index), 0.25) if dots else "white", "edgecolor": line["color"]},
                whiskerprops=line,
                capprops=line,
                medianprops={"color": "black", "linewidth": 1.2},
                flierprops={
                    "marker": "o",
                    "markersize": 2.2,
                    "markeredgecolor": colour(index),
                    "rasterized": len(own) > 10_000,
                },
            )


def _thinned(values: Array, most: int) -> Array:
    """At most this many values, evenly spaced in rank, which keeps the distribution's shape."""
    return np.sort(values)[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)]


def _violin(axes: Axes, groups: Groups) -> None:
    for index, own in enumerate(groups):
        if len(own) > 1 and np.ptp(own) > 0:
            (body,) = axes.violinplot(_thinned(own, 5_000), [index], widths=0.8, showextrema=False)["bodies"]  # type: ignore[misc]
            body.set(facecolor=to_rgba(colour(index), 0.3), edgecolor=colour(index), alpha=None, linewidth=0.8)  # type: ignore[has-type]
    _box(axes, groups, width=0.09, dots=False)


def swarm_places(ordered: Array, step: float) -> Array:
    """How many dots to the side each value stands, in rows ``step`` apart."""
    _, first, row, counts = np.unique(
        np.round(ordered / step), return_index=True, return_inverse=True, return_counts=True
    )
    place = np.arange(len(ordered)) - first[row]
    # Within a row, values alternate to the two sides, so that the swarm does not lean.
    return np.where(place % 2, -1, 1) * ((place + 1) // 2) + (counts[row] % 2 == 0) / 2


def _swarm(axes: Axes, groups: Groups) -> None:
    dots = [_thinned(own, MOST_DOTS) for own in groups]
    step = np.ptp(np.concatenate(dots)) / 45 or 1.0
    sides = [swarm_places(own, step) for own in dots]
    spacing = min(0.03 * len(groups), 0.85 / (2 * max(side.max(initial=0) for side in sides) + 1))
    for index, (own, side) in enumerate(zip(dots, sides, strict=True)):
        axes.plot(index + spacing * side, own, "o", color=colour(index), markersize=2, markeredgewidth=0)
        if len(own):
            axes.hlines(np.median(groups[index]), index - 0.3, index + 0.3, "black", linewidth=1.0, zorder=3)


_SHAPES: dict[str, Callable[[Axes, Groups], None]] = {
    "histogram": _histogram,
    "box": _box,
    "violin": _violin,
    "swarm": _swarm,
}


def _legend(figure: Figure, labels: Sequence[str], title: str) -> None:
    if len(labels) > 1:
        keys = [Patch(color=colour(index)) for index in range(len(labels))]
        figure.legend(keys, labels, title=title, loc="outside upper center", ncols=min(len(labels), 4))


def _counts_shown(shape: str, groups: Groups) -> list[int]:
    """The patients in each group, and in each bar or dot."""
    counts = [len(values) for values in groups]
    if shape == "histogram":
        edges = _bin_edges(groups)
        counts += [count for values in groups for count in np.histogram(values, edges)[0].tolist()]
    return [*counts, 1] if shape == "swarm" else counts


@styled
def distribution_plot(
    shape: str, variables: Mapping[str, Groups], labels: Sequence[str], by: str, caption: str
) -> Figure:
    ticks = [textwrap.fill(label, 12) for label in labels]
    room = 0.6 + len(labels) * (max(map(text_inches, ticks)) + 0.08)
    figure, each = panels(len(variables), caption, width=max(2.35, room * (shape != "histogram")))
    for axes, (title, groups) in zip(each, variables.items(), strict=True):
        _SHAPES[shape](axes, groups)
        if shape == "histogram":
            axes.set(xlabel=textwrap.fill(title, 36), ylabel="Percent of group" if by else "Percent")
        else:
            axes.set(ylabel=textwrap.fill(title, 32), xlabel=by, xlim=(-0.6, len(labels) - 0.4))
            axes.set_xticks(range(len(labels)), ticks)
    if shape == "histogram":
        _legend(figure, labels, by)
    figure.counts = [count for groups in variables.values() for count in _counts_shown(shape, groups)]
    return figure


@styled
def bar_plot(
    variables: Mapping[str, tuple[Sequence[str], Array]], labels: Sequence[str], by: str, caption: str
) -> Figure:
    """For each variable, its levels and their counts (levels × groups)."""
    most = max(len(levels) for levels, _ in variables.values())
    figure, each = panels(len(variables), caption, width=3.3, height=0.9 + most * (0.08 + 0.12 * len(labels)))
    for axes, (title, (levels, counts)) in zip(each, variables.items(), strict=True):
        shares, thickness = 100 * counts / np.maximum(counts.sum(axis=0), 1), 0.8 / len(labels)
        for index in range(len(labels)):
            places = np.arange(len(levels)) - 0.4 + (index + 0.5) * thickness
            bars = axes.barh(places, shares[:, index], thickness, color=colour(index))
            axes.bar_label(bars, [f"n = {count:,}" for count in counts[:, index]], padding=2, fontsize=6.5)
        axes.set_yticks(range(len(levels)), [textwrap.fill(level, 22) for level in levels])
        axes.set(
            title=textwrap.fill(title, 36),
            xlabel="Percent of group" if by else "Percent",
            ylim=(len(levels) - 0.5, -0.5),
        )
        axes.margins(x=0.22)
    figure.counts = [count for _, counts in variables.values() for count in counts.ravel()]
    _legend(figure, labels, by)
    return figure
