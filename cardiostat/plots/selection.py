"""The path of a search, the curve over sizes, and how often variables are chosen."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cardiostat.core.arrays import Array
from cardiostat.plots.figure import GREY, SINGLE_COLUMN, Figure, colour, new_figure, series_style, styled, text_inches


@styled
def path_plot(
    points: Array, labels: Sequence[str], member: Sequence[Sequence[bool]], chosen: int, score: str, caption: str
) -> Figure:
    """``points`` has each subset's size and score; ``member`` says for each variable which subsets hold it."""
    width, height = (
        max(map(text_inches, labels)) + float(np.clip(0.2 * len(points), 2.2, 5.0)),
        0.17 * len(labels) + 0.2,
    )
    figure = new_figure(width + 0.3, height + 2.1, caption)
    top, grid = figure.subplots(2, sharex=True, height_ratios=(1.6, height))
    top.plot(*points.T, "o-", markersize=3)
    top.set(ylabel=score)
    rows, columns = np.array(member).nonzero()
    grid.scatter(points[columns, 0], rows, 14, [colour(int(size == chosen)) for size in points[columns, 0]], marker="s")
    grid.set(xlabel="Number of features", ylim=(len(labels) - 0.4, -0.6))
    grid.set_yticks(range(len(labels)), labels)
    grid.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for axes in (top, grid):
        axes.axvline(chosen, color=colour(1), linewidth=0.7, linestyle="--", zorder=0)
    return figure


@styled
def size_plot(points: Array, chosen: int, score: str, caption: str) -> Figure:
    """``points`` has rows of a size, its mean score and the standard error."""
    figure = new_figure(SINGLE_COLUMN + 0.5, 2.8, caption)
    axes = figure.add_subplot(xlabel="Number of features", ylabel=score)
    axes.errorbar(points[:, 0], points[:, 1], points[:, 2], fmt="o-", markersize=3, elinewidth=0.7)
    axes.plot(*points[points[:, 0] == chosen, :2].T, "o", markersize=9, markerfacecolor="none", color=colour(1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


@styled
def frequency_plot(rows: Sequence[tuple[str, float, bool]], caption: str) -> Figure:
    """Each row has a label, its share of the folds, and whether it was chosen on all rows."""
    labels, shares, chosen = zip(*rows, strict=True)
    figure = new_figure(max(map(text_inches, labels)) + 3.0, 0.19 * len(rows) + 0.9, caption)
    axes = figure.add_subplot(xlabel="Folds that chose it, %", xlim=(0, 100), ylim=(len(rows) - 0.4, -0.6))
    axes.barh(range(len(rows)), 100 * np.array(shares), 0.7, color=[colour(0) if own else GREY for own in chosen])
    axes.set_yticks(range(len(rows)), labels)
    keys = [Patch(color=colour(0)), Patch(color=GREY)]
    figure.legend(keys, ["Chosen on all rows", "Not chosen"], loc="outside upper right", ncols=2)
    return figure


@styled
def sequence_plot(labels: Sequence[str], series: Mapping[str, Array], score: str, caption: str) -> Figure:
    """Each series has a row of an estimate and its standard error for each label. Words that all labels end in go."""
    tails = {label.partition(": ")[2] for label in labels}
    ticks = [label.partition(": ")[0] for label in labels] if len(tails) == 1 else labels
    figure = new_figure(SINGLE_COLUMN + 1.5, 3.2, caption)
    axes = figure.add_subplot(ylabel=score, title=tails.pop() if len(tails) == 1 else "")
    for index, (name, points) in enumerate(series.items()):
        x = np.arange(len(labels)) + 0.16 * (index - 0.5)
        axes.errorbar(
            x, points[:, 0], points[:, 1], marker="o", markersize=3, elinewidth=0.7, label=name, **series_style(index)
        )
    axes.set_xticks(range(len(labels)), ticks, rotation=45, ha="right", rotation_mode="anchor")
    axes.legend()
    return figure
