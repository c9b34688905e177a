"""Recall@10 of `blend` in a fitted space, in other kinds of space, and after a third of the texts change subject."""

import csv
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import nearsay
from harness import deployment, parser, row, sized
from wikipedia import keywords, sentences

QUERIES = sized(200, 10)
# Texts without ids get hexadecimal hashes as ids, so the ids below each bound are a random share of the texts.
FILTERS = {"0.1%": "004a", "5%": "0ccd", "50%": "800a"}


def recall(client: nearsay.Client, index: str, queries: Sequence[str], **options: object) -> str:
    """Measure recall@10 against an exact search.

    A hit counts if it scores as well as the exact search's tenth, within the precision of the stored vectors.
    """
    shares = [
        np.mean([hit.score >= true.hits[-1].score - 1e-4 for hit in client.search(index, text, **options).hits])
        for text, true in zip(queries, client.search_many(index, queries, exact=True, **options), strict=True)
        if true.hits
    ]
    return f"{np.mean(shares):.3f}" if shares else "no text passes"


def requests(data: Path, split: str) -> list[str]:
    """Return Banking77's questions to a bank and HWU64's requests to a home assistant, shuffled together."""
    texts = []
    for name in ("banking77", "hwu64"):
        with (data / name / f"{split}.csv").open(encoding="utf-8", newline="") as file:
            texts += [line["text"] for line in csv.DictReader(file)]
    return random.Random(0).sample(texts, len(texts))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--teacher", default="Xenova/all-MiniLM-L6-v2")
    arguments, rng = options.parse_args(), random.Random(0)
    data, others = arguments.data, requests(arguments.data, "train")[: sized(None, 30)]
    texts = sentences(data, 3 * len(others) + 2 * QUERIES)
    texts, held, new = texts[: -2 * QUERIES], texts[-2 * QUERIES :], requests(data, "test")
    old, asked = ([each[:QUERIES], [keywords(text, rng) for text in each[-QUERIES:]]] for each in (held, new))
    with deployment(arguments.home) as (client, _):

        def report(label: str, index: str, sets: list[list[str]]) -> None:
            row(label, *(recall(client, index, queries) for queries in sets))

        row(f"{len(texts):,} sentences", "Whole texts", "2 to 4 words")
        client.corpora.add("texts", (nearsay.Record(text, str(n)) for n, text in enumerate(texts))).wait()
        client.spaces.import_file("news", data / "word2vec" / "google-news-44k.bin.xz").wait()
        client.spaces.build("lsa-ri", corpus="texts", method="lsa-ri").wait()
        for space in ("default", "news", "lsa-ri"):
            client.indexes.build(space, corpus="texts", space=space).wait()
            report(space, space, old)
        client.indexes.build("fitted", corpus="texts", fit=True, teacher=arguments.teacher).wait()
        report("fitted", "fitted", old)
        for index in ("news", "lsa-ri", "fitted"):
            client.indexes.drop(index)
        client.corpora.add("texts", (nearsay.Record(text, str(n)) for n, text in enumerate(others))).wait()
        if client.indexes.show("default").version != 1:
            raise SystemExit("the index was rebuilt, not refreshed")
        report("default, a third replaced: the old subject", "default", old)
        report("default, a third replaced: the new subject", "default", asked)


if __name__ == "__main__":
    main()
