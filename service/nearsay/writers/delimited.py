"""CSV and TSV that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO, TextIO

from nearsay.writers.table import Table, as_json

_MAY_START = frozenset(" =+-@\t\r\n")
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z) *[=+\-@\t\r\n]")


def write(file: IO[bytes], table: Table, *, delimiter: str, encoding: str, guard: str) -> None:
    stream = io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="")
    write_csv(stream, list(table.columns), table.cells(), delimiter=delimiter, guard=guard)
    stream.detach()


def write_csv(
    stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]], *, delimiter: str = ",", guard: str = "'"
) -> None:
    """Write the rows, with `guard` before any text that a spreadsheet would run as a formula. Numbers get none."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return guard + value if value[:1] in _MAY_START and looks_like_formula(value) else value
        return as_json(value) if isinstance(value, bool | dict | list) else value

    writer = csv.writer(stream, delimiter=delimiter)
    quoting = csv.writer(stream, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        cells = [value if value is None or type(value) is float else cell(value) for value in row]
        texts = "".join([value for value in cells if isinstance(value, str)])
        # A spreadsheet may split an unquoted cell at a semicolon or a tab, and run what follows as a formula.
        (quoting if ";" in texts or "\t" in texts else writer).writerow(cells)


def looks_like_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None
