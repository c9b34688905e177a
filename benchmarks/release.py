"""Release 1 as a peer: unpacked from the git history, on servers of its own, with the packages installed here."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMMIT = "24efa56"
_ROOTS = ("service", "workers", "migrations")


@contextmanager
def release_one(home: Path, name: str, file: Path) -> Iterator[str]:
    """Have release 1 index the file, unless `home` has that index already, and give its database's URL."""
    with tempfile.TemporaryDirectory() as code:
        archive = subprocess.check_output(["git", "archive", COMMIT, *_ROOTS], cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(code, filter="data")
        path = os.pathsep.join(f"{code}/{root}" for root in _ROOTS)
        environment = os.environ | {"PYTHONPATH": path, "NEARSAY_HOME": str(home)}

        def run(*arguments: object) -> bytes:
            return subprocess.check_output([sys.executable, "-m", "nearsay", *map(str, arguments)], env=environment)

        try:
            listed = json.loads(run("index", "list", "--json"))
            if not any(index["name"] == name and index["state"] == "ready" for index in listed):
                run("corpus", "add", name, file)
                run("index", "build", name, "--corpus", name)
            yield json.loads(run("status", "--json"))["database"]
        finally:
            run("down")
