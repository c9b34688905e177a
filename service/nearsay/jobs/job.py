"""A handle on a job."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from nearsay.errors import ConflictError, InputError, JobError, NotFoundError, UnavailableError
from nearsay.jobs import dispatch
from nearsay.service import Service, log
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]

# `wait` gives up once the database has been unreachable for this long.
_OUTAGE_SECONDS = 60
# When no worker has been alive for this long, `wait` starts the embedded ones or warns.
_GRACE_SECONDS = 3


@dataclass(frozen=True)
class JobStatus:
    """`state` is queued, running, succeeded, failed or cancelled. `progress` is that of the current `step`."""

    id: int
    kind: str
    arguments: dict[str, Any]
    state: str
    step: str | None
    progress: float
    attempts: int
    note: str | None
    result: dict[str, Any] | None
    error: str | None
    parent: int | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Job:
    def __init__(self, service: Service, id: int) -> None:
        self.id = id
        self._service = service

    def __repr__(self) -> str:
        return f"Job({self.id})"

    def status(self) -> JobStatus:
        with self._service.db.autocommit() as tx:
            return _status(tx, self.id)

    def wait(
        self, timeout: float | None = None, on_progress: Callable[[JobStatus], None] | None = None
    ) -> dict[str, Any]:
        """Wait for the job and the index refreshes that it starts, and return its result.

        Raises JobError if one fails or is cancelled, and TimeoutError after `timeout` seconds. The job then goes on.
        """
        # `answered` is when the database last answered, and `attended` when the queues last had their workers.
        started = answered = attended = time.monotonic()
        warned: set[str] = set()
        while True:
            now = time.monotonic()
            if answered != started:
                self._service.check_not_stopped()
            try:
                with self._service.db.snapshot() as tx:
                    shown = _status(tx, tx.optional(int, SQL.to_show, job=self.id) or self.id)
                    unattended = tx.value(bool, SQL.unattended)
                    broken = tx.optional(str, SQL.broken_worker) if unattended else None
            except UnavailableError:
                if now - answered > _OUTAGE_SECONDS or answered == started:
                    raise
            else:
                answered = time.monotonic()
                if shown.state == "succeeded":
                    return shown.result or {}
                if shown.finished_at:
                    raise JobError(self._ending(shown))
                if on_progress:
                    on_progress(shown)
                if not unattended:
                    attended = now
                elif now - attended > _GRACE_SECONDS:
                    attended = now
                    self._service.start_workers()
                    if broken and broken not in warned:
                        log.warning("%s, so job %s waits; %s", broken, self.id, self._worker_remedy())
                        warned.add(broken)
                    elif not warned and (not self._service.embedded or now - started > 20):
                        log.warning("no worker is alive to run job %s; %s", self.id, self._worker_remedy())
                        warned.add("none alive")
            if timeout is not None and now - started >= timeout:
                raise TimeoutError(f"job {self.id} has not ended after {timeout:g} s; it goes on")
            time.sleep(min(0.02 + (now - started) / 20, 0.3))

    def cancel(self) -> JobStatus:
        """Stop the job and delete whatever it had half made."""
        with self._service.db.autocommit() as tx:
            if not tx.optional(bool, SQL.cancel, job=self.id) and (state := _status(tx, self.id).state) != "cancelled":
                raise ConflictError(f"job {self.id} has already {state}, so there is nothing to cancel")
        dispatch.clear_stopped(self._service.db)
        return self.status()

    def retry(self) -> "Job":
        """Run a failed or cancelled job again from its start, under the same id."""
        dispatch.clear_stopped(self._service.db)
        with self._service.db.transaction() as tx:
            if not tx.run(SQL.requeue, job=self.id):
                state = _status(tx, self.id).state
                raise ConflictError(f"job {self.id} is {state}; only a failed or cancelled job can be retried")
            tx.run(SQL.restart.format(job=int(self.id)))
        dispatch.wake(self._service)
        return self

    def _ending(self, ended: JobStatus) -> str:
        outcome = "was cancelled" if ended.state == "cancelled" else f"failed: {ended.error}"
        whose = "" if ended.id == self.id else f", which job {self.id} started,"
        return f"job {ended.id} ({ended.kind}){whose} {outcome}"

    def _worker_remedy(self) -> str:
        if embedded := self._service.embedded:
            return f"see {embedded.log('worker')}"
        return "start one with `nearsay worker`. Still waiting"


class Jobs:
    """`client.jobs`."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def get(self, id: int) -> Job:
        job = Job(self._service, id)
        job.status()
        return job

    def list(self, *, state: str | None = None, limit: int = 50, before: int | None = None) -> list[JobStatus]:
        """List jobs, newest first. For the next page, give the last id of this one as `before`."""
        if state not in (None, *get_args(State)):
            raise InputError(f"{state!r} is not a job's state; choose from {', '.join(get_args(State))}")
        with self._service.db.autocommit() as tx:
            return tx.rows(JobStatus, SQL.list, state=state, limit=limit, before=before)


def _status(tx: Transaction, job: int) -> JobStatus:
    if status := tx.first(JobStatus, SQL.status, job=job):
        return status
    raise NotFoundError(f"there is no job {job}; `nearsay jobs list` shows them")
