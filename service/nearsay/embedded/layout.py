"""Where one home keeps its files, and who may enter each folder."""

import fcntl
import hashlib
import os
import pwd
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from nearsay.errors import UnavailableError

PRIVATE = 0o700
PASSABLE = 0o711


@dataclass(frozen=True)
class Layout:
    home: Path

    @property
    def label(self) -> str:
        """A short name that is unique to this home and this user."""
        return f"nearsay-{os.geteuid()}-{hashlib.sha256(bytes(self.home)).hexdigest()[:12]}"

    @property
    def runtime(self) -> Path:
        """Holds the sockets, whose paths must fit in about 100 bytes. Nothing in it has to last.

        TMPDIR is ignored because every shell and cron job has to arrive at the same folder.
        """
        return Path("/tmp") / self.label

    @property
    def data(self) -> Path:
        return self.home / "database"

    @property
    def packages(self) -> Path:
        return self.home / "packages"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def state(self) -> Path:
        """Holds the locks, and each process's record and working folder."""
        return self.home / "state"

    @property
    def stopped_mark(self) -> Path:
        """A file that exists from a deliberate stop until the next start."""
        return self.state / "stopped"

    def database_account(self) -> pwd.struct_passwd | None:
        """Return the account that Postgres runs as if the caller is root, which Postgres refuses to be."""
        if os.geteuid() != 0:
            return None
        if self.data.exists() and (owner := self.data.stat().st_uid) != 0:
            with suppress(KeyError):
                return pwd.getpwuid(owner)
        for name in ("nearsay", "postgres", "nobody"):
            with suppress(KeyError):
                return pwd.getpwnam(name)
        raise UnavailableError("Postgres cannot run as root; add a system user named nearsay for it")

    def postgres_can_use_home(self) -> bool:
        """Whether Postgres can be given paths inside the home.

        A conda package has room for about 255 bytes of its own path, and initdb puts paths in shell commands.
        """
        if not re.fullmatch(rb'[^"$`\\\x00-\x1f]{1,180}', bytes(self.home)):
            return False
        if self.database_account() is None:
            return True
        return all(folder.stat().st_mode & stat.S_IXOTH for folder in (self.home, *self.home.parents))

    def make_home(self) -> None:
        make_folder(self.home, PASSABLE if os.geteuid() == 0 else PRIVATE)
        if self.state.exists() and self.state.stat().st_uid != os.geteuid():
            raise UnavailableError(
                f"{self.home} is in use by another user; run as that user, or set NEARSAY_HOME elsewhere"
            )
        make_folder(self.state, PRIVATE)
        make_folder(self.logs, PRIVATE)

    def make_runtime(self) -> None:
        make_folder(self.runtime, PASSABLE if os.geteuid() == 0 else PRIVATE)
        if not self.owns_runtime():
            raise UnavailableError(
                f"{self.runtime}, where the sockets go, is not this user's private folder; have it removed"
            )

    def owns_runtime(self) -> bool:
        """Anyone can make a folder in /tmp, so a socket is trusted only inside one that is ours."""
        try:
            found = self.runtime.lstat()
        except FileNotFoundError:
            return False
        return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o022

    @contextmanager
    def lock(self, name: str) -> Iterator[int]:
        """Lock out other threads and processes. A child given the descriptor keeps the lock if we are killed."""
        self.make_home()
        descriptor = os.open(self.state / f"{name}.lock", os.O_RDONLY | os.O_CREAT, 0o600)
        try:
            os.fchmod(descriptor, 0o600)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield descriptor
        finally:
            # Closing is not enough where another thread has forked meanwhile.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


def make_folder(path: Path, mode: int, owner: pwd.struct_passwd | None = None) -> None:
    """Make a folder and its missing parents, whatever the umask. One that exists keeps its mode."""
    if not path.parent.exists():
        make_folder(path.parent, 0o755)
    with suppress(FileExistsError):
        path.mkdir(mode)
        path.chmod(mode)
    if owner is not None:
        os.chown(path, owner.pw_uid, owner.pw_gid)
