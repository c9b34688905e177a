"""Starting and ending the following of a table: its triggers, and the record of which columns to read."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from psycopg import errors, sql

from nearsay import limits
from nearsay.corpora.revisions import find_corpus
from nearsay.errors import ConflictError, InputError, NotFoundError, UnavailableError
from nearsay.jobs.dispatch import wake
from nearsay.names import checked_name
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# A limit on the wait to create a trigger, since the table's writers queue behind it meanwhile.
_LOCK_SECONDS = 2


@dataclass(frozen=True)
class Table:
    oid: int
    name: str
    is_table: bool


@dataclass(frozen=True)
class Member:
    name: str
    lacks_trigger: bool
    is_owned: bool


def follow(
    tx: Transaction,
    name: str,
    table: str,
    id_column: str | None,
    text_columns: Sequence[str],
    metadata_columns: Sequence[str] | None,
    replace: bool,
) -> None:
    source = _find_table(tx, table)
    columns = tx.mapping(str, bool, SQL.columns, table=source.oid)
    keys = [name for name, is_key in columns.items() if is_key]

    def column(asked: str) -> str:
        for spelling in (asked, *(known for known in columns if known.lower() == asked.lower())):
            if spelling in columns:
                return spelling
        raise InputError(f"table {source.name} has no column {asked!r}; choose from {', '.join(columns)}")

    key = column(id_column) if id_column else next(iter(keys), None)
    if key is None or key not in keys:
        remedy = f"choose from {', '.join(keys)}" if keys else f"give {source.name} a primary key of one column"
        raise InputError(f"the id must be a column that is unique and not null; {remedy}")
    texts = [*map(column, text_columns or ["text"])]
    metadata = [*map(column, metadata_columns or ())]

    tx.run("INSERT INTO corpus (name) VALUES (%(name)s) ON CONFLICT DO NOTHING", name=checked_name(name))
    corpus = find_corpus(tx, name, lock=True)
    if corpus.texts and not replace and tx.optional(int, SQL.source, corpus=corpus.id) != source.oid:
        raise ConflictError(
            f"corpus {name!r} has {corpus.texts:,} texts, which the table's rows would replace; "
            "choose another name, or give --replace"
        )
    unfollow(tx, corpus.id)
    tx.run(SQL.record, corpus=corpus.id, table=source.oid, key=key, texts=texts, metadata=metadata)
    names = {"corpus": sql.SQL(str(corpus.id)), "key": sql.Identifier(key)}
    body = sql.SQL(SQL.trigger_body).format(**names).as_string()
    with _briefly_locking(tx):
        tx.connection.execute(sql.SQL(SQL.install).format(body=body, table=sql.SQL(source.name), **names))
        check_sees_all_rows(tx, source.name)
        for member in tx.rows(Member, SQL.members, corpus=corpus.id):
            if member.lacks_trigger:
                tx.run(SQL.watch.format(table=member.name, corpus=corpus.id))
            if member.is_owned:
                tx.run(SQL.watch_replication.format(table=member.name, corpus=corpus.id))
    tx.run(SQL.record_shape, corpus=corpus.id)


def unfollow(tx: Transaction, corpus: int) -> bool:
    """Stop following, and return whether the corpus was following a table."""
    if not tx.run("DELETE FROM follow WHERE corpus_id = %(corpus)s", corpus=corpus):
        return False
    with _briefly_locking(tx):
        tx.run(SQL.uninstall.format(corpus=int(corpus)))
    return True


def check_not_following(tx: Transaction, name: str) -> None:
    if table := tx.optional(str, SQL.followed_by_name, name=name):
        raise ConflictError(f"corpus {name!r} follows table {table}; change the table, or `nearsay corpus unfollow`")


def check_sees_all_rows(tx: Transaction, table: str) -> None:
    """Refuse a table whose policies may hide rows from nearsay, since hidden rows would look deleted."""
    if role := tx.optional(str, SQL.blinded_role, table=table):
        raise InputError(
            f"row-level security on {table} may hide rows from nearsay's role, so nothing was changed; run "
            f"CREATE POLICY nearsay ON {table} FOR SELECT TO {role} USING (true), with no restrictive policy for "
            f"that role, or ALTER ROLE {role} BYPASSRLS"
        )


def _find_table(tx: Transaction, table: str) -> Table:
    """Look up a table's name with the default search path, as the user's own session would."""
    former_path = tx.value(str, "SHOW search_path")
    tx.run("SET LOCAL search_path TO DEFAULT")
    try:
        found = tx.first(Table, SQL.table, table=table)
    except (errors.SyntaxError, errors.InvalidName):
        raise InputError(f"{table!r} is not a table's name; write it as in SQL, such as public.tickets") from None
    tx.run("SELECT set_config('search_path', %(path)s, true)", path=former_path)
    if found is None and (quoted := tx.optional(str, SQL.in_another_case, table=table)):
        raise NotFoundError(
            f"there is no table {table!r}, since SQL keeps capitals only in quotes; give --table {shlex.quote(quoted)}"
        )
    if found is None:
        raise NotFoundError(
            f"there is no table {table!r} in nearsay's database; for another, use corpus add --from-url"
        )
    if not found.is_table:
        raise InputError(f"{found.name} is not a table, so it cannot be followed; use corpus add --from-url")
    return found


@contextmanager
def _briefly_locking(tx: Transaction) -> Iterator[None]:
    tx.run(f"SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'")
    try:
        yield
    except errors.LockNotAvailable:
        raise ConflictError(
            f"another transaction held a lock on the table for {_LOCK_SECONDS} s, so nothing was changed; "
            "try again when it has ended"
        ) from None


def await_pending_rows(service: Service, name: str, seconds: float) -> None:
    """Wait until a corpus has the changes committed so far to the table that it follows, if it follows one."""
    if not 0 <= seconds <= limits.WAIT_SECONDS:
        raise InputError(f"wait is {seconds}; give 0 to {limits.WAIT_SECONDS} seconds")
    deadline = time.monotonic() + seconds
    with service.db.autocommit() as tx:
        asked = {"corpus": find_corpus(tx, name).id, "until": tx.value(datetime, "SELECT clock_timestamp()")}
    while True:
        with service.db.autocommit() as tx:
            if not tx.value(bool, SQL.has_pending_rows, **asked):
                return
            started = tx.column(int, "SELECT _sync_followed_tables()")
        if started:
            wake(service)
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"corpus {name!r} still lacks rows of its table after {seconds:g} s; see `nearsay status`"
            )
        time.sleep(0.02)
