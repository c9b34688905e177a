"""How fast spaces are built from Wikipedia, in how much memory, and how that scales. The peer is gensim's word2vec."""

import os
import statistics
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import psycopg

import nearsay
from harness import Cost, deployment, measured, parser, row, sized, workers
from nearsay.analysis.tokens import tokens
from nearsay.embedded.servers import Servers
from nearsay.readers.rows import Row
from nearsay.readers.texts import read_texts


def texts_of(*paths: Path) -> Iterator[str]:
    return (found.text for found in read_texts(paths) if isinstance(found, Row))


def lacks(client: nearsay.Client, corpus: str) -> bool:
    """Tell whether the corpus has yet to be added. With --home, an earlier run may have added it."""
    return corpus not in {info.name for info in client.corpora.list()}


def prepare(client: nearsay.Client, wikipedia: Path, tokenised: Path) -> dict[str, int]:
    """Store a tenth, a third and all of Wikipedia, and return each corpus's number of tokens."""
    if not tokenised.exists():
        with tokenised.with_suffix(".partial").open("w", encoding="utf-8") as file:
            file.writelines(" ".join(tokens(text)) + "\n" for text in texts_of(wikipedia))
        tokenised.with_suffix(".partial").rename(tokenised)
    with tokenised.open("rb") as file:
        lengths = [line.count(b" ") + (line != b"\n") for line in file]
    sizes = {"wiki-tenth": len(lengths) // 10, "wiki-third": len(lengths) // 3, "wiki": len(lengths)}
    for corpus, size in sizes.items():
        if lacks(client, corpus):
            rows = (found for found in read_texts([wikipedia]) if isinstance(found, Row))
            client.corpora.add(corpus, (nearsay.Record(r.text, r.id, r.metadata) for r in islice(rows, size))).wait()
    return {corpus: sum(lengths[:size]) for corpus, size in sizes.items()}


def build(servers: Servers, count: int, corpus: str, **options: object) -> Cost:
    with nearsay.Client(servers.database_url, servers.broker_url) as client, workers(servers, count) as pids:
        with measured(*pids) as cost:
            client.spaces.build("timed", corpus=corpus, lemmas="en", **options).wait()
        client.spaces.drop("timed")
    # Clean up now, so that the next build's time does not include this one's writes.
    with psycopg.connect(servers.database_url, autocommit=True) as connection:
        connection.execute("VACUUM nearsay.scratch, nearsay.space_word, nearsay.space_df, nearsay.space_lemma")
        connection.execute("CHECKPOINT")
    return cost


def word2vec(tokenised: Path) -> float:
    """Time gensim's word2vec. It is given tokens, whereas nearsay's time includes tokenising."""
    from gensim.models.word2vec import LineSentence, Word2Vec

    with measured() as cost:
        Word2Vec(LineSentence(str(tokenised)), vector_size=300, workers=2)
    return cost.seconds


def compare(servers: Servers, sizes: dict[str, int], tokenised: Path, repeats: int) -> None:
    cases = [(corpus, 2, "none") for corpus in sizes] + [("wiki", 1, "none")]
    # The cases take turns, so that a slow spell of the machine does not fall on one of them.
    rounds = [{case: build(servers, case[1], case[0], method="lsa-ri") for case in cases} for _ in range(repeats)]
    costs = {case: [each[case] for each in rounds] for case in cases}
    costs["wiki", 2, "ppmi"] = [build(servers, 2, "wiki", method="lsa-ri", weighting="ppmi")]
    seconds = {case: statistics.median(cost.seconds for cost in runs) for case, runs in costs.items()}
    row("Build", "Tokens", "Workers", "Median seconds", "Each run", "Seconds per million tokens", "Peak MB per worker")
    row(*["---"] * 7)
    for (corpus, count, weighting), runs in costs.items():
        millions, median = sizes[corpus] / 1e6, seconds[corpus, count, weighting]
        each, peak = ", ".join(f"{cost.seconds:.1f}" for cost in runs), max(cost.peak_bytes for cost in runs)
        name = "`lsa-ri`" + ", PPMI" * (weighting == "ppmi")
        row(name, f"{millions:.3g}M", count, f"{median:.1f}", each, f"{median / millions:.2f}", round(peak / 1e6))
    peer, millions, two = word2vec(tokenised), sizes["wiki"] / 1e6, seconds["wiki", 2, "none"]
    row("gensim word2vec", f"{millions:.3g}M", "2 threads", f"{peer:.1f}", f"{peer:.1f}", f"{peer / millions:.2f}", "")
    print(f"\nlsa-ri is {peer / two:.1f} times as fast as gensim's word2vec")
    print(f"two workers are {seconds['wiki', 1, 'none'] / two:.2f} times as fast as one")
    growth = two / seconds["wiki-tenth", 2, "none"]
    print(f"{sizes['wiki'] / sizes['wiki-tenth']:.1f} times the tokens take {growth:.1f} times as long")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--repeats", type=int, default=sized(3, 1), help="builds of each kind; 0 only stores texts")
    arguments = options.parse_args()
    with deployment(arguments.home) as (client, servers):
        tokenised = Path(os.environ["NEARSAY_HOME"], "wikipedia.tokens")
        sizes = prepare(client, arguments.data / "wikipedia", tokenised)
        # The builds start workers of their own, because the number of embedded workers depends on the machine.
        servers.stop_workers()
        if arguments.repeats:
            compare(servers, sizes, tokenised, arguments.repeats)


if __name__ == "__main__":
    main()
