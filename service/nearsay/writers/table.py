"""Rows whose columns are known only once the last has been seen, as with metadata."""

import json
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

Row = Mapping[str, object]
Columns = Mapping[str, type]

_BATCH_ROWS = 5_000  # a memory budget
# A spreadsheet keeps 15 digits and a float little more, so larger integers are written as text.
LARGEST_EXACT = 10**15 - 1

as_json = json.JSONEncoder(ensure_ascii=False).encode


def with_metadata(row: Row, metadata: Row, prefix: str = "input_") -> dict[str, object]:
    """Return the row followed by the user's metadata. A key that clashes with a column gets the prefix."""
    joined = dict(row)
    for key, value in metadata.items():
        name = key
        while name in joined or (name != key and name in metadata):
            name = prefix + name
        joined[name] = value
    return joined


def as_text(value: object) -> str:
    return value if isinstance(value, str) else as_json(value)


@dataclass(frozen=True)
class Table:
    """Each column's type is str, int, float or bool. A column of anything else, or of a mixture, is str."""

    columns: Columns
    rows: int
    _spool: IO[bytes]

    def batches(self) -> Iterator[list[Row]]:
        self._spool.seek(0)
        for _ in range(0, self.rows, _BATCH_ROWS):
            yield pickle.load(self._spool)

    def cells(self) -> Iterator[list[object]]:
        return ([row.get(name) for name in self.columns] for batch in self.batches() for row in batch)


@contextmanager
def spooled(columns: Columns, rows: Iterable[Row], folder: Path | None) -> Iterator[Table]:
    """Write the rows to a temporary file, to save memory, and yield them as a table that starts with `columns`."""
    seen: dict[str, set[type]] = {name: set() for name in columns}
    count, remaining = 0, iter(rows)
    with tempfile.TemporaryFile(dir=folder) as spool:
        while batch := list(islice(remaining, _BATCH_ROWS)):
            for row in batch:
                for name, value in row.items():
                    if name not in columns:
                        seen.setdefault(name, set()).add(_kind(value))
            pickle.dump(batch, spool)
            count += len(batch)
        yield Table({name: columns.get(name) or _common(kinds) for name, kinds in seen.items()}, count, spool)


def _kind(value: object) -> type:
    return object if isinstance(value, int) and abs(value) > LARGEST_EXACT else type(value)


def _common(kinds: set[type]) -> type:
    kinds = kinds - {type(None)}
    if kinds == {int, float}:
        return float
    return kinds.pop() if kinds in ({int}, {float}, {bool}) else str
