"""The job that stores uploaded pairs or queries as a version of a dataset."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from nearsay.errors import InputError
from nearsay.evaluation.datasets import BUILT_IN, SQL, Dataset
from nearsay.evaluation.upload import Item, pair_items
from nearsay.jobs.kinds import JobArguments, Name
from nearsay.jobs.step import Step, Warnings
from nearsay.readers.lee import lee_pairs
from nearsay.store.transaction import Transaction


class Arguments(JobArguments):
    name: Name


@dataclass(frozen=True)
class AddedDataset:
    dataset: str
    new: bool
    kind: str
    size: int
    unscored: int
    subsets: dict[str, int]


def start(step: Step, arguments: Arguments) -> None:
    items = [Item(*row) for part in step.uploads() for row in json.loads(part)]
    if not items:
        raise InputError("the job has no pairs, or they were uploaded over 7 days ago; add them again")
    step.report(store(step.tx, arguments.name, items))
    step.report(Warnings(warnings_about(items)))


def install_built_in(tx: Transaction) -> None:
    if not tx.rows(Dataset, SQL.find, reference=BUILT_IN):
        store(tx, BUILT_IN, list(pair_items(lee_pairs())))


def store(tx: Transaction, name: str, items: Sequence[Item]) -> AddedDataset:
    subsets = dict(Counter(item.subset for item in items))
    kind = "pairs" if items[0].relevant is None else "queries"
    unscored = sum(item.score is None and not item.relevant for item in items)
    digest = hashlib.sha256()
    for item in items:
        # A lone subset is named after its file, and a renamed file has the same content.
        digest.update(json.dumps(item if len(subsets) > 1 else item[1:]).encode())
    tx.run(SQL.lock, reference=name)
    version = tx.optional(int, SQL.with_digest, name=name, digest=digest.hexdigest())
    if new := version is None:
        facts = {"kind": kind, "size": len(items), "unscored": unscored, "subsets": subsets}
        version = tx.value(int, SQL.create, name=name, digest=digest.hexdigest(), **facts)
        with tx.connection.cursor().copy("COPY dataset_row FROM STDIN") as rows:
            for position, item in enumerate(items, 1):
                rows.write_row((version, position, *item))
    tx.run(SQL.retire, name=name)
    return AddedDataset(tx.value(str, SQL.make_current, id=version), new, kind, len(items), unscored, subsets)


def warnings_about(items: Sequence[Item]) -> list[str]:
    """Warn if the same two texts, in either order, appear twice with different scores."""
    scored: defaultdict[frozenset[str | None], dict[float, int]] = defaultdict(dict)
    for position, item in enumerate(items, 1):
        if item.score is not None:
            scored[frozenset((item.text_a, item.text_b))].setdefault(item.score, position)
    conflicts = [list(places.items())[:2] for places in scored.values() if len(places) > 1]
    if not conflicts:
        return []
    (one, first), (other, second) = conflicts[0]
    more = f", and {len(conflicts) - 1:,} other pairs of texts do too" if len(conflicts) > 1 else ""
    return [f"pairs {first} and {second} repeat two texts with different scores, {one:g} and {other:g}{more}"]
