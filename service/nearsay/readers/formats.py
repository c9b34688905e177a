"""The file formats, and which of them a file is in."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from xml.parsers import expat

from nearsay.errors import InputError
from nearsay.readers import delimited, documents, json_values, mail, parquet, sentences, wiki, workbooks
from nearsay.readers.headers import Cells, Expected
from nearsay.readers.rows import Fields, Row, Skipped
from nearsay.readers.sources import OPENING_BYTES, Source

_LABEL = re.compile(r"(?<![^\s,])__label__([^\s,]+)(?:\s?,(?=[\s_]))?\s*")
_HEADERS = r"(?i)([\w-]+:.*\n([ \t].*\n)*)+?(message-id|mime-version):|(?=from:.*@)([\w-]+:.*\n){3,}\n"


@dataclass(frozen=True)
class Format:
    """How to recognise a format, and how to read it. A readable one sets one of `texts`, `cells` and `records`."""

    suffixes: tuple[str, ...] = ()
    opening: str | None = None  # a pattern that the file's first characters match
    texts: Callable[[Source], Iterator[Row | Skipped]] | None = None
    cells: Callable[[Source, Expected], Iterator[Cells]] | None = None
    records: Callable[[Source, Expected], Iterator[Fields]] | None = None


def _lines(source: Source) -> Iterator[Row]:
    return (Row(where, text) for where, text in islice(source.filled_lines(), bool(source.options.header), None))


def _labelled_lines(source: Source) -> Iterator[Row]:
    """fastText's lines, in which any word that starts with __label__ is a label. Several labels make a list."""
    for where, line in source.filled_lines():
        labels = _LABEL.findall(line)
        metadata = {"label": labels[0] if len(labels) == 1 else labels} if labels else {}
        yield Row(where, _LABEL.sub("", line).strip(), None, metadata)


FORMATS = {
    "lines": Format(texts=_lines),
    "csv": Format((".csv",), cells=delimited.read),
    "tsv": Format((".tsv", ".tab"), cells=delimited.read),
    "xlsx": Format((".xlsx", ".xlsm"), cells=workbooks.read),
    "parquet": Format((".parquet",), records=parquet.read),
    "jsonl": Format((".jsonl", ".ndjson"), r'\{\s*"[^\n]*"\s*:', records=json_values.read),
    "json": Format((".json",), r'\[\s*(\{\s*"|"[^\n]*"\s*(,\s*"|\]\s*\Z))', records=json_values.read),
    "wiki": Format((), r"<doc id=", wiki.read),
    "conllu": Format((".conllu",), r"(#.*\n+)*1(-\d+)?(\t[^\t\n]+){5}\t(\d+|_)(\t[^\t\n]+){3}\n", sentences.conllu),
    "wacky": Format((".vert", ".vrt"), r"(<[^\t\n]*>\n+)*<s( [^\t\n]*)?>\n.*\t", sentences.wacky),
    "document": Format((*documents.MARKDOWN, *documents.HTML), documents.HTML_OPENING, documents.read),
    "fasttext": Format((), r".*(?<!\S)__label__\S", _labelled_lines),
    "mbox": Format((".mbox", ".mbx"), mail.SEPARATOR + r".*\n[\w-]+:", mail.read),
    "eml": Format((".eml",), _HEADERS, mail.read),
}

# These formats have no reader. They are recognised only to be refused, since their lines are not texts.
_UNREAD = {
    "YAML": Format((".yaml", ".yml"), r"%YAML|--- *\n(- )?[\w-]+:\s"),
    "XML": Format((".xml", ".rss", ".atom", ".svg", ".xlf", ".xliff", ".tmx"), r"<\?xml\b"),
    "TOML": Format((".toml",)),
    "an INI file": Format((".ini", ".cfg")),
    "SQL": Format((".sql",), r"(--\n)?-- (PostgreSQL database|MySQL|MariaDB) dump"),
    "RTF": Format((".rtf",), r"\{\\rtf"),
    "a calendar or an address book": Format((".ics", ".vcf"), r"BEGIN:V(CALENDAR|CARD)"),
    "a file of subtitles": Format((".srt", ".vtt"), r"WEBVTT"),
    "a gettext catalogue": Format((".po", ".pot")),
    "BibTeX": Format((".bib",)),
    "ARFF": Format((".arff",)),
    "CSS": Format((".css",)),
    "JavaScript": Format((".js", ".mjs")),
}


class NotTextError(InputError):
    """A file holds neither texts nor a table. In a folder, it is skipped for this `reason`."""

    def __init__(self, source: Source, reason: str, remedy: str = "") -> None:
        super().__init__(f"{source.name} is {reason}{remedy}")
        self.reason = reason


def format_of(source: Source) -> Format:
    """The format that the user named, else the one that the extension or the content shows."""
    if named := source.options.format:
        if named.lower() not in FORMATS:
            raise InputError(f"--format {named!r} is unknown; use one of {', '.join(FORMATS)}")
        if named.lower() != "document" or not source.is_binary:
            return FORMATS[named.lower()]
        raise NotTextError(source, "not a text file", "; save it as Markdown, HTML or text")
    if source.head.startswith(b"PK\3\4") and (source.suffix in FORMATS["xlsx"].suffixes or b"xl/" in source.head):
        return FORMATS["xlsx"]
    if source.head.startswith(b"PAR1\x15"):
        return FORMATS["parquet"]
    if source.is_binary:
        raise NotTextError(source, "not a text file", "; unpack it, save it as CSV or .xlsx, or name its --encoding")
    if known := _recognised(source, FORMATS):
        return FORMATS[known]
    if unread := _recognised(source, _UNREAD) or ("XML" if _is_undeclared_xml(source) else None):
        raise NotTextError(source, f"{unread}; convert it to CSV or JSON, or take its lines with --format lines")
    return FORMATS["lines"]


def _is_undeclared_xml(source: Source) -> bool:
    """Whether a file with no extension starts with nested elements, and its opening is one well-formed document."""
    if source.suffix or not re.match(r"<\w[^<>]*>\s*<\w", source.opening):
        return False
    try:
        expat.ParserCreate().Parse(source.opening, len(source.head) <= OPENING_BYTES)
    except expat.ExpatError:
        return False
    return True


def _recognised(source: Source, formats: dict[str, Format]) -> str | None:
    by_suffix = (name for name, each in formats.items() if source.suffix in each.suffixes)
    by_content = (name for name, each in formats.items() if each.opening and re.match(each.opening, source.opening))
    return next(by_suffix, None) or next(by_content, None)
