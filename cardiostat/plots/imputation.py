"""Checks of imputations."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from cardiostat.core.arrays import Array
from cardiostat.plots.figure import Figure, colour, panels, styled


@styled
def trace_plot(traces: Mapping[str, Array], caption: str) -> Figure:
    figure, each = panels(len(traces), caption, height=1.8)
    for axes, (title, means) in zip(each, traces.items(), strict=True):
        axes.plot(np.arange(means.shape[1]) + 1, means.T, linewidth=0.5, alpha=0.7)
        axes.set(title=textwrap.fill(title, 32), xlabel="Round", ylabel="Mean")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


@styled
def density_plot(variables: Mapping[str, tuple[Sequence[str], Array, Sequence[Array]]], caption: str) -> Figure:
    """For each variable: its levels if it has any, the observed values, and each copy's imputed ones."""
    figure, each = panels(len(variables), caption, height=2.0)
    for axes, (title, (levels, observed, copies)) in zip(each, variables.items(), strict=True):
        low, high = np.quantile(observed, [0.002, 0.99])
        edges = np.arange(len(levels) + 1) - 0.5 if levels else np.histogram_bin_edges([low, high], 120)
        for values, imputed in (*((own, True) for own in copies), (observed, False)):
            shares = np.histogram(values, edges)[0] / len(values) / np.diff(edges)
            shares = shares if levels else gaussian_filter1d(shares, 4)
            look = {"color": colour(int(imputed)), "linewidth": 0.5 if imputed else 1.8, "alpha": 0.5 if imputed else 1}
            axes.plot((edges[1:] + edges[:-1]) / 2, shares, marker="o" if levels else "", markersize=2, **look)  # type: ignore[arg-type]
        axes.set(title=textwrap.fill(title, 32), ylabel="Share" if levels else "Density", ylim=(0, None))
        if levels:
            axes.set_xticks(
                range(len(levels)), [textwrap.shorten(x, 18, placeholder="…") for x in levels], rotation=30, ha="right"
            )
    return figure
