"""Finding the table among the first rows of a sheet or a text file: its header, and any row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, zip_longest

from cardiostat.core.errors import FileError
from cardiostat.core.finding import Finding
from cardiostat.core.words import quoted
from cardiostat.data.readers.notation import GAPS, UNIT, clean, is_number
from cardiostat.data.readers.options import Options

HEADER_WITHIN = 40
SAMPLE_ROWS = 200
Rows = Sequence[Sequence[str]]
_REDCAP_STATUS = "Complete?"
_DASHES = re.compile(r"[(\[]?[-–—−_/]+[)\]]?")
_HEADER_UNIT = re.compile(
    rf"(?:in )?(?:{UNIT.pattern}|[$€£¥‰#°]|usd|eur|gbp|chf|[x×*]? ?10[\^*e]?[\d³⁶⁹¹²]+ ?/ ?[a-zµμ]+[³3]?"
    r"|[a-zµμ%]+(?:/[a-zµμ\d.,² ]+){2}|[cm]?m[²³23]|[a-zµμ]{0,2}(?:mol|g|l|m|v|u|hz|gy|pa)|cm ?h2o|mets?"
    r"|w|watts?|kcal|secs?|h{1,2}:mm(?::ss)?|m{1,2}:ss"
    r"|[yda]|jahre?|tage?|ans|points?|score|ratio|count|n|0/1|1/0|y/n|yes/no)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Shape:
    """``names`` is empty where the header is; ``start`` is the index of the first row of data."""

    names: list[str]
    units: list[str]
    start: int
    findings: tuple[Finding, ...] = ()

    @property
    def width(self) -> int:
        """The number of columns, up to the last that has a name."""
        return max((place + 1 for place, name in enumerate(self.names) if name), default=0)

    def noting(self, *findings: Finding) -> "Shape":
        return replace(self, findings=(*self.findings, *findings))


def _is_word(text: str) -> bool:
    return text not in GAPS and not is_number(text.lstrip("<>≤≥= "))


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _numeric_columns(rows: Rows) -> list[int]:
    body = [row for row in rows if _filled(row) > 1] or rows
    columns = enumerate(zip_longest(*body[len(body) // 2 :][:30], fillvalue=""))
    return [index for index, cells in columns if sum(map(is_number, cells)) > sum(map(_is_word, cells))]


def _cells(row: Sequence[str], columns: list[int]) -> list[str]:
    return [row[index] for index in columns if index < len(row)]


def _header_over_row_numbers(top: Rows, numeric: list[int]) -> int | None:
    """R and pandas leave the column of row numbers unnamed, and it may be the only one with numbers."""
    first = next((index for index, row in enumerate(top) if row and is_number(row[0])), 0)
    if numeric != [0] or first == 0:
        return None
    above = top[first - 1]
    return first - 1 if len(above) > 1 and not above[0] and all(map(_is_word, above[1:])) else None


def _find_header(rows: Rows, numeric: list[int]) -> int:
    top = rows[:HEADER_WITHIN]
    if not numeric:
        most = max(map(_filled, top))
        return next(index for index, row in enumerate(top) if _filled(row) > 0.6 * most)

    if (header := _header_over_row_numbers(top, numeric)) is not None:
        return header

    def merit(index: int) -> tuple[int, int, int]:
        # A name stands over numbers, and does not come back as a value.
        below = [row for row in rows[index + 1 : index + 31] if row != rows[index]]
        words = [(place, text) for place, text in enumerate(top[index]) if _is_word(text)]
        new = [place for place, text in words if not any(row[place : place + 1] == [text] for row in below)]
        return len(set(new) & set(numeric)), len(new), _filled(top[index])

    merits = [merit(index) for index in range(len(top))]
    best = merits.index(max(merits))
    for index in range(best + 1, len(top)):
        if _is_data(top[index], numeric):
            break
        # Export details end at an empty row, and a row of group names repeats itself.
        if merits[index] == merits[best] and (not any(top[index - 1]) or len(set(top[index])) > len(set(top[best]))):
            best = index
    # A header that is mostly numbers, such as years, has fewer words than a title.
    while _filled(top[best]) == 1 and best + 1 < len(top) and max(map(_filled, top[best + 1 :])) > 1:
        best += 1
    return best


def _is_data(row: Sequence[str], numeric: list[int]) -> bool:
    return 2 * sum(map(is_number, _cells(row, numeric))) > len(numeric)


def _lacks_header(rows: Rows, header: int, numeric: list[int]) -> bool:
    if any(_is_data(row, numeric) and _filled(row) >= max(3, _filled(rows[header]) / 2) for row in rows[:header]):
        return True
    if not numeric or any(map(_is_word, _cells(rows[header], numeric))):
        return False
    if header == _header_over_row_numbers(rows, numeric):
        return False
    numbers = list(filter(is_number, rows[header]))
    # Numbers make a header only as years or visits in rising order, beside a name that no row repeats.
    rising = all(map(str.isdigit, numbers)) and sorted(set(numbers), key=int) == numbers and len(numbers) > 1
    words = set(filter(_is_word, rows[header]))
    return not (rising and words and not any(words.intersection(row) for row in rows[header + 1 :]))


def _units(row: Sequence[str], below: Rows, numeric: list[int]) -> list[str]:
    """The units that this row under the header gives, or none if it is a patient's."""
    has_dashes = any(map(_DASHES.fullmatch, row))
    row = ["" if text in GAPS or _DASHES.fullmatch(text) else text for text in row]
    if numeric and has_dashes and not any(row):
        return row
    words = [(place, text) for place, text in enumerate(row) if place not in numeric and text]
    if any(other[place : place + 1] == [text] for other in below for place, text in words):
        return []
    given = list(filter(None, _cells(row, numeric)))
    if not given or any(is_number(text.lstrip("<>≤≥= ")) for text in given):
        return []
    known = [text for text in given if text[0] + text[-1] in ("()", "[]") or _HEADER_UNIT.fullmatch(text)]
    return [text.strip("()[]") for text in row] if 2 * len(known) >= len(given) else []


