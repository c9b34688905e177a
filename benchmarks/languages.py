"""The multilingual space beside the default one and its own transformer: quality, the cost of making it, and speed."""

import csv
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import psycopg
from numpy.typing import NDArray

import nearsay
from articles import Judged
from harness import deployment, measured, parser, row, sized
from nearsay.algorithms.cutting import passages
from nearsay.analysis.markup import TAG
from nearsay.embedded.servers import Servers
from nearsay.spaces.teachers import MULTILINGUAL_MODEL
from real_text import read

SPACES = ("default@2", "default@3", "multilingual")
TRANSFORMER = "the transformer"
XSID, XQUAD, STS = ("de", "ja", "zh"), ("de", "th", "zh"), ("de", "ru", "zh")

Labelled = list[dict[str, str]]


@cache
def _transformer() -> Callable[..., NDArray]:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MULTILINGUAL_MODEL, device="cpu").encode


@cache
def _encoded(texts: tuple[str, ...]) -> NDArray:
    return _transformer()([*texts], normalize_embeddings=True)


def cosines(queries: Sequence[str], texts: Sequence[str]) -> NDArray:
    return _encoded(tuple(queries)) @ _encoded(tuple(texts)).T


@dataclass(frozen=True)
class Bench:
    """Each method prints rows, with a figure for each of `systems`. Those are spaces, or the transformer."""

    client: nearsay.Client
    data: Path
    split: str
    systems: Sequence[str]

    def requests(self, language: str, split: str) -> Labelled:
        """xSID parts Japanese words with spaces, which nobody types, so they are taken out."""
        lines = read(self.data / "xsid" / f"{language}.{split}.csv")[:: sized(1, 10)]
        return [line | {"text": line["text"].replace(" ", "")} if language == "ja" else line for line in lines]

    def xsid_sides(self, language: str) -> tuple[Labelled, Labelled]:
        """Return the requests to index and those to ask. For choosing settings, both come from the `valid` file."""
        valid = self.requests(language, "valid")
        return (valid, self.requests(language, "test")) if self.split == "test" else (valid[::2], valid[1::2])

    def index(self, corpus: str, space: str, **options: object) -> str:
        self.client.indexes.build(
            name := f"{corpus}-{space.replace('@', '')}", corpus=corpus, space=space, **options
        ).wait()
        return name

    def top_hit_right(self, index: str, indexed: Labelled, asked: Labelled) -> float:
        queries = [each["text"] for each in asked]
        if index == TRANSFORMER:
            found = [indexed[at] for at in cosines(queries, [each["text"] for each in indexed]).argmax(axis=1)]
        else:
            found = [each.hits[0].metadata if each.hits else {} for each in self.client.search_many(index, queries)]
        return float(np.mean([hit.get("category") == q["category"] for hit, q in zip(found, asked, strict=True)]))

    def intents(self) -> None:
        english = self.xsid_sides("en")[0]
        self.client.corpora.add("xsid", english)
        indexes = [each if each == TRANSFORMER else self.index("xsid", each) for each in self.systems]
        for languages in (["en"], XSID):
            sides = [self.xsid_sides(language)[1] for language in languages]
            figures = ([self.top_hit_right(index, english, asked) for asked in sides] for index in indexes)
            row(f"xSID, English indexed, top hit: {', '.join(languages)}", *map(_listed, figures))

    def articles(self) -> None:
        """The paragraphs are indexed by their passages. The transformer reads the same passages."""
        sets = {language: Judged.of(self.data / "xquad" / language, self.split) for language in ("en", *XQUAD)}
        indexes = {}
        for language, judged in sets.items():
            self.client.corpora.add(corpus := f"xquad-{language}", judged.records)
            for system in self.systems:
                indexes[language, system] = (
                    system if system == TRANSFORMER else self.index(corpus, system, passages=True)
                )

        def ndcg(system: str, indexed: str, asked: str) -> float:
            judged = replace(sets[indexed], queries=sets[asked].queries)
            if system == TRANSFORMER:
                cut = [(int(r["id"]), r["text"][a:b]) for r in judged.records for a, b in passages(r["text"], TAG)]
                owners, pieces = zip(*cut, strict=True)
                rankings = np.array(owners)[np.argsort(-cosines(judged.queries, pieces))[:, :100]]
            else:
                results = self.client.search_many(indexes[indexed, system], judged.queries)
                rankings = [[int(hit.id) for hit in result.hits] for result in results]
            return float(judged.figures(rankings).split(",")[0])

        for languages in (["en"], XQUAD):
            alone = ([ndcg(system, each, each) for each in languages] for system in self.systems)
            row(f"XQuAD, each language alone, nDCG@10: {', '.join(languages)}", *map(_listed, alone))
        across = ([ndcg(system, "en", each) for each in XQUAD] for system in self.systems)
        row(f"XQuAD, English indexed: {', '.join(XQUAD)}", *map(_listed, across))

    def pairs(self) -> None:
        """Only the dev split has been translated, so settings are chosen on the English train split."""

        def pearson(system: str, path: Path) -> float:
            with path.open(encoding="utf-8", newline="") as file:
                lines = [line.split("\t")[4:7] for line in file] if path.name.startswith("sts-") else None
                gold, a, b = zip(*lines or ((line[2], *line[:2]) for line in csv.reader(file)), strict=True)
            if system == TRANSFORMER:
                scores = np.vecdot(_encoded(a), _encoded(b))
            else:
                scores = [
                    each.scores["blend"] for each in self.client.compare_pairs([*zip(a, b, strict=True)], space=system)
                ]
            return float(np.corrcoef(scores, np.array(gold, float))[0, 1])

        english = "dev" if self.split == "test" else "train"
        files = {f"STS-B {english}: en": [self.data / f"stsbenchmark/sts-{english}.csv"]}
        if self.split == "test":
            files[f"STS-B dev: {', '.join(STS)}"] = [self.data / f"stsb-multi-mt/stsb-{each}-dev.csv" for each in STS]
        for name, paths in files.items():
            row(name, *(_listed([pearson(system, path) for path in paths]) for system in self.systems))

    def fitting(self) -> None:
        """Fit to an inbox of all four languages, without its labels, and search that and its English part."""
        sides = {language: self.xsid_sides(language) for language in ("en", *XSID)}
        inbox, english = [each for indexed, _ in sides.values() for each in indexed], sides["en"][0]
        self.client.corpora.add("inbox", inbox)
        self.client.corpora.add("inbox-en", english)
        with measured() as cost:
            self.client.spaces.build("fitted", corpus="inbox", method="fit", space="multilingual").wait()
        row(f"Fitted to {len(inbox):,} requests in {cost.seconds:.0f} s", "multilingual", "fitted", TRANSFORMER)
        for name, corpus, indexed in (
            ("All languages indexed", "inbox", inbox),
            ("English indexed", "inbox-en", english),
        ):
            indexes = (self.index(corpus, "multilingual"), self.index(corpus, "fitted"), TRANSFORMER)
            figures = ([self.top_hit_right(index, indexed, asked) for _, asked in sides.values()] for index in indexes)
            row(f"{name}, top hit: {', '.join(sides)}", *map(_listed, figures))

    def speed(self, url: str) -> None:
        """The two spaces take turns at each query, so that other load on the machine slows both alike."""
        count, rng = sized(50, 3), random.Random(0)
        texts, unseen = (
            [line["text"] for line in read(self.data / f"banking77/{split}.csv")] for split in ("train", "test")
        )
        asked = {"en": rng.sample(unseen, count)}
        for language in XQUAD:
            questions = [Judged.of(self.data / "xquad" / language, split).queries for split in ("dev", "test")]
            texts, asked[language] = texts + questions[0], rng.sample(questions[1], count)
        self.client.corpora.add("mixed", texts)
        indexes = [self.index("mixed", space) for space in ("default", "multilingual")]
        row("Median ms: default, multilingual (ratio)", *asked)
        with psycopg.connect(url, autocommit=True) as connection:
            ways = {
                "Python": self.client.search,
                "SQL": lambda *given: connection.execute("SELECT id FROM nearsay.search(%s, %s)", given).fetchall(),
            }
            for way, search in ways.items():
                for query in texts[:count]:
                    _in_turns(search, indexes, query)
                medians = (np.median([_in_turns(search, indexes, q) for q in each], axis=0) for each in asked.values())
                row(way, *(f"{usual:.1f}, {ours:.1f} ({ours / usual:.2f})" for usual, ours in medians))


