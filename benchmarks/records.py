"""`match` on whole lists of records: F1 as verdicts come in, and time and memory on a long list, beside Splink."""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import combinations, groupby
from pathlib import Path

import numpy as np

import nearsay
import record_lists as lists
from harness import deployment, measured, parser, row, sized
from nearsay.embedded.servers import Servers

# Splink reads a CSV file and writes its clusters. It has a comparison for each field, with term frequencies, several
# blocking rules, and two rounds of expectation maximisation.
SPLINK = """
import json, logging, resource, sys, time
started = time.perf_counter()
import duckdb, splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
source, output, kind = sys.argv[1:4]
names = [cl.NameComparison("given_name"), cl.NameComparison("surname")]
def near(column, *distances):
    return cl.DamerauLevenshteinAtThresholds(column, list(distances)).configure(term_frequency_adjustments=True)
def alike(column):
    return cl.JaroWinklerAtThresholds(column, [0.92, 0.8]).configure(term_frequency_adjustments=True)
if kind == "febrl":
    born, street = "date_of_birth", "address_1"
    others = [near("street_number", 1), alike("address_2"), alike("suburb"), near("postcode", 1),
              cl.ExactMatch("state").configure(term_frequency_adjustments=True)]
    rules = [("given_name",), ("surname",), (born,), (street,), ("postcode",), ("suburb",)]
    rounds = [(born,), ("postcode",)]
else:
    born, street, others = "born", "street", [alike("town"), near("phone", 1)]
    rules = [("given_name", "surname"), (born,), ("phone",), (street,), ("surname", "town")]
    rounds = [(born,), ("given_name", "surname")]
settings = SettingsCreator(
    link_type="dedupe_only", unique_id_column_name="id", comparisons=[*names, near(born, 1, 2), alike(street), *others],
    blocking_rules_to_generate_predictions=[block_on(*rule) for rule in rules])
connection = duckdb.connect()
api = DuckDBAPI(connection)
table = connection.read_csv(source, all_varchar=True).to_arrow_table()
linker = Linker(api.register(table), settings, log_level=logging.ERROR)
sure = [block_on("given_name", "surname", born), block_on("surname", street), block_on(born, street)]
linker.training.estimate_probability_two_random_records_match(sure, recall=0.8)
linker.training.estimate_u_using_random_sampling(max_pairs=2e6, seed=0)
for columns in rounds:
    linker.training.estimate_parameters_using_expectation_maximisation(block_on(*columns))
pairs = linker.inference.predict(threshold_match_probability=0.5)
clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, threshold_match_probability=0.5)
clusters.as_duckdbpyrelation().select('cluster_id AS "group", id').write_csv(output)
print(json.dumps([time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024]))
"""


def f1(found: set[lists.Pair], gold: frozenset[lists.Pair]) -> float:
    return 2 * len(found & gold) / max(len(found) + len(gold), 1)


def pairs_in(members: Iterable[tuple[object, str]]) -> set[lists.Pair]:
    """Each member is a group's name and an id."""
    groups = (sorted(int(id) for _, id in same) for _, same in groupby(sorted(members), lambda member: member[0]))
    return {pair for group in groups for pair in combinations(group, 2)}


def taught(
    client: nearsay.Client, name: str, given: lists.Lists, seed: int, marks: tuple[int, ...]
) -> list[list[float]]:
    """Answer the questions from the gold pairs, ten at a time. The seed shuffles the records, and so the questions.

    For each of the `marks`, return F1, F1 with one match a record, and the share right among unjudged pairs from 0.9.
    """
    names = [f"{name} {seed} {side}" for side in ("left", "right")[: 1 + bool(given.right)]]
    for corpus, records in zip(names, (given.left, given.right or []), strict=False):
        rows = [{"id": n, **{key: each[key] for key in ("text", *given.fields)}} for n, each in enumerate(records)]
        client.corpora.add(corpus, random.Random(seed).sample(rows, len(rows)))
    found = []
    for verdicts in range(0, marks[-1] + 1, 10):
        client.matches.find(*names, fields=given.fields, k=5 if given.right else 1, min_probability=0.5).wait()
        if verdicts in marks and given.right:
            matches = [(m, (int(m.id), int(m.match_id))) for m in client.matches.list(*names) if m.match_id]
            every, first = ({pair for m, pair in matches if m.rank <= k} for k in (100, 1))
            sure = [pair in given.same for m, pair in matches if 0.9 <= m.probability < 1]
            found.append([f1(every, given.same), f1(first, given.same), np.mean(sure or [np.nan])])
        elif verdicts in marks:
            members = list(client.matches.groups(names[0]))
            every, sure = (pairs_in((m.group, m.id) for m in members if m.probability >= p) for p in (0, 0.9))
            found.append([f1(every, given.same), np.nan, len(sure & given.same) / max(len(sure), 1)])
        asked = [(int(each.id), int(each.match_id)) for each in client.matches.ask(*names)]
        answers = [(a, b, ((a, b) if given.right else (min(a, b), max(a, b))) in given.same) for a, b in asked]
        client.verdicts.add(*names, verdicts=answers)
    return found


