import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from deployment import TESTS

pytest.register_assert_rewrite("upgrade.stored_data")

COMMITS = {1: "24efa56", 2: "c27f4aa"}
SCRIPTS = Path(__file__).parent / "scripts"


@dataclass(frozen=True)
class Code:
    """One version of nearsay. Its `roots` come before the installed one, whose dependencies it borrows.

    `number` is that of the latest release whose abilities it has.
    """

    number: int = max(COMMITS)
    roots: tuple[Path, ...] = ()

    def environment(self, others):
        folders = [*self.roots, TESTS, *filter(None, [os.getenv("PYTHONPATH")])]
        return others | {"PYTHONPATH": os.pathsep.join(map(str, folders))}

    def run(self, script, environment, *arguments):
        """The JSON that one of the scripts prints."""
        command = [sys.executable, SCRIPTS / f"{script}.py", *map(str, arguments)]
        done = subprocess.run(command, env=self.environment(environment), capture_output=True, text=True, timeout=600)
        if done.returncode:
            pytest.fail(done.stderr[-3000:], pytrace=False)
        return json.loads(done.stdout)


@pytest.fixture(scope="session")
def present():
    return Code()


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """Gives a release by its number, from the git history."""

    @cache
    def unpack(number):
        folder, commit = tmp_path_factory.mktemp("release"), COMMITS[number]
        roots = ("service", "workers", "migrations")
        try:
            archive = subprocess.check_output(["git", "archive", commit, *roots], cwd=TESTS.parent)
        except (FileNotFoundError, subprocess.CalledProcessError):
            pytest.skip(f"needs git, and commit {commit} in the history")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extraction_filter = getattr(tarfile, "data_filter", None)
            files.extractall(folder)
        code = Code(number, tuple(folder / root for root in roots))
        where = [sys.executable, "-c", "import nearsay; print(nearsay.__file__)"]
        found = subprocess.check_output(where, env=code.environment(dict(os.environ)), text=True)
        assert found.startswith(str(folder))
        return code

    return unpack
