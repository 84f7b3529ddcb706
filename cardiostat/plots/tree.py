"""A decision tree, read from left to right."""

import textwrap
from dataclasses import dataclass

from matplotlib.colors import to_rgba

from cardiostat.plots.figure import GREY, Figure, colour, new_figure, styled, text_inches

ROW = 0.42  # inches


@dataclass(frozen=True)
class Branch:
    """``condition`` leads here from the parent."""

    condition: str
    summary: str
    risk: float
    children: tuple["Branch", ...] = ()


@styled
def tree_plot(root: Branch, caption: str) -> Figure:
    boxes: list[tuple[int, float, str, float]] = []
    links: list[tuple[int, float, float]] = []
    leaves = 0

    def place(branch: Branch, depth: int) -> float:
        nonlocal leaves
        below = [place(child, depth + 1) for child in branch.children]
        y, leaves = sum(below) / len(below) if below else leaves, leaves + (not below)
        boxes.append((depth, y, f"{textwrap.fill(branch.condition, 26)}\n{branch.summary}", branch.risk))
        links.extend((depth, y, child) for child in below)
        return y

    place(root, 0)
    columns = max(depth for depth, *_ in boxes) + 1
    width = 0.85 * max(text_inches(text) for _, _, text, _ in boxes) + 0.3
    row = ROW * max(text.count("\n") + 1 for _, _, text, _ in boxes) / 2.6
    figure = new_figure(columns * width, (leaves + 0.4) * row, caption, layout=None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, columns - 0.5), ylim=(leaves - 0.3, -0.7))
    axes.set_axis_off()
    for depth, parent, child in links:
        axes.plot(
            [depth, depth + 0.5, depth + 0.5, depth + 1], [parent, parent, child, child], color=GREY, linewidth=0.7
        )
    for depth, y, text, risk in boxes:
        ink, strength = (
            to_rgba(colour(int(risk >= root.risk)))[:3],
            0.6 * abs(risk - root.risk) / max(root.risk, 1 - root.risk),
        )
        face = tuple(1 - strength * (1 - part) for part in ink)
        box = {"boxstyle": "round,pad=0.25", "facecolor": face, "edgecolor": GREY, "linewidth": 0.5}
        axes.text(depth, y, text, ha="center", va="center", size=6.8, bbox=box)
    return figure
