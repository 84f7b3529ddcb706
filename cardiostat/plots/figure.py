"""One look for every figure, kept out of matplotlib's global settings."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import cache, wraps
from io import BytesIO
from pathlib import Path
from threading import RLock
from typing import Any, ParamSpec, TypeVar

import matplotlib
import matplotlib.figure
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Formatter

from cardiostat.core.arguments import checked
from cardiostat.core.disclosure import any_small
from cardiostat.core.errors import OptionError, check_count
from cardiostat.core.files import PathLike, format_of, write_file
from cardiostat.core.style import Phrase, Style, get_style
from cardiostat.core.table import Account

P = ParamSpec("P")
T = TypeVar("T")
# Okabe and Ito's colours, which stay apart under every common colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("s", "o", "D", "^", "v", "P", "X", "*")
DASHES = ("-", "--", "-.", ":")
GREY = "#777777"
FONT_SIZE = 8.0
SINGLE_COLUMN, DOUBLE_COLUMN = 3.5, 7.0  # inches
COLUMN_WIDTHS = {"single": 89, "double": 183}  # millimetres
_ONE_AT_A_TIME = RLock()


@cache
def _settings() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": [name for name in ("Arial", "Liberation Sans", "DejaVu Sans") if name in installed],
        "font.size": FONT_SIZE,
        "axes.titlesize": FONT_SIZE + 0.5,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "lines.linewidth": 1.2,
        "legend.frameon": False,
        "legend.fontsize": FONT_SIZE - 0.5,
        "text.parse_math": False,  # a label with $ signs is text
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
    }


@contextmanager
def _our_settings() -> Iterator[None]:
    """matplotlib has one set of settings for all threads, and reads it as it draws.

    So threads take turns. Unlike ``rc_context``, this puts back only what it set, and only if nobody has changed it.
    """
    with _ONE_AT_A_TIME:
        users = {key: matplotlib.rcParams[key] for key in _settings()}
        matplotlib.rcParams.update(_settings())
        ours = {key: matplotlib.rcParams[key] for key in users}
        try:
            yield
        finally:
            matplotlib.rcParams.update({key: users[key] for key in users if matplotlib.rcParams[key] == ours[key]})


def styled(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with _our_settings():
            return function(*args, **kwargs)

    return in_style


class _Pointed(Formatter):
    """An axis's own labels, with another decimal point in those that are numbers."""

    def __init__(self, plain: Formatter, point: str) -> None:
        self.plain, self.point = plain, point

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.plain(x, pos)

    def format_ticks(self, values: list[float]) -> list[str]:
        return [re.sub(r"^([−-]?\d+)\.(?=\d+$)", rf"\1{self.point}", text) for text in self.plain.format_ticks(values)]

    def get_offset(self) -> str:
        return self.plain.get_offset()


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure with a caption, which a report prints under it."""

    caption = ""
    accounts: tuple[Account, ...] = ()
    counts: Sequence[float] = ()  # of patients, as far as the figure shows or implies them
    redraw: Callable[[Style], "Figure"] | None = None  # without the small counts

    # Ticks are made while drawing, so the style has to hold then too.
    draw = styled(matplotlib.figure.Figure.draw)
    savefig = styled(matplotlib.figure.Figure.savefig)

    def in_style(self, style: str | Style) -> "Figure":
        """A copy whose numbers are printed in a journal's style."""
        style = get_style(style)
        if any_small(self.counts, style.hide_below):
            if self.redraw is None:
                raise OptionError(f"A figure shows a count under {style.hide_below}. Leave it out: {self.caption}")
            return self.redraw(style).in_style(replace(style, hide_below=0))
        if style.name == "default":
            return self
        copy = self._copy()
        for text in copy.findobj(Text):
            own = text.get_text()
            text.set_text(style.text(own) if isinstance(own, Phrase) else own)
        for axis in copy.findobj(Axis) if style.point != "." else ():
            axis.set_major_formatter(_Pointed(axis.get_major_formatter(), style.point))
        return copy

    def _copy(self) -> "Figure":
        """Without copying the result that ``redraw`` holds."""
        return deepcopy(self, {id(self.redraw): self.redraw})

    @checked
    def save(
        self, path: PathLike, dpi: int = 600, *, width: str | float | None = None, style: str | Style = "default"
    ) -> Path:
        """Write PDF, SVG, PNG or TIFF, by the path's suffix. ``width`` is ``"single"``, ``"double"`` or millimetres."""
        suffix, figure = format_of(path, (".pdf", ".svg", ".png", ".tif", ".tiff"), "A figure"), self.in_style(style)
        check_count("dpi", dpi, least=30)
        if width is not None:
            millimetres = COLUMN_WIDTHS.get(width) if isinstance(width, str) else width
            if not isinstance(millimetres, int | float) or not 30 <= millimetres <= 1000:
                raise OptionError(f'width is "single", "double", or 30 to 1000 millimetres, not {width!r}.')
            figure, scale = figure._copy(), millimetres / 25.4 / self.get_figwidth()
            figure.set_size_inches(scale * figure.get_size_inches())
            # Type keeps its size where the layout can adapt, and there is room.
            if figure.get_layout_engine() is None or scale < 0.8:
                for text in figure.findobj(Text):
                    text.set_fontsize(float(text.get_fontsize()) * scale)
        return write_file(path, picture(figure, suffix[1:], dpi))

    def _repr_png_(self) -> bytes:
        return picture(self, "png", 130)


def picture(figure: matplotlib.figure.Figure, format: str, dpi: int) -> bytes:
    buffer = BytesIO()
    options: dict[str, Any] = {"pil_kwargs": {"compression": "tiff_lzw"}} if format.startswith("tif") else {}
    figure.savefig(buffer, format=format, dpi=dpi, **options)
    return buffer.getvalue()


def new_figure(width: float, height: float, caption: str, layout: Any = "constrained") -> Figure:
    figure = Figure(figsize=(width, height), layout=layout)
    figure.caption = caption
    return figure


def text_inches(text: str, bold: bool = False) -> float:
    font = font_manager.FontProperties(weight="bold" if bold else "normal")
    return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n")) / 72


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def series_style(index: int) -> dict[str, Any]:
    """A colour and a dash, so that lines also differ in grey print."""
    return {"color": colour(index), "linestyle": DASHES[(index + index // 8) % len(DASHES)]}


def panels(count: int, caption: str, width: float = 2.35, height: float = 2.2) -> tuple[Figure, list[Axes]]:
    """A grid of panels about as wide as a page; a single panel fills a journal's column."""
    across = 2 if count == 4 and width < 3.5 else max(1, min(count, int((DOUBLE_COLUMN + 0.1) / width)))
    down = -(-count // across)
    figure = new_figure(max(SINGLE_COLUMN, across * width), down * height + 0.4, caption)
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]
