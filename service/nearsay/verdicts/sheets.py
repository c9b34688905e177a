"""Reading verdicts, or only their pairs, from a file, a DataFrame or Python's own values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from nearsay.corpora.record import DataFrame
from nearsay.errors import InputError
from nearsay.readers.files import only_file
from nearsay.readers.headers import Expected
from nearsay.readers.rows import Fields, FileOptions, unstorable
from nearsay.readers.sources import open_source
from nearsay.readers.tables import Table, frame_table, table_of
from nearsay.readers.values import YES_OR_NO, as_text

Sheet = str | Path | Iterable[object] | DataFrame

_COLUMNS = ("id", "match_id", "same", "given_by", "given_at")
_ANSWERS = {word: bool(value) for word, value in YES_OR_NO.items()} | {"1": True, "0": False}
_ANSWERS |= {"same": True, "different": False}


@dataclass(frozen=True)
class Line:
    """One row of a sheet. `same` is None where nobody has filled it in."""

    where: str
    id: str
    match_id: str
    same: bool | None
    given_by: str | None
    given_at: datetime | None


def lines_of(sheet: Sheet, options: FileOptions, *, answered: bool) -> Iterator[Line]:
    """Read the rows of a sheet. It must have the column `same` only if it is meant to be `answered`."""
    needed = _COLUMNS[: 2 + answered]
    if isinstance(sheet, str | Path):
        with open_source(only_file(sheet), options) as source:
            yield from _lines(table_of(source, Expected(needed, columns=2)), needed)
    else:
        items = (_fields(f"item {number}", item) for number, item in enumerate(cast(Iterable[object], sheet), 1))
        yield from _lines(frame_table(sheet) or Table("the list", items), needed)


def _fields(where: str, item: object) -> Fields:
    if isinstance(item, Mapping) or is_dataclass(item):
        return where, dict(item if isinstance(item, Mapping) else vars(item))
    if isinstance(item, str) or not isinstance(item, Iterable):
        raise InputError(f"{where} is not a pair; give id, match_id and same, in a tuple or a mapping")
    return where, dict(zip(_COLUMNS, item, strict=False))


def _lines(table: Table, needed: Sequence[str]) -> Iterator[Line]:
    columns = {name: table.find(name) for name in _COLUMNS}
    if table.sample and (lacking := [name for name in needed if columns[name] is None]):
        raise table.unclear(f"has no column {lacking[0]!r}", f"call the columns {', '.join(needed)}")
    for where, record in table.records:
        cells = [as_text(record.get(column or name), name, where) for name, column in columns.items()]
        id, match_id, same, given_by, given_at = cells
        if fault := unstorable("".join(cells)):
            raise InputError(f"{where}: the row holds {fault}; remove it")
        if same and "same" in needed and same.lower() not in _ANSWERS:
            raise InputError(f"{where}: same is {same[:40]!r}; write yes or no, or leave it blank")
        yield Line(where, id, match_id, _ANSWERS.get(same.lower()), given_by or None, _moment(given_at, where))


def _moment(written: str, where: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(written) if written else None
    except ValueError:
        raise InputError(
            f"{where}: given_at is {written[:40]!r}; write it like 2025-01-31T09:30Z, or not at all"
        ) from None
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)
