"""Running statements on one connection, and what Postgres's errors mean to a user."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, get_origin
from uuid import uuid4

import psycopg
from psycopg import errors
from psycopg.adapt import Dumper
from psycopg.rows import BaseRowFactory, RowMaker, args_row, class_row

from nearsay.errors import ConflictError, InputError, NotFoundError, UnavailableError

T = TypeVar("T")
K = TypeVar("K")

_PAGE_ROWS = 2_000  # a memory budget


@dataclass(frozen=True)
class BinaryParameter:
    """A value already in Postgres's binary format. Its placeholder needs a cast, as in `%(ids)s::bigint[]`."""

    data: bytes


class ParameterDumper(Dumper):
    format = psycopg.pq.Format.BINARY

    def dump(self, obj: BinaryParameter) -> bytes:
        return obj.data


class Transaction:
    """Parameters are passed by name, and a dict goes as jsonb. Each read names the type that it expects."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection

    def run(self, sql: str, /, **parameters: object) -> int:
        """Execute `sql` and return the number of rows affected. Without parameters, it may hold several statements."""
        return self.connection.execute(sql, parameters or None, prepare=False).rowcount

    def rows(self, kind: type[T], sql: str, /, **parameters: object) -> list[T]:
        """Return the rows as instances of `kind`, whose fields are named like the columns."""
        cursor = self.connection.cursor(binary=True, row_factory=_rows_as(kind))
        return cursor.execute(sql, parameters or None).fetchall()

    def stream(self, kind: type[T], sql: str, /, **parameters: object) -> Iterator[T]:
        """Yield what `rows` returns, fetching a page at a time. The cursor ends with the transaction."""
        name = f"rows_{uuid4().hex}"
        self.run(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", **parameters)
        cursor = self.connection.cursor(binary=True, row_factory=_rows_as(kind))
        while page := cursor.execute(f"FETCH {_PAGE_ROWS} FROM {name}", prepare=False).fetchall():
            yield from page

    def first(self, kind: type[T], sql: str, /, **parameters: object) -> T | None:
        return next(iter(self.rows(kind, sql, **parameters)), None)

    def row(self, kind: type[T], sql: str, /, **parameters: object) -> T:
        """Return the row of a statement that gives exactly one."""
        (found,) = self.rows(kind, sql, **parameters)
        return found

    def column(self, kind: type[T], sql: str, /, **parameters: object) -> list[T]:
        return [value for (value,) in self._tuples(sql, parameters, kind)]

    def optional(self, kind: type[T], sql: str, /, **parameters: object) -> T | None:
        """Return a single value, or None if it is NULL or there is no row."""
        return next(iter(self.column(kind, sql, **parameters)), None)

    def value(self, kind: type[T], sql: str, /, **parameters: object) -> T:
        """Return a single value, which must exist and not be NULL."""
        if (found := self.optional(kind, sql, **parameters)) is None:
            raise TypeError(f"expected {kind.__name__}, and found nothing, from: {sql}")
        return found

    def mapping(self, key: type[K], kind: type[T], sql: str, /, **parameters: object) -> dict[K, T]:
        """Return a dict from the first column to the second."""
        return dict(self._tuples(sql, parameters, key, kind))

    def copy(self, table: str, types: Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
        """Insert rows by binary COPY. `types` maps each column to its type in Postgres."""
        with self.connection.cursor().copy(f"COPY {table} ({', '.join(types)}) FROM STDIN (FORMAT BINARY)") as stream:
            stream.set_types(list(types.values()))
            for row in rows:
                stream.write_row(row)

    def _tuples(self, sql: str, parameters: Mapping[str, object], *kinds: type) -> list[Any]:
        """Fetch the rows, and check their types. The first row is enough, since a column has one type."""
        rows = self.connection.execute(sql, parameters or None, binary=True).fetchall()
        for value, kind in zip(rows[0], kinds, strict=True) if rows else ():
            if value is not None and not isinstance(value, get_origin(kind) or kind):
                raise TypeError(f"expected {kind.__name__}, and found {type(value).__name__}, from: {sql}")
        return rows


def _rows_as(kind: type[T]) -> BaseRowFactory[T]:
    """Columns that come in the order of the fields are passed by position, which takes half as long as by name."""

    def factory(cursor: Any) -> RowMaker[T]:
        result = cursor.pgresult
        names = tuple(result.fname(at).decode() for at in range(result.nfields)) if result else ()
        return (args_row if names == getattr(kind, "__match_args__", None) else class_row)(kind)(cursor)

    return factory


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError:
        raise InputError("the input holds a lone surrogate, which is not text; pass valid Unicode") from None
    except errors.NoDataFound as error:
        raise NotFoundError(first_line(error)) from None
    except errors.ObjectInUse as error:
        raise ConflictError(first_line(error)) from None
    except (errors.DataError, errors.FeatureNotSupported) as error:
        raise InputError(first_line(error)) from None
    except (errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction) as error:
        raise UnavailableError(f"Postgres refused: {first_line(error)}; use a role that may do this") from None
    except (errors.OperationalError, errors.IdleInTransactionSessionTimeout, errors.TransactionTimeout) as error:
        raise UnavailableError(f"Postgres could not finish: {first_line(error)}") from error


def first_line(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error) or type(error).__name__).splitlines()[0]
