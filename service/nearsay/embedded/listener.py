"""A daemon that serves a unix socket, and counts as started only once it answers there."""

import socket
from abc import ABC, abstractmethod
from pathlib import Path

from nearsay.embedded import logs
from nearsay.embedded.daemon import Daemon, wait_for
from nearsay.errors import UnavailableError

# A limit on the wait for a server to start. Replaying the write-ahead log after a crash can take minutes.
START_SECONDS = 600
# A limit on the time for which a start that came too early is tried again.
_RETRY_SECONDS = 30

# The caller's PG* and locale variables must not reach the servers.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "TZ": "UTC"}


class SocketServer(Daemon, ABC):
    greeting: bytes

    @property
    @abstractmethod
    def socket_path(self) -> Path: ...

    @abstractmethod
    def is_ready_reply(self, reply: bytes) -> bool:
        """Whether this reply to the greeting comes from a server that is ready."""

    @abstractmethod
    def start_afresh(self, lock: int) -> None:
        """Launch the server, given that none of its processes is left."""

    def start(self) -> bool:
        """Launch the server unless it already answers, and return whether it was launched."""
        if self.pid() and self.layout.owns_runtime() and self._answers():
            return False
        with self.layout.lock("servers") as lock:
            self.layout.make_runtime()
            # A running server may be recovering or shutting down, so wait for it, unless its socket is gone.
            if self.pid() and self.socket_path.exists() and self._comes_up():
                return False
            self.stop()
            self.layout.stopped_mark.unlink(missing_ok=True)
            wait_for(lambda: self._tries_to_start(lock) or not self.was_too_early(), _RETRY_SECONDS)
            if self.pid() is None:
                raise self.failure("did not start")
            return True

    def was_too_early(self) -> bool:
        """Whether the last start failed only because a process of the crashed server had not quite ended."""
        return False

    def failure(self, what: str) -> UnavailableError:
        return UnavailableError(f"the embedded {self.name} {what} ({logs.last_line(self.log)}); see {self.log}")

    def _tries_to_start(self, lock: int) -> bool:
        self.start_afresh(lock)
        return self._comes_up()

    def _comes_up(self) -> bool:
        if not wait_for(lambda: self.pid() is None or self._answers(), START_SECONDS):
            raise self.failure(f"has not answered for {START_SECONDS} seconds")
        return self.pid() is not None

    def _answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            try:
                connection.connect(str(self.socket_path))
                connection.sendall(self.greeting)
                return self.is_ready_reply(connection.recv(4096))
            except OSError:
                return False
