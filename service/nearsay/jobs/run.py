"""Running one step on a worker: claim, call, and commit under the lease."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from psycopg.errors import LockNotAvailable
from pydantic import JsonValue

from nearsay.errors import NearsayError, UnavailableError
from nearsay.jobs import dispatch, kinds
from nearsay.jobs.lease import Lease, LeaseLost
from nearsay.jobs.registry import find_step
from nearsay.jobs.step import Postponed, Step
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)
log = logging.getLogger("nearsay.jobs")

_LONGEST_PAUSE = 15  # a limit on the seconds for which a step that met a lock is postponed


@dataclass(frozen=True)
class Claim:
    """A step that this worker has claimed. A job's first step has no `name`, and is given the job's arguments."""

    job_id: int
    stage: int
    name: str | None
    arguments: dict[str, JsonValue]
    attempts: int
    kind: str


def run_step(service: Service, step_id: int, worker: str) -> None:
    db, seconds = service.db, service.settings.lease_seconds
    with db.autocommit() as tx:
        claim = tx.first(Claim, SQL.claim, step=step_id, worker=worker, seconds=seconds)
    if claim is None:
        return
    key = {"step": step_id, "attempt": claim.attempts}
    context = {"job": claim.job_id, "kind": claim.kind, **key}
    name, started = claim.name or "start", time.monotonic()
    try:
        with (
            _giving_way_to_locks(claim.attempts),
            Lease(db, claim.job_id, step_id, claim.attempts, seconds) as lease,
            ExitStack() as stack,
        ):
            step = Step(db, lease, claim.job_id, claim.stage, stack)
            _call(step, claim)
            lease.require(step.tx.value(bool, SQL.finish, job=step.job, result=step.result, **key))
        log.info("%s done in %.2f s", name, time.monotonic() - started, extra=context)
    except LeaseLost:
        log.info("%s was stopped", name, extra=context)
    except Postponed as pause:
        with db.autocommit() as tx:
            tx.run(SQL.postpone, seconds=pause.seconds, reason=str(pause), **key)
    except Exception as error:
        expected = isinstance(error, NearsayError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        log.warning("%s failed: %s", name, cause, exc_info=not expected, extra=context)
        final = expected and not isinstance(error, UnavailableError)
        with db.autocommit() as tx:
            tx.run(SQL.fail, cause=_one_line(cause), final=final, **key)
        dispatch.clear_stopped(db)
    dispatch.send_ready(db, service.broker_url)


@contextmanager
def _giving_way_to_locks(attempts: int) -> Iterator[None]:
    """Postpone a step that times out on a lock, which may be held for hours, so the worker can run other jobs."""
    try:
        yield
    except UnavailableError as error:
        if not isinstance(error.__cause__, LockNotAvailable):
            raise
        raise Postponed(min(attempts, _LONGEST_PAUSE), "waiting for a lock that another transaction holds") from None


def _call(step: Step, claim: Claim) -> None:
    # Importing a kind's module registers its steps.
    module = kinds.module_of(claim.kind)
    if claim.name is None:
        arguments = kinds.parsed(claim.kind, claim.arguments)
        arguments.check(step.tx)
        module.start(step, arguments)
    else:
        find_step(claim.name).run(step, claim.arguments)


def _one_line(cause: str) -> str:
    return " ".join(cause.encode(errors="replace").decode().replace("\0", " ").split())[:2000]
