"""Where results go. A file appears whole or not at all, and its extension gives the format."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from nearsay.errors import InputError
from nearsay.writers import delimited
from nearsay.writers.table import Columns, Row, as_json, spooled

STANDARD_OUTPUT = "-"

_FORMATS = {
    ".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json",
    ".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx",
}  # fmt: skip
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
# An unknown extension gets CSV. These are refused, since no program would open a CSV file with such a name.
_MISLEADING = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".zip", ".feather", ".arrow", ".pdf", ".html", ".xml")


class Output:
    """A destination for rows. Create it before the work starts, since it refuses a place that cannot be written.

    "-" is standard output, which gets CSV, or JSON Lines with `json`.
    """

    def __init__(self, path: str | Path, *, json: bool = False) -> None:
        self.name = str(path)
        self._path = Path(path)
        suffixes = [suffix.lower() for suffix in self._path.suffixes]
        self._compression = suffixes.pop() if suffixes and suffixes[-1] in _COMPRESSIONS else ""
        suffix = suffixes[-1] if suffixes else ""
        if suffix in _MISLEADING:
            raise InputError(f"cannot write {suffix} files; end {path} in .csv, .jsonl, .parquet or .xlsx")
        self.format = _FORMATS.get(suffix, "jsonl" if json else "csv")
        with self._explained():
            # A regular file is replaced, whereas a pipe or a device is written to in place.
            self.is_file = self.name != STANDARD_OUTPUT and (self._path.is_file() or not self._path.exists())
            self._target = Path(os.path.realpath(path))
            if self.name != STANDARD_OUTPUT:
                self._check()

    def write(self, columns: Columns, rows: Iterable[Row], *, guard: str = "'") -> None:
        """Write the rows. `columns` come first, with their types, and then whatever other keys the rows have.

        In CSV, `guard` goes before a text that a spreadsheet would run.
        """
        folder = self._target.parent if self.is_file else None
        # The file has no name until it is whole, so even a killed command leaves nothing behind.
        with self._explained(), tempfile.TemporaryFile(dir=folder) as file:
            if self.format in ("jsonl", "json"):
                file.writelines(_json_lines(rows, array=self.format == "json"))
            else:
                with spooled(columns, rows, folder) as table:
                    if self.format == "parquet":
                        from nearsay.writers import parquet

                        parquet.write(file, table)
                    elif self.format == "xlsx":
                        from nearsay.writers import workbook

                        workbook.write(file, table)
                    else:
                        # Excel recognises UTF-8 only by its byte order mark.
                        encoding = "utf-8-sig" if self.is_file else "utf-8"
                        delimiter = "\t" if self.format == "tsv" else ","
                        delimited.write(file, table, delimiter=delimiter, encoding=encoding, guard=guard)
            file.seek(0)
            self._deliver(file)

    def _check(self) -> None:
        if self._path.is_dir() or self.name.endswith(os.sep):
            raise InputError(f"cannot write {self.name}, which is a folder; name a file in it")
        if self._path.exists() and not os.access(self._path, os.W_OK):
            raise InputError(f"cannot write {self.name} (Permission denied); choose another place")
        if self.is_file:
            tempfile.TemporaryFile(dir=self._target.parent).close()

    def _deliver(self, file: IO[bytes]) -> None:
        if self.name == STANDARD_OUTPUT:
            sys.stdout.flush()
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        elif not self.is_file:
            self._copy(file, self._path)
        else:
            with replacing(self._target) as partial:
                self._copy(file, partial)

    def _copy(self, file: IO[bytes], path: Path) -> None:
        with path.open("wb") as raw:
            if self._compression:
                from smart_open.compression import compression_wrapper

                with compression_wrapper(raw, "wb", self._compression) as packed:
                    shutil.copyfileobj(file, packed)
            else:
                shutil.copyfileobj(file, raw)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BrokenPipeError, TimeoutError):
            raise
        except OSError as error:
            raise InputError(f"cannot write {self.name} ({error.strerror or error}); choose another place") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a new file to fill, which then takes the place of `path`. It keeps that file's mode and symbolic links."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".nearsay-{uuid4().hex}{path.suffix}")
    try:
        partial.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, partial)
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _json_lines(rows: Iterable[Row], *, array: bool) -> Iterator[bytes]:
    lines = (as_json(row).encode(errors="backslashreplace") for row in rows)
    if array:
        yield b"["
        yield from ((b",\n" if number else b"\n") + line for number, line in enumerate(lines))
        yield b"\n]\n"
    else:
        yield from (line + b"\n" for line in lines)
