"""Excel workbooks: the rows of the one sheet that holds data, or of the one that is named."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import IO, TYPE_CHECKING

from nearsay.errors import InputError
from nearsay.readers.files import check_unpacked_size
from nearsay.readers.headers import Cells, Expected, key
from nearsay.readers.sources import Source
from nearsay.readers.values import trimmed

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

# A limit. Sheets are streamed, but openpyxl holds the other parts, with all the workbook's strings, in memory.
IN_MEMORY_BYTES = 128 * 2**20

# A limit, set by judgement. Real sheets unpack to about ten times their size; far more means a few enormous cells.
_GROWTH = 100
_SHEET_ROWS = 2**20

# openpyxl raises these on a damaged file. XML parsers' errors are SyntaxErrors.
_DAMAGE = (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, SyntaxError, OSError)


def read(source: Source, expected: Expected) -> Iterator[Cells]:
    import openpyxl

    with source.seekable() as copy:
        try:
            _check_size(copy, source.name)
            with warnings.catch_warnings(action="ignore"):  # about styles and other parts that go unread
                workbook = openpyxl.load_workbook(copy, read_only=True, data_only=True, keep_links=False)
            for sheet in _chosen(workbook.worksheets, source, expected):
                for number, values in _rows(sheet):
                    yield Cells(f"{source.name} row {number}", number, values)
        except _DAMAGE as error:
            raise InputError(
                f"{source.name} is not a readable .xlsx workbook ({error!r:.100}); save it again, or as CSV"
            ) from None


def _chosen(sheets: "list[ReadOnlyWorksheet]", source: Source, expected: Expected) -> "list[ReadOnlyWorksheet]":
    """Return the sheet to read, or none if all are empty."""
    if (wanted := source.options.sheet) is None:
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible" and any(_rows(sheet))]
        sheets = [s for s in sheets if any(expected.weight(row) for _, row in islice(_rows(s), 10))] or sheets
        if len(sheets) < 2:
            return sheets
    else:
        named = [s for s in sheets if s.title == wanted] or [s for s in sheets if key(s.title) == key(wanted)]
        if found := named or [sheet for number, sheet in enumerate(sheets, 1) if str(number) == wanted]:
            return found[:1]
    cause = "has data on several sheets" if wanted is None else f"has no sheet {wanted[:40]!r} among its sheets"
    raise InputError(f"{source.name} {cause} ({', '.join(repr(s.title) for s in sheets)}); choose one with --sheet")


def _check_size(file: IO[bytes], name: str) -> None:
    parts = zipfile.ZipFile(file).infolist()
    check_unpacked_size(name, unpacked := sum(part.file_size for part in parts), unpacked)
    streamed = (part for part in parts if part.filename.startswith(("xl/worksheets/", "xl/media/")))
    if unpacked - sum(p.file_size for p in streamed if p.file_size <= _GROWTH * p.compress_size) > IN_MEMORY_BYTES:
        raise InputError(f"{name} holds over the limit of {IN_MEMORY_BYTES:,} bytes of strings; save it as CSV")


def _rows(sheet: "ReadOnlyWorksheet") -> Iterator[tuple[int, list[str]]]:
    from openpyxl.utils.escape import unescape

    # Some programs record a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _SHEET_ROWS:  # openpyxl would count its way up to any row number that a file claims
            raise ValueError("more rows than a sheet can have")
        values = [trimmed(unescape(_shown(cell.value, cell.number_format)).replace("\r\n", "\n")) for cell in row]
        if any(values):
            yield number, values


def _shown(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # Excel keeps 15 digits, and shows the number 7 as 007 under the format 000.
        digits = str(value) if isinstance(value, int) else f"{Decimal(f'{value:.15g}'):f}"
        return digits.zfill(len(number_format)) if set(number_format) == {"0"} else digits
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date | time) else str(value or "")
