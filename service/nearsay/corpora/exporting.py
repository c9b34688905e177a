"""Writing a corpus as a file that `corpus add` reads back unchanged."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from nearsay.readers.headers import key
from nearsay.readers.rows import EXACT
from nearsay.readers.spellings import date_readings, number_readings
from nearsay.readers.values import trimmed
from nearsay.store.transaction import Transaction
from nearsay.writers.output import Output
from nearsay.writers.table import LARGEST_EXACT, Row, with_metadata

log = logging.getLogger(__name__)

_TEXTS = (
    "SELECT id, text, metadata, parse FROM corpus_text WHERE corpus_id = %(corpus)s AND removed IS NULL ORDER BY seq"
)


@dataclass(frozen=True)
class StoredText:
    id: str
    text: str
    metadata: dict[str, object]
    parse: dict[str, object] | None


def export(tx: Transaction, corpus: int, output: Output) -> int:
    """Write the texts and return their number. Only JSON keeps everything; other formats warn of any loss."""
    check, count, altered, first = _Check(output.format), 0, 0, ""

    def rows() -> Iterator[Row]:
        nonlocal count, altered, first
        for count, text in enumerate(tx.stream(StoredText, _TEXTS, corpus=corpus), 1):  # noqa: B007 (returned)
            row, loss = {"id": text.id, "text": text.text}, check.loss(text)
            if loss and output.format in ("json", "jsonl"):
                yield {**row, EXACT: {"metadata": text.metadata, "parse": text.parse}}
                continue
            if loss:
                altered, first = altered + 1, first or f"{loss} of id {text.id!r}"
            yield with_metadata(row, text.metadata, "metadata_")

    # A leading tab stops a spreadsheet from running a cell as a formula, and reading drops it as padding.
    output.write({"id": str, "text": str}, rows(), guard="\t")
    if altered:
        log.warning(
            "%s texts may not read back from %s exactly as they are stored, such as %s; .jsonl keeps everything",
            f"{altered:,}", output.format, first,
        )  # fmt: skip
    return count


class _Check:
    """Finds what part of a stored text would change if it were written as plain columns and read back."""

    def __init__(self, format: str) -> None:
        self._format = format
        self._has_cells = format in ("csv", "tsv", "xlsx")
        self._spellings = {"id": "", "text": "", key(EXACT): ""}
        self._types: dict[str, type] = {}

    def loss(self, text: StoredText) -> str | None:
        losses = [f"the key {name!r}" for name, value in text.metadata.items() if not self._keeps(name, value)]
        if trimmed(text.text) != text.text or text.id.strip() != text.id or self._loses_lines(text.text + text.id):
            return "the white space"
        return "the parse" if text.parse else next(iter(losses), None)

    def _keeps(self, name: str, value: object) -> bool:
        # Keys that differ only in case are read as one.
        if self._spellings.setdefault(key(name), name) != name or name != name.strip() or not name:
            return False
        if self._format == "parquet":
            kind = float if type(value) is int and abs(value) <= LARGEST_EXACT else type(value)
            if kind not in (str, float, bool) or self._types.setdefault(name, kind) is not kind:
                return False
        if not isinstance(value, str):
            return not self._has_cells
        if self._has_cells and (not value or value.strip() != value or self._loses_lines(value)):
            return False
        return value.strip("\n") == value and (len(value) > 50 or _stays_as_spelled(value))

    def _loses_lines(self, text: str) -> bool:
        return self._has_cells and "\r" in text


@lru_cache(maxsize=10_000)
def _stays_as_spelled(value: str) -> bool:
    readings = (date_readings(value), number_readings(value, commas_are_numeric=False))
    return all(not found.meanings or value in found.meanings.values() for found in readings)
