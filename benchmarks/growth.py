"""How time grows when each kind of input is ten times its usual size, and how fast too much is refused."""

import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import deployment, measured, parser, row, sized

MEMORY_CAP = 1_500_000_000
# The number of texts that are indexed, before it is multiplied by ten.
TEXTS = sized(2000, 100)
RNG = random.Random(0)
WORDS = ["".join(RNG.choices("etaoinshrdlu", k=RNG.randint(3, 9))) for _ in range(5000)]
WEIGHTS = [1 / rank for rank in range(1, len(WORDS) + 1)]


def text(words: int) -> str:
    return " ".join(RNG.choices(WORDS, WEIGHTS, k=words))


def main() -> None:
    with deployment(parser(__doc__).parse_args().home) as (client, servers), tempfile.TemporaryDirectory() as folder:

        def index(name: str, count: int, words: int, metadata: int = 0) -> Callable[[], object]:
            records = [{"text": text(words), "more": text(metadata)} for _ in range(count)]
            return lambda: (client.corpora.add(name, records), client.indexes.build(name, corpus=name).wait())

        def search(words: int, k: int) -> Callable[[], object]:
            queries = [text(words) for _ in range(sized(20, 2))]
            return lambda: [client.search("texts10", query, k) for query in queries]

        def compare(words: int) -> Callable[[], object]:
            pairs = [(text(words), text(words)) for _ in range(sized(50, 2))]
            return lambda: client.compare_pairs(pairs)

        def vectors(dimensions: int) -> Callable[[], object]:
            path = Path(folder) / f"{dimensions}.txt"
            path.write_text("".join(f"w{n}{f' 0.{n + 1}' * dimensions}\n" for n in range(sized(3000, 50))))
            return lambda: client.spaces.import_file(f"d{dimensions}", path).wait()

        cases: dict[str, Callable[[int], Callable[[], object]]] = {
            f"Texts indexed, from {TEXTS:,}": lambda x: index(f"texts{x}", TEXTS * x, 20),
            "Words a text, from 300": lambda x: index(f"words{x}", sized(500, 5), 300 * x),
            "Metadata, from 1 kB": lambda x: index(f"metadata{x}", sized(500, 5), 20, 150 * x),
            "Dimensions, from 200": lambda x: vectors(200 * x),
            "k, from 100": lambda x: search(20, 100 * x),
            "Words a query, from 200": lambda x: search(200 * x, 10),
            "Words in each compared text, from 300": lambda x: compare(300 * x),
        }
        row("Ten times the input", "Time, as a multiple", "Largest worker, as a multiple")
        for label, prepare in cases.items():
            costs = []
            for run in (prepare(1), prepare(10)):
                with measured(servers.processes()["worker"]) as cost:
                    run()
                costs.append(cost)
            memory = f"{costs[1].peak_bytes / costs[0].peak_bytes:.1f}" if costs[0].peak_bytes else "-"
            row(label, f"{costs[1].seconds / costs[0].seconds:.1f}", memory)

        row("Refusal under a 1.5 GB cap", "Seconds", "Message")
        for label, source in (
            ("An endless line", "tr '\\0' x < /dev/zero"),
            ("An endless line, gzipped", "tr '\\0' x < /dev/zero | gzip -1"),
            ("Endless blank lines, gzipped", "yes '' | gzip -1"),
            ("Endless blank lines", "yes ''"),
            ("Endless short lines, gzipped", "yes a | gzip"),
            ("An endless JSON array of arrays", "(printf '[{\"text\": \"x\", \"a\": '; tr '\\0' '[' < /dev/zero)"),
        ):
            with measured() as cost:
                done = subprocess.run(
                    ["sh", "-c", f'{source} | timeout 60 "$0" -m nearsay corpus add endless -', sys.executable],
                    capture_output=True,
                    text=True,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
                )
            row(label, f"{cost.seconds:.1f}", done.stderr.strip())
            if not done.stderr.startswith("nearsay: standard input"):
                sys.exit(f"this input was not refused with a message; the exit status was {done.returncode}")


if __name__ == "__main__":
    main()
