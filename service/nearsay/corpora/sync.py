"""The job that brings a corpus in step with the table that it follows."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from psycopg import errors, sql

from nearsay.corpora.changes import Changes
from nearsay.corpora.follow import check_sees_all_rows
from nearsay.corpora.upload import parts
from nearsay.errors import InputError
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Postponed, Step
from nearsay.readers.rows import Row, Skipped, checked
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction, first_line

SQL = Statements(__file__)
log = logging.getLogger("nearsay.jobs")

# A limit. Past this many logged changes, the whole table is read, instead of looking each one up.
_MOST_IDS = 200_000
_ROWS_PER_FETCH = 5_000  # a memory budget; a sync of more changes than this also goes to the long queue


class Arguments(JobArguments):
    name: str
    periodic: bool = False


@dataclass(frozen=True)
class Followed:
    """`table` is None once it has been dropped, and `id_type` once its id column has."""

    corpus_id: int
    id_column: str
    query: str
    table: str | None
    id_type: str | None


def start(step: Step, arguments: Arguments) -> None:
    with step.separate_transaction() as tx:
        tx.run("SELECT _notice_unlogged_changes()")
    if step.tx.optional(bool, SQL.is_large, name=arguments.name, many=_ROWS_PER_FETCH):
        step.then(read_table(arguments.name), long=True)
    else:
        read_table.now(step, arguments.name)


@step_named("corpus.read_table")
def read_table(step: Step, name: str) -> None:
    tx = step.tx
    if (follow := tx.first(Followed, SQL.follow, name=name)) is None:
        return
    if follow.table is None or follow.id_type is None:
        gone = "the table" if follow.table is None else f"its column {follow.id_column!r}"
        raise InputError(f"corpus {name!r} follows a table, but {gone} is gone; follow it again, or unfollow")
    _lock_or_give_way(tx, follow.table)
    check_sees_all_rows(tx, follow.table)
    changes = Changes(step, name)
    # The change log is taken before the rows are read, so a change that commits in between is at worst read twice.
    logged = tx.optional(list[str], SQL.take_log, corpus=follow.corpus_id, most=_MOST_IDS)
    try:
        for part in parts(_rows(tx, follow, logged), may_be_empty=True):
            step.progress(0)
            changes.stage(part)
    except errors.UndefinedColumn as error:
        raise InputError(f"corpus {name!r} follows {follow.table}, but {first_line(error)}; follow it again") from None
    if logged is not None:
        logged = tx.column(str, sql.SQL(SQL.spelled).format(type=_escaped(follow.id_type)).as_string(), ids=logged)
    changes.remove_unstaged(logged)
    if removed := changes.apply().removed:
        # Removals are logged, because the record of a sync is kept for only an hour.
        log.info(
            "corpus %s loses %s texts whose rows have left %s", name, removed, follow.table, extra={"job": step.job}
        )


def _lock_or_give_way(tx: Transaction, table: str) -> None:
    """Lock the table so that its columns and policies cannot change, or postpone the step if that must wait."""
    usual = tx.value(str, "SHOW lock_timeout")
    try:
        tx.run(SQL.lock.format(table=table))
    except errors.LockNotAvailable:
        raise Postponed(2, f"waiting for a lock that another transaction holds on {table}") from None
    tx.run("SELECT set_config('lock_timeout', %(usual)s, true)", usual=usual)


def _rows(tx: Transaction, follow: Followed, ids: list[str] | None) -> Iterator[Row | Skipped]:
    key = sql.Identifier("t", follow.id_column)
    chosen = sql.SQL("{} = ANY ({}::text[]::{}[])").format(key, ids, sql.SQL(str(follow.id_type)))
    declare = sql.SQL("DECLARE followed NO SCROLL CURSOR FOR {} WHERE {}")
    tx.connection.execute(declare.format(sql.SQL(follow.query), True if ids is None else chosen))
    while page := tx.connection.execute(f"FETCH {_ROWS_PER_FETCH} FROM followed", prepare=False).fetchall():
        for id, text, metadata in page:
            where = f"{follow.table} id {id[:80]}"
            try:
                yield checked(
                    Row(where, text, id, {key: value for key, value in metadata.items() if value is not None})
                )
            except InputError as error:
                # No user is present to mend a bad row, and it must not hold up all the others.
                yield Skipped(where, str(error).removeprefix(f"{where}: "))
    tx.run("CLOSE followed")


def _escaped(fragment: str) -> sql.SQL:
    return sql.SQL(fragment.replace("%", "%%"))
