"""The participant flow diagram."""

import textwrap
from collections.abc import Sequence

from matplotlib.patches import Rectangle

from cardiostat.plots.figure import Figure, new_figure, styled, text_inches

LINE, PAD, GAP, STAGE_WIDTH = 0.14, 0.09, 0.1, 1.35  # inches


def _height(text: str) -> float:
    return LINE * (text.count("\n") + 1) + 2 * PAD


@styled
def flow_diagram(stages: Sequence[str], exits: Sequence[str], caption: str) -> Figure:
    """Stages from top to bottom, with one exit to the right between each two."""
    exits = ["\n".join(textwrap.fill(line, 48) for line in text.split("\n")) for text in exits]
    exit_left = STAGE_WIDTH + 0.15
    exit_width = max((text_inches(text) + 3 * PAD for text in exits), default=0.0)
    width, height = exit_left + exit_width + GAP, sum(map(_height, (*stages, *exits))) + 2 * GAP * (len(exits) + 1)
    figure = new_figure(width + GAP, height, caption, layout=None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-GAP, width), ylim=(height, 0))
    axes.set_axis_off()

    def box(text: str, left: float, top: float, wide: float, centred: bool) -> float:
        axes.add_patch(Rectangle((left, top), wide, _height(text), fill=False, linewidth=0.7))
        x = left + (wide / 2 if centred else PAD)
        axes.text(x, top + _height(text) / 2, text, ha="center" if centred else "left", va="center", linespacing=1.25)
        return top + _height(text)

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        style = {"arrowstyle": "-|>", "color": "black", "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", end, start, arrowprops=style)

    middle, bottom = STAGE_WIDTH / 2, box(stages[0], 0, GAP, STAGE_WIDTH, True)
    for stage, leaving in zip(stages[1:], exits, strict=True):
        top = box(leaving, exit_left, bottom + GAP, exit_width, False) + GAP
        arrow((middle, (bottom + top) / 2), (exit_left, (bottom + top) / 2))
        arrow((middle, bottom), (middle, top))
        bottom = box(stage, 0, top, STAGE_WIDTH, True)
    return figure
