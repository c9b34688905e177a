"""Stopping the queries of a caller that has stopped waiting for them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import psycopg

from nearsay.store.transaction import Transaction


class Cancellation:
    """The read-only transactions that are running for one caller."""

    def __init__(self) -> None:
        self.running: set[Transaction] = set()
        # This is held while cancelling, so that a connection that has gone back to the pool is never cancelled.
        self.lock = threading.Lock()

    def cancel(self) -> None:
        """Cancel the running statements. A transaction between two statements is missed, so call this repeatedly."""
        with self.lock:
            for tx in self.running:
                with suppress(psycopg.Error):
                    tx.connection.cancel_safe(timeout=2)


CALLER: ContextVar[Cancellation | None] = ContextVar("caller", default=None)


@contextmanager
def cancellable(tx: Transaction) -> Iterator[None]:
    caller = CALLER.get() or Cancellation()
    with caller.lock:
        caller.running.add(tx)
    try:
        yield
    finally:
        with caller.lock:
            caller.running.remove(tx)
