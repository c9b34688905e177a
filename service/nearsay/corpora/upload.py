"""The client's half of an import: rows become parts of JSON, which the job reads from Postgres."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import cast

from nearsay.corpora.record import DataFrame, Record
from nearsay.errors import InputError
from nearsay.readers.rows import Row, Skipped, checked
from nearsay.readers.values import as_json, as_text, fields_of

_PART_CHARACTERS = 4_000_000  # a memory budget


def rows_of(
    texts: Iterable[object] | DataFrame, text_columns: Sequence[str] = (), id_column: str | None = None
) -> Iterator[Row | Skipped]:
    """The rows of a DataFrame, or of strings, records and mappings."""
    # A command that only searches should not pay for importing the readers.
    from nearsay.readers.tables import Table, frame_table
    from nearsay.readers.texts import table_rows

    table = frame_table(texts)
    items = ((f"item {number}", item) for number, item in enumerate(() if table else cast(Iterable[object], texts), 1))
    if not table and not text_columns and not id_column:
        return (_row(where, item) for where, item in items)
    table = table or Table("the list", ((where, _fields(where, item)) for where, item in items))
    rows = table_rows(table, text_columns, id_column)
    return (replace(row, metadata=_flattened(row.metadata)) if isinstance(row, Row) else row for row in rows)


def _row(where: str, item: object) -> Row | Skipped:
    fields: dict[str, object]
    if isinstance(item, Record):
        fields = {"text": item.text, "id": item.id, "metadata": item.metadata}
    else:
        fields = dict(item) if isinstance(item, Mapping) else {"text": item}
    text, id = as_json(fields.pop("text", 0)), as_json(fields.pop("id", None))
    if not isinstance(text, str | None):
        raise InputError(f"{where} has no text; give a string, a Record, or a mapping with a string under 'text'")
    if id == "" or not (isinstance(id, str | int | None) or (isinstance(id, float) and id.is_integer())):
        raise InputError(f"{where} has the id {id!r}; give a string or a whole number, or none")
    # None is stored as null, whereas NaN and NaT are missing values and are left out.
    metadata = {k: plain for k, v in _flattened(fields).items() if (plain := as_json(v)) is not None or v is None}
    return checked(Row(where, text or "", id if isinstance(id, str | None) else as_text(id, "id", where), metadata))


def _fields(where: str, item: object) -> dict[str, object]:
    if not isinstance(item, Mapping):
        raise InputError(
            f"{where} has no columns; give mappings or a DataFrame, or leave out text_column and id_column"
        )
    return fields_of(item.items())


def _flattened(fields: Mapping[str, object]) -> Mapping[str, object]:
    """Merge a mapping under the key `metadata` with the other keys, which are metadata too."""
    nested = fields.get("metadata", 0)
    if not isinstance(nested, Mapping | None):
        return fields
    return {**(nested or {}), **{key: value for key, value in fields.items() if key != "metadata"}}


def _at_least_one(rows: Iterable[Row | Skipped]) -> Iterator[Row | Skipped]:
    """Pass the rows on, and raise an error if none is a text, so that a mistake leaves no empty corpus behind."""
    kept, skipped = False, None
    for row in rows:
        if isinstance(row, Row):
            kept = True
        else:
            skipped = skipped or row
        yield row
    if not kept:
        cause = f" ({skipped.where}: {skipped.reason})" if skipped else ""
        raise InputError(f"the input holds no texts{cause}; nothing was added")


def parts(rows: Iterable[Row | Skipped], *, may_be_empty: bool = False) -> Iterator[bytes]:
    """Yield JSON arrays of [where, id, text, metadata, parse], or of [where, reason] for a skipped row."""
    encode = json.JSONEncoder(ensure_ascii=False, default=dict).encode
    batch: list[str] = []
    size = 0
    for row in rows if may_be_empty else _at_least_one(rows):
        if isinstance(row, Skipped):
            batch.append(json.dumps([row.where.encode(errors="replace").decode(), row.reason]))
        else:
            batch.append(encode([row.where, row.id, row.text, row.metadata or {}, row.parse and asdict(row.parse)]))
        size += len(batch[-1])
        if size > _PART_CHARACTERS:
            yield _array(batch)
            batch, size = [], 0
    if batch:
        yield _array(batch)


def _array(items: list[str]) -> bytes:
    # Only a file's name can hold invalid Unicode here.
    return f"[{','.join(items)}]".encode(errors="replace")
