"""Polling Postgres for work, so that a lost broker message loses nothing. Many processes may poll at once."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from nearsay.corpora.revisions import forget_removed_texts
from nearsay.errors import NearsayError
from nearsay.forks import hold_during_forks
from nearsay.indexes.retired import drop_retired_indexes
from nearsay.jobs import dispatch
from nearsay.schedules.due import fire_due
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction, translated_errors

SQL = Statements(__file__)
log = logging.getLogger("nearsay.tick")

_HOUSEKEEPING_SECONDS = 50
_RETRY_SECONDS = 1.0

# This is held during the chores, and a fork waits for it. A worker's child must not inherit a lock that a chore took.
_doing_chores = threading.Lock()
hold_during_forks(_doing_chores)


@dataclass(frozen=True)
class PollResult:
    """The chores that a poll found, and the `pause` in seconds until the next poll."""

    pause: float
    has_unsent: bool
    has_unclaimed: bool
    has_expired: bool
    has_abandoned: bool
    has_due: bool

    @property
    def is_leader(self) -> bool:
        """Whether this process is the leader, which `_look` elects and tells to poll more than once a second."""
        return self.pause < 1


class Tick:
    """One process's polling. A worker's keeps jobs going. A beat's, with no `queues`, also starts work that is due.

    The poll is one quick statement, which is also the heartbeat. The chores that it finds are done in another thread.
    """

    def __init__(self, service: Service, queues: Sequence[str] = ()) -> None:
        self._service = service
        self._queues = [*queues]
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._next_housekeeping = 0.0
        self._fault: str | None = None
        self._complaints: dict[str, str] = {}
        # The connection is kept between polls, since the pool's health check would cost another transaction.
        self._held = ExitStack()
        self._tx: Transaction | None = None

    def take(self, fault: str | None = None) -> float:
        """Poll once, and return the seconds until the next tick. `fault` is why this worker can run nothing."""
        with self._attempt("look"), self._connection() as tx:
            statement = SQL.as_worker if self._queues else SQL.as_beat
            look = tx.row(PollResult, statement, name=self._name, queues=self._queues)
            if fault or self._fault:
                tx.run(SQL.record_fault, name=self._name, fault=fault)
                self._fault = fault
            if not _doing_chores.locked():
                threading.Thread(target=self._do_chores, args=(look,), daemon=True).start()
            return look.pause
        return _RETRY_SECONDS

    def leave(self) -> None:
        """Deregister, so that another process can lead. This uses its own connection: a signal may interrupt a poll."""
        with self._attempt("leave"), self._service.db.autocommit() as tx:
            tx.run(SQL.leave, name=self._name)

    def _do_chores(self, look: PollResult) -> None:
        with _doing_chores, self._attempt("connect"):
            db, broker_url = self._service.db, self._service.broker_url
            chores: dict[str, tuple[bool, Callable[[], None]]] = {
                "schedule": (look.has_due, lambda: fire_due(db)),
                "send": (look.has_unsent or look.has_due, lambda: dispatch.send_all_ready(db, broker_url)),
                "resend": (look.has_unclaimed, lambda: dispatch.resend_lost(db, broker_url)),
                "reclaim": (look.has_expired, lambda: dispatch.reclaim_leases(db)),
                "clear": (look.has_abandoned, lambda: dispatch.clear_stopped(db)),
                "housekeep": (look.is_leader and time.monotonic() > self._next_housekeeping, self._housekeep),
            }
            for chore, (is_needed, do) in chores.items():
                if is_needed:
                    with self._attempt(chore):
                        do()

    def _housekeep(self) -> None:
        from nearsay.embedded.servers import Servers

        self._next_housekeeping = time.monotonic() + _HOUSEKEEPING_SECONDS
        dispatch.expire_records(self._service.db)
        with self._service.db.autocommit() as tx:
            forget_removed_texts(tx)
        drop_retired_indexes(self._service.db, tries=1)
        Servers(self._service.settings.home).trim_logs()

    @contextmanager
    def _connection(self) -> Iterator[Transaction]:
        try:
            self._tx = self._tx or self._held.enter_context(self._service.db.autocommit())
            with translated_errors():
                yield self._tx
        except Exception:
            self._tx = None
            self._held.close()
            raise

    @contextmanager
    def _attempt(self, chore: str) -> Iterator[None]:
        """One chore's failure must not stop the others, and an outage is logged once, not every second."""
        try:
            yield
        except Exception as error:
            if self._complaints.get(chore) != str(error):
                log.warning("%s: %s", chore, error, exc_info=not isinstance(error, NearsayError))
            self._complaints[chore] = str(error)
        else:
            self._complaints.pop(chore, None)