def _numbered_forms(names: list[str]) -> list[str]:
    """REDCap ends the labels of each form with the same one."""
    if names.count(_REDCAP_STATUS) < 2:
        return names
    forms = count(1)
    return [f"{name} {next(forms)}" if name == _REDCAP_STATUS else name for name in names]


def find_shape(source: str, rows: Rows, options: Options) -> Shape:
    rows = [[clean(text) for text in row] for row in rows[: SAMPLE_ROWS + (options.skip or 0)]]
    if not any(map(any, rows[options.skip :])):
        raise FileError(f"'{source}' is empty" + (f" below row {options.skip}." if options.skip else "."))
    if options.names:
        return Shape(list(options.names), [], options.skip or 0)
    numeric = _numeric_columns(rows)
    if options.skip is None:
        header = _find_header(rows, numeric)
        if _lacks_header(rows, header, numeric):
            first = next(row for row in rows if any(row))
            raise FileError(
                f"'{source}' seems to have no header: it starts with {quoted(first, 4)}. "
                "Give the column names with names=, or pass skip=0 if the first row is the header."
            )
    else:
        header = next(index for index in range(options.skip, len(rows)) if any(rows[index]))
    names = [" ".join(name.split()) for name in rows[header]]
    units = _units(rows[header + 1], rows[header + 2 :], numeric) if header + 1 < len(rows) else []
    findings = []
    if not units and len(numeric) > 1 and options.skip is None and header + 2 < len(rows):
        second = _cells(rows[header + 1], numeric)
        if not any(map(is_number, second)) and len(set(filter(_is_word, second))) > 1:
            raise FileError(
                f"'{source}' seems to have a second header in row {header + 2} ({quoted(filter(None, second), 4)}). "
                f"Keep one header row, or pass skip={header + 2} with names=."
            )
    if options.skip is None and any(map(any, rows[:header])):
        message = f"The header of '{source}' is in row {header + 1}; what stands above it went unread."
        findings.append(Finding("title-rows", (), message))
    if units and not any(units):
        findings.append(Finding("title-rows", (), f"Row {header + 2} of '{source}' has only dashes, and went unread."))
    names = _numbered_forms(names)
    if twice := [name for name, times in Counter(filter(None, names)).items() if times > 1]:
        raise FileError(f"The header of '{source}' has {quoted(twice)} more than once. Give each column its own name.")
    return Shape(names, units, header + 1 + bool(units), tuple(findings))
