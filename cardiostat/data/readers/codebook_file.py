"""The codebook as a spreadsheet that people edit. ``docs/codebook.md`` gives the format."""

import math
import re
from pathlib import Path
from typing import Any

from cardiostat.core.errors import CardiostatError, FileError
from cardiostat.core.files import PathLike, format_of, write_file
from cardiostat.data.codebook import Codebook
from cardiostat.data.kinds import NUMBER
from cardiostat.data.readers.notation import clean
from cardiostat.data.variable import Variable, level_text
from cardiostat.tables.spreadsheet import csv_bytes, grid_workbook, unguarded

FORMAT = 1
COLUMNS = ("variable label unit kind levels ordered reference event missing min max cuts direction format").split()  # noqa: SIM905
_EQUALS = r"(?<![<>\\])="
_SIGNS = {"+": "positive", "-": "negative", "−": "negative", "higher": "positive", "lower": "negative"}
_TRUTH = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0", ""), False)


def _escape(text: str) -> str:
    return re.sub(r"[\\|;]|(?<![<>])=|^\s|\s$", r"\\\g<0>", text)


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)|^\s+|\s+$", lambda match: match[1] or "", text, flags=re.DOTALL)


def _items(text: str) -> list[str]:
    """A list's items, still escaped."""
    return [item for item in re.findall(r"(?:\\.|[^\\|;])+", text, re.DOTALL) if item.strip()]


def _row(entry: Variable) -> list[str]:
    pairs = zip(entry.codes or entry.levels, entry.levels, strict=True)
    levels = (f"{_escape(code)} = {_escape(level)}" if entry.codes else _escape(level) for code, level in pairs)
    limits = [level_text(limit) if math.isfinite(limit) else "" for limit in entry.range or (-math.inf, math.inf)]
    return [
        *(entry.name, entry.label, entry.unit, entry.kind or "", " | ".join(levels), "yes" if entry.ordered else ""),
        *(entry.reference or "", entry.event or "", " | ".join(map(_escape, entry.missing)), *limits),
        *(" | ".join(map(level_text, entry.cuts)), entry.direction or "", str(FORMAT)),
    ]


def write_codebook(codebook: Codebook, path: PathLike) -> Path:
    rows = [COLUMNS, *map(_row, codebook.values())]
    excel = format_of(path, (".csv", ".xlsx"), "A codebook") == ".xlsx"
    return write_file(path, grid_workbook(rows, "Codebook") if excel else csv_bytes(rows), may_replace="codebook")


def _number(column: str, text: str) -> float:
    plain = text.strip().replace("−", "-")
    plain = plain if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", plain) else plain.replace(",", ".")
    if not NUMBER.fullmatch(plain):
        raise FileError(f"{column} has '{text}', which is no plain number. Write it like 4.5, with | between several.")
    return float(plain)


def _levels(text: str) -> dict[str, Any]:
    pairs = [[_unescape(side) for side in re.split(_EQUALS, item, maxsplit=1)] for item in _items(text)]
    if len(pairs) == 1 and re.search(r",\s*\w+\s*=", pairs[0][-1]):
        raise FileError(f"levels has '{text}'. Put | between the levels, as in 0 = no | 1 = yes.")
    coded = any(len(pair) == 2 for pair in pairs)
    return {"levels": [pair[-1] for pair in pairs], "codes": [pair[0] for pair in pairs] if coded else ()}


def _entry(cells: dict[str, str]) -> Variable:
    if _number("format", cells["format"] or "1") > FORMAT:
        raise FileError(f"it has format {cells['format']}, which needs a newer cardiostat.")
    if cells["ordered"].casefold() not in _TRUTH:
        raise FileError(f"ordered has '{cells['ordered']}'. Write yes, or leave it empty.")
    limits = [_number(side, cells[side]) if cells[side] else None for side in ("min", "max")]
    fields: dict[str, Any] = {
        **{name: cells[name] for name in ("label", "unit")},
        **{name: cells[name] or None for name in ("reference", "event")},
        **_levels(cells["levels"]),
        "kind": cells["kind"].casefold() or None,
        "ordered": _TRUTH[cells["ordered"].casefold()],
        "missing": [
            code for item in _items(cells["missing"]) for code in re.split(r"(?<=\d),\s+(?=-?\d)", _unescape(item))
        ],
        "range": None if limits == [None, None] else limits,
        "cuts": [_number("cuts", cut) for item in _items(cells["cuts"]) for cut in item.split(", ")],
        "direction": _SIGNS.get(cells["direction"].casefold(), cells["direction"].casefold()) or None,
    }
    return Variable(cells["variable"], **fields)


def read_codebook(source: str, rows: list[list[Any]]) -> Codebook:
    texts = [[unguarded(clean(level_text(cell))) for cell in row] for row in rows]
    start = next((index for index, row in enumerate(texts) if "variable" in map(str.casefold, row)), None)
    if start is None:
        raise FileError(
            f"'{source}' is no codebook: it has no column 'variable'. `cardiostat codebook FILE` writes one."
        )
    header, entries = [title.casefold() for title in texts[start]], {}
    for number, row in enumerate(texts[start + 1 :], start + 2):
        cells = dict.fromkeys(COLUMNS, "") | dict(zip(header, row, strict=False))
        try:
            if cells["variable"] in entries:
                raise FileError("the variable is listed twice. Keep one row.")
            if cells["variable"]:
                entries[cells["variable"]] = _entry(cells)
        except CardiostatError as error:
            raise FileError(f"In row {number} of '{source}' ({cells['variable']}): {error}") from error
    return Codebook(entries)
