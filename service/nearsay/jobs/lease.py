"""A step's lease, renewed from a thread so that a long statement or computation keeps it."""

import threading
import time
from contextlib import suppress
from typing import Self

from nearsay.errors import NearsayError
from nearsay.store.database import Database

_RENEW = """
    UPDATE job_step SET lease_until = clock_timestamp() + make_interval(secs => %(seconds)s), progress = %(progress)s
    WHERE id = %(step)s AND attempts = %(attempt)s AND state = 'running'
"""
_PROGRESS_SECONDS = 0.5


class LeaseLost(Exception):
    """The job was stopped, or the step was given to another worker."""


class Lease:
    def __init__(self, db: Database, job: int, step: int, attempt: int, seconds: float) -> None:
        self.holder = f"nearsay job {job} step {step}.{attempt}"
        self._db = db
        self._key = {"step": step, "attempt": attempt, "seconds": seconds}
        self._interval = min(seconds / 5, 2)
        self._progress = 0.0
        self._lost = False
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def report(self, fraction: float) -> None:
        self._progress = min(max(fraction, 0.0), 1.0)
        self.require(not self._lost)

    def require(self, held: bool) -> None:
        if not held:
            raise LeaseLost

    def _renew(self) -> None:
        shown, renewed = 0.0, time.monotonic()
        while not self._ended.wait(min(_PROGRESS_SECONDS, self._interval)) and not self._lost:
            if self._progress != shown or time.monotonic() - renewed >= self._interval:
                shown, renewed = self._progress, time.monotonic()
                # If Postgres is unreachable, the step finds that out from its own queries.
                with suppress(NearsayError), self._db.autocommit() as tx:
                    self._lost = not tx.run(_RENEW, progress=shown, **self._key)
