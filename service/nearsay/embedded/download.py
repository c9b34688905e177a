"""Fetch the servers from conda-forge: python -m nearsay.embedded.download PACKAGES PREFIX.

This runs as a separate process, so that its umask, event loop and threads are not the caller's.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

SPECS = ("postgresql 18.*", "pgvector >=0.8.1,<1", "valkey-server")


async def install(packages: Path, prefix: Path) -> None:
    """Fill the prefix. Once the packages are chosen and downloaded, that needs no network."""
    chosen = packages / "chosen"
    records: list[rattler.RepoDataRecord]
    if chosen.exists():
        records = [rattler.PrefixRecord.from_path(path) for path in chosen.glob("*.json")]
    else:
        records = await rattler.solve(
            ["conda-forge"],
            SPECS,
            gateway=rattler.Gateway(cache_dir=packages / "channel"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    await rattler.install(records, prefix, cache_dir=packages / "unpacked", show_progress=False)
    if not chosen.exists():
        shutil.copytree(prefix / "conda-meta", packages / "choosing", dirs_exist_ok=True).rename(chosen)
        shutil.rmtree(packages / "channel", ignore_errors=True)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2])))
    except Exception as error:  # rattler's errors share no base class
        print("error:", *str(error).split(), flush=True)
        os._exit(1)
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
