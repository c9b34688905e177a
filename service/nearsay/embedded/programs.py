"""The bundled programs, installed on first use."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from nearsay.embedded import logs
from nearsay.embedded.layout import PRIVATE, Layout, make_folder
from nearsay.errors import UnavailableError

EXTERNAL_SERVERS_REMEDY = "set NEARSAY_DATABASE_URL and NEARSAY_BROKER_URL to use your own servers"
PLATFORMS = {("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "x86_64"), ("darwin", "arm64")}


def find(layout: Layout, name: str) -> Path:
    layout.make_home()
    if layout.postgres_can_use_home():
        prefix = layout.home / "programs"
    else:
        # The downloads stay in the home, so the programs are quickly installed again after /tmp is emptied.
        layout.make_runtime()
        prefix = layout.runtime / "programs"
    if not _is_installed(prefix):
        with layout.lock("install") as lock:
            if not _is_installed(prefix):
                _install(layout, prefix, lock)
    program = prefix / "bin" / name
    if not program.is_file():
        raise UnavailableError(f"{name!r} is not a bundled program; those are in {program.parent}")
    return program


def _is_installed(prefix: Path) -> bool:
    """An installation ends by writing its path to the file `installed`, since programs that are moved stop working."""
    mark = prefix / "installed"
    return mark.exists() and mark.read_bytes() == bytes(prefix)


def _install(layout: Layout, prefix: Path, lock: int) -> None:
    if (sys.platform, machine := os.uname().machine) not in PLATFORMS:
        raise UnavailableError(
            f"conda-forge has no Postgres for {sys.platform} on {machine}; {EXTERNAL_SERVERS_REMEDY}"
        )
    if not (layout.packages / "chosen").exists():
        logging.getLogger("nearsay").info("installing Postgres and Valkey (53 MB) in %s ...", layout.home)
    if prefix.exists():
        shutil.rmtree(prefix)
    make_folder(prefix, 0o755)
    make_folder(layout.packages, PRIVATE)
    log = layout.logs / "install.log"
    logs.trim(log)
    with logs.append_to(log) as output:
        download = subprocess.run(
            [sys.executable, "-P", "-m", "nearsay.embedded.download", layout.packages, prefix],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[lock],
            umask=0o022,
        )
    if download.returncode != 0:
        cause = logs.last_line(log).removeprefix("error: ")[:300]
        raise UnavailableError(
            f"cannot install Postgres from conda-forge ({cause}); "
            f"check the network and the disk space, or {EXTERNAL_SERVERS_REMEDY}"
        )
    (prefix / "installed").touch(0o644)
    (prefix / "installed").write_bytes(bytes(prefix))
