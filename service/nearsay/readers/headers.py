"""Finds where a table starts, and whether its first row names the columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import multimode
from typing import NamedTuple

from nearsay.errors import InputError
from nearsay.readers.values import YES_OR_NO, is_number, mostly_scores

TITLE_ROWS = 30  # a limit on how far down the header is looked for
_DETAIL_ROWS = 5  # how many lines such as "Exported, Monday", as wide as the table, may stand above it

_SENTENCE_ENDS = tuple(".?!。？！")
_HEADER_WORD = re.compile(r"\b(text|sentence|title|name|description|column)\b", re.IGNORECASE)


class Cells(NamedTuple):
    """A row that is not blank, its values trimmed. A spreadsheet's rows have no delimiter."""

    where: str
    number: int
    values: list[str]
    delimiter: str | None = None


@dataclass(frozen=True)
class Expected:
    """What a reader looks for in a table."""

    asked: Collection[str] = ()  # the columns asked for, by name or number; such a name marks the header
    likely: Collection[str] = ()  # probable column names, as `key` spells them; they may also be values
    columns: int = 1  # the fewest columns that make sense
    header_is_usual: bool = True

    @property
    def certain(self) -> set[str]:
        return {key(column) for column in self.asked if not column.isdecimal()} - {""}

    def weight(self, values: Sequence[str]) -> int:
        """How strongly a row's names mark it as the header."""
        keys = {key(value) for value in values if len(value) < 500}
        likely = 0 if any(map(is_number, values)) else len(keys.intersection(self.likely))
        return 10 * len(keys & self.certain) + likely


def key(name: str) -> str:
    """A column's name without its case, spaces and underscores."""
    return re.sub(r"[\s_\ufeff]+", "", name).casefold()


def find_start(sample: list[Cells], expected: Expected, header: bool | None) -> tuple[int, bool]:
    """Return the position in `sample` of the table's first row, below any titles, and whether it is a header."""
    rows = [cells.values for cells in sample]
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(*multimode(filled), min(expected.columns, max(filled)))
    full = [i for i, count in enumerate(filled) if 2 * count > usual]

    def may_be_header(i: int) -> bool:
        # Below a row that is just as full, a cell such as "text" or "question" is data and not a column's name.
        first = max(filled[:i], default=0) < filled[i] or (i <= _DETAIL_ROWS and _set_apart(sample[i - 1], sample[i]))
        return bool(expected.certain & set(map(key, rows[i]))) or (first and i in full)

    named = [i for i, row in enumerate(rows[:TITLE_ROWS]) if expected.weight(row) and may_be_header(i)]
    if named and header is not False:
        return max(named, key=lambda i: expected.weight(rows[i])), True
    start = full[0]
    if header is None:
        header = _is_header(sample[start], rows[start + 1 :], expected)
    if not header:
        # With no header to go by, a row of the full width is data, however empty its cells are,
        # unless a blank row follows it or it starts with #.
        width = min(map(len, rows[start:]))
        while start and len(rows[start - 1]) >= width and not _set_apart(sample[start - 1], sample[start]):
            # A single cell above pairs is a title, unless it is a sentence whose partner is blank.
            label = rows[start - 1][0] if filled[start - 1] == 1 < expected.columns else ""
            if label and (usual > 2 or not label.endswith(_SENTENCE_ENDS)):
                break
            start -= 1
    return start, header


def _set_apart(row: Cells, following: Cells) -> bool:
    last_line = row.number + "".join(row.values).count("\n")
    return row.values[0].startswith("#") or following.number > last_line + 1


def _is_header(first: Cells, below: list[list[str]], expected: Expected) -> bool:
    values = [value for value in first.values if value]
    if expected.header_is_usual and "text" in map(key, values):
        return True
    if any(is_number(value) or value.lower() in YES_OR_NO for value in values if len(value) > 1 or value.isdigit()):
        return False
    if sum(value.endswith(".") and " " in value for value in values) > 1:
        return False
    columns = ([row[i] for row in below if i < len(row) and row[i]] for i, value in enumerate(first.values) if value)
    above_numbers = any(map(mostly_scores, columns))
    sentences = any(len(value.split()) > 4 or value.endswith(_SENTENCE_ENDS) for value in values)
    if not sentences and (above_numbers or (expected.header_is_usual and len(values) > 1)):
        return True
    words = all(" " not in value for value in values)
    longer_below = 2 * sum(any(" " in value for value in row) for row in below) > len(below)
    if words and longer_below and expected.header_is_usual:
        return True
    could_be_names = not sentences and (
        (words and (longer_below or expected.header_is_usual)) or any(map(_HEADER_WORD.search, values))
    )
    if above_numbers or could_be_names:
        raise InputError(
            f"{first.where}: {', '.join(values)[:80]!r} could be column names or data; "
            "say which with --header or --no-header"
        )
    return False
