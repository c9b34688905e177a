"""Each hand-written wire format of `store/binary.py`, beside psycopg and pgvector-python doing the same."""

import time
from collections.abc import Callable

import numpy as np
from pgvector import HalfVector

from harness import deployment, parser, row, sized
from nearsay.store import binary
from nearsay.store.transaction import Transaction

BAGS, DIMENSIONS, WORDS_PER_BAG = sized(50_000, 500), 256, 15
POSTINGS, BAGS_PER_POSTING = sized(2_000, 20), 1_000


def best_of_three(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def tasks(tx: Transaction) -> dict[str, tuple[Callable[[], object], Callable[[], object]]]:
    rng = np.random.default_rng(0)
    centroids = rng.normal(size=(BAGS, DIMENSIONS)).astype(np.float32)
    words, bags = (
        rng.integers(50_000, size=(BAGS, WORDS_PER_BAG)),
        rng.integers(2**40, size=(POSTINGS, BAGS_PER_POSTING)),
    )
    tx.run("CREATE TEMP TABLE bag (centroid halfvec, idf_centroid halfvec, words integer[])")
    tx.run("CREATE TEMP TABLE posting (bags bigint[]); ALTER TABLE posting ALTER bags SET STORAGE EXTERNAL")

    def packed(lists: np.ndarray, dtype: str) -> binary.Fields:
        return binary.arrays(lists.ravel(), np.arange(len(lists) + 1) * lists.shape[1], dtype)

    def halves() -> binary.Fields:
        return binary.half_vectors(centroids)

    columns = {"centroid": "halfvec", "idf_centroid": "halfvec", "words": "integer[]"}
    read, count = "SELECT {} FROM posting LIMIT 200", "SELECT cardinality(%(ids)b::bigint[])"
    return {
        "`COPY` of bags": (
            lambda: binary.copy(tx, "bag", centroid=halves(), idf_centroid=halves(), words=packed(words, ">i4")),
            lambda: tx.copy(
                "bag", columns, zip(map(HalfVector, centroids), map(HalfVector, centroids), words.tolist(), strict=True)
            ),
        ),
        "`COPY` of postings": (
            lambda: binary.copy(tx, "posting", bags=packed(bags, ">i8")),
            lambda: tx.copy("posting", {"bags": "bigint[]"}, ([each] for each in bags.tolist())),
        ),
        "Reading postings": (
            lambda: [binary.read_array(data, ">i8") for data in tx.column(bytes, read.format("array_send(bags)"))],
            lambda: [np.array(each) for each in tx.column(list[int], read.format("bags"))],
        ),
        "Sending 1,000 ids": (
            lambda: [tx.value(int, count, ids=binary.array(each, ">i8")) for each in bags[:200]],
            lambda: [tx.value(int, count, ids=each.tolist()) for each in bags[:200]],
        ),
    }


def main() -> None:
    with deployment(parser(__doc__).parse_args().home) as (client, _), client._service.db.transaction() as tx:
        row("", "Hand-written, s", "Libraries, s", "Ratio")
        for name, both in tasks(tx).items():
            ours, theirs = map(best_of_three, both)
            row(name, ours, theirs, theirs / ours)


if __name__ == "__main__":
    main()
