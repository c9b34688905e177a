"""Whether a database holds the schema that this code needs, and migrating it there."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib import util
from pathlib import Path

import psycopg

from nearsay.errors import UnavailableError
from nearsay.store.database import Database, find_pgvector
from nearsay.store.transaction import Transaction, first_line, translated_errors

# Neither Alembic nor the revisions are imported just to learn that there is nothing to do.
_MIGRATIONS = Path(next(iter(util.find_spec("nearsay_migrations").submodule_search_locations)))  # type: ignore[union-attr, arg-type]
HEAD = max(path.name[:4] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
# The routines are out of date when one of these changes: their own files, or the modules whose constants they use.
_ROUTINE_SOURCES = (
    "routines/*.*",
    "analysis/*.*",
    "algorithms/*.py",
    "indexes/tables.py",
    "jobs/kinds.py",
    "limits.py",
)
_OLDEST_POSTGRES = 150000
_OLDEST_PGVECTOR = (0, 8)
_MIGRATION_LOCK = 0x6E656172736179  # "nearsay"
_MISSING_USAGE = """
    SELECT format('GRANT USAGE ON SCHEMA %s TO %I', extnamespace::regnamespace, current_user)
    FROM pg_extension WHERE extname = 'vector' AND NOT has_schema_privilege(extnamespace, 'USAGE')
"""
_SEQUENCES = "SELECT oid::bigint FROM pg_class WHERE relkind = 'S' AND relnamespace = 'nearsay'::regnamespace"
# Under wal_level = minimal, a sequence that is created and used in one transaction does not log its next 32 values,
# so after a crash before the next checkpoint it would hand them out again. Calling setval makes it log them.
_LOG_NEW_SEQUENCES = f"""
    SELECT setval(oid::regclass, pg_sequence_last_value(oid::regclass)) FROM ({_SEQUENCES}) AS every
    WHERE oid <> ALL(%(older)s::bigint[])
"""


def revision(tx: Transaction) -> str | None:
    """Return the schema's Alembic revision, or None for a database that nearsay has never used."""
    if not tx.value(bool, "SELECT to_regclass('nearsay.alembic_version') IS NOT NULL"):
        return None
    found = tx.optional(str, "SELECT version_num FROM nearsay.alembic_version")
    if found is not None and found > HEAD:
        raise UnavailableError(
            f"the database's schema (revision {found}) is newer than this nearsay knows ({HEAD}); upgrade nearsay"
        )
    return found


def is_current(tx: Transaction) -> bool:
    return revision(tx) == HEAD and tx.optional(str, "SELECT digest FROM nearsay.routines") == _installation(tx)


def migrate(db: Database, install: Callable[[Transaction], None], *, always: bool = True) -> None:
    """Bring the tables to HEAD, then `install` the routines and built-in data, all in one transaction.

    With `always=False`, do nothing if the schema is current, as when another process has just migrated it.
    """
    from alembic import command
    from alembic.config import Config

    with translated_errors(), db.engine.connect() as connection:
        connection.execution_options(isolation_level="READ COMMITTED")
        with connection.begin():
            driver = connection.connection.driver_connection
            assert driver is not None
            tx = Transaction(driver)
            tx.run(f"SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            tx.run("SET LOCAL lock_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = 0")
            if always or not is_current(tx):
                revision(tx)
                _prepare(tx)
                older = tx.column(int, _SEQUENCES)
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
                command.upgrade(config, HEAD)
                install(tx)
                tx.run(_LOG_NEW_SEQUENCES, older=older)
                tx.run("DELETE FROM routines")
                tx.run("INSERT INTO routines VALUES (%(digest)s)", digest=_installation(tx))
    # Connections opened before the extension existed lack its schema in their search path.
    db.close()


def _installation(tx: Transaction) -> str:
    """Identify the routines by their sources and by pgvector's schema, which they keep in their search path."""
    home = tx.optional(str, "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'")
    return f"{_routines_digest()} {home}"


@cache
def _routines_digest() -> str:
    package = Path(__file__).parents[1]
    sources = sorted(path for pattern in _ROUTINE_SOURCES for path in package.glob(pattern))
    # Git on Windows may change the line ends, and a client there must still agree with the servers.
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources).replace(b"\r\n", b"\n")).hexdigest()


def _prepare(tx: Transaction) -> None:
    if tx.connection.info.server_version < _OLDEST_POSTGRES:
        raise UnavailableError(f"the server is Postgres {tx.value(str, 'SHOW server_version')}; use 15 or later")
    if (encoding := tx.value(str, "SHOW server_encoding")) != "UTF8":
        raise UnavailableError(f"the database's encoding is {encoding}; create one with ENCODING 'UTF8'")
    # IF NOT EXISTS would still ask for the right to create.
    if not tx.value(bool, "SELECT to_regnamespace('nearsay') IS NOT NULL"):
        tx.run("CREATE SCHEMA nearsay")
    installed = "SELECT extversion FROM pg_extension WHERE extname = 'vector'"
    if tx.optional(str, installed) is None:
        # In public, so that users' own queries find its operators.
        home = "public" if tx.value(bool, "SELECT to_regnamespace('public') IS NOT NULL") else "nearsay"
        try:
            tx.run(f"CREATE EXTENSION vector SCHEMA {home}")
        except psycopg.Error as error:
            raise UnavailableError(
                f"the database lacks pgvector ({first_line(error)}); install it on the server, "
                "then have a superuser run CREATE EXTENSION vector"
            ) from None
    version = tx.value(str, installed)
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise UnavailableError(f"pgvector is {version}; install 0.8 or later and run ALTER EXTENSION vector UPDATE")
    if grant := tx.optional(str, _MISSING_USAGE):
        raise UnavailableError(f"nearsay's role may not use the schema that holds pgvector; have its owner run {grant}")
    find_pgvector(tx)
