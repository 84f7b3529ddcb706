"""How people write numbers and missing values in cells."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_letters

from cardiostat.core.errors import FileError
from cardiostat.data.kinds import NUMBER

# As Excel spells them in English, German, French and Spanish, and as LibreOffice and Google Sheets do.
FORMULA_ERRORS = frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#SPILL!", "#CALC!", "#ERROR!"}
    | {"#NV", "#WERT!", "#ZAHL!", "#BEZUG!", "#VALEUR!", "#NOMBRE!", "#NOM?"}
    | {"#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡NUM!", "#¡REF!", "#¿NOMBRE?"}
    | {f"Err:{number}" for number in range(501, 540)}
)
# #NULL! is what SPSS writes into a spreadsheet for a missing value.
PLAIN_MISSING = frozenset(
    {"", "?", ".", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "\\N"}
    | {"NaT", "#NULL!"}
)
MISSING = PLAIN_MISSING | FORMULA_ERRORS
# Among words these may be a level, as in "+" and "-". Among numbers they are gaps, as are Stata's .a to .z.
MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "–", "—", "missing", "Missing", "MISSING", *(f".{x}" for x in ascii_letters)}
)

GAPS = MISSING | MISSING_AMONG_NUMBERS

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


def _has_hundreds(texts: Sequence[str]) -> bool:
    """Beside 850 and 920, 1,849 is in the thousands: were it a fraction, those would have decimals too."""
    whole = [abs(int(text)) for text in texts if re.fullmatch(r"-?[0-9]+", text)]
    return len({value for value in whole if value >= 100 and value not in (888, 999, 9999)}) >= 2


@dataclass(frozen=True)
class Notation:
    """``mark`` is the file's decimal mark, if known. ``pointed`` columns hold stored numbers, spelt with a point."""

    mark: str | None
    separator: str
    pointed: frozenset[str] = frozenset()
    is_stated: bool = False  # the mark, by the user

    def decide(self, name: str, texts: Sequence[str]) -> str:
        """Choose between 1,234 as a thousand and as a fraction."""
        marked = [text for text in texts if "," in text] or [text for text in texts if "." in text]
        if not marked or name in self.pointed:
            return "."
        if self.mark:
            return self.mark
        if "," not in marked[0] and self.separator != ";":
            return "."
        if "," in marked[0] and _has_hundreds(texts):
            return "."
        raise FileError(
            f"'{name}' has values such as '{marked[0]}', in which the mark could set off decimals or thousands. "
            'Pass decimal="," or decimal=".".'
        )

    def takes_thousands_on_trust(self, name: str, texts: Sequence[str]) -> bool:
        """Do other columns alone show that the mark in these numbers sets off thousands?"""
        if self.mark is None or self.is_stated or name in self.pointed:
            return False
        thousands = "." if self.mark == "," else ","
        return any(thousands in text for text in texts) and len(possible_marks(texts)) > 1 and not _has_hundreds(texts)

    @staticmethod
    def plain(text: str, mark: str) -> str:
        """A number with this decimal mark, as Python reads it."""
        return _digits(text).translate(_PLAIN[mark])

    def numbers(self, name: str, texts: Sequence[str]) -> tuple[list[str], str] | None:
        """The texts as plain numbers, and the unit that all of them carry; None if they are not all numbers."""
        unit, marks = "", possible_marks(texts)
        if not marks and all(matches := [_WITH_UNIT.fullmatch(text) for text in texts]):
            units = {match[1] + (match[3] or "") for match in matches if match}
            if len({unit.removesuffix("s") if len(unit) > 2 else unit for unit in units}) == 1:  # 1 day, 2 days
                unit, texts = max(units, key=len), [match[2] for match in matches if match]
                marks = possible_marks(texts)
        if not marks:
            return None
        if unit in ("$", "£") and "." in marks and not self.mark:
            marks = ["."]
        mark = marks[0] if len(marks) == 1 else self.decide(name, texts)
        plain = [self.plain(text, mark) for text in texts]
        return (plain, unit) if all(map(NUMBER.fullmatch, plain)) else None
