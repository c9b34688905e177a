"""The last release as a peer, unpacked from the git history. It has its own servers, and the packages of this one."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

COMMIT = "c27f4aa"
_ROOTS = ("service", "workers", "migrations")


@dataclass(frozen=True)
class Release:
    """A Python process that is started with this `environment` imports the release and uses its servers."""

    environment: dict[str, str]

    def run(self, *arguments: object) -> bytes:
        return subprocess.check_output([sys.executable, "-m", "nearsay", *map(str, arguments)], env=self.environment)

    def database_url(self) -> str:
        return json.loads(self.run("status", "--json"))["database"]

    def has_index(self, name: str) -> bool:
        listed = json.loads(self.run("index", "list", "--json"))
        return any(index["name"] == name and index["state"] == "ready" for index in listed)


@contextmanager
def release_two(home: Path | None) -> Iterator[Release]:
    """Start release 2, with its database in `home` or else in a temporary folder."""
    with tempfile.TemporaryDirectory() as code, tempfile.TemporaryDirectory() as temporary:
        archive = subprocess.check_output(["git", "archive", COMMIT, *_ROOTS], cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(code, filter="data")
        path = os.pathsep.join(f"{code}/{root}" for root in _ROOTS)
        release = Release(os.environ | {"PYTHONPATH": path, "NEARSAY_HOME": str(home or temporary)})
        try:
            release.run("corpus", "add", "warm-up", Path(__file__), "--format", "lines")
            yield release
        finally:
            release.run("down")
