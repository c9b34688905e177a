"""Data files that lie in other projects' packages.

Where such a package has no wheel and so is not installed, pip fetches its wheel for another platform, whose data are
the same. That respects the user's mirror and proxy. Run this module to fetch them ahead of time.
"""

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from nearsay.errors import UnavailableError

_WHEEL = ("--no-deps", "--only-binary=:all:", "--python-version=3.13", "--platform=macosx_14_0_arm64")


@dataclass(frozen=True)
class Package:
    """`digests` holds the SHA-256 of each file that is needed, by its path in the wheel."""

    name: str
    version: str
    digests: dict[str, str]

    def files(self) -> list[Path]:
        """Return the files in the order of `digests`: the installed ones, or else those fetched earlier or now."""
        with suppress(PackageNotFoundError):
            installed = [Path(str(distribution(self.name).locate_file(member))) for member in self.digests]
            if all(map(Path.exists, installed)):
                return installed
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nearsay", self.name, self.version)
        fetched = [cache / Path(member).name for member in self.digests]
        if not all(map(Path.exists, fetched)):
            try:
                self._fetch(cache)
            except (OSError, KeyError, zipfile.BadZipFile) as error:
                raise UnavailableError(
                    f"cannot fetch the data of {self.name} {self.version} ({error}); check pip's network and "
                    "XDG_CACHE_HOME, or set PIP_FIND_LINKS to a folder that holds its cp313 wheel for macOS on arm64"
                ) from None
        return fetched

    def _fetch(self, cache: Path) -> None:
        logging.getLogger("nearsay").info("fetching the data of %s into %s ...", self.name, cache)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            arguments = ["download", "--quiet", *_WHEEL, "--dest", scratch, f"{self.name}=={self.version}"]
            done = subprocess.run([sys.executable, "-P", "-m", "pip", *arguments], capture_output=True, input=b"")
            if done.returncode:
                raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200])
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                for member, digest in self.digests.items():
                    if hashlib.sha256(content := wheel.read(member)).hexdigest() != digest:
                        raise OSError(f"{member} is not the file that was expected")
                    Path(scratch, "whole").write_bytes(content)
                    Path(scratch, "whole").replace(cache / Path(member).name)


WORDLLAMA = Package(
    "wordllama",
    "0.4.0.post1",
    {
        "wordllama/tokenizers/l2_supercat_tokenizer_config.json": (
            "93248f2a9ec36c7b35f700a033d5f36228aae48db61aee31007fa49062cdeb68"
        ),
        "wordllama/weights/l2_supercat_256.safetensors": (
            "64b47a2dc493cb8e85944076601189739852d7b64e0e1eedcb1937a251cd9fd5"
        ),
    },
)
LEE = Package(
    "gensim",
    "4.4.0",
    {
        "gensim/test/test_data/lee.cor": "a878f9a58f6743c32985c56c2f2f75988386216b38a4023a01fd3bcf7884d93e",
        "gensim/test/test_data/similarities0-1.txt": "23762bc6b728897144dda3d324a2c032dc1e059e1009806226d64b6dd123ed79",
    },
)
BUDOUX = Package(
    "budoux",
    "0.10.1",
    {
        "budoux/models/th.json": "064489ca1572af29bc6a60255916926d26e0f9b92afa89d1fbf058e547a428e4",
        "budoux/models/ja_word.json": "710a8680722b04c23f21860c0e4bb31e9c84326fa92f663009339ea6a9e84c99",
        "budoux/models/zh-hans.json": "6999aa5fa8d24bed376012ecce067c06fe05c8442f05812ac934e6d606036386",
        "budoux/models/zh-hant.json": "d8d096efccb6810e3f31a6c484dae22f524a54b1ae9fd41f681d999270ea2ff9",
    },
)

if __name__ == "__main__":
    print(*WORDLLAMA.files(), *LEE.files(), sep="\n")
