"""A detached process that outlives the command which started it, and that later commands find again."""

import os
import pwd
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nearsay.embedded import logs
from nearsay.embedded.layout import PRIVATE, Layout, make_folder
from nearsay.errors import UnavailableError

_KILL_TIMEOUT_SECONDS = 30

# Child processes are remembered so that they can be reaped, and do not stay zombies of a long-lived caller.
_children: dict[int, subprocess.Popen[bytes]] = {}


class Daemon:
    stop_signal = signal.SIGTERM
    stop_seconds = 3.0

    def __init__(self, layout: Layout, name: str) -> None:
        self.layout = layout
        self.name = name
        self.log = layout.logs / f"{name}.log"
        self.record = layout.state / f"{name}.pid"
        # This working directory is empty, so that nothing shadows an import. It also marks a process as ours.
        self.folder = layout.state / name

    def pid(self) -> int | None:
        """Return the id of the process that was started, or None if it has ended, even if the id has been reused."""
        try:
            number, _, identity = self.record.read_text(errors="replace").partition("\n")
        except (FileNotFoundError, NotADirectoryError):
            return None
        return int(number) if number.isdecimal() and identity == self._identity(int(number)) else None

    def launch(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str],
        account: pwd.struct_passwd | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        make_folder(self.folder, PRIVATE)
        with logs.append_to(self.log) as output:
            child = subprocess.Popen(
                command,
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=descriptors,
                start_new_session=True,
                umask=0o077,
                **run_as(account),
            )
        _children[child.pid] = child
        self.record.unlink(missing_ok=True)
        self.record.write_text(f"{child.pid}\n{self._identity(child.pid)}")

    def ask_to_stop(self) -> None:
        if pid := self.pid():
            _send(pid, self.stop_signal)

    def finish(self, asked_at: float) -> None:
        """Allow what is left of the time to stop, then kill the process and all that it left behind."""
        wait_for(lambda: self.pid() is None, asked_at + self.stop_seconds - time.monotonic())
        if not wait_for(self._kill_remaining, _KILL_TIMEOUT_SECONDS):
            raise UnavailableError(f"{self.name} does not end even when killed; check the disk, then retry")
        self.record.unlink(missing_ok=True)

    def stop(self) -> None:
        self.ask_to_stop()
        self.finish(time.monotonic())

    def owns_process(self, process: Any) -> bool:
        """Whether a psutil process is this daemon or was forked by it. The parent may be long dead."""
        return bool(process.cwd() == str(self.folder) and process.terminal() is None)

    def _kill_remaining(self) -> bool:
        """Send SIGKILL to the daemon and its descendants, and return True if none was left."""
        import psutil

        family = {pid} if (pid := self.pid()) else set()
        for other in psutil.pids():
            with suppress(psutil.Error, ProcessLookupError, PermissionError):
                process = psutil.Process(other)
                if (os.getpgid(other) == pid or self.owns_process(process)) and process.status() != "zombie":
                    family.add(other)
        family.discard(os.getpid())
        for member in family:
            _send(member, signal.SIGKILL)
        return not family

    def _identity(self, pid: int) -> str | None:
        """Return a live process's start time, to detect a reused id, and the home's inode, to detect a copied home."""
        if (child := _children.get(pid)) and child.poll() is not None:
            _children.pop(pid, None)
        started = _start_time(pid)
        return started and f"{started} {self.layout.state.stat().st_ino}"


def run_as(account: pwd.struct_passwd | None) -> dict[str, Any]:
    """The arguments that make subprocess switch to the account."""
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    began = time.monotonic()
    while not condition():
        if (waited := time.monotonic() - began) > seconds:
            return False
        # Poll less and less often, since Postgres logs each connection that it turns away.
        time.sleep(min(0.01 + waited / 20, 1))
    return True


def _send(pid: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def _start_time(pid: int) -> str | None:
    if sys.platform == "linux":
        # Use clock ticks since boot, because psutil's start time moves whenever the clock is set.
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            return None if fields[0] in (b"Z", b"X") else f"{boot} {int(fields[19])}"
    else:
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(pid)
            return None if process.status() == "zombie" else str(process.create_time())
    return None
