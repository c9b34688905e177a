"""The servers that features work on: the user's own, or else the embedded ones, started on first use."""

import logging
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from nearsay.errors import InputError, UnavailableError
from nearsay.forks import CAN_FORK, renew_after_fork
from nearsay.settings import Settings
from nearsay.store import schema
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction

if TYPE_CHECKING:
    from nearsay.embedded.servers import Servers

log = logging.getLogger("nearsay")


class Service:
    """`populate` installs what every database must hold besides its tables."""

    def __init__(self, settings: Settings, populate: Callable[[Transaction], None]) -> None:
        self.settings = settings
        self._populate = populate
        # A server sets this once it runs, since requests and health checks must not undo `nearsay down`.
        self.stays_down = False
        self._needs_workers = False
        self._checked = False
        self._looked = 0.0
        self._lock = threading.Lock()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def embedded(self) -> "Servers | None":
        if self.settings.database_url:
            return None
        if not self.settings.embedded_allowed:
            raise InputError("NEARSAY_EMBEDDED is never, and NEARSAY_DATABASE_URL is not set; set it")
        if not CAN_FORK:
            raise InputError("nearsay's own servers do not run on Windows; set NEARSAY_DATABASE_URL, or use WSL")
        if self.settings.broker_url:
            raise InputError("NEARSAY_BROKER_URL is set without NEARSAY_DATABASE_URL; set both or neither")
        from nearsay.embedded.servers import Servers

        return Servers(self.settings.home)

    @property
    def database_url(self) -> str:
        if self.embedded:
            self._needs_workers |= self._startable(self.embedded).start_database()
            return self.embedded.database_url
        assert self.settings.database_url
        return self.settings.database_url

    @property
    def broker_url(self) -> str:
        if self.embedded:
            self._startable(self.embedded).start_broker()
            return self.embedded.broker_url
        if not self.settings.broker_url:
            raise UnavailableError("NEARSAY_BROKER_URL is not set; set it to the Redis or Valkey that workers use")
        return self.settings.broker_url

    @property
    def db(self) -> Database:
        self.connect()
        return self._database

    def connect(self) -> None:
        """Make sure that the database is running and has the schema."""
        with self._lock:
            # `nearsay down` may have stopped Postgres since the last query. The check takes milliseconds, so it is
            # made at most once a second.
            if self.embedded and time.monotonic() - self._looked > 1:
                self._needs_workers |= self._startable(self.embedded).start_database()
                self._looked = time.monotonic()
            if not self._checked:
                self._check_schema()
                self._checked = True
            # Whatever starts Postgres starts the rest, or followed tables and jobs from SQL would stand still.
            if self._needs_workers:
                self.start_workers()

    def ping(self) -> None:
        """Raise UnavailableError unless the database answers."""
        with self.db.autocommit() as tx:
            tx.run("SELECT")

    def migrate(self, *, always: bool = True) -> None:
        """Bring the schema up to date. Embedded workers are restarted, since they may be running older code."""
        had_workers = self.embedded is not None and self.embedded.has_workers()
        if self.embedded and had_workers:
            self.embedded.stop_workers()
        schema.migrate(self._database, self._populate, always=always)
        if had_workers or self._needs_workers:
            self.start_workers()

    def start_workers(self) -> None:
        """In embedded mode, start whatever jobs need. The user's own workers are theirs to start."""
        if self.embedded:
            self._startable(self.embedded).start_broker()
            self.embedded.start_workers()
            self._needs_workers = False

    def check_not_stopped(self) -> None:
        if self.embedded and self.embedded.were_stopped():
            raise UnavailableError("`nearsay down` has stopped the servers; `nearsay up` starts them, and resumes jobs")

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()

    @cached_property
    def _database(self) -> Database:
        return Database(self.database_url)

    def _startable(self, servers: "Servers") -> "Servers":
        if self.stays_down:
            self.check_not_stopped()
        return servers

    def _check_schema(self) -> None:
        with self._database.autocommit() as tx:
            if schema.is_current(tx):
                return
            is_new = schema.revision(tx) is None
        if not is_new and not self.embedded:
            raise UnavailableError("the database's schema is that of another version of nearsay; run `nearsay migrate`")
        self.migrate(always=False)
