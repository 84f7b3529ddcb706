"""How the parts of a table or a sentence are printed. A style never changes a number."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

from cardiostat.core.arguments import checked
from cardiostat.core.errors import check_choice, check_count
from cardiostat.core.numbers import (
    NO_VALUE,
    Count,
    Interval,
    Number,
    Part,
    Percent,
    PValue,
    Ratio,
    decimals_for,
    round_half_up,
)

SIGNIFICANCE = 0.05
_P_HEADER = re.compile(r"(Adjusted )?p( for [a-z -]+)?")


@dataclass(frozen=True)
class Style:
    """A journal's way with numbers; see :func:`style`.

    ``p_letter`` is the name in a statement, ``dash`` joins limits that have no sign, and ``group`` parts thousands.
    """

    name: str = "default"
    p_title: str = "p"
    p_letter: str = "p"
    dash: str = " to "
    point: str = "."
    minus: str = "-"
    group: str = ","
    hide_below: int = 0

    def text(self, part: Part) -> str:
        match part:
            case Phrase():
                return "".join(map(self.text, part.parts))
            case str():
                return part
            case Interval():
                signed = part.low.value < 0 or part.high.value < 0
                return f"{self.text(part.low)}{' to ' if signed else self.dash}{self.text(part.high)}"
            case PValue():
                return self._p_statement(part)
        return self.marks(self._plain(part))

    def marks(self, number: str) -> str:
        """A printed number with this style's point, minus and thousands."""
        if self.name == "default":
            return number
        number = re.sub(r"^(\d),(\d{3})$", r"\1\2", number)
        return number.replace(",", self.group).replace(".", self.point).replace("-", self.minus)

    def header(self, title: str) -> str:
        """A column's title, with this style's name for p."""
        if not (found := _P_HEADER.fullmatch(title)):
            return title
        return f"{found[1] or ''}{self.p_title}{found[2] or ''}"

    def _plain(self, part: Number | Count | Percent | Ratio) -> str:
        value = part.value
        if isinstance(part, Count):
            return NO_VALUE if math.isnan(value) else f"{round(value):,}"
        if isinstance(part, Percent):
            step = 10.0**-part.decimals
            if 0 < value < step / 2:
                return "<" + round_half_up(step, part.decimals)
            if 100 - step / 2 <= value < 100 - 1e-9:
                return ">" + round_half_up(100 - step, part.decimals)
        if isinstance(part, Ratio):
            if math.isfinite(value) and value > 0 and not 1e-4 <= value < 1e6:
                return f"{value:.1e}"
            if value >= 100 or value < 0.1:
                return round_half_up(value, 0 if value >= 100 else decimals_for(value, 2, part.decimals))
        return round_half_up(value, part.decimals)

    def _p_statement(self, part: PValue) -> str:
        text = self._p(part.value).replace(".", self.point)
        text = re.sub(r"^([<>]?)0", r"\1", text) if self.name == "jama" else text
        if not part.name:
            return text
        name, gap = self.p_letter if part.name == "p" else part.name, " " * (self.name == "default")
        return gap.join((name, text[0], text[1:]) if text[0] in "<>" else (name, "=", text))

    def _p(self, p: float) -> str:
        if math.isnan(p):
            return NO_VALUE
        if p < (least := 0.0001 if self.name == "lancet" else 0.001):
            return f"<{least}"
        if self.name == "lancet":
            decimals = min(decimals_for(float(round_half_up(p, decimals_for(p)))), 4)
        else:
            decimals = 3 if self.name == "default" or float(round_half_up(p, 3)) < 0.01 else 2
        while p != SIGNIFICANCE and float(round_half_up(p, decimals)) == SIGNIFICANCE and decimals < 12:
            decimals += 1
        text = round_half_up(p, decimals)
        return text if float(text) < 1 else ">0.999" if self.name == "default" else ">0.99"


STYLES = {
    "default": Style(),
    "jama": Style("jama", "P value", "P", minus="−", group="\u202f"),
    "nejm": Style("nejm", "P Value", "P", dash="–", minus="−"),
    "lancet": Style("lancet", "p value", dash="–", point="·", minus="−", group="\u202f"),
}


@checked
def style(name: str | Style = "default", *, hide_below: int | None = None) -> Style:
    """A way to print: ``"default"``, ``"jama"``, ``"nejm"`` or ``"lancet"``. Any ``style=`` takes the name or this.

    ``hide_below`` hides counts of patients from 1 to under that limit, and the cells that would give them away
    (Hundepool and others, Statistical Disclosure Control, 2012).

    >>> [phrase(PValue(0.0314, "p"), style=style(name)) for name in STYLES]
    ['p = 0.031', 'P=.03', 'P=0.03', 'p=0·031']
    """
    if not isinstance(name, Style):
        check_choice("style", key := name.lower() if isinstance(name, str) else name, STYLES)
        name = STYLES[key]
    if hide_below is None:
        return name
    check_count("hide_below", hide_below, least=0)
    return replace(name, hide_below=hide_below)


get_style = style


class Phrase(str):
    """Text that keeps its numbers, so that a report can print it again in its own style."""

    __slots__ = ("parts",)
    parts: tuple[Part, ...]

    def __str__(self) -> Self:
        return self


def phrase(*parts: Part, style: str | Style = "default") -> str:
    """The parts as running text."""
    text = Phrase("".join(map(get_style(style).text, parts)))
    text.parts = parts
    return text
