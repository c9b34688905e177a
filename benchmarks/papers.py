"""UNIBA's tables 1 and 2, and Babić's tables for SICK and Lee. docs/papers.md sets them beside the published ones.

It needs WordNet, and a spaCy model in NEARSAY_SPACY_MODEL. Parsing is the slowest part. With --home, a later
run reuses the parses.
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from gensim.test.utils import datapath

import nearsay
from harness import deployment, parser, row, sized
from spaces import lacks

SEMEVAL = "semeval-2012"
SUBSETS = ("MSRpar", "MSRvid", "SMTeuroparl", "OnWN", "SMTnews")
SEEDS = sized((0, 1, 2), (0,))
BABIC_MEASURES = ("centroid", "idf-centroid", "sts", "sts-s", "sts-s2")


def header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def figures(*values: float, digits: int = 4) -> list[str]:
    return [f"{value:.{digits}f}".replace("0.", ".", 1) for value in values]


def evaluated(client: nearsay.Client, dataset: str, spaces: Sequence[str], *measures: str) -> list[nearsay.Run]:
    return [client.runs.show(run) for run in client.evaluate(dataset, spaces=spaces, measures=measures).wait()["runs"]]


def uniba(client: nearsay.Client, data: Path) -> None:
    client.datasets.add_files(SEMEVAL, data / "sts2012" / "test-gold").wait()
    files = sorted((data / "wikipedia").iterdir())
    for corpus, paths in (("wiki", files), ("wiki-parsed", files[:1])):
        if lacks(client, corpus):
            client.corpora.add_files(corpus, *paths).wait()

    def built(corpus: str, method: str, seeds: Sequence[int] = SEEDS, **options: str) -> list[str]:
        names = ["-".join([corpus, method, *options.values(), str(seed)]) for seed in seeds]
        for name, seed in zip(names, seeds, strict=True):
            recipe = {"lemmas": "en", "include_datasets": [SEMEVAL], "seed": seed, **options}
            client.spaces.build(name, corpus=corpus, method=method, **recipe).wait()
        return names

    lsa = built("wiki", "lsa-ri")
    systems = {
        "`overlap`": (["default"], "overlap"),
        "`ri`": (built("wiki", "ri"), "centroid"),
        "`lsa-ri`": (lsa, "centroid"),
        "`ri`, parsed part": (built("wiki-parsed", "ri"), "centroid"),
        "`dep-ri`, parsed part": (built("wiki-parsed", "dep-ri"), "centroid"),
        "`lsa-ri`, `blend`": (lsa, "blend"),
        "`lsa-ri`, `align`": (lsa, "align"),
        "`ri`, PPMI": (built("wiki", "ri", SEEDS[:1], weighting="ppmi"), "centroid"),
        "`word2vec`, parsed part": (built("wiki-parsed", "word2vec", SEEDS[:1]), "centroid"),
    }
    results = {system: evaluated(client, SEMEVAL, *recipe) for system, recipe in systems.items()}
    header("UNIBA's table 1, as means over seeds", "System", "ALL", "ALLnrm", "Mean", "Each seed's Mean")
    for system, runs in results.items():
        means = (fmean(getattr(run, figure) for run in runs) for figure in ("pearson", "all_nrm", "mean"))
        row(system, *figures(*means), ", ".join(figures(*(run.mean for run in runs))))
    header("UNIBA's table 2", "System", *SUBSETS)
    for system, runs in results.items():
        names = [next(name for name in runs[0].subsets if name.endswith(subset)) for subset in SUBSETS]
        row(system, *figures(*(fmean(run.subsets[name]["pearson"] for run in runs) for name in names)))


def babic(client: nearsay.Client, data: Path) -> None:
    client.datasets.add_files("sick", data / "sick" / "SICK_train.txt", data / "sick" / "SICK_trial.txt").wait()
    client.datasets.add_files("sick-test", data / "sick" / "SICK_test_annotated.txt").wait()
    client.datasets.add_files("lee", datapath("lee.cor")).wait()
    client.spaces.import_file("news", data / "word2vec" / "google-news-44k.bin.xz").wait()
    for base in ("news", "default"):
        client.spaces.build(f"{base}-senses", method="senses", space=base).wait()
    for dataset in ("sick", "lee"):
        header(f"Babić's table for {dataset}", "Measure", "r, words", "ρ, words", "r, senses", "ρ, senses")
        runs = [evaluated(client, dataset, [space], *BABIC_MEASURES) for space in ("news", "news-senses")]
        for words, senses in zip(*runs, strict=True):
            values = words.pearson, words.spearman, senses.pearson, senses.spearman
            row(f"`{words.measure}`", *figures(*values, digits=3))
    datasets = (SEMEVAL, "sick-test", "lee")
    header("Senses beside words: pooled Pearson with `blend`", "Space", *datasets)
    for space in ("news", "news-senses", "default", "default-senses"):
        row(space, *figures(*(evaluated(client, name, [space], "blend")[0].pearson for name in datasets), digits=3))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with deployment(arguments.home) as (client, _):
        uniba(client, arguments.data)
        babic(client, arguments.data)


if __name__ == "__main__":
    main()
