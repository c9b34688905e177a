"""Postgres's binary formats for long arrays of numbers, and for the bulk COPY of bags, postings and cells.

Everything else goes through psycopg and pgvector-python. benchmarks/wire.py measures what each format here saves.
"""

import struct
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearsay.store.transaction import BinaryParameter, Transaction

Array = NDArray[Any]
# One column of a binary COPY: each row's encoded value, with its length in front.
Fields = Sequence[bytes]

NULL = struct.pack(">i", -1)
_OIDS = {">i4": 23, ">i8": 20, ">f4": 700, ">f8": 701}
_ARRAY_HEADER = 20


def array(values: Array, dtype: str) -> BinaryParameter:
    """Encode an array as a query parameter. `dtype` is >i4, >i8, >f4 or >f8, and must match the placeholder's cast."""
    return BinaryParameter(arrays(values, np.array([0, len(values)]), dtype)[0][4:])


def read_array(data: bytes | None, dtype: str) -> Array:
    """Decode the `array_send()` of a one-dimensional array with no NULLs."""
    return read_elements((data or b"")[_ARRAY_HEADER:], dtype)


def read_elements(data: bytes | None, dtype: str) -> Array:
    """Decode several `array_send()` results that were concatenated without their headers."""
    return np.frombuffer(data or b"", [("size", ">i4"), ("value", dtype)])["value"].astype(dtype[1:])


def numbers(values: Array, dtype: str) -> Fields:
    return _fixed(np.asarray(values).astype(dtype))


def uuids(values: Array) -> Fields:
    return _fixed(values)


def half_vectors(matrix: Array, *, zero_is_null: bool = True) -> Fields:
    """Encode each row as a halfvec. By default a zero row becomes NULL, since its cosine would be NaN."""
    rows = np.zeros(len(matrix), [("dimensions", ">i2"), ("unused", ">i2"), ("values", ">f2", matrix.shape[1:])])
    rows["dimensions"], rows["values"] = matrix.shape[1], matrix
    fields = list(_fixed(rows))
    for row in np.flatnonzero(~matrix.any(axis=1)) if zero_is_null else ():
        fields[row] = NULL
    return fields


def read_half_vectors(data: bytes | None, dimensions: int, dtype: type = np.float32) -> Array:
    """Decode concatenated `halfvec_send()` results. Each has a header the size of two components."""
    return np.frombuffer(data or b"", ">f2").reshape(-1, dimensions + 2)[:, 2:].astype(dtype)


def bit_string(rows: Array) -> BinaryParameter:
    """Encode all the array's bytes as a parameter, for a placeholder that is cast to varbit."""
    return BinaryParameter(bit_strings(rows, np.array([0, len(rows)]))[0][4:])


def bit_strings(rows: Array, offsets: Array) -> Fields:
    """Encode a column of bit strings, of which the i-th holds the bytes of `rows[offsets[i]:offsets[i + 1]]`."""
    strings = (rows[start:end].tobytes() for start, end in pairwise(offsets.tolist()))
    return [struct.pack(">2i", 4 + len(data), 8 * len(data)) + data for data in strings]


def read_bit_string(data: bytes) -> NDArray[np.uint8]:
    """Decode the result of `varbit_send()`."""
    return np.frombuffer(data[4:], np.uint8)


def arrays(values: Array, offsets: Array, dtype: str) -> Fields:
    """Encode a column of arrays, of which the i-th is `values[offsets[i]:offsets[i + 1]]`."""
    data = _sized(values.astype(dtype)).tobytes()
    width, oid, header = 4 + np.dtype(dtype).itemsize, _OIDS[dtype], struct.Struct(">6i").pack
    return [
        header(_ARRAY_HEADER + width * (end - start), 1, 0, oid, end - start, 1) + data[width * start : width * end]
        for start, end in pairwise(offsets.tolist())
    ]


def copy(tx: Transaction, table: str, **columns: Fields) -> None:
    count = [struct.pack(">h", len(columns))] * len(next(iter(columns.values())))
    rows = b"".join(chain.from_iterable(zip(count, *columns.values(), strict=True)))
    with tx.connection.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)") as stream:
        for data in (b"PGCOPY\n\xff\r\n\0" + bytes(8), memoryview(rows), b"\xff\xff"):
            stream.write(data)


def _sized(values: Array) -> Array:
    rows = np.empty(len(values), [("size", ">i4"), ("value", values.dtype)])
    rows["size"], rows["value"] = values.dtype.itemsize, values
    return rows


def _fixed(values: Array) -> Fields:
    rows = _sized(values)
    fields: list[bytes] = rows.view(f"V{rows.dtype.itemsize}").tolist()
    return fields
