import pytest
import xlsxwriter

import cardiostat as cs


@pytest.fixture
def read(tmp_path):
    def call(content, name="cohort.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cs.read_data(tmp_path / name, **options)

    return call


@pytest.fixture
def write_workbook(tmp_path):
    """Rows from A1. ``merges`` pairs a range with its value; ``formats`` gives a column its number format."""

    def write(rows, merges=(), formats=None, name="cohort.xlsx"):
        with xlsxwriter.Workbook(tmp_path / name, {"default_date_format": "yyyy-mm-dd"}) as book:
            sheet = book.add_worksheet()
            for column, code in (formats or {}).items():
                sheet.set_column(column, column, None, book.add_format({"num_format": code}))
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            for cells, value in merges:
                sheet.merge_range(cells, value)
        return tmp_path / name

    return write
