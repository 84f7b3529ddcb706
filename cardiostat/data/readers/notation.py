"""How people write numbers and missing values in cells."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_letters

from cardiostat.core.errors import FileError
from cardiostat.data.kinds import NUMBER

MISSING = frozenset(
    {"", "?", ".", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NV"}
)
# Among words these may be a level, as in "+" and "-". Among numbers they are gaps, as are Stata's .a to .z.
MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "–", "—", "missing", "Missing", "MISSING", *(f".{x}" for x in ascii_letters)}
)

_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][+-]?[0-9]+)?"
    )
    for mark, other in ((".", ","), (",", "."))
}
_EITHER = re.compile("|".join(pattern.pattern for pattern in _WRITTEN.values()))
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_SIMPLE_UNITS = "%|years?|yrs?|months?|weeks?|days?|h|hours?|min|ms|s|kg|g|mg|lbs?|cm|mm|m|ml|l|mm ?hg|kpa|bpm|°[cf]"
UNIT = re.compile(rf"{_SIMPLE_UNITS}|(?!n/[adk]$)[a-zµμ]{{0,5}}/[a-zµμ]+[²³23]?", re.IGNORECASE)
_WITH_UNIT = re.compile(rf"([$€£]?) ?([+-]?[0-9][0-9.,' ]*?) ?([$€£]|{UNIT.pattern})?", re.IGNORECASE)


def clean(text: str) -> str:
    """Without padding, and with accents in one form."""
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).strip("\ufeff\u200b ")


def _digits(text: str) -> str:
    return text if text.isascii() else re.sub("^[−–]", "-", unicodedata.normalize("NFKC", text))


def is_number(text: str) -> bool:
    return _EITHER.fullmatch(_digits(text)) is not None


def possible_marks(texts: Iterable[str]) -> list[str]:
    """The decimal marks under which every text is a number."""
    plain = list(map(_digits, texts))
    return [mark for mark, pattern in _WRITTEN.items() if all(map(pattern.fullmatch, plain))]


def file_mark(columns: Iterable[Iterable[str]]) -> str | None:
    """The decimal mark that some columns prove and none contradicts."""
    found = [possible_marks(filter(is_number, column)) for column in columns]
    proven = {marks[0] for marks in found if len(marks) == 1}
    return proven.pop() if len(proven) == 1 else None


@dataclass(frozen=True)
class Notation:
    """``mark`` is the file's decimal mark, if known. ``pointed`` columns hold stored numbers, spelt with a point."""

    mark: str | None
    separator: str
    pointed: frozenset[str] = frozenset()

    def _decide(self, name: str, texts: Sequence[str]) -> str:
        """Choose between 1,234 as a thousand and as a fraction."""
        example = next((text for text in texts if "," in text or "." in text), None)
        if example is None or name in self.pointed:
            return "."
        if self.mark:
            return self.mark
        if self.separator == "," or ("," not in example and self.separator != ";"):
            return "."
        raise FileError(
            f"'{name}' has values such as '{example}', in which the mark could set off decimals or thousands. "
            'Pass decimal="," or decimal=".".'
        )

    def numbers(self, name: str, texts: Sequence[str]) -> tuple[list[str], str] | None:
        """The texts as plain numbers, and the unit that all of them carry; None if they are not all numbers."""
        unit, marks = "", possible_marks(texts)
        if not marks and all(matches := [_WITH_UNIT.fullmatch(text) for text in texts]):
            units = {match[1] + (match[3] or "") for match in matches if match}
            if len(units) == 1:
                unit, texts = units.pop(), [match[2] for match in matches if match]
                marks = possible_marks(texts)
        if not marks:
            return None
        mark = marks[0] if len(marks) == 1 else self._decide(name, texts)
        plain = [_digits(text).translate(_PLAIN[mark]) for text in texts]
        return (plain, unit) if all(map(NUMBER.fullmatch, plain)) else None
