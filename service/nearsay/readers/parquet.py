"""Reads Parquet files: one record for each row, without its missing values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from nearsay.errors import InputError
from nearsay.readers.files import check_unpacked_size
from nearsay.readers.headers import Expected
from nearsay.readers.rows import Fields, notify
from nearsay.readers.sources import Source
from nearsay.readers.values import fields_of

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_CONTROL = re.compile(r"\\x[01]")  # as `repr` writes a control character, other than a tab or a line's end


def read(source: Source, expected: Expected) -> Iterator[Fields]:
    from pyarrow import ArrowException, parquet

    with source.seekable() as copy:
        try:
            packed = copy.tell()
            # Spark's timestamps would overflow after the year 2262 if they were read as nanoseconds.
            file = parquet.ParquetFile(copy, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us")
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked_size(source.name, sum(group.total_byte_size + group.num_rows for group in groups), packed)
            # pandas saves an index without a name as __index_level_0__.
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            indexes, partition = _range_indexes(file, source.name), _partition(source.name)
            holds_text: dict[str, bool] = {}
            done = 0
            for batch in file.iter_batches(256, columns=names):
                columns = {name: index[done : done + len(batch)] for name, index in indexes.items()}
                for name, column in zip(batch.column_names, batch.columns, strict=True):
                    if name not in holds_text and column.null_count < len(column):
                        holds_text[name] = _holds_text(column)
                    columns[name] = _values(column, holds_text.get(name, False), source.name, name)
                for row in zip(*columns.values(), strict=True):
                    done += 1
                    record = fields_of(zip(columns, row, strict=True))
                    yield f"{source.name} row {done}", record | {k: v for k, v in partition.items() if k not in record}
        except (ArrowException, ValueError, OverflowError) as error:
            raise InputError(f"{source.name} is not a readable Parquet file ({error!r:.100}); save it again") from None


def _range_indexes(file: Any, where: str) -> dict[str, Sequence[object]]:
    """pandas keeps an index of evenly spaced whole numbers only as a note of its start, stop and step."""
    match file.schema_arrow.pandas_metadata:
        case {"index_columns": [{"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}]}:
            if len(index := range(start, stop, step)) == file.metadata.num_rows:
                return {name: index}
            if name not in file.schema_arrow.names:
                notify("%s: pandas left the index %r out of this part; save it after reset_index()", where, name)
    return {}


def _partition(path: str) -> Mapping[str, str]:
    """Return the values that the folders above a file give all its rows, as in tickets/lang=en/part-0.parquet."""
    values = {}
    for folder in PurePath(path).parents:
        name, _, value = map(unquote, folder.name.partition("="))
        if not (name and value):
            break
        values[name] = value
    return {name: value for name, value in reversed(values.items()) if value != _NO_PARTITION}


def _holds_text(column: Any) -> bool:
    """Whether a column has bytes that are mostly readable. Impala and Hive write strings without marking them so."""
    if (as_text := _plain_type(column.type, True)) == _plain_type(column.type, False):
        return False
    values, readable = column.drop_null().cast(as_text, safe=False), 0
    for value in values:
        with suppress(UnicodeDecodeError):
            readable += not _CONTROL.search(repr(value.as_py()))
    return 2 * readable > len(values)


def _values(column: Any, as_text: bool, where: str, name: str) -> list[object]:
    plain = _plain_type(column.type, as_text)
    try:
        values: list[object] = (column if plain == column.type else column.cast(plain, safe=False)).to_pylist()
    except UnicodeDecodeError as error:
        raise InputError(
            f"{where}: {error.object[:40]!r} in column {name[:40]!r} is not valid UTF-8; correct it"
        ) from None
    if getattr(column.type, "unit", None) == "ns" and hasattr(column.type, "tz"):
        for place, (moment, count) in enumerate(zip(values, column.cast("int64").to_pylist(), strict=True)):
            if isinstance(moment, datetime) and count > 0 and count % 1000:
                written = moment.isoformat(timespec="microseconds")
                values[place] = re.sub(r"\.\d+", rf"\g<0>{count % 1000:03}", written)
    return values


def _plain_type(kind: Any, as_text: bool) -> Any:
    """Return a type that has no nanoseconds, which Python's times lack, and with `as_text` has strings for bytes."""
    import pyarrow
    from pyarrow import types

    if getattr(kind, "unit", None) == "ns":
        timeless = pyarrow.time64("us") if types.is_time(kind) else pyarrow.duration("us")
        return pyarrow.timestamp("us", kind.tz) if types.is_timestamp(kind) else timeless
    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(_plain_type(field.type, as_text)) for field in kind])
    if types.is_map(kind):
        return pyarrow.map_(_plain_type(kind.key_type, as_text), _plain_type(kind.item_type, as_text))
    if inner := getattr(kind, "value_type", None):
        plain = _plain_type(inner, as_text)
        return kind if plain == inner else plain if types.is_dictionary(kind) else pyarrow.large_list(plain)
    return pyarrow.large_string() if as_text and (types.is_binary(kind) or types.is_large_binary(kind)) else kind
