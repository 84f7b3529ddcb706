"""The lines of delimited text, and the damage that would make rows of them wrongly."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from cardiostat.core.errors import FileError
from cardiostat.data.readers.notation import MISSING, is_number

SPACE = " "
Record = tuple[list[str], int]  # a row's fields, and the number of its last line


def text_lines(content: bytes) -> list[str]:
    return io.StringIO(content.decode("utf-8-sig", "replace"), newline="").readlines() or [""]


def split(lines: Sequence[str], separator: str) -> Iterator[Record]:
    source = (line.replace("\t", SPACE).strip() for line in lines) if separator == SPACE else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((row, reader.line_num) for row in reader)
    except csv.Error:  # a cell past the module's limit, which an open quote makes
        yield [], len(lines)


def ragged(source: str, line: object, fields: object, expected: int) -> FileError:
    return FileError(
        f"Line {line} of '{source}' has {fields} fields where {expected} are expected. "
        "Look there for a missing value, or for a separator inside a value that has no quotes."
    )


def cut_short(source: str, line: int, fields: int, expected: int) -> FileError:
    return FileError(
        f"'{source}' seems to be cut short: its last row, in line {line}, has {fields} of {expected} fields. "
        "Copy or export it again. If the file is whole, complete that line or remove it."
    )


def _plain_fields(line: str, separator: str) -> list[str]:
    """The fields, with a quotation mark as an ordinary sign unless it encloses a whole one."""
    mark = re.escape(separator)
    unquoted = re.sub(rf'(?<![^{mark}])"(?:[^"]|"")+"(?![^{mark}\r\n])', "text", line)
    return [field.strip() for field in unquoted.split(None if separator == SPACE else separator)]


def _form(text: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


def _is_another_row(fields: list[str], first: list[str]) -> bool:
    """Is a line inside quotation marks built as the line on which they open? A note's second line is not."""
    if len(fields) != len(first) or len(fields) < 2:
        return False
    if '"' in first and '"' in fields:
        return True  # ditto marks
    under_numbers = [text for text, above in zip(fields, first, strict=True) if is_number(above)]
    if under_numbers:
        return 2 * sum(is_number(text) or text in MISSING for text in under_numbers) > len(under_numbers)
    return len(fields) > 2 or ("9" in _form(first[0]) and _form(fields[0]) == _form(first[0]))


def refuse_open_quotes(source: str, lines: Sequence[str], separator: str) -> None:
    """A cell in quotation marks may run over several lines, so a stray mark swallows the rows down to the next."""
    start = 0
    for _, end in split(lines, separator):
        if end - start > 1:
            first, *rest = [_plain_fields(line, separator) for line in lines[start:end][:50] if line.strip()]
            if 2 * sum(_is_another_row(fields, first) for fields in rest) > len(rest):
                raise FileError(
                    f"Line {start + 1} of '{source}' has a quotation mark that is not closed there, so that the rows "
                    f"down to line {end} would be read as one cell. Remove the mark; if it stands for ditto, write the "
                    "value out."
                )
        start = end
