"""Connections to Postgres."""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar, cast

import psycopg
from pgvector.psycopg import register_vector
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.json import JsonbBinaryDumper

from nearsay.errors import InputError, UnavailableError
from nearsay.forks import renew_after_fork
from nearsay.store.transaction import BinaryParameter, ParameterDumper, Transaction, first_line, translated_errors

if TYPE_CHECKING:
    from sqlalchemy import Engine

T = TypeVar("T")

# pgvector may be installed in any schema, and moved at any time.
_SETTINGS = """
    SELECT set_config('search_path', concat_ws(', ', 'nearsay', (
               SELECT nullif(extnamespace::regnamespace::text, 'nearsay') FROM pg_extension WHERE extname = 'vector'
           ), 'pg_temp'), {local}),
           set_config('jit', 'off', {local}), set_config('TimeZone', 'UTC', {local})
"""
_FOR_TRANSACTION = _SETTINGS.format(local="true")
_FOR_SESSION = _SETTINGS.format(local="false") + "; SET default_transaction_isolation = 'read committed'"
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
# The first few transactions each open a connection, since a short program would spend longer importing SQLAlchemy.
_UNPOOLED_USES = 6
_CACHE_ENTRIES = 24  # a memory budget


def connect(url: str, named: str = "NEARSAY_DATABASE_URL") -> psycopg.Connection[Any]:
    """Open an autocommit connection. Errors cite `named`, the setting that gave the URL, and never the URL itself."""
    # libpq would take part of such a password for the host or the port, and quote it in its error.
    if re.match(r"[\w+]+://([^/@]*:[^@]*/[^@?]*|[^/@]*@[^/?]*)@", url):
        raise InputError(f"{named} has / or @ in its password or database; write them as %2F and %40")
    try:
        options: dict[str, Any] = conninfo_to_dict(re.sub(r"^(postgres(?:ql)?)\+\w+:", r"\1:", url))
    except psycopg.Error:
        raise InputError(f"{named} is not a Postgres URL; write postgresql://user:password@host/database") from None
    options = {"connect_timeout": 10, "application_name": "nearsay", **options, "client_encoding": "UTF8"}
    try:
        return psycopg.connect(autocommit=True, **options)
    except psycopg.Error as error:
        raise UnavailableError(f"cannot reach the database ({first_line(error)}); check {named}") from None


class _ThroughPooler(Transaction):
    """Autocommit behind a pooler, whose sessions keep no settings. Each statement gets a transaction that sets them."""

    # If this process is frozen before it commits, Postgres frees its locks.
    _begin = f"{_BEGIN}; SET LOCAL idle_in_transaction_session_timeout = '10s'"

    def run(self, sql: str, /, **parameters: object) -> int:
        with _transaction(self.connection, self._begin):
            return super().run(sql, **parameters)

    def rows(self, kind: type[T], sql: str, /, **parameters: object) -> list[T]:
        with _transaction(self.connection, self._begin):
            return super().rows(kind, sql, **parameters)

    def _tuples(self, sql: str, parameters: Mapping[str, object], *kinds: type) -> list[Any]:
        with _transaction(self.connection, self._begin):
            return super()._tuples(sql, parameters, *kinds)


class Database:
    """A source of transactions that is safe across threads and forks."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._uses = count()
        self._engine: Engine | None = None
        self._lock = threading.RLock()
        self._cache: OrderedDict[Hashable, object] = OrderedDict()
        renew_after_fork(self)

    def after_fork(self) -> None:
        """Drop the cache, whose values have locks of their own, and the connections, which belong to the parent."""
        self._lock, self._cache = threading.RLock(), OrderedDict()
        self._engine = None

    @property
    def engine(self) -> "Engine":
        from sqlalchemy import create_engine

        with self._lock:
            if self._engine is None:
                self._engine = create_engine(
                    "postgresql+psycopg://",
                    creator=self._connect,
                    isolation_level="AUTOCOMMIT",
                    use_native_hstore=False,
                    pool_pre_ping=True,
                    pool_size=16,
                    max_overflow=16,
                    pool_use_lifo=True,
                )
            return self._engine

    def transaction(self) -> AbstractContextManager[Transaction]:
        """Commits if the block ends without an exception."""
        return self._within(_BEGIN)

    def snapshot(self) -> AbstractContextManager[Transaction]:
        """Begin a read-only transaction that sees one state of the database. It has no idle timeout."""
        return self._within(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
        )

    @contextmanager
    def autocommit(self) -> Iterator[Transaction]:
        """Each statement is its own transaction, so a frozen caller holds no lock."""
        with translated_errors(), self._connection() as connection:
            yield _ThroughPooler(connection) if connection.prepare_threshold is None else Transaction(connection)

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the immutable value under `key` in an LRU cache, calling `make` if it is missing."""
        with self._lock:
            if key in self._cache:
                self._cache.move_to_end(key)
                return cast(T, self._cache[key])
        made = make()
        with self._lock:
            made = cast(T, self._cache.setdefault(key, made))
            if len(self._cache) > _CACHE_ENTRIES:
                self._cache.popitem(last=False)
        return made

    def close(self) -> None:
        """Close idle connections. The next transaction opens new ones."""
        if self._engine is not None:
            self.engine.dispose()

    @contextmanager
    def _within(self, begin: str) -> Iterator[Transaction]:
        with translated_errors(), self._connection() as connection, _transaction(connection, begin):
            yield Transaction(connection)

    @contextmanager
    def _connection(self) -> Iterator[psycopg.Connection[Any]]:
        if self._engine is None and next(self._uses) < _UNPOOLED_USES:
            with closing(self._connect()) as connection:
                yield connection
            return
        from sqlalchemy.exc import DBAPIError, TimeoutError

        try:
            lent = self.engine.raw_connection()
        except (DBAPIError, TimeoutError) as error:
            raise UnavailableError(f"no database connection is free ({type(error).__name__}); try again") from None
        connection = cast("psycopg.Connection[Any]", lent.driver_connection)
        try:
            yield connection
        finally:
            if connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                lent.invalidate()
            lent.close()

    def _connect(self) -> psycopg.Connection[Any]:
        connection = connect(self._url)
        connection.adapters.register_dumper(dict, JsonbBinaryDumper)
        connection.adapters.register_dumper(BinaryParameter, ParameterDumper)
        with translated_errors():
            # A pooler makes up the process id that it announces. Its sessions pass from client to client, so nothing
            # may be left in them: no setting, and no prepared statement.
            if Transaction(connection).value(int, "SELECT pg_backend_pid()") == connection.info.backend_pid:
                connection.execute(_FOR_SESSION)
            else:
                connection.prepare_threshold = None
            with _transaction(connection, _BEGIN):
                _register_vectors(connection)
        return connection


def find_pgvector(tx: Transaction) -> None:
    """Set the search path and register the vector types again, since this transaction may have installed pgvector."""
    tx.run(_FOR_TRANSACTION)
    _register_vectors(tx.connection)


def _register_vectors(connection: psycopg.Connection[Any]) -> None:
    # A new database has no vector type until its first migration, which calls this again.
    if Transaction(connection).value(bool, "SELECT to_regtype('vector') IS NOT NULL"):
        register_vector(connection)


@contextmanager
def _transaction(connection: psycopg.Connection[Any], begin: str) -> Iterator[None]:
    try:
        connection.execute(f"{begin}; {_FOR_TRANSACTION}", prepare=False)
        yield
    except BaseException:
        with suppress(psycopg.Error):
            connection.rollback()
        raise
    connection.commit()
