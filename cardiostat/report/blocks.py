"""The parts of a document, in a form that every format can write."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from cardiostat.core.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 220
PAGE_INCHES = (6.65, 8.9)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Picture:
    figure: "Figure"
    caption: str

    @cached_property
    def png(self) -> bytes:
        from cardiostat.plots.figure import picture

        return picture(self.figure, "png", DPI)

    @property
    def inches(self) -> tuple[float, float]:
        return self.figure.get_figwidth(), self.figure.get_figheight()

    @property
    def width_on_page(self) -> float:
        return self.inches[0] * min(1.0, *(room / size for room, size in zip(PAGE_INCHES, self.inches, strict=True)))


Block = Heading | Paragraph | Bullets | Picture | Table
