"""Keeping the broker in step with Postgres, and clearing up after jobs that have ended."""

from contextlib import suppress
from dataclasses import dataclass

from nearsay.errors import InputError, UnavailableError
from nearsay.service import Service, log
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class Expired:
    id: int
    job_id: int
    attempts: int


@dataclass(frozen=True)
class Dispatched:
    steps: list[int]
    queues: list[str]
    has_more: bool


def wake(service: Service) -> None:
    """Send what is ready now, rather than at the next tick."""
    service.start_workers()
    if service.embedded or service.settings.broker_url:
        broker_url = service.broker_url
        try:
            send_ready(service.db, broker_url)
        except (InputError, UnavailableError) as error:
            log.warning("%s. The job is recorded, and starts when a worker finds it", error)


def send_ready(db: Database, broker_url: str) -> bool:
    """Send a message for each step that can run and has none, and return whether more are waiting.

    A second message is harmless, as only one claim wins. Each call is bounded, so as not to hold up a worker's steps.
    """
    from nearsay.store import broker

    with db.autocommit() as tx:
        ready = tx.row(Dispatched, SQL.dispatch, queues=[*broker.QUEUES])
    if ready.steps:
        with broker.sender(broker_url) as sender:
            for step, queue in zip(ready.steps, ready.queues, strict=True):
                sender.send(step, queue)
    return ready.has_more


def send_all_ready(db: Database, broker_url: str) -> None:
    while send_ready(db, broker_url):
        pass


def resend_lost(db: Database, broker_url: str) -> None:
    from nearsay.store import broker

    with broker.sender(broker_url) as sender, db.autocommit() as tx:
        for queue in broker.QUEUES:
            tx.run(SQL.forget_lost, queue=queue, held=sender.length(queue))
    send_ready(db, broker_url)


def reclaim_leases(db: Database) -> None:
    with db.autocommit() as tx:
        for step in tx.rows(Expired, SQL.expired):
            # A frozen worker keeps its transaction open, and its locks would block the next attempt.
            tx.run(SQL.disconnect, holder=f"nearsay job {step.job_id} step {step.id}.{step.attempts}")
            tx.run(SQL.fail_expired, step=step.id, attempt=step.attempts)


def clear_stopped(db: Database) -> None:
    """Delete whatever failed and cancelled jobs had half made."""
    with db.autocommit() as tx:
        jobs = tx.column(int, SQL.stopped_with_workspace)
    for job in jobs:
        # Dropping a table waits for its readers. If that times out, the next tick tries again.
        with suppress(UnavailableError), db.autocommit() as tx:
            tx.run(SQL.disconnect, holder=f"nearsay job {job} step %")
            tx.run(SQL.clear_workspace.format(job=int(job)))


def expire_records(db: Database) -> None:
    with db.autocommit() as tx:
        tx.run(SQL.expire_records)
