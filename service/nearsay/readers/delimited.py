"""CSV and TSV, whatever the separator, quoted or not."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.headers import TITLE_ROWS, Cells, Expected
from nearsay.readers.sources import Line, Source, look_ahead, too_long
from nearsay.readers.values import trimmed

# On a tie the earlier delimiter wins, since a file with semicolons may have a decimal comma on every line.
_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\x1f"
_SELDOM_QUOTED = ("\t", _ONE_COLUMN)
_SPELLED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SCORED_WORDS = re.compile(r"\S+ \S+ -?\d+\.\d+\s*")

# The csv module's limit on a cell is shared by the whole process, so this never lowers it.
csv.field_size_limit(max(csv.field_size_limit(), limits.STORED_CHARACTERS + 1))


def read(source: Source, expected: Expected) -> Iterator[Cells]:
    sample, lines = look_ahead(source.lines(), lambda line: len(line[1]))
    given = source.options.delimiter
    delimiter = given and _SPELLED.get(given.lower(), given)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"--delimiter {given!r} cannot part columns; give one character, or the word tab")
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', sample[0][1], re.IGNORECASE)):
        delimiter = delimiter or declared[1]
        sample = sample[1:]
        next(lines)
    splitter = _Splitter(source, delimiter or _likely_delimiter(source, sample, expected))
    splitter.study(sample)
    for number, values in splitter.rows(lines):
        yield Cells(source.at(number), number, values, splitter.delimiter)


def _likely_delimiter(source: Source, sample: list[Line], expected: Expected) -> str:
    splits = {delimiter: _Splitter(source, delimiter).study(sample) for delimiter in _DELIMITERS}
    best = max(splits, key=lambda delimiter: _regularity(splits[delimiter]))
    rows = splits[best]
    # Commas in a single column of sentences can look regular too, so a recognised header decides.
    header = max(rows[:TITLE_ROWS], key=expected.weight, default=[])
    if expected.weight(header) and (len(header) > 1 or expected.columns == 1):
        return best if len(header) > 1 else _ONE_COLUMN
    # If two columns are needed, it is enough that half the rows have them, since a title may stand above one pair.
    if 2 * sum(len(row) > 1 for row in rows) + (expected.columns > 1) > len(rows):
        return best
    if expected.columns > 1 and rows[1:] and all(_SCORED_WORDS.fullmatch(row[0]) for row in rows[1:]):
        return " "
    return _ONE_COLUMN


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that have several cells, plus the share that have the usual number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return (widths.total() + max(widths.values())) / len(rows) if widths else 0


@dataclass
class _Splitter:
    """Parts lines into cells.

    Quotes follow the CSV rules. Tab-separated and one-column files are as often written with no quoting at
    all, so there a quote that breaks the rules shows that the file's quotes are part of its texts.
    """

    source: Source
    delimiter: str
    width: int = 0
    quotes_are_text: bool = False

    def study(self, sample: list[Line]) -> list[list[str]]:
        """Learn the width and the quoting from the file's first lines, and return their rows."""
        return [values for _, values in self.rows(iter(sample), whole_file=False)]

    def rows(self, lines: Iterator[Line], whole_file: bool = True) -> Iterator[tuple[int, list[str]]]:
        put_back: deque[Line] = deque()

        def next_line() -> Line | None:
            return put_back.popleft() if put_back else next(lines, None)

        while first := next_line():
            number, line = first
            cells = None
            if '"' in line:
                taken = [first]
                try:
                    cells = self._unquoted(taken, iter(next_line, None))
                except csv.Error as error:
                    if whole_file and self.delimiter not in _SELDOM_QUOTED:
                        raise _bad_quotes(self.source.at(number), error) from None
                    # A sample may end in the middle of a quoted cell.
                    self.quotes_are_text |= whole_file or "end of data" not in str(error)
                if cells is None:
                    put_back.extendleft(reversed(taken[1:]))
            values = [*map(trimmed, cells or line.split(self.delimiter))]
            if any(values):
                self.width = len(values)
                yield number, values

    def _unquoted(self, taken: list[Line], following: Iterator[Line]) -> list[str] | None:
        """Return the cells of the row that starts in `taken`, or None if its quotes are part of its text.

        Any further lines that are read are appended to `taken`.
        """

        def row_lines() -> Iterator[str]:
            size = 0
            yield taken[0][1] + "\n"
            for line in following:
                taken.append(line)
                size += len(line[1]) + 1
                if size > limits.LINE_CHARACTERS:
                    raise too_long(self.source.at(taken[0][0]), "row")
                yield line[1] + "\n"

        spaced = self.delimiter != " "
        cells = next(csv.reader(row_lines(), delimiter=self.delimiter, skipinitialspace=spaced, strict=True))
        if self.delimiter not in _SELDOM_QUOTED:
            return cells
        if len(taken) > 1:
            # Two stray quotes can pair up across lines that are each a whole row.
            whole_rows = (
                self.width != 1
                and self.delimiter == "\t"
                and all(line.count("\t") + 1 >= max(self.width, 2) for _, line in taken if line)
            )
            self.quotes_are_text |= whole_rows
            return None if whole_rows else cells
        # A program that quotes would have doubled the quotes inside a cell.
        self.quotes_are_text |= any('"' in cell and cell.replace('"', '""') not in taken[0][1] for cell in cells)
        return None if self.quotes_are_text and self.delimiter == "\t" else cells


def _bad_quotes(where: str, error: csv.Error) -> InputError:
    if "field limit" in str(error):
        return InputError(
            f"{where}: a quoted cell runs past the limit of {limits.STORED_CHARACTERS:,} characters; "
            "close its quote, or split the text"
        )
    return InputError(
        f"{where}: a quote opens a cell and does not close at the cell's end; "
        'put the whole cell in quotes, and write each quote inside it as ""'
    )
