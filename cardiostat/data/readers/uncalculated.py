"""Formulas that a program wrote into an .xlsx file and no spreadsheet has worked out.

calamine gives a formula's stored result, which openpyxl leaves empty and XlsxWriter sets to zero.
"""

import re
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"[^>]*><f[^<]*(?:</f>)?(?:<v>([^<]*))?')


def _sheet_xml(archive: ZipFile, book: bytes, name: str) -> bytes:
    sheets = ElementTree.fromstring(book).iterfind("{*}sheets/{*}sheet")
    key = next(sheet.get(_RELATIONSHIP) for sheet in sheets if sheet.get("name") == name)
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def uncalculated_cells(path: Path, sheet: str) -> list[tuple[int, int]]:
    """Their rows and columns, counted from 0."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return []
    try:
        with ZipFile(path) as archive:
            book = archive.read("xl/workbook.xml")
            # Such programs ask for a calculation when the file is opened. Excel takes the request out.
            content = _sheet_xml(archive, book, sheet) if b'fullCalcOnLoad="1"' in book else b""
    except (KeyError, StopIteration):  # the parts have other names than Excel gives them
        return []
    formulas = _FORMULA.findall(content) if b"><f" in content else []
    if not formulas:
        return []
    from xlsxwriter.utility import xl_cell_to_rowcol

    results = {xl_cell_to_rowcol(cell.decode()): result for cell, result in formulas}
    # A zero is a result where the writer gave other results in that column.
    calculated = {column for (_, column), result in results.items() if result not in (b"", b"0")}
    return [cell for cell in results if cell[1] not in calculated]
