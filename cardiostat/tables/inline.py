"""One estimate of a table as a phrase for running text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cardiostat.core.errors import OptionError, suggest
from cardiostat.core.numbers import Interval, Part, PValue
from cardiostat.core.style import Style, phrase
from cardiostat.core.table import Cell, Row, Table
from cardiostat.core.words import join
from cardiostat.tables.editing import label

_TITLE = re.compile(r"(?P<name>.*?)(?P<percent>, %)? \((?P<level>[\d.]+% CI)\)")


def _folded(name: object) -> str:
    return str(name).casefold().replace("_", " ")


@dataclass(frozen=True)
class _Spot:
    row: Row
    place: int
    names: tuple[str, ...]
    title: str

    @property
    def cell(self) -> Cell:
        return self.row.cells[self.place]


def _has_interval(own: Cell) -> bool:
    return any(isinstance(part, Interval) for part in own.parts)


def _spots(table: Table) -> Iterator[_Spot]:
    above: list[str] = []
    heads = [[*filter(None, (*h.spanner.split(": "), h.spanner, label(h.title), h.key))] for h in table.headers]
    for row in table.rows:
        above[row.indent :] = [label(row.cells[0])]
        for place, own in enumerate(row.cells):
            if place and not all(isinstance(part, str) for part in own.parts):
                column = " ".join(
                    x for x in (table.headers[place].spanner, label(table.headers[place].title)) if x and "CI)" not in x
                )
                words = (*row.key, *above, *above[-1].split(": ")[1:], *heads[place])
                yield _Spot(row, place, words, f"{' '.join(above)}{f' under {column}' * bool(column)}")


def _estimate(table: Table, spot: _Spot) -> tuple[Part, ...]:
    head, parts, side = table.headers[spot.place], spot.cell.parts, label(spot.row.cells[0])
    own, over = _TITLE.fullmatch(label(head.title)), _TITLE.search(head.spanner)
    if not (found := own or over) or len(parts) != 4 or not isinstance(parts[2], Interval):
        return tuple(replace(part, name="p") if isinstance(part, PValue) else part for part in parts)
    name, percent = found["name"], "%" * bool(found["percent"])
    if name == "Difference":
        name = f"difference in {head.spanner}"
    elif name.endswith(("Estimate", "Corrected")):
        name = side if own or label(table.headers[0].title) == "Metric" else label(head.title)
        name, percent = name.removesuffix(", %"), "%" * name.endswith(", %")
    tests: list[PValue] = []
    for after, later in zip(spot.row.cells[spot.place + 1 :], table.headers[spot.place + 1 :], strict=False):
        if later.spanner != head.spanner or _has_interval(after):
            break
        tests += [part for part in after.parts if isinstance(part, PValue) and label(later.title) == "p"]
    p: tuple[Part, ...] = ("; ", replace(tests[0], name="p")) if tests else ()
    return (f"{name} ", parts[0], f"{percent} ({found['level']} ", parts[2], *p, ")")


def inline(table: Table, names: Sequence[object], style: Style) -> str:
    spots, wanted = list(_spots(table)), set(map(_folded, names))
    found = [spot for spot in spots if wanted <= set(map(_folded, spot.names))]
    if not found:
        known = dict.fromkeys(name for spot in reversed(spots) for name in reversed(spot.names))
        unknown = [name for name in names if _folded(name) not in set(map(_folded, known))]
        hint = suggest(unknown[0], known) if unknown else ""
        raise OptionError(f"The table has no number for {join(f'{name!r}' for name in unknown or names)}.{hint}")
    found = [spot for spot in found if _has_interval(spot.cell)] or found
    found = [
        spot for spot in found if "Adjusted" in spot.names and len(found) == 2 and found[0].row is found[1].row
    ] or found
    if len(found) > 1:
        raise OptionError(f"That fits {join((spot.title for spot in found), 6)}. Add the level or the column.")
    if (guard := found[0].cell.guard) and style.hide_below and guard(style.hide_below) is not None:
        raise OptionError(f"That number is hidden, since it rests on a count under {style.hide_below}.")
    return phrase(*_estimate(table, found[0]), style=style)
