"""Start, find and stop everything that runs for one home."""

import logging
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearsay.embedded import logs, programs
from nearsay.embedded.broker import Broker
from nearsay.embedded.daemon import Daemon
from nearsay.embedded.layout import Layout
from nearsay.embedded.postgres import Postgres
from nearsay.errors import UnavailableError

log = logging.getLogger("nearsay")

WORKER_ARGUMENTS = {
    "worker": ("worker",),
    "short-worker": ("worker", "--queue", "short", "--concurrency", "1"),
    "beat": ("beat",),
}


class Servers:
    """Each start is safe to repeat, from any number of threads and processes, and after a crash."""

    def __init__(self, home: Path) -> None:
        self._layout = Layout(Path(os.path.realpath(home)))
        self._postgres = Postgres(self._layout, "postgres")
        self._broker = Broker(self._layout, "broker")
        self._workers = [Daemon(self._layout, name) for name in WORKER_ARGUMENTS]
        self._daemons = [self._postgres, self._broker, *self._workers]

    @property
    def database_url(self) -> str:
        return self._postgres.url

    @property
    def broker_url(self) -> str:
        return self._broker.url

    def start_database(self) -> bool:
        """Return once Postgres, installed if need be, accepts connections. True if it had to be started."""
        self.trim_logs()
        with self._using_home():
            launched = self._postgres.start()
        if launched:
            log.info("using nearsay's own servers in %s (`nearsay down` stops them)", self._layout.home)
        return launched

    def start_broker(self) -> None:
        with self._using_home():
            self._broker.start()

    def start_workers(self) -> None:
        """Start the workers and the beat that are not running, without waiting for them to be ready."""
        environment = {
            **os.environ,
            "NEARSAY_HOME": str(self._layout.home),
            "NEARSAY_DATABASE_URL": self.database_url,
            "NEARSAY_BROKER_URL": self.broker_url,
        }
        self.trim_logs()
        with self._using_home(), self._layout.lock("servers"):
            for worker in self._workers:
                if worker.pid() is None:
                    worker.stop()  # A parent that was killed leaves its children running.
                    worker.launch([sys.executable, "-m", "nearsay", *WORKER_ARGUMENTS[worker.name]], environment)

    def processes(self) -> dict[str, int]:
        """The id of each process that is running, by name."""
        with self._using_home():
            return {daemon.name: pid for daemon in self._daemons if (pid := daemon.pid())}

    def has_workers(self) -> bool:
        """Whether any worker or the beat is running."""
        return not self.processes().keys().isdisjoint(WORKER_ARGUMENTS)

    def stop_workers(self) -> None:
        """Return once the workers and the beat have ended. Postgres and the broker go on."""
        with self._using_home(), self._layout.lock("servers"):
            self._stop_workers()

    def stop(self) -> None:
        """Return once everything has ended."""
        with self._using_home():
            if not (self._layout.state.exists() or self._layout.owns_runtime()):
                return
            with self._layout.lock("servers"), self._layout.lock("install"):
                self._layout.stopped_mark.touch()
                self._stop_workers()
                self._broker.stop()
                self._postgres.stop()
                if self._layout.owns_runtime():
                    shutil.rmtree(self._layout.runtime)

    def were_stopped(self) -> bool:
        """Whether they are down on purpose, rather than by a crash or a reboot."""
        return self._layout.stopped_mark.exists()

    def program(self, name: str) -> Path:
        """Return the path of a bundled program, such as psql or pg_dump. The path may be gone after a stop."""
        with self._using_home():
            return programs.find(self._layout, name)

    def log(self, name: str) -> Path:
        return self._layout.logs / f"{name}.log"

    def trim_logs(self) -> None:
        """Cut back any log that has grown large. Starting the database or the workers does this too."""
        with self._using_home():
            for daemon in self._daemons:
                logs.trim(daemon.log)

    def _stop_workers(self) -> None:
        """Leases make it safe to kill a worker that is slow to stop."""
        asked_at = time.monotonic()
        for worker in self._workers:
            worker.ask_to_stop()
        for worker in self._workers:
            worker.finish(asked_at)

    @contextmanager
    def _using_home(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnavailableError(
                f"cannot use {error.filename or self._layout.home} ({error.strerror or error}); "
                "set NEARSAY_HOME to a folder of your own that has free space"
            ) from error
