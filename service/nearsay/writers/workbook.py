"""An Excel workbook of one sheet, in which every text is a text cell."""

import re
from typing import IO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from nearsay.errors import InputError
from nearsay.writers.delimited import looks_like_formula
from nearsay.writers.table import LARGEST_EXACT, Table, as_text

SHEET_ROWS = 2**20
_SHEET_COLUMNS = 2**14
_CELL_CHARACTERS = 2**15 - 1
_REMEDY = "write .csv, .jsonl or .parquet instead"
# Characters that XML cannot hold are escaped as _xHHHH_. So is an underscore that would look like such an escape.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write(file: IO[bytes], table: Table) -> None:
    if table.rows >= SHEET_ROWS or len(table.columns) > _SHEET_COLUMNS:
        raise InputError(f"{table.rows:,} rows of {len(table.columns):,} columns do not fit an Excel sheet; {_REMEDY}")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("nearsay")
    sheet.freeze_panes = "A2"

    def cell(value: object, row: int) -> object:
        if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) <= LARGEST_EXACT):
            return value
        text = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value))
        if len(text) > _CELL_CHARACTERS:
            raise InputError(f"row {row:,} has a text past Excel's {_CELL_CHARACTERS:,} characters a cell; {_REMEDY}")
        if not looks_like_formula(text) and not text.startswith("#"):
            return text
        # openpyxl would take it for a formula, or for an error such as #N/A.
        made = WriteOnlyCell(sheet, text)
        made.data_type, made.quotePrefix = "s", True
        return made

    try:
        sheet.append([cell(name, 1) for name in table.columns])
        for row, values in enumerate(table.cells(), 2):
            sheet.append([cell(value, row) for value in values])
    finally:
        # Only saving removes the sheet's temporary file.
        book.save(file)
