"""Fitting a table to a printed page: its orientation, type size and column widths, in points."""

from dataclasses import dataclass

from cardiostat.tables.layout import Layout

PORTRAIT_WIDTH, LANDSCAPE_WIDTH = 481.0, 728.0  # A4 less margins of 2 cm
CELL_MARGIN, INDENT = 3.5, 10.0
ROWS_ON_ONE_PAGE = 32
NARROWEST_TABLE = 340.0
WRAPPED_EMS = 12.0
_NARROW = frozenset(" .,:;()[]|/!'iljtfrI-")
_WIDE = frozenset("mwMW%—")


@dataclass(frozen=True)
class Fit:
    landscape: bool
    font_size: float
    widths: tuple[float, ...]


def _ems(text: str) -> float:
    """About how wide Arial sets this text."""
    return sum(0.31 if c in _NARROW else 0.92 if c in _WIDE else 0.7 if c.isupper() else 0.57 for c in text)


def _column_ems(layout: Layout, index: int) -> tuple[float, float]:
    """The least width that a column can bear, and the width at which nothing wraps."""
    title = layout.headers[index]
    cells = [(line.cells[index], line.indent if index == 0 else 0) for line in layout.lines]
    body = max((_ems(cell.text) + 0.45 * len(cell.marks) + 1.1 * indent for cell, indent in cells), default=0.0)
    marks = 0.45 * len(title.marks)
    word = 1.1 * max(map(_ems, title.text.split()), default=0.0) + marks
    line = 1.1 * max(map(_ems, title.text.split("\n"))) + marks
    # Numbers stay on one line; labels and prose may wrap.
    least = max(word, min(body, WRAPPED_EMS) if layout.aligns[index] == "left" else body, 2.0)
    return least, max(least, body, line)


def fit_to_page(layout: Layout) -> Fit:
    ems = [_column_ems(layout, index) for index in range(len(layout.headers))]
    for page, size in ((PORTRAIT_WIDTH, 9.0), (PORTRAIT_WIDTH, 8.0), (LANDSCAPE_WIDTH, 9.0), (LANDSCAPE_WIDTH, 7.0)):
        least = [narrow * size + 2 * CELL_MARGIN for narrow, _ in ems]
        wanted = [wide * size + 2 * CELL_MARGIN + 2 for _, wide in ems]
        if sum(least) <= page:
            break
    if sum(wanted) <= page:
        spare = (min(page, max(NARROWEST_TABLE, 1.15 * sum(wanted))) - sum(wanted)) / len(wanted)
        widths = [width + spare for width in wanted]
    elif sum(least) <= page:
        share = (page - sum(least)) / (sum(wanted) - sum(least))
        widths = [low + share * (high - low) for low, high in zip(least, wanted, strict=True)]
    else:
        widths = [width * page / sum(least) for width in least]
    return Fit(page == LANDSCAPE_WIDTH, size, tuple(widths))
