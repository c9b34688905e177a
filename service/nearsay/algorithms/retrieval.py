"""How a search finds a measure's best texts. Python and SQL each follow these plans."""

import math
import string
from dataclasses import dataclass
from typing import Literal

from nearsay.algorithms.bags import Numbers

# The two centroids that an index stores, by their columns' names.
Centroid = Literal["centroid", "idf_centroid"]

# The sizes that decide how candidates are found. Each is about where the two ways take equally long.
# In an index of up to this many words in all, every bag is scored.
SCORED_WORDS = 20_000
# An index of up to this many bags gets no cells, and a search compares every centroid.
SCANNED_BAGS = 12_000
# A search does the same in a larger index, if no more than this many texts pass its filter.
FEW_PASSING = 5_000
# `duplicates` compares every pair in a set of up to this many texts, and in a larger one only those that share a cell.
PAIRED_TEXTS = 30_000

# These limits trade recall for time. The first was chosen on held-out queries, where 200 added .001 to recall.
CANDIDATES = 100
# A measure that ignores the centroid by which candidates are found needs more.
CANDIDATES_OFF_CENTROID = 400
POSTINGS_PER_CANDIDATE = 120
# The postings offer several times as many bags as are kept, since a filter may refuse most of them.
SHARING_PER_CANDIDATE = 10
# Where the main centroid is half the score, only the nearest few of the postings' best can win.
CANDIDATES_PER_EXTRA = 3
SHORT_LIST = 20
# For `relevance`: the bags that are scored, and the postings that are read for each of them, for each word of the
# query and at most. They were chosen on dev queries, for a recall of over .98 in 100,000 paragraphs.
RELEVANT_CANDIDATES = 200
RELEVANT_POSTINGS_A_WORD, RELEVANT_POSTINGS = 25, 160
# A search that must look further, for more texts or for a later page, looks this many times as far.
WIDENING = 4
# An unfinished word stands for this many words, chosen from this many bags that share the query's other words.
COMPLETIONS = 3
CONTEXT_BAGS = 10
TIE_MARKS = " .,!?"

_PLAIN = str.maketrans(string.ascii_uppercase, string.ascii_lowercase, TIE_MARKS)


def tie_rank(text: str, query: str) -> int:
    """Among equal scores, the query's own text comes first, then the same but for ASCII case and punctuation."""
    if text == query:
        return 0
    return 1 if len(text) <= 2 * len(query) and text.translate(_PLAIN) == query.translate(_PLAIN) else 2


def main_centroid(weights: str) -> Centroid:
    """The one that `blend` uses in a space with these weights, and by which its indexes find candidates."""
    return "idf_centroid" if weights == "idf" else "centroid"


@dataclass(frozen=True)
class Nearest:
    """For a weighted sum of `align` and a cosine of centroids, which stored bags give without reading any text.

    With no `centroid`, it is the space's main one.
    """

    align: float
    cosine: float
    centroid: Centroid | None = None

    def scores(self, aligned: Numbers, cosines: Numbers) -> Numbers:
        return self.align * aligned + self.cosine * cosines

    def least_cosine(self, score: float) -> float:
        """Return the lowest cosine with which a text can reach this score, given that `align` is at most 1.

        The margin is for the half precision of stored centroids.
        """
        return (score - self.align) / self.cosine - 1e-3 if self.cosine else -math.inf

    def column(self, weights: str) -> Centroid:
        return self.centroid or main_centroid(weights)

    def uses_main(self, weights: str) -> bool:
        return bool(self.cosine) and self.column(weights) == main_centroid(weights)


# The weights of `blend`, for Python and for SQL. It is defined as a plain mean.
BLEND = Nearest(align=0.5, cosine=0.5)
BY_CENTROID = Nearest(align=0, cosine=1)


@dataclass(frozen=True)
class Relevant(Nearest):
    """For `relevance`, in which a BM25-style share of the query's words takes the place of `align`."""


# On the dev halves in benchmarks/articles.py, a quarter and nearly a half for the cosine both did worse.
RELEVANCE = Relevant(align=2 / 3, cosine=1 / 3)


@dataclass(frozen=True)
class Postings:
    """For `sts-query`, whose exact score the postings of the query's words and their neighbours give."""


@dataclass(frozen=True)
class ShortList:
    """For any measure: its own terms score the best texts by `blend`."""


Retrieval = Nearest | Postings | ShortList
