"""Postgres, on a private socket and with TCP off.

pg_ctl is not used. It is no faster (0.22 s either way), and it trusts postmaster.pid: if another process has that id,
as after a reboot, it reports a running server, and its `stop` interrupts that process.
"""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nearsay.embedded import logs, programs, sizing
from nearsay.embedded.daemon import run_as
from nearsay.embedded.layout import PRIVATE, make_folder
from nearsay.embedded.listener import ENVIRONMENT, SocketServer

ROLE = "nearsay"
DATABASE = "nearsay"
PORT = 5432

# Only the socket's owner can reach it, so no password is asked. The builtin locale gives Unicode lower().
INITDB_OPTIONS = (
    f"--username={ROLE}",
    "--auth=trust",
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    "--no-instructions",
)

SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_permissions": "0700",
    "jit": "off",
    # The role is named like nearsay's schema, where the default path would put users' own tables.
    "search_path": "public",
    "random_page_cost": "1.1",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    # POSIX segments live in /dev/shm, which containers keep too small for a parallel query.
    "dynamic_shared_memory_type": "sysv" if sys.platform == "linux" else "posix",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    "default_text_search_config": "pg_catalog.english",
}

_STARTUP = b"\0\3\0\0" + f"user\0{ROLE}\0database\0{DATABASE}\0\0".encode()
_TERMINATE = b"X\0\0\0\4"
_CANNOT_CONNECT_NOW = b"C57P03\0"


class Postgres(SocketServer):
    # This is the check that pg_isready makes, without the cost of starting a program or importing a driver.
    greeting = (len(_STARTUP) + 4).to_bytes(4) + _STARTUP + _TERMINATE
    # SIGINT asks for a fast shutdown, which still needs time to write a checkpoint.
    stop_signal = signal.SIGINT
    stop_seconds = 120.0

    @property
    def socket_path(self) -> Path:
        return self.layout.runtime / "postgres" / f".s.PGSQL.{PORT}"

    @property
    def url(self) -> str:
        # The port is part of the socket's name, so PGPORT must not supply another.
        return f"postgresql://{ROLE}@/{DATABASE}?host={self.socket_path.parent}&port={PORT}"

    def is_ready_reply(self, reply: bytes) -> bool:
        return bool(reply) and _CANNOT_CONNECT_NOW not in reply

    def owns_process(self, process: Any) -> bool:
        # The process's title is used, since each backend has its own session, and root in a container may not be
        # allowed to read its working directory.
        label = self.layout.label
        title = " ".join(process.cmdline())
        return process.name() == "postgres" and (f": {label}: " in title or f"cluster_name={label}" in title)

    def was_too_early(self) -> bool:
        # A backend that is exiting loses its title, by which it is found, before it lets go of the shared memory.
        return "pre-existing shared memory block" in logs.last_line(self.log)

    def start_afresh(self, lock: int) -> None:
        program = programs.find(self.layout, "postgres")
        account = self.layout.database_account()
        if not self.layout.data.exists():
            self._initialise(program, lock)
        make_folder(self.socket_path.parent, PRIVATE, account)
        # Postgres would refuse to start if another process had been given the id in these stale files.
        (self.layout.data / "postmaster.pid").unlink(missing_ok=True)
        Path(f"{self.socket_path}.lock").unlink(missing_ok=True)
        options = [f"--config_file={self._configure()}", f"--cluster_name={self.layout.label}"]
        with self._way_into(self.layout.data) as (data, descriptors):
            self.launch([program, "-D", data, *options], ENVIRONMENT, account, descriptors)

    def _initialise(self, program: Path, lock: int) -> None:
        """Create the cluster under another name and rename it, so that an interrupted one never looks complete."""
        staging = self.layout.data.with_suffix(".new")
        if staging.exists():
            shutil.rmtree(staging)
        make_folder(staging, PRIVATE, self.layout.database_account())
        with self._way_into(staging) as (data, descriptors):
            inherited = [lock, *descriptors]
            self._run([program.with_name("initdb"), "-D", data, *INITDB_OPTIONS], "", inherited)
            single_user: list[str | Path] = [program, "--single", "-D", data, "--exit_on_error=on", "template1"]
            self._run(single_user, f"CREATE DATABASE {DATABASE}\n", inherited)
        staging.rename(self.layout.data)

    def _run(self, command: Sequence[str | Path], script: str, descriptors: Sequence[int]) -> None:
        with logs.append_to(self.log) as output:
            finished = subprocess.run(
                command,
                input=script.encode(),
                stdout=subprocess.DEVNULL,
                stderr=output,
                env=ENVIRONMENT,
                cwd="/",
                pass_fds=descriptors,
                umask=0o077,
                **run_as(self.layout.database_account()),
            )
        if finished.returncode != 0:
            raise self.failure("could not create its database")

    def _configure(self) -> Path:
        """Write this start's settings. Those made with ALTER SYSTEM take precedence."""
        settings = {
            **SETTINGS,
            **sizing.sizes(sizing.memory_bytes(), shutil.disk_usage(self.layout.home).free),
            "unix_socket_directories": str(self.socket_path.parent),
        }
        file = self.layout.runtime / "postgresql.conf"
        file.touch(0o644)
        file.chmod(0o644)
        file.write_text("".join(f"{name} = '{value}'\n" for name, value in settings.items()))
        return file

    @contextmanager
    def _way_into(self, folder: Path) -> Iterator[tuple[Path, list[int]]]:
        """Yield a path by which Postgres can reach the folder, and the descriptors that it must inherit to use it.

        An open descriptor bypasses parent folders that Postgres may not enter, and exposes nothing else in them.
        """
        if self.layout.postgres_can_use_home() or sys.platform != "linux":
            yield folder, []
            return
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield Path(f"/proc/self/fd/{descriptor}"), [descriptor]
        finally:
            os.close(descriptor)
