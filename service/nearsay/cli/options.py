"""Options that several commands share, and the client that they call."""

from functools import cache
from json import loads
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from nearsay.errors import InputError

if TYPE_CHECKING:
    from nearsay.client import Client
    from nearsay.service import Service

_READING = "Reading files"

Name = Annotated[str, Argument(metavar="NAME")]
Version = Annotated[str, Argument(metavar="NAME[@VERSION]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Detach = Annotated[bool, Option("--detach", help="Print the job's id instead of waiting for it.")]
K1 = Annotated[float, Option("--k1", help="BM25's k1, for sts and sts-query.")]
B = Annotated[float, Option("--b", help="BM25's b, for sts and sts-query.")]
Where = Annotated[str | None, Option(metavar="JSON", help='A filter on metadata: {"lang": "en"}.')]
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
DateOrder = Annotated[str | None, Option(help="dmy or mdy, for 01/02/2025.", rich_help_panel=_READING)]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , for 1,500.", rich_help_panel=_READING)]
Header = Annotated[bool | None, Option(help="Whether the first row names the columns.", rich_help_panel=_READING)]
TextColumn = Annotated[
    list[str] | None,
    Option(help="The column with the text; repeat to join several.", rich_help_panel=_READING),
]
IdColumn = Annotated[str | None, Option(help="By default, one called id.", rich_help_panel=_READING)]
Columns = Annotated[
    str | None, Option(help="Names or numbers of the columns to read, with commas.", rich_help_panel=_READING)
]


def group(help: str) -> Typer:
    return Typer(help=help, no_args_is_help=True)


def parsed_filter(where: str | None) -> Any:
    try:
        return None if where is None else loads(where)
    except (ValueError, RecursionError) as error:
        raise InputError(f"""--where is not JSON ({error}); write it like '{{"lang": "en"}}'""") from None


def column_list(columns: str | None) -> list[str]:
    return [column.strip() for column in columns.split(",")] if columns else []


@cache
def service(*, pooled: bool = True) -> "Service":
    """A command that makes one query starts faster without a pool of connections."""
    from nearsay.client import open_service
    from nearsay.settings import Settings

    return open_service(Settings.from_environment(), pooled=pooled)


def client(*, pooled: bool = True) -> "Client":
    from nearsay.client import client_of

    return client_of(service(pooled=pooled))
