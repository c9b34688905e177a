"""The servers' log files."""

import os
from pathlib import Path
from typing import BinaryIO

LIMIT_BYTES = 5 * 2**20


def append_to(log: Path) -> BinaryIO:
    log.touch(0o600)
    log.chmod(0o600)
    return log.open("ab")


def trim(log: Path) -> None:
    """Move the end of an overgrown log to NAME.log.1 and empty it in place, as its writer keeps it open."""
    if log.exists() and log.stat().st_size > LIMIT_BYTES and (end := _end(log, LIMIT_BYTES)):
        os.truncate(log, 0)
        log.with_suffix(".log.1").write_bytes(end)


def last_line(log: Path) -> str:
    """Return why a program ended: the last error among its final lines, or else its very last line."""
    lines = _end(log, 8192).decode(errors="replace").splitlines()
    # Our own attempts to connect are logged as fatal too.
    lines = [line for line in lines if line.strip() and "FATAL:  the database system is" not in line][-6:]
    complaints = [line for line in lines if any(mark in line for mark in ("FATAL:", "PANIC:", "error:"))]
    return " ".join((complaints or lines or ["it wrote nothing"])[-1].split())


def _end(log: Path, size: int) -> bytes:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - size))
        return file.read()