def accuracy(client: nearsay.Client, data: Path, seeds: int) -> None:
    marks = sized((0, 20, 100, 300), (0, 10))
    row("Verdicts", *marks)
    for name, given in (("Abt-Buy", lists.abt_buy), ("Amazon-Google", lists.amazon_google), ("Febrl", lists.febrl)):
        own = marks[:3] if name == "Febrl" else marks
        means = np.mean([taught(client, name, given(data), seed, own) for seed in range(seeds)], axis=0)
        for figure, values in zip(("F1", "F1 with -k 1", "right from 0.9"), means.T, strict=True):
            if not np.isnan(values).all():
                row(f"{name}: {figure}", *values)


def beside_splink(client: nearsay.Client, servers: Servers, kind: str, given: lists.Lists, peer: Path | None) -> None:
    """Both go from a CSV file to a file of groups. Splink is given the two parts of each name."""

    def command(*arguments: object) -> None:
        subprocess.run([sys.executable, "-m", "nearsay", *map(str, arguments)], check=True, capture_output=True)

    def written(path: Path, rows: list[lists.Record], *columns: str) -> Path:
        with path.open("w", encoding="utf-8", newline="") as file:
            lines = ([n, *(each[key] for key in (*columns, *given.fields))] for n, each in enumerate(rows))
            csv.writer(file).writerows([["id", *columns, *given.fields], *lines])
        return path

    def f1_of(path: Path) -> float:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return f1(pairs_in((found["group"], found["id"]) for found in csv.DictReader(file)), given.same)

    name, fields = f"{kind} {len(given.left)}", [part for key in given.fields for part in ("--field", key)]
    workers = [pid for process, pid in servers.processes().items() if "worker" in process]
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "list.csv"), Path(folder, "groups.csv")
        parted = [_name_parts(each["text"]) | each for each in given.left]
        program = [sys.executable, "-c", SPLINK, written(source, parted, "given_name", "surname"), output, kind]
        environment = {**os.environ, "PYTHONPATH": str(peer)} if peer else None
        seconds, peak = json.loads(subprocess.check_output(program, env=environment).splitlines()[-1])
        row(f"{name}: Splink", f1_of(output), seconds, peak // 2**20, "")
        written(source, given.left, "text")
        with measured(*workers) as cost:
            command("corpus", "add", name, source, "--detach")
            command("match", name, *fields, "--output", output)
        row(f"{name}: match", f1_of(output), cost.seconds, cost.peak_bytes // 2**20, cost.seconds / seconds)
        asked = [sorted((int(each.id), int(each.match_id))) for each in client.matches.ask(name, limit=100)]
        client.verdicts.add(name, verdicts=[(a, b, (a, b) in given.same) for a, b in asked])
        with measured(*workers) as cost:
            command("match", name, *fields, "--output", output)
        row(f"{name}: again, after 100 verdicts", f1_of(output), cost.seconds, cost.peak_bytes // 2**20, "")
    times = []
    with nearsay.Client() as new:
        for record in given.left[:50]:
            started = time.perf_counter()
            new.matches.look_up(name, record=record)
            times.append(time.perf_counter() - started)
    row(f"{name}: one record, the first and the median", "", f"{times[0]:.2g}; {np.median(times):.2g}", "", "")


def _name_parts(name: str) -> lists.Record:
    words = " ".join(reversed(name.removeprefix("Dr ").split(", "))).split()
    return {"given_name": words[0], "surname": words[-1]}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--steps", nargs="+", choices=("accuracy", "speed"), default=("accuracy", "speed"))
    options.add_argument("--seeds", type=int, default=sized(3, 1))
    options.add_argument("--records", type=int, default=sized(100_000, 300), help="the length of the long list")
    options.add_argument("--peer", type=Path, help="a folder from `pip install --target FOLDER splink==5.0.0`")
    given = options.parse_args()
    with deployment(given.home) as (client, servers):
        if "accuracy" in given.steps:
            accuracy(client, given.data, given.seeds)
        if "speed" in given.steps:
            row("From file to groups", "F1", "seconds", "peak MiB", "time ÷ Splink's")
            for kind, each in (
                ("febrl", lists.febrl(given.data)),
                ("people", lists.people(given.data, given.records, 1)),
            ):
                beside_splink(client, servers, kind, each, given.peer and given.peer.resolve())


if __name__ == "__main__":
    main()
