"""Embeddings of texts, made by any model: a table of ids and vectors."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nearsay.errors import InputError
from nearsay.readers.files import files_in, located
from nearsay.readers.headers import Expected
from nearsay.readers.rows import NO_OPTIONS
from nearsay.readers.sources import open_source
from nearsay.readers.tables import Table, table_of
from nearsay.readers.values import as_text

MOST_DIMENSIONS = 4_096
_IDS = ("id", "_id", "custom_id", "doc_id", "text_id")
_VECTORS = ("vector", "embedding", "embeddings", "values")


@dataclass(frozen=True)
class Given:
    """An id and what should be its vector, as they were found."""

    where: str
    id: object
    vector: object


def read_embeddings(path: str | Path) -> Iterator[Given]:
    for file in files_in(located(path)):
        with open_source(file, NO_OPTIONS) as source:
            yield from embeddings_in(table_of(source, Expected(())))


def embeddings_in(table: Table) -> Iterator[Given]:
    """Read the rows of a table. The vectors' column is found by name, or else as the only one that holds lists."""
    if not table.sample:
        return
    lists = [name for name in table.columns if any(value[0] in "[{" for value in table.values(name)[:1])]
    vector = table.find(*_VECTORS) or (lists[0] if len(lists) == 1 else None)
    others = [name for name in table.columns if name != vector]
    named_id = table.find(*_IDS) or (others[0] if len(others) == 1 and others[0].lower().endswith("id") else None)
    if vector is None or named_id is None:
        missing = "vector" if vector is None else "id"
        raise table.unclear(f"has no column of {missing}s", f"name one {missing!r}")
    for where, record in table.records:
        yield Given(where, record.get(named_id), record.get(vector))


def unit_vectors(rows: Iterable[Given]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Each id with its vector at unit length. A row with no vector is passed over."""
    dimensions = 0
    for row in rows:
        if not (text_id := as_text(row.id, "id", row.where)):
            raise InputError(f"{row.where}: the id is missing; give each vector the id of its text")
        if row.vector is None:
            continue
        vector, whose = _numbers(row.vector), f"{row.where}: the vector of id {text_id[:60]!r}"
        if vector is None or vector.ndim != 1 or not 2 <= len(vector) <= MOST_DIMENSIONS:
            raise InputError(f"{whose} is not a list of 2 to {MOST_DIMENSIONS:,} numbers; write it as [0.1, -0.2, ...]")
        if len(vector) != (dimensions := dimensions or len(vector)):
            raise InputError(
                f"{whose} has {len(vector):,} dimensions, and those before it {dimensions:,}; give vectors of one model"
            )
        if not 0 < (largest := np.abs(vector).max()) < np.inf:
            fault = "is all zeros" if largest == 0 else "holds NaN, infinity or a null"
            raise InputError(f"{whose} {fault}; embed that text again, or leave it out")
        vector /= largest
        yield text_id, (vector / np.linalg.norm(vector)).astype(np.float32)


def _numbers(value: object) -> NDArray[np.float64] | None:
    """Parse a vector that is a list, or a string in the form of pgvector, a Postgres array or JSON."""
    with suppress(TypeError, ValueError, OverflowError, RecursionError):
        if isinstance(value, str):
            value = json.loads(value.replace("{", "[").replace("}", "]").replace("NULL", "null"))
        return np.array(value, np.float64)
    return None
