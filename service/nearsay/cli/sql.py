"""`nearsay sql`."""

import os
import re
import shutil
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Typer

from nearsay.cli import options as o
from nearsay.cli.output import print_json, print_table, say
from nearsay.errors import InputError

if TYPE_CHECKING:
    import psycopg

app = Typer()

# psycopg must know in advance that a statement is a streaming COPY. Comments and quoted text are ignored in looking.
_NOT_CODE = re.compile(rb"""--[^\n]*|/\*.*?\*/|\b[eE]'(?:\\.|[^'\\])*'|'[^']*'|"[^"]*"|(\$\w*\$).*?\1""", re.DOTALL)
_STREAMING = rb"\s*COPY\b[^;]*\b(?:(?P<out>TO\s+STDOUT)|FROM\s+STDIN)\b[^;]*"
_COPY = re.compile(_STREAMING + rb"[;\s]*", re.IGNORECASE)
_ANY_COPY = re.compile(rb"(?:^|;)" + _STREAMING, re.IGNORECASE)


@app.command()
def sql(statement: Annotated[str | None, Argument(metavar="[STATEMENT]")] = None, json: o.Json = False) -> None:
    """Run SQL in nearsay's database: a statement, standard input, or else psql."""
    import psycopg

    from nearsay.store.database import connect
    from nearsay.store.transaction import first_line

    service = o.service()
    service.connect()
    with connect(service.database_url) as connection:
        if statement is None and sys.stdin.isatty():
            program = service.embedded.program("psql") if service.embedded else shutil.which("psql")
            if program is None:
                raise InputError("psql is not installed; install it, or give a statement")
            # A password on the command line would show in the list of processes.
            password = {"PGPASSWORD": connection.info.password} if connection.info.password else {}
            os.execve(program, [str(program), connection.info.dsn], {**os.environ, **password})
        script = (sys.stdin.read() if statement is None else statement).encode(errors="replace")
        code = _NOT_CODE.sub(b" ", script)
        try:
            if copy := _COPY.fullmatch(code):
                return _copy(connection, script, to_output=bool(copy["out"]), has_input=statement is not None)
            if _ANY_COPY.search(code):
                raise InputError("COPY with STDOUT or STDIN must be the only statement; give it by itself")
            cursor = connection.execute(script)
        except psycopg.Error as error:
            raise InputError(first_line(error)) from None
        cursor.set_result(-1)
        names = [column.name for column in cursor.description or ()]
        rows = cursor.fetchall() if names else []
    if json:
        keys = _distinct(names)
        print_json([dict(zip(keys, row, strict=True)) for row in rows])
    elif names:
        print_table(names, rows)
    else:
        say(cursor.statusmessage or "")
    return None


def _distinct(names: list[str]) -> list[str]:
    """Number the columns that share a name, since a JSON object would keep only the last. The last keeps the name."""
    return [
        f"{name} ({names[:at].count(name) + 1})" if name in names[at + 1 :] else name for at, name in enumerate(names)
    ]


def _copy(connection: "psycopg.Connection[Any]", statement: bytes, *, to_output: bool, has_input: bool) -> None:
    """Run a COPY to standard output or from standard input. The bytes pass unchanged, as in psql."""
    if not to_output and not has_input:
        raise InputError("COPY FROM STDIN reads its rows from standard input; give the statement as an argument")
    cursor = connection.cursor()
    with cursor.copy(statement) as stream:
        if to_output:
            sys.stdout.buffer.writelines(stream)
        else:
            while data := sys.stdin.buffer.read(2**16):
                stream.write(data)
    if not to_output:
        say(f"COPY {cursor.rowcount}")
