"""The one scorer of candidates: a weighted sum of `align` and the cosine of two centroids."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from nearsay.algorithms import kernels
from nearsay.algorithms.arrays import distinct
from nearsay.algorithms.bags import Bags, Integers, Lexicon, Lists, Numbers, Vectors, centroids
from nearsay.algorithms.kernels import Spans
from nearsay.algorithms.measures import DECIMALS, harmonic_mean, importance
from nearsay.algorithms.retrieval import Centroid, Nearest

ROUGH_ERROR = 1e-5


@dataclass(frozen=True)
class Asked:
    """A block of queries, each of which has a word.

    `words` lists each query's distinct words as rows of `lexicon`, and `repeats` says how often the query has each.
    `rows` gives the place of each row of `lexicon` in the table that the queries came from. `probes` has the queries'
    unit centroids. Vectors are in double precision, so that no rounded score depends on the order in which its terms
    were added.
    """

    words: Lists
    repeats: Integers
    lexicon: Lexicon
    rows: Integers
    probes: Mapping[Centroid, Numbers]

    @staticmethod
    def of(bags: Bags, lexicon: Lexicon, columns: Collection[Centroid] = (), pairs: Vectors | None = None) -> "Asked":
        """`probes` gets the centroids named in `columns`. `pairs` has each query's sum of its word pairs' vectors."""
        rows = distinct(bags.words.astype(np.int64))
        bags, lexicon = Bags(np.searchsorted(rows, bags.words), bags.lengths), lexicon.take(rows).in_double_precision()
        keys, repeats = np.unique(bags.owners * len(rows) + bags.words, return_counts=True)
        words = Lists(keys % len(rows), np.bincount(keys // len(rows), minlength=len(bags)))
        found = {
            column: centroids(bags, lexicon, by_idf=column == "idf_centroid", pairs=pairs)[0] for column in columns
        }
        return Asked(words, repeats, lexicon, rows, {column: as_probes(each) for column, each in found.items()})

    def __len__(self) -> int:
        return len(self.words)

    def roughly(self) -> "Asked":
        """Return the queries in single precision, which is twice as fast. A score is then within `ROUGH_ERROR`."""
        return replace(self, lexicon=replace(self.lexicon, unit=self.lexicon.unit.astype(np.float32)))

    def importances(self, weights: str) -> Numbers:
        """Return g(w) times its repeats, for each entry of `words`."""
        return importance(self.lexicon, weights)[self.words.values] * self.repeats

    def shares(self, weights: str) -> Numbers:
        """Return each of the `importances` as a share of its query's total."""
        g = self.importances(weights)
        return g / self.words.total(g)[self.words.owners]


def as_probes(centroids: Numbers) -> Numbers:
    """Round centroids to half precision, as Postgres does to compare them, and scale them to unit length again."""
    halves = centroids.astype(np.float16).astype(np.float64)
    return np.asarray(halves / np.linalg.norm(halves, axis=1, keepdims=True).clip(1e-30))


def pair_scores(
    plan: Nearest, asked: Asked, queries: Integers, texts: Spans, lexicon: Lexicon, weights: str, cosines: Numbers,
    matches: Numbers | None = None,
) -> Numbers:  # fmt: skip
    """Score query `queries[i]` against text i, given their centroids' cosines. Each text has a word of `lexicon`.

    `matches` receives, pair by pair, each query word's best cosine in the text.
    """
    precision, recall = kernels.alignments(
        *(asked.words, asked.lexicon.unit, asked.shares(weights), queries),
        *(texts, lexicon.unit, importance(lexicon, weights), np.zeros(0) if matches is None else matches),
    )
    return rounded(plan.scores(harmonic_mean(precision, recall), cosines))


def rounded(scores: Numbers) -> Numbers:
    """Round scores to the decimals that are shown. Adding zero turns a negative zero into a plain one."""
    return scores.round(DECIMALS) + 0.0
