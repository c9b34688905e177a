"""`match` beside trigram tf-idf on real lists, and beside string_grouper on long made-up ones."""

import csv
import json
import lzma
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import TfidfVectorizer

import nearsay
from harness import deployment, measured, parser, row, sized
from nearsay.embedded.servers import Servers
from record_lists import TUNED_TASKS

LONG_LISTS = {
    "names": r"[A-Z]\w+(?: (?:of |the |and )?[A-Z0-9]\w+){2,6}",
    "short sentences": r"(?<=\. )[A-Z][^.\n]{30,75}(?=\.)",
}

# The peer reads two CSV files and writes one, using every core. Its threshold is low, because `match` has none.
STRING_GROUPER = """
import json, os, resource, sys, time
started = time.perf_counter()
import pandas, string_grouper
left, right = (pandas.read_csv(path, keep_default_na=False) for path in sys.argv[1:3])
found = string_grouper.match_most_similar(right.text, left.text, min_similarity=0.1, number_of_processes=os.cpu_count())
left.join(found).to_csv(sys.argv[3])
seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
print(json.dumps([seconds, peak, float((found.iloc[:, 0] == left.id).mean())]))
"""

Labelled = list[tuple[str, str]]


def read(path: Path, text: str, entity: str) -> Labelled:
    with path.open(encoding="utf-8", newline="") as file:
        return [(record[text], record[entity]) for record in csv.DictReader(file)]


def hits(client: nearsay.Client, name: str, left: Labelled, right: Labelled, one_to_one: bool) -> np.ndarray:
    """Return two rows that say, for each left text, whether `match` is right and whether trigram tf-idf is."""
    for side, texts in (("left", left), ("right", right)):
        client.corpora.add(f"{name}-{side}", ({"id": n, "text": text} for n, (text, _) in enumerate(texts)))
    client.matches.find(f"{name}-left", f"{name}-right", one_to_one=one_to_one).wait()
    ours = {int(m.id): int(m.match_id) for m in client.matches.list(f"{name}-left", f"{name}-right") if m.match_id}
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(text for text, _ in left + right)
    cosines = (vectors[: len(left)] @ vectors[len(left) :].T).toarray()
    pairs = zip(*linear_sum_assignment(-cosines), strict=True) if one_to_one else enumerate(cosines.argmax(axis=1))
    return np.array(
        [
            [n in chosen and right[chosen[n]][1] == entity for n, (_, entity) in enumerate(left)]
            for chosen in (ours, dict(pairs))
        ]
    )


def accuracy(client: nearsay.Client, data: Path) -> None:
    row("Share right", "match", "trigram tf-idf", "match, on the part not tuned on", "tf-idf, on that part")
    buy, abt = (read(data / "abt-buy" / f"AbtBuy_{shop}.csv", "title", "unique_id") for shop in ("Buy", "Abt"))
    odd = np.array([int(entity) % 2 == 1 for _, entity in buy])
    for one_to_one in (False, True):
        found = hits(client, "abt-buy", buy, abt, one_to_one)
        row("Abt-Buy" + ", one-to-one" * one_to_one, *found.mean(axis=1), *found[:, odd].mean(axis=1))
    shares = {}
    for task in sorted((data / "autofj").iterdir()):
        left, right = read(task / "gt.csv", "title_r", "id_l"), read(task / "left.csv", "title", "id")
        shares[task.name] = hits(client, task.name, left, right, False).mean(axis=1)
        row(task.name, *shares[task.name])
    untuned = [share for task, share in shares.items() if task not in TUNED_TASKS]
    row("AutoFJ, mean", *np.mean(list(shares.values()), axis=0), *np.mean(untuned, axis=0))


def spoiled(text: str, chance: random.Random) -> str:
    """Make two faults in a text. Each drops a word, moves it to the end, cuts it short or mistypes it."""
    words = text.split()
    for _ in range(2):
        at, fault = chance.randrange(len(words)), chance.randrange(4)
        if fault == 0 and len(words) > 2:
            del words[at]
        elif fault == 1:
            words.append(words.pop(at))
        elif fault == 2:
            words[at] = words[at][:4]
        else:
            letter = chance.randrange(len(words[at]))
            words[at] = words[at][:letter] + chance.choice("aeinrst") + words[at][letter + 1 :]
    return " ".join(words)


def write_lists(data: Path, pattern: str, count: int, left: Path, right: Path) -> None:
    texts: dict[str, None] = {}
    for path in sorted((data / "wikipedia").glob("*.xz")):
        if len(texts) < count:
            texts |= dict.fromkeys(re.findall(pattern, lzma.decompress(path.read_bytes()).decode()))
    chance, originals = random.Random(0), list(texts)[:count]
    for path, written in ((left, [spoiled(text, chance) for text in originals]), (right, originals)):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(written)])


def speed(servers: Servers, data: Path, count: int, peer: Path | None) -> None:
    def command(*arguments: object) -> None:
        subprocess.run([sys.executable, "-m", "nearsay", *map(str, arguments)], check=True, capture_output=True)

    row(f"{count:,} against {count:,}", "seconds", "of which importing", "peak MiB", "share right", "time ÷ peer's")
    workers = [pid for name, pid in servers.processes().items() if "worker" in name]
    for kind, pattern in LONG_LISTS.items():
        with tempfile.TemporaryDirectory() as folder:
            left, right, output = (Path(folder, f"{name}.csv") for name in ("left", "right", "output"))
            write_lists(data, pattern, count, left, right)
            environment = {**os.environ, "PYTHONPATH": str(peer)} if peer else None
            program = [sys.executable, "-c", STRING_GROUPER, left, right, output]
            theirs, peak, share = json.loads(subprocess.check_output(program, env=environment))
            row(f"{kind}: string_grouper", theirs, "", peak // 2**20, share, "")
            names = f"{kind} left {count}", f"{kind} right {count}"
            with measured() as importing:
                command("corpus", "add", names[0], left, "--detach")
                command("corpus", "add", names[1], right)
            for flags in ((), ("--one-to-one",)):
                with measured(*workers) as cost:
                    command("match", *names, "--output", output, *flags)
                with output.open(encoding="utf-8-sig", newline="") as file:
                    share = mean(float(found["id"] == found["match_id"]) for found in csv.DictReader(file))
                ours = importing.seconds + cost.seconds
                label = " ".join((f"{kind}: match", *flags))
                row(label, ours, importing.seconds, cost.peak_bytes // 2**20, share, ours / theirs)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--steps", nargs="+", choices=("accuracy", "speed"), default=("accuracy", "speed"))
    options.add_argument("--texts", type=int, default=sized(100_000, 200), help="the length of each long list")
    options.add_argument("--peer", type=Path, help="a folder from `pip install --target FOLDER string-grouper==0.8.0`")
    given = options.parse_args()
    with deployment(given.home) as (client, servers):
        if "accuracy" in given.steps:
            accuracy(client, given.data)
        if "speed" in given.steps:
            speed(servers, given.data, given.texts, given.peer and given.peer.resolve())


if __name__ == "__main__":
    main()
