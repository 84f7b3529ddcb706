"""Heat maps: correlations, and patterns of missing values."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap

from cardiostat.core.arrays import Array
from cardiostat.core.numbers import round_half_up
from cardiostat.plots.figure import COLOURS, Figure, new_figure, panels, styled, text_inches

MOST_PRINTED = 18  # variables up to which each cell shows its number


@styled
def correlation_plot(matrix: Array, labels: Sequence[str], scale_label: str, caption: str) -> Figure:
    """The lower triangle."""
    count, margin = len(labels) - 1, max(map(text_inches, labels))
    side = float(np.clip(0.36 * count, 1.6, max(4.6, 0.11 * count)))
    figure = new_figure(side + margin + 1.0, side + 0.75 * margin + 0.3, caption)
    axes = figure.add_subplot()
    shown = np.where(np.tri(count, dtype=bool), matrix[1:, :-1], np.nan)
    colours = LinearSegmentedColormap.from_list("diverging", [COLOURS[0], "#F7F7F7", COLOURS[1]])
    mesh = axes.pcolormesh(shown, cmap=colours, vmin=-1, vmax=1, edgecolor="white", linewidth=0.5)
    axes.set(aspect="equal", ylim=(count, 0))
    axes.set_xticks(np.arange(count) + 0.5, labels[:-1], rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(count) + 0.5, labels[1:])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for row, column in np.argwhere(~np.isnan(shown)) if count < MOST_PRINTED else ():
        value = shown[row, column]
        text = round_half_up(value, 2).replace("-", "−")
        axes.text(
            column + 0.5,
            row + 0.5,
            text,
            ha="center",
            va="center",
            size=6.5,
            color="white" if abs(value) > 0.75 else "black",
        )
    figure.colorbar(mesh, label=scale_label, shrink=0.6, ticks=[-1, -0.5, 0, 0.5, 1])
    return figure


@styled
def pattern_plot(missing: Array, variables: Sequence[str], patterns: Sequence[str], caption: str) -> Figure:
    """``missing`` is variables × patterns."""
    width = max(map(text_inches, variables)) + max(0.26 * len(patterns), 1.2) + 0.4
    figure = new_figure(width, 0.19 * len(variables) + 1.0, caption)
    axes = figure.add_subplot(xlabel="Patients with each pattern")
    axes.pcolormesh(
        missing, cmap=ListedColormap(["#E3E3E3", COLOURS[1]]), vmin=0, vmax=1, edgecolor="white", linewidth=0.8
    )
    axes.set_ylim(len(variables), 0)
    axes.set_xticks(np.arange(len(patterns)) + 0.5, patterns, rotation=90 if max(map(len, patterns)) > 3 else 0)
    axes.set_yticks(np.arange(len(variables)) + 0.5, variables)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


@styled
def confusion_plot(models: Mapping[str, Array], levels: Sequence[str], outcome: str, caption: str) -> Figure:
    """Each matrix has the observed levels as rows and the predicted as columns. Shades follow a row's shares."""
    figure, each = panels(len(models), caption, height=2.1)
    figure.counts = [count for counts in models.values() for count in counts.ravel()]
    colours = LinearSegmentedColormap.from_list("shares", ["#FFFFFF", COLOURS[0]])
    for axes, (title, counts) in zip(each, models.items(), strict=True):
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.pcolormesh(shares, cmap=colours, vmin=0, vmax=1, edgecolor="white")
        axes.set(aspect="equal", ylim=(2, 0), xlabel="Predicted", ylabel=textwrap.fill(outcome, 30))
        axes.set_title(textwrap.fill(title, 28))
        axes.set_xticks([0.5, 1.5], levels)
        axes.set_yticks([0.5, 1.5], levels)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        for (row, column), count in np.ndenumerate(counts):
            text = f"{round_half_up(count, int(count % 1 > 1e-9))}\n({round_half_up(100 * shares[row, column], 0)}%)"
            ink = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink)
    return figure


@styled
def overlay_plot(examples: Sequence[tuple[Array, Array, Array, float]], caption: str) -> Figure:
    """Each has a frame, its given mask, its predicted mask, and its patient's Dice."""
    figure, each = panels(len(examples), caption, height=2.3)
    for axes, (frame, given, predicted, dice) in zip(each, examples, strict=True):
        axes.imshow(frame, cmap="gray", vmin=0, vmax=1)
        for mask, ink, dashes in ((predicted, COLOURS[4], "-"), (given, COLOURS[5], "--")):
            if mask.any() and not mask.all():
                axes.contour(mask, [0.5], colors=ink, linestyles=dashes, linewidths=1.0)
        axes.set_title(f"Dice {round_half_up(dice, 3)}")
        axes.set_axis_off()
    return figure