def _in_turns(search: Callable[[str, str], object], indexes: Sequence[str], query: str) -> list[float]:
    times = []
    for index in indexes:
        started = time.perf_counter()
        search(index, query)
        times.append(1000 * (time.perf_counter() - started))
    return times


def _listed(figures: Sequence[float]) -> str:
    return ", ".join(f"{figure:.3f}" for figure in figures)


def make_space(client: nearsay.Client, servers: Servers) -> None:
    """The model is downloaded before the clock starts."""
    from huggingface_hub import snapshot_download

    snapshot_download(MULTILINGUAL_MODEL, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"])
    with psycopg.connect(servers.database_url, autocommit=True) as connection:

        def size() -> int:
            return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]

        before, workers = size(), [pid for name, pid in servers.processes().items() if "worker" in name]
        with measured(*workers) as cost:
            client.spaces.build("multilingual").wait()
        print(
            f"The space was ready in {cost.seconds:.0f} s. The largest worker took {cost.peak_bytes / 1e9:.2f} GB, "
            f"and the database grew by {(size() - before) / 1e9:.2f} GB."
        )


def main() -> None:
    steps = ["intents", "articles", "pairs", "fitting", "speed"]
    options = parser(__doc__)
    options.add_argument("--split", choices=["dev", "test"], default="test", help="settings are chosen on dev")
    options.add_argument("--steps", nargs="*", choices=steps, default=steps)
    options.add_argument("--systems", nargs="+", default=[*SPACES, TRANSFORMER], help="spaces, or 'the transformer'")
    arguments = options.parse_args()
    with deployment(arguments.home) as (client, servers):
        make_space(client, servers)
        bench = Bench(client, arguments.data, arguments.split, arguments.systems)
        row("", *bench.systems)
        for step in arguments.steps:
            bench.speed(servers.database_url) if step == "speed" else getattr(bench, step)()


if __name__ == "__main__":
    main()
