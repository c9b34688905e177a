"""Rewrites metadata columns of numbers and dates in the plain spelling, a batch of rows at a time.

A value such as 01/02/2024, 3,7 or 20-11-45 means nothing alone: the other values of its column decide, or an option.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from nearsay.errors import InputError
from nearsay.readers.rows import FileOptions, Row, Skipped, notify
from nearsay.readers.sources import look_ahead
from nearsay.readers.spellings import ANY, Readings, date_readings, number_readings

BATCH_ROWS = 10_000  # a memory budget
_LONGEST_VALUE = 50  # a longer value is never taken for a number or a date
_PLACEHOLDERS = 3  # how many distinct values such as n/a a column of numbers or dates may hold


@dataclass
class _Column:
    """What a column's values have shown so far, read as dates or as numbers."""

    name: str
    read: Callable[[str], Readings]
    flag: str
    usual: str  # the setting to suggest where any would do
    given: str | None
    relied_on: str | None = None  # the convention by which an earlier value was read
    shown: set[str] = field(default_factory=set)
    notices: set[str] = field(default_factory=set)

    def respellings(self, places: dict[str, str]) -> dict[str, str] | None:
        """Return the new spellings, or None if most values are of another kind. `places` locates each value."""
        readings = {v: found for v in places if len(v) <= _LONGEST_VALUE and (found := self.read(v)).meanings}
        wordy = sum(not any(map(str.isdigit, value)) for value in places if value not in readings)
        if 2 * len(readings) < len(places) - min(wordy, _PLACEHOLDERS):
            return None
        for value, (meanings, unmistakable) in readings.items():
            if unmistakable and len(meanings) == 1:
                self.shown.update(meanings)
                if (settled := self.given or self.relied_on) and not meanings.keys() & {ANY, settled}:
                    cause = f"does not fit {self.flag} {self.given}" if self.given else "is unlike the values above it"
                    raise InputError(f"{self._place(value, places)} {cause}; spell the whole column one way")
        plain = {
            v: self._meaning(v, found, places) for v, found in readings.items() if [*found.meanings.values()] != [v]
        }
        return {value: meaning for value, meaning in plain.items() if meaning != value}

    def _meaning(self, value: str, readings: Readings, places: dict[str, str]) -> str:
        meanings, unmistakable = readings
        fitting = meanings.keys() & ({self.given, ANY} if self.given else self.shown)
        if len(fitting) != 1 and value in meanings.values():  # 1.234 is already a plain number
            fitting = {next(convention for convention in meanings if meanings[convention] == value)}
        if len(fitting) == 1:
            convention = fitting.pop()
            self.relied_on = convention if len(meanings) > 1 else self.relied_on
            if meanings[convention] != value and "rewritten" not in self.notices:
                self.notices.add("rewritten")
                notify(
                    "%s is stored as %s, and others like it likewise", self._place(value, places), meanings[convention]
                )
            return meanings[convention]
        options = " or ".join(f"{self.flag} {self.usual if each == ANY else each}" for each in meanings)
        doubt = f"{self._place(value, places)} could be {' or '.join(meanings.values())}"
        if unmistakable:
            raise InputError(f"{doubt}; " + ("spell the whole column one way" if fitting else f"give {options}"))
        if "kept" not in self.notices:
            self.notices.add("kept")
            notify("%s, or a code; such values are kept as typed, unless you give %s", doubt, options)
        return value

    def _place(self, value: str, places: dict[str, str]) -> str:
        return f"{places[value]}: {value!r} in column {self.name[:40]!r}"


def respelled(rows: Iterator[Row | Skipped], options: FileOptions, delimiter: str | None) -> Iterator[Row | Skipped]:
    # Files are saved with semicolons where the comma is the decimal mark. Elsewhere 3,7 may be a list.
    read_number = partial(number_readings, commas_are_numeric=delimiter == ";")
    columns: dict[str, tuple[_Column, _Column]] = {}
    while batch := look_ahead(rows, _size, BATCH_ROWS)[0]:
        changes = {}
        for name, places in _distinct_values(batch).items():
            numbers, dates = columns.get(name) or (
                _Column(name, read_number, "--decimal", ".", options.decimal),
                _Column(name, date_readings, "--date-order", "dmy", options.date_order),
            )
            found = numbers.respellings(places)
            if found := dates.respellings(places) if found is None else found:
                changes[name] = found
            if any(each.shown or each.relied_on or each.notices for each in (numbers, dates)):
                columns[name] = numbers, dates
        yield from (_changed(row, changes) if changes and type(row) is Row else row for row in batch)


def _size(row: Row | Skipped) -> int:
    return len(row.text) + sum(len(str(value)) + 1 for value in row.metadata.values()) if isinstance(row, Row) else 0


def _distinct_values(batch: list[Row | Skipped]) -> dict[str, dict[str, str]]:
    """Each column's distinct values, and where each first occurs."""
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for row in batch:
        if type(row) is Row:
            for name, value in row.metadata.items():
                if isinstance(value, str):
                    columns[name].setdefault(value, row.where)
    return columns


def _changed(row: Row, changes: dict[str, dict[str, str]]) -> Row:
    metadata = dict(row.metadata)
    for name, spellings in changes.items():
        if isinstance(value := metadata.get(name), str):
            metadata[name] = spellings.get(value, value)
    return replace(row, metadata=metadata)
