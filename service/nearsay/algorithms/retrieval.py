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
# A search reads at most this many postings for each candidate that it wants.
POSTINGS_PER_CANDIDATE = 120
# The postings offer several times as many bags as are kept, since a filter may refuse most of them.
SHARING_PER_CANDIDATE = 10
# If the main centroid counts in the score, a bag that is far by it seldom wins. So beyond the nearest bags, only one
# from the postings is scored for every this many candidates.
CANDIDATES_PER_EXTRA = 3
# A measure with no retrieval of its own re-ranks at least this many of the best texts by `blend`.
SHORT_LIST = 20
# `relevance` scores RELEVANT_CANDIDATES bags. For each of them it reads RELEVANT_POSTINGS_A_WORD postings for each word
# of the query, but no more than RELEVANT_POSTINGS. These limits were chosen on dev queries, for a recall of over .98 in
# 100,000 paragraphs.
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
    """Order equal scores: 0 for the query's own text, 1 if only ASCII case and punctuation differ, and else 2."""
    if text == query:
        return 0
    return 1 if len(text) <= 2 * len(query) and text.translate(_PLAIN) == query.translate(_PLAIN) else 2


def main_centroid(weights: str) -> Centroid:
    """Return the centroid that `blend` uses in a space with these weights. Its indexes find candidates by it."""
    return "idf_centroid" if weights == "idf" else "centroid"


@dataclass(frozen=True)
class Nearest:
    """The plan for a weighted sum of `align` and a cosine of centroids. It scores stored bags, and reads no text.

    If `centroid` is None, the space's main centroid is used.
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
    """The plan for `relevance`, in which a BM25-style share of the query's words takes the place of `align`."""


# These weights were chosen on the dev halves in benchmarks/articles.py, where giving the cosine a quarter, or nearly a
# half, did worse.
RELEVANCE = Relevant(align=2 / 3, cosine=1 / 3)


@dataclass(frozen=True)
class Postings:
    """The plan for `sts-query`. The postings of the query's words and of their neighbours give its exact score."""


@dataclass(frozen=True)
class ShortList:
    """The plan for any other measure: the best texts by `blend` are found, and the measure then re-ranks them."""


Retrieval = Nearest | Postings | ShortList
