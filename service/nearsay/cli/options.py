"""Options that several commands share, and the client that they call."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, wraps
from json import loads
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from nearsay.errors import InputError
from nearsay.readers.rows import FileOptions, Row, readable

if TYPE_CHECKING:
    from nearsay.client import Client
    from nearsay.service import Service

_READING = "Reading files"

Name = Annotated[str, Argument(metavar="NAME")]
Version = Annotated[str, Argument(metavar="NAME[@VERSION]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Detach = Annotated[bool, Option("--detach", help="Print the job's id instead of waiting for it.")]
K1 = Annotated[float, Option("--k1", help="BM25's k1, for sts, sts-query and relevance.")]
B = Annotated[float, Option("--b", help="BM25's b, for sts, sts-query and relevance.")]
Where = Annotated[str | None, Option(metavar="JSON", help='A filter on metadata: {"lang": "en"}.')]
Stats = Annotated[str | None, Option(metavar="texts|space|index", help="Whose word counts give idf.")]
Correct = Annotated[bool, Option(help="Correct typos from the index's words.")]
Index = Annotated[str, Argument(metavar="INDEX")]
Keep = Annotated[int, Option(help="How many of the newest versions to keep.")]
OutputFile = Annotated[
    str | None,
    Option("--output", metavar="FILE", help="Write .csv, .jsonl, .parquet or .xlsx; - is standard output."),
]

Format = Annotated[str | None, Option("--format", help="By default, worked out.", rich_help_panel=_READING)]
Encoding = Annotated[str | None, Option(help="Such as cp1251.", rich_help_panel=_READING)]
Delimiter = Annotated[str | None, Option(help="Such as ';'.", rich_help_panel=_READING)]
Header = Annotated[bool | None, Option(help="Whether the first row names the columns.", rich_help_panel=_READING)]
Sheet = Annotated[str | None, Option(help="A workbook's sheet, or a JSON object's list.", rich_help_panel=_READING)]


@dataclass(frozen=True)
class PairFile:
    """The options that say how to read a file of pairs, or of queries with their relevant ids."""

    columns: Annotated[
        str | None, Option(help="Names or numbers of the columns to read, with commas.", rich_help_panel=_READING)
    ] = None
    format: Format = None
    encoding: Encoding = None
    delimiter: Delimiter = None
    header: Header = None
    sheet: Sheet = None

    @property
    def column_list(self) -> list[str]:
        return [column.strip() for column in self.columns.split(",")] if self.columns else []

    @property
    def options(self) -> FileOptions:
        return FileOptions(self.format, self.encoding, self.delimiter, header=self.header, sheet=self.sheet)


@dataclass(frozen=True)
class TextFile:
    """The options that say how to read a file of texts."""

    text_column: Annotated[
        list[str] | None, Option(help="The column with the text; repeat to join several.", rich_help_panel=_READING)
    ] = None
    id_column: Annotated[str | None, Option(help="By default, one called id.", rich_help_panel=_READING)] = None
    format: Format = None
    encoding: Encoding = None
    delimiter: Delimiter = None
    date_order: Annotated[str | None, Option(help="dmy or mdy, for 01/02/2025.", rich_help_panel=_READING)] = None
    decimal: Annotated[str | None, Option(help="The decimal mark, . or , for 1,500.", rich_help_panel=_READING)] = None
    header: Header = None
    sheet: Sheet = None

    @property
    def options(self) -> FileOptions:
        return FileOptions(**{field.name: getattr(self, field.name) for field in fields(FileOptions)})

    def rows(self, path: str) -> Iterator[Row]:
        from nearsay.readers.texts import read_texts

        columns = self.text_column or []
        return readable(read_texts([path], text_columns=columns, id_column=self.id_column, options=self.options))


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter. Typer is shown each of its fields instead."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}

    @wraps(command)
    def gathering(**given: object) -> None:
        made = {name: kind(*(given.pop(field.name) for field in fields(kind))) for name, kind in groups.items()}
        command(**given, **made)

    shown = [
        each.replace(kind=each.KEYWORD_ONLY)
        for name, parameter in own.items()
        for each in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    vars(gathering)["__signature__"] = inspect.Signature(shown)
    gathering.__annotations__ = {each.name: each.annotation for each in shown}
    return gathering


def group(help: str) -> Typer:
    return Typer(help=help, no_args_is_help=True)


def parsed_filter(where: str | None) -> Any:
    try:
        return None if where is None else loads(where)
    except (ValueError, RecursionError) as error:
        raise InputError(f"""--where is not JSON ({error}); write it like '{{"lang": "en"}}'""") from None


@cache
def service() -> "Service":
    from nearsay.client import open_service
    from nearsay.settings import Settings

    return open_service(Settings.from_environment())


def client() -> "Client":
    from nearsay.client import client_of

    return client_of(service())
