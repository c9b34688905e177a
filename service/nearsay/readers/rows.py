"""The values that readers take and give, and the check that holds a row to the limits."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from nearsay import limits
from nearsay.errors import InputError

Fields = tuple[str, dict[str, object]]  # a table's row: its place, and its values by column
# The key under which `corpus export` writes a row's metadata and parse, where plain columns would change them.
EXACT = "nearsay:exact"

# `notify` reports what was worked out about a file. The command line prints it, and by default so does Python.
notify = logging.getLogger("nearsay.files").warning

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


@dataclass(frozen=True)
class Parse:
    """A sentence's dependency parse. Heads count from 1, and 0 is the root."""

    words: tuple[str, ...]
    lemmas: tuple[str, ...]
    heads: tuple[int, ...]
    relations: tuple[str, ...]
    tags: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Row:
    """One text. `where` names its place for messages, like "tickets.csv line 7"."""

    where: str
    text: str
    id: str | None = None
    metadata: Mapping[str, object] = field(default_factory=dict)
    parse: Parse | None = None


class ExactRow(Row):
    """A row written by `corpus export`, in which nothing is trimmed or respelled."""


@dataclass(frozen=True)
class Pair:
    """Two texts. `row` is the whole input row, which is kept only when the pairs are read for `compare`."""

    a: str
    b: str
    score: float | None = None
    subset: str = ""
    row: Mapping[str, object] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Skipped:
    """Something that was left out while the rest was kept."""

    where: str
    reason: str


@dataclass(frozen=True)
class FileOptions:
    """What the user says about a file. None leaves it to be worked out."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    date_order: str | None = None
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}; set it to . or ,")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order is {self.date_order!r}; set it to dmy or mdy")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"--encoding {self.encoding!r} is unknown; use a name such as windows-1252") from None


NO_OPTIONS = FileOptions()


def readable(rows: Iterable[Row | Skipped]) -> Iterator[Row]:
    """Pass the rows on, with a notice for each one that was skipped."""
    for row in rows:
        if isinstance(row, Row):
            yield row
        else:
            notify(f"skipped {row.where}: {row.reason}")


def checked(row: Row) -> Row | Skipped:
    """Return the row, or a `Skipped` that says why it cannot be stored. Raise InputError if it is over a limit."""
    for what, value, limit in (("text", row.text, limits.STORED_CHARACTERS), ("id", row.id, limits.ID_CHARACTERS)):
        if value and len(value) > limit:
            raise InputError(
                f"{row.where}: the {what} has {len(value):,} characters, past the limit of {limit:,}; shorten it"
            )
    if not row.text or row.text.isspace():
        return Skipped(row.where, "the text is blank")
    if fault := unstorable(row.text):
        return Skipped(row.where, f"the text holds {fault}")
    if row.id and (fault := unstorable(row.id)):
        return Skipped(row.where, f"the id holds {fault}")
    if row.metadata and (fault := _metadata_fault(row)):
        return Skipped(row.where, f"the metadata holds {fault}")
    if (p := row.parse) and (fault := unstorable("".join(p.words + p.lemmas + p.relations + p.tags))):
        return Skipped(row.where, f"the parse holds {fault}")
    return row


def too_long_to_store(where: str, text: str) -> Skipped:
    """Skip a whole file or e-mail that is too long. In a table, a row that is too long is an error instead."""
    return Skipped(where, f"the text has {len(text):,} characters, past the limit of {limits.STORED_CHARACTERS:,}")


def unstorable(text: str) -> str | None:
    """Names the character in `text` that Postgres would refuse, if there is one."""
    if "\0" in text:
        return "a NUL character"
    if not text.isascii() and _UNSTORABLE.search(text):
        return "half of a Unicode surrogate pair"
    return None


def _metadata_fault(row: Row) -> str | None:
    metadata = row.metadata if isinstance(row.metadata, dict) else dict(row.metadata)
    # A table's metadata is all strings, and mostly too short to be worth encoding to find its size.
    with suppress(TypeError):
        strings = "".join([*metadata, *metadata.values()])  # type: ignore[list-item]
        if 6 * (len(strings) + len(metadata) + 1) <= limits.METADATA_BYTES:
            return unstorable(strings)
    if fault := _value_fault(metadata, 1, row.where):
        return fault
    try:
        size = len(_to_json(metadata).encode())
    except ValueError:
        return "NaN, Infinity or a number too large for JSON"
    if size > limits.METADATA_BYTES:
        raise InputError(
            f"{row.where}: the metadata takes {size:,} bytes, "
            f"past the limit of {limits.METADATA_BYTES:,}; leave out its longest values"
        )
    return None


def _value_fault(value: object, depth: int, where: str) -> str | None:
    if isinstance(value, str):
        return unstorable(value)
    if value is None or isinstance(value, int | float):
        return None
    if not isinstance(value, dict | list | tuple):
        return f"a value of type {type(value).__name__}, which JSON lacks"
    if depth > limits.METADATA_DEPTH:
        raise too_deep(where)
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            return "a key that is not a string"
        value = ["".join(value), *value.values()]
    return next(filter(None, (_value_fault(item, depth + 1, where) for item in value)), None)


def too_deep(where: str) -> InputError:
    return InputError(f"{where}: the metadata is nested past the limit of {limits.METADATA_DEPTH} levels; flatten it")
