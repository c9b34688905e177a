"""Any table, whether CSV, TSV, a workbook, Parquet, JSON or a DataFrame, as a stream of records with named columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from nearsay.errors import InputError
from nearsay.readers import delimited
from nearsay.readers.formats import format_of
from nearsay.readers.headers import Cells, Expected, find_start, key
from nearsay.readers.nested import lift, nested_texts
from nearsay.readers.rows import Fields, notify
from nearsay.readers.sources import Source, look_ahead
from nearsay.readers.values import fields_of


class Table:
    """Columns with no header are named by number, from "1". `records` includes those of `sample`."""

    def __init__(self, name: str, records: Iterator[Fields], columns: Sequence[str] = ()) -> None:
        self.sample, self.records = look_ahead(records, lambda record: len(str(record)))
        self.name = name
        self.columns = list(columns or dict.fromkeys(column for _, record in self.sample for column in record))
        self.has_header = True
        self.delimiter: str | None = None

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that the table has, in any case."""
        keys = {key(column): column for column in reversed(self.columns)}
        return next((keys[key(name)] for name in names if key(name) in keys), None)

    def column(self, wanted: str, flag: str) -> str:
        """The column that the user asked for through `flag`, by name, by number, or by the path of a nested key."""
        numbered = {str(number): column for number, column in enumerate(self.columns, 1)}
        if found := wanted if wanted in self.columns else self.find(wanted) or numbered.get(wanted):
            return found
        if "." in wanted and sum(lift(record, wanted) for _, record in self.sample):
            self.records = _with_nested(self.records, wanted)
            return wanted
        raise self.unclear(f"has no column {wanted!r}", f"choose from them with {flag}")

    def values(self, column: str) -> list[str]:
        """Return the column's values in the sample, except blank ones."""
        return [str(record[column]) for _, record in self.sample if record.get(column) not in (None, "")]

    def announce(self, chosen: Sequence[str], flag: str) -> None:
        notify("%s: read %s, of the columns %s; %s chooses", self.name, _listed(chosen), _listed(self.columns), flag)

    def unclear(self, cause: str, remedy: str) -> InputError:
        hint = "" if self.has_header else " (no header was found; --header insists on one)"
        nested = (path for _, row in self.sample[:10] for name in row for path in nested_texts(row[name], name))
        columns = _listed([*self.columns, *sorted(dict.fromkeys(nested), key=lambda path: path.count("."))])
        return InputError(f"{self.name} {cause}; its columns are {columns}{hint}; {remedy}")


def _with_nested(records: Iterator[Fields], column: str) -> Iterator[Fields]:
    for where, record in records:
        lift(record, column)
        yield where, record


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:30]) + ", ..." * (len(columns) > 30)


def table_of(source: Source, expected: Expected) -> Table:
    format = format_of(source)
    if format.records:
        return Table(source.name, _with_one_spelling(format.records(source, expected)))
    # Published tables are often named .txt.
    return _from_cells(source, (format.cells or delimited.read)(source, expected), expected)


def frame_table(frame: Any) -> Table | None:
    """Wrap a pandas or Polars DataFrame or an Arrow table, recognised by its methods. Return None for anything else."""
    if hasattr(frame, "itertuples"):
        # An index with a name is a column that the user set aside.
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
        columns, rows = frame.columns, frame.itertuples(index=False, name=None)
    elif hasattr(frame, "collect_schema"):
        frame = frame.lazy().collect()
        columns, rows = frame.columns, frame.iter_rows()
    elif hasattr(frame, "to_batches"):
        columns, rows = frame.column_names, (row.values() for part in frame.to_batches(256) for row in part.to_pylist())
    else:
        return None
    names = _names(list(map(str, columns)), len(columns))
    records = ((f"row {number}", fields_of(zip(names, row, strict=True))) for number, row in enumerate(rows, 1))
    return Table("the DataFrame", records, names)


def _with_one_spelling(records: Iterator[Fields]) -> Iterator[Fields]:
    """Gives a key that differs only in case the spelling that it first had."""
    spellings: dict[str, str] = {}
    usual: set[str] = set()
    for where, values in records:
        for column in [column for column in values if column not in usual]:
            first = spellings.get(folded := column.strip().casefold(), column)
            if first not in values:
                values[first] = values.pop(column)
            elif len(usual) < 10_000:  # a file may have new keys in every record
                usual.add(spellings.setdefault(folded, column))
        yield where, values


def _from_cells(source: Source, rows: Iterator[Cells], expected: Expected) -> Table:
    # A table copied from a chat or a README brings its code fence along.
    rows = (row for row in rows if len(row.values) > 1 or not row.values[0].startswith("```"))
    sample, rows = look_ahead(rows, lambda row: len(row.values) + sum(map(len, row.values)))
    if not sample:
        return Table(source.name, iter(()))
    start, has_header = find_start(sample, expected, source.options.header)
    if start and not has_header:
        notify(
            "%s: passed over %r, as a title", sample[start - 1].where, " ".join(sample[start - 1].values).strip()[:80]
        )
    header, delimiter = sample[start].values if has_header else [], sample[start].delimiter
    # An unquoted delimiter in a text shifts the cells after it. That cannot happen in a spreadsheet, and
    # tab-separated datasets with no header, the STS Benchmark among them, have rows of several widths.
    ragged = delimiter is None or (delimiter == "\t" and not has_header)
    widths = Counter(len(row.values) for row in sample[start:])
    width = max(widths) if ragged else len(header) or max(widths, key=lambda width: (widths[width], -width))
    names = _names(header, width)

    def record(row: Cells) -> Fields:
        values: dict[str, object] = {name: value for name, value in zip(names, row.values, strict=False) if value}
        if len(row.values) > width and any(row.values[width:]):
            if not ragged:
                raise InputError(
                    f"{row.where}: the row has {len(row.values)} cells where the table has {width}; "
                    f"put quotes around a text that holds {delimiter!r}, or check --delimiter and --format"
                )
            values |= {str(n): value for n, value in enumerate(row.values[width:], width + 1) if value}
        return row.where, values

    # Files that were joined with cat repeat their header.
    data = (row for row in islice(rows, start + has_header, None) if row.values != header or width == 1)
    table = Table(source.name, map(record, data), names)
    table.has_header, table.delimiter = has_header, delimiter
    return table


def _names(header: list[str], width: int) -> list[str]:
    names = []
    counts: Counter[str] = Counter()
    for number, cell in enumerate(header + [""] * (width - len(header)), 1):
        name = cell.strip() or str(number)
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return names
