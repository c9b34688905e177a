"""Files of texts, for a corpus or as queries."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from nearsay.errors import InputError
from nearsay.readers import rows
from nearsay.readers.documents import MARKDOWN, PLAIN
from nearsay.readers.files import File, common_folder, files_in, located, path_from, shown
from nearsay.readers.formats import FORMATS, Format, NotTextError, format_of
from nearsay.readers.headers import Expected, key
from nearsay.readers.respelling import respelled
from nearsay.readers.rows import EXACT, NO_OPTIONS, ExactRow, FileOptions, Parse, Row, Skipped, checked, notify
from nearsay.readers.sources import Source, open_source
from nearsay.readers.tables import Table, table_of
from nearsay.readers.values import as_text, trimmed

_TEXT_NAMES = (
    "text", "texts", "sentence", "question", "query", "body", "content", "message", "comment", "description",
    "review", "tweet", "utterance", "paragraph", "passage", "abstract", "title", "headline", "subject",
)  # fmt: skip
# This matches names such as Ticket ID, ticket_id, ticketId and Issue key, but not Paid.
_LIKE_AN_ID = re.compile(r"(?:(?:^|[\W_])(?i:id|uuid|key)|[a-z]I[dD])$")
# These match a delimiter between cells. Prose has a space after a comma, or in Chinese and Japanese a letter each side.
_PARTED = [re.compile(rf"[!-~]{mark}[^ ]|[^ ]{mark}[!-~]") for mark in (",", ";", r"\|")]

_LINES, _DOCUMENT = FORMATS["lines"], FORMATS["document"]
_HOW_READ = {
    _LINES: "%s: read a text from each line, as for any file like it; --format document reads a file as one text",
    _DOCUMENT: "%s: read as one text, as is any file like it; --format lines reads a text from each line",
}


def read_texts(
    paths: Sequence[str | Path],
    *,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    options: FileOptions = NO_OPTIONS,
) -> Iterator[Row | Skipped]:
    """Streams the texts of files, folders, archives and "-" (standard input). A missing path is reported at once."""

    places = list(map(located, paths))
    asked = [*text_columns, *filter(None, [id_column])]
    folder, told = common_folder(places), set()

    def read(file: File, was_named: bool) -> Iterator[Row | Skipped]:
        if not was_named and not file.is_file():
            yield Skipped(shown(file), "not a regular file")
            return
        try:
            with open_source(file, options, path_from(folder, file)) as source:
                format = format_of(source)
                if format is _DOCUMENT and not was_named and source.suffix not in (*format.suffixes, *PLAIN):
                    raise NotTextError(source, "not Markdown, HTML or plain text")
                if not format.texts or (not options.format and _is_table(source, format, asked)):
                    yield from _table_texts(source, text_columns, id_column, asked)
                    return
                in_doubt = format is _DOCUMENT or (format is _LINES and not was_named and source.suffix == ".txt")
                if in_doubt and not options.format and format not in told:
                    told.add(format)
                    notify(_HOW_READ[format], source.name)
                yield from (checked(row) if isinstance(row, Row) else row for row in format.texts(source))
        except NotTextError as error:
            if was_named:
                raise
            yield Skipped(shown(file), error.reason)

    return (row for place in places for file in files_in(place) for row in read(file, file is place))


def _table_texts(
    source: Source, text_columns: Sequence[str], id_column: str | None, asked: Sequence[str]
) -> Iterator[Row | Skipped]:
    table = table_of(source, Expected(asked, {"id", *_TEXT_NAMES}, 1, not any(map(str.isdecimal, asked))))
    return respelled(table_rows(table, text_columns, id_column), source.options, table.delimiter)


def _is_table(source: Source, format: Format, asked: Sequence[str]) -> bool:
    """Whether a file that looks like plain text is a table: columns were named, or it has a header or delimiters."""
    if format is not _LINES and (source.suffix not in MARKDOWN or source.opening.startswith(("#", "---", "+++"))):
        return format is FORMATS["fasttext"] and bool(asked)
    lines = [line.strip() for line in source.opening.split("\n")[:200] if line.strip()]
    if asked or source.options.delimiter or 2 * sum("\t" in line for line in lines) > len(lines):
        return True
    if any(sum(bool(parted.search(line)) for line in lines) > max(1, 0.9 * len(lines)) for parted in _PARTED):
        return True
    delimiters = "\t" if source.suffix == ".txt" else "[\t,;]"
    names = [name.strip('"') for name in re.split(delimiters, source.opening.partition("\n")[0])]
    in_prose = any(name.startswith(" ") or len(name.split()) > 3 for name in names)
    return len(names) > 1 and any(key(name) in ("id", *_TEXT_NAMES) for name in names) and not in_prose


def table_rows(table: Table, text_columns: Sequence[str], id_column: str | None) -> Iterator[Row | Skipped]:
    if not table.sample:
        return
    ids = table.column(id_column, "--id-column") if id_column else table.find("id") or "id"
    texts = [table.column(name, "--text-column") for name in text_columns] or [_text_column(table, ids)]
    taken = {ids, *texts}
    if not id_column and ids not in table.columns:
        _mention_likely_id(table, taken)
    for where, record in table.records:
        if EXACT in record and texts == ["text"]:
            yield checked(_exact_row(where, record))
            continue
        cells = [(record.get(column), column) for column in texts]
        parts = (trimmed(cell) if isinstance(cell, str) else as_text(cell, column, where) for cell, column in cells)
        metadata = {
            column: value.strip("\n") if isinstance(value, str) else value
            for column, value in record.items()
            if column not in taken
        }
        yield checked(Row(where, " ".join(filter(None, parts)), as_text(record.get(ids), ids, where) or None, metadata))


def _mention_likely_id(table: Table, taken: set[str]) -> None:
    """Such a column is never used unasked, since a wrong id would make different texts replace each other."""
    for column in table.columns:
        if column not in taken and _LIKE_AN_ID.search(column) and len({*table.values(column)}) == len(table.sample):
            notify(
                "%s: %r looks like an id, but is read as metadata; to use it, give --id-column %s "
                "(and first drop a corpus that was added without it, or each text will be there twice)",
                table.name, column, shlex.quote(column),
            )  # fmt: skip
            return


def _exact_row(where: str, record: dict[str, object]) -> Row:
    match record:
        case {"id": str(id), "text": str(text), rows.EXACT: {"metadata": dict(metadata), "parse": parse}} if id:
            if parse is None or _is_parse(parse):
                return ExactRow(where, text, id, metadata, parse and Parse(**parse))
    raise InputError(f"{where}: {EXACT!r} is not as `corpus export` writes it; export the corpus again")


def _is_parse(given: object) -> bool:
    match given:
        case {
            "words": [*words],
            "lemmas": [*lemmas],
            "relations": [*relations],
            "tags": [*tags],
            "heads": [*heads],
            **others,
        }:
            return (
                not others
                and len({*map(len, (words, lemmas, relations, tags, heads))}) == 1
                and all(isinstance(item, str) for item in (*words, *lemmas, *relations, *tags))
                and all(type(head) is int and 0 <= head <= len(words) for head in heads)
            )
    return False


def _text_column(table: Table, ids: str) -> str:
    others = [column for column in table.columns if column != ids and (table.values(column) or not column.isdecimal())]
    named = [column for column in others if key(column) in _TEXT_NAMES]
    obvious = [found] if (found := table.find("text")) else others if len(others) == 1 else named
    if len(obvious) != 1:
        whole = ", or keep each line whole with --format lines" if table.delimiter else ""
        raise table.unclear("has no column named text", f"give the name or number of one with --text-column{whole}")
    # A column named text needs no mention, unless another could be meant.
    if len(others) > 1 and not (found and len(named) == 1):
        table.announce(obvious, "--text-column")
    return obvious[0]
