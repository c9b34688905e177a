"""Run every benchmark with --tiny on one set of servers, and fail if any of them fails."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import nearsay
import tiny_data
from harness import DATA, deployment, measured, row

# A script that takes this long has hung, or has ignored --tiny.
LIMIT_SECONDS = 600


def scripts(folder: Path) -> dict[str, Path]:
    """Find the benchmarks: every file but this one, except modules that another imports and that have no main part."""
    sources = {path: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.py"))}
    imported = set(re.findall(r"^(?:from|import) (\w+)", "\n".join(sources.values()), re.MULTILINE))
    return {
        path.stem: path
        for path, source in sources.items()
        if path.name != Path(__file__).name and ("__main__" in source or path.stem not in imported)
    }


def passes(script: Path, environment: dict[str, str]) -> bool:
    with subprocess.Popen([sys.executable, script, "--tiny"], env=environment) as process:
        try:
            return process.wait(LIMIT_SECONDS) == 0
        except subprocess.TimeoutExpired:
            # An interrupt lets the script stop the processes that it started.
            process.send_signal(signal.SIGINT)
            try:
                process.wait(60)
            finally:
                process.kill()
            return False


def empty(client: nearsay.Client) -> None:
    """Drop what a script stored, since the next may use the same names."""
    # Spaces come twice, because one cannot be dropped before those that were built from it.
    for stored in (client.indexes, client.spaces, client.spaces, client.corpora, client.datasets):
        for name in {each.name for each in stored.list()}:
            # Built-in spaces and data sets refuse to be dropped.
            with suppress(nearsay.ConflictError):
                stored.drop(name)


def main() -> None:
    found = scripts(Path(__file__).parent)
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data", type=Path, default=DATA, help="the folder of public data")
    options.add_argument("--only", nargs="+", choices=found, default=list(found))
    arguments, results = options.parse_args(), {}
    with measured() as total, tempfile.TemporaryDirectory(prefix="nearsay-benchmark-data-") as data:
        tiny_data.cut(arguments.data, Path(data))
        with deployment(None) as (client, _):
            environment = os.environ | {"BENCHMARK_DATA": data, "BENCHMARK_HOME": os.environ["NEARSAY_HOME"]}
            for name in arguments.only:
                print(f"\n## {name}.py\n", flush=True)
                with measured() as cost:
                    results[name] = passes(found[name], environment), cost
                empty(client)
    print()
    for name, (passed, cost) in results.items():
        row(f"{name}.py", "ran" if passed else "FAILED", f"{cost.seconds:.0f} s")
    failed = sum(not passed for passed, _ in results.values())
    print(f"{failed} of {len(results)} scripts failed, in {total.seconds:.0f} s")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
