"""The options that the commands share, and their translation into the library's arguments."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cardiostat.core.errors import OptionError

if TYPE_CHECKING:
    from cardiostat.data.cohort import Cohort

_READING = "Reading the file"
File = Annotated[Path, Argument(help="The cohort file.", metavar="FILE", show_default=False)]
Outcome = Annotated[str, Option(help="The outcome's column, or a condition such as 'num > 0'.", metavar="COL")]
Event = Annotated[str | None, Option(help="The outcome's value that is the event.", metavar="LEVEL")]
Vars = Annotated[
    list[str] | None, Option("--vars", help="The variables, with commas between. Default: all.", metavar="COLS")
]
Categorical = Annotated[list[str] | None, Option(help="Columns to take as categories.", metavar="COLS")]
Continuous = Annotated[list[str] | None, Option(help="Columns to take as amounts.", metavar="COLS")]
Independent = Annotated[
    bool, Option("--independent", help="Take the rows as independent, though a patient identifier repeats.")
]
Folder = Annotated[Path, Option(help="The folder for the report.", metavar="DIR")]
ReplaceReport = Annotated[bool, Option("--force", help="Replace a report there, though it has been edited.")]
Save = Annotated[
    Path | None, Option("--out", help="Also save the table, in the format of this file's suffix.", metavar="FILE")
]
Style = Annotated[str, Option(help="Print numbers as jama, nejm or lancet do.", metavar="NAME", show_default=False)]
HideBelow = Annotated[
    int, Option(help="Hide counts under this, and what gives them away.", metavar="N", show_default=False)
]
Codebook = Annotated[Path | None, Option(help="An edited codebook.", metavar="FILE", rich_help_panel=_READING)]
Sheet = Annotated[str | None, Option(help="A workbook's sheet, by name or number.", rich_help_panel=_READING)]
Catalog = Annotated[
    Path | None, Option(help="SAS's catalogue of value labels.", metavar="FILE", rich_help_panel=_READING)
]
Names = Annotated[str | None, Option(help="Column names, for a file without a header.", rich_help_panel=_READING)]
Na = Annotated[list[str] | None, Option(help="Another value that means missing.", rich_help_panel=_READING)]
Sep = Annotated[str | None, Option(help="The separator.", rich_help_panel=_READING)]
Decimal = Annotated[str | None, Option(help="The decimal mark: '.' or ','.", rich_help_panel=_READING)]
Skip = Annotated[int | None, Option(help="How many rows stand above the header.", rich_help_panel=_READING)]
Encoding = Annotated[str | None, Option(help="The text encoding, such as cp1251.", rich_help_panel=_READING)]


def columns(given: list[str] | None, cohort: "Cohort") -> list[str]:
    """Names or terms from options that repeat or hold commas. A comma in brackets, or in a name, splits nothing."""
    whole = set(cohort.data.columns)
    pieces = (piece for text in given or [] for piece in ([text] if text in whole else re.split(r",(?![^(]*\))", text)))
    return [piece.strip() for piece in pieces if piece.strip()]


def terms(given: list[str] | None, cohort: "Cohort") -> str:
    from cardiostat.data.formula.terms import as_term
    from cardiostat.data.frames import Names

    known = Names(cohort.data.columns)
    return " + ".join(as_term(text, known) for text in columns(given, cohort)) or "."


def term(text: str, cohort: "Cohort") -> str:
    from cardiostat.data.formula.terms import as_term
    from cardiostat.data.frames import Names

    return as_term(text, Names(cohort.data.columns))


def definition(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"\s*([^=]+?)\s*=(?!=)\s*(.+)", text)):
        raise OptionError(f"--derive takes a name and its calculation, as in 'bmi = kg / m^2', not '{text}'.")
    return found[1], found[2]
