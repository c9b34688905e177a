"""The similarity measures.

Each is written as its terms, one per word of either text, whose sum is the score. So the explanation of
a score and the score itself cannot disagree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.alignment import Side, align_pairs
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Bags, Integers, Lexicon, Lists, Numbers, Vectors, centroid_weights, centroids
from nearsay.algorithms.neighbours import LEAST_COSINE
from nearsay.algorithms.retrieval import BLEND, RELEVANCE, Nearest, Postings, Relevant, Retrieval, ShortList
from nearsay.algorithms.word_pairs import WordPairs
from nearsay.errors import InputError

# BM25's customary values, which `nearsay tune` sweeps for a user's own data.
K1 = 1.2
B = 0.75
LARGEST_K1 = 1_000_000
# Under `relevance`, a near word counts as its cosine to this power, and one that is this near shares a word's idf. Both
# were chosen on the dev halves in benchmarks/articles.py.
SOFT_POWER = 3
SAME_WORD_COSINE = 0.6
LOG_FLOOR = 1e-6
# Rounding lets scores that are equal on paper tie, whatever order their terms were added in.
DECIMALS = 6
_WORDS_AT_ONCE = 500  # a memory budget

Terms = tuple[Numbers, Numbers]


@dataclass(frozen=True)
class Saturation:
    """BM25's two constants."""

    k1: float = K1
    b: float = B

    def __post_init__(self) -> None:
        if not 0 <= self.k1 <= LARGEST_K1:
            raise InputError(f"k1 is {self.k1}; give a number from 0 to {LARGEST_K1:,}")
        if not 0 <= self.b <= 1:
            raise InputError(f"b is {self.b}; give a number from 0 to 1")


@dataclass(frozen=True)
class Pairs:
    """Text i of `a` against text i of `b`, with all that a measure may ask about them."""

    a: Bags
    b: Bags
    lexicon: Lexicon
    stop: NDArray[np.bool_]
    weights: str
    avgtl: float
    # Within an index, the words of `a` matched only with themselves and their neighbours.
    neighbour_matches: Callable[[], Side] | None = None
    # In a fitted space, the adjacent word pairs of `a` and of `b`.
    word_pairs: tuple[WordPairs, WordPairs] | None = None
    # Within an index, the soft frequency of each word of `a` among its neighbours in `b`, and its idf.
    neighbour_counts: Callable[[], tuple[Numbers, Numbers]] | None = None
    _centroids: dict[bool, list[tuple[Vectors, Numbers]]] = field(default_factory=dict)

    def centroids(self, *, by_idf: bool) -> list[tuple[Vectors, Numbers]]:
        """Return the unit centroids and their lengths, for `a` and then for `b`."""
        if by_idf not in self._centroids:
            sums = [each.sums() for each in self.word_pairs] if self.word_pairs else [None] * 2
            sides = zip((self.a, self.b), sums, strict=True)
            self._centroids[by_idf] = [centroids(bags, self.lexicon, by_idf=by_idf, pairs=more) for bags, more in sides]
        return self._centroids[by_idf]

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        return align_pairs(self.lexicon.unit, self.a, self.b)

    @cached_property
    def query_side(self) -> Side:
        if self.neighbour_matches:
            return self.neighbour_matches()
        side = self.sides[0]
        counts = side.sem >= LEAST_COSINE
        return Side(self.a, side.sem * counts, np.where(counts, side.match, -1))

    @cached_property
    def soft_counts(self) -> tuple[Numbers, Numbers]:
        """Return the tf and the idf that `relevance` gives each word of `a`."""
        if self.neighbour_counts:
            return self.neighbour_counts()
        unit, counts = self.lexicon.unit, [np.zeros(0)]
        for words, others in zip(*(np.split(bags.words, bags.offsets[1:-1]) for bags in (self.a, self.b)), strict=True):
            theirs, repeats = np.unique(others, return_counts=True)
            for run in slices(len(words), _WORDS_AT_ONCE):
                cosines = np.minimum(unit[words[run]] @ unit[theirs].T, 1)
                counts.append((cosines**SOFT_POWER * (cosines >= LEAST_COSINE)) @ repeats)
        return np.concatenate(counts), self.lexicon.idf[self.a.words]


def idf(texts: int, df: Integers) -> Numbers:
    return np.log1p((texts - df + 0.5) / (df + 0.5))


def df_of(texts: int, idf: Numbers) -> Integers:
    """Undo `idf`."""
    return np.rint((texts + 1) / np.exp(idf) - 0.5).astype(np.int64)


def word_shares(queries: Lists, weights: Numbers, is_stop: NDArray[np.bool_]) -> Numbers:
    """Return each word's share of its query's weight. Stop words have none, unless the query has no other words."""
    weights = weights * (~is_stop | (queries.total(~is_stop * 1.0) == 0)[queries.owners])
    return _ratio(weights, queries.total(weights)[queries.owners])


def sat(sem: Numbers, length: Integers, avgtl: float, constants: Saturation) -> Numbers:
    k1, b = constants.k1, constants.b
    return _ratio(sem * (k1 + 1), sem + k1 * (1 - b + b * length / (avgtl or 1)))


def sat_as_fraction(sem: Numbers, avgtl: float, constants: Saturation) -> Numbers:
    """Write `sat` as a / (b + c · length), which `summed_postings` takes, and return a, b and c for each sem."""
    k1, b = constants.k1, constants.b
    return np.column_stack([sem * (k1 + 1), sem + k1 * (1 - b), np.full(len(sem), k1 * b / (avgtl or 1))])


def harmonic_mean(precision: Numbers, recall: Numbers) -> Numbers:
    return _ratio(2 * precision * recall, precision + recall)


def importance(lexicon: Lexicon, weights: str) -> Numbers:
    """Return each word's weight in `align`, which docs/measures.md calls g(w)."""
    return lexicon.idf if weights == "idf" else lexicon.length


def centroid(pairs: Pairs, _: Saturation, *, by_idf: bool) -> Terms:
    """Babić eq. 3. The cosine is linear in either text's words, so each text accounts for half of it."""
    lexicon = pairs.lexicon
    weights = centroid_weights(lexicon, by_idf=by_idf)
    (unit_a, length_a), (unit_b, length_b) = pairs.centroids(by_idf=by_idf)

    def half(bags: Bags, length: Numbers, other: Numbers) -> Numbers:
        along = np.einsum("ij,ij->i", lexicon.unit[bags.words], other[bags.owners])
        return _ratio(weights[bags.words] * along, 2 * length[bags.owners])

    return half(pairs.a, length_a, unit_b), half(pairs.b, length_b, unit_a)


def word_pair_terms(pairs: Pairs, of_a: WordPairs, of_b: WordPairs) -> Terms:
    """Return what the pairs of adjacent words add to the terms of `centroid`."""
    (unit_a, length_a), (unit_b, length_b) = pairs.centroids(by_idf=False)

    def half(found: WordPairs, length: Numbers, other: Numbers) -> Numbers:
        owners = found.bags.owners
        return _ratio(np.einsum("ij,ij->i", found.vectors[found.bags.words], other[owners]), 2 * length[owners])

    return half(of_a, length_a, unit_b), half(of_b, length_b, unit_a)


def sts(pairs: Pairs, constants: Saturation) -> Terms:
    """Babić eq. 4."""

    def term(longer: Side, shorter: Bags) -> Numbers:
        saturated = sat(longer.sem, shorter.lengths[longer.bags.owners], pairs.avgtl, constants)
        return pairs.lexicon.idf[longer.bags.words] * saturated

    return _over_longer(pairs, term)


def sts_s(pairs: Pairs, _: Saturation) -> Terms:
    """Babić eq. 6."""
    idf = pairs.lexicon.idf
    return _over_longer(pairs, lambda w, _: idf[w.bags.words] * w.sem / w.bags.lengths[w.bags.owners])


def sts_s2(pairs: Pairs, _: Saturation) -> Terms:
    """Babić eq. 7. Each direction's logarithm is shared among its words as they add to the mean."""
    idf = pairs.lexicon.idf

    def term(longer: Side, _: Bags) -> Numbers:
        bags = longer.bags
        lengths = bags.lengths[bags.owners]
        parts = (idf[bags.words] + idf[longer.match]) * longer.sem / lengths
        mean = bags.total(parts)[bags.owners]
        return np.log(np.maximum(mean, LOG_FLOOR)) * np.where(mean > 0, _ratio(parts, mean), 1 / lengths)

    return _over_longer(pairs, term)


def sts_query(pairs: Pairs, constants: Saturation) -> Terms:
    query = pairs.a
    saturated = sat(pairs.query_side.sem, pairs.b.lengths[query.owners], pairs.avgtl, constants)
    return pairs.lexicon.idf[query.words] * saturated * ~pairs.stop[query.words], np.zeros(len(pairs.b.words))


def relevance(pairs: Pairs, constants: Saturation) -> Terms:
    """The query's words account for the whole score, including the cosine of the centroids."""
    query, (tf, idf) = pairs.a, pairs.soft_counts
    saturated = sat(tf, pairs.b.lengths[query.owners], pairs.avgtl, constants) / (constants.k1 + 1)
    words = word_shares(query, idf, pairs.stop[query.words]) * saturated
    half, _ = centroid(pairs, constants, by_idf=pairs.weights == "idf")
    return RELEVANCE.scores(words, 2 * half), np.zeros(len(pairs.b.words))


def align(pairs: Pairs, _: Saturation) -> Terms:
    """2PR / (P + R), split as P · R/(P + R) for the first text and R · P/(P + R) for the second."""
    g = importance(pairs.lexicon, pairs.weights)
    a, b = pairs.a, pairs.b
    p, r = (_ratio(g[w.bags.words] * w.sem, w.bags.total(g[w.bags.words])[w.bags.owners]) for w in pairs.sides)
    precision, recall = a.total(p), b.total(r)
    both = precision + recall
    return p * _ratio(recall, both)[a.owners], r * _ratio(precision, both)[b.owners]


def blend(pairs: Pairs, constants: Saturation) -> Terms:
    aligned, summed = align(pairs, constants), centroid(pairs, constants, by_idf=pairs.weights == "idf")
    return BLEND.scores(aligned[0], summed[0]), BLEND.scores(aligned[1], summed[1])


def overlap(a: str, b: str) -> float:
    """The SemEval-2012 baseline, which takes no notice of any space."""
    first, second = set(a.split()), set(b.split())
    return round(len(first & second) / (math.sqrt(len(first) * len(second)) or 1), DECIMALS)


@dataclass(frozen=True)
class Counted:
    """The words of one text of a pair that count towards its score, with their matches."""

    side: Side
    words: NDArray[np.bool_]


def both_texts(pair: Pairs) -> dict[str, Counted]:
    return {name: Counted(side, np.ones(len(side.sem), bool)) for name, side in zip("ab", pair.sides, strict=True)}


def longer_text(pair: Pairs) -> dict[str, Counted]:
    longest = max(len(pair.a.words), len(pair.b.words))
    return {name: counted for name, counted in both_texts(pair).items() if len(counted.words) == longest}


def query_words(pair: Pairs) -> dict[str, Counted]:
    return {"a": Counted(pair.query_side, ~pair.stop[pair.a.words])}


def whole_query(pair: Pairs) -> dict[str, Counted]:
    return {"a": Counted(pair.query_side, np.ones(len(pair.a.words), bool))}


@dataclass(frozen=True)
class Measure:
    """`terms` scores pairs, `retrieval` says how a search finds texts, and `counted` picks the words to explain."""

    terms: Callable[[Pairs, Saturation], Terms]
    minimum: float
    retrieval: Retrieval = ShortList()  # noqa: RUF009 (frozen)
    counted: Callable[[Pairs], dict[str, Counted]] = both_texts
    # Whether k1 and b matter, and whether a score can pass 1.
    saturates: bool = False
    unbounded: bool = False

    def scores(self, pairs: Pairs, constants: Saturation) -> Numbers:
        of_a, of_b = self.terms(pairs, constants)
        total = pairs.a.total(of_a) + pairs.b.total(of_b)
        for found, terms in self.word_pair_terms(pairs).values():
            total += found.bags.total(terms)
        return np.where((pairs.a.lengths > 0) & (pairs.b.lengths > 0), total, self.minimum).round(DECIMALS)

    def word_pair_terms(self, pairs: Pairs) -> dict[str, tuple[WordPairs, Numbers]]:
        """Return each side's word pairs and their terms, which count only through the cosine of plain centroids."""
        plan, found = self.retrieval, pairs.word_pairs
        if not (found and isinstance(plan, Nearest) and plan.cosine and plan.column(pairs.weights) == "centroid"):
            return {}
        of_a, of_b = word_pair_terms(pairs, *found)
        if isinstance(plan, Relevant):
            of_a, of_b = 2 * of_a, 0 * of_b
        return {"a": (found[0], plan.cosine * of_a), "b": (found[1], plan.cosine * of_b)}


MEASURES = {
    "blend": Measure(blend, -BLEND.cosine, BLEND),
    "align": Measure(align, 0, Nearest(align=1, cosine=0)),
    "centroid": Measure(partial(centroid, by_idf=False), -1, Nearest(0, 1, "centroid")),
    "idf-centroid": Measure(partial(centroid, by_idf=True), -1, Nearest(0, 1, "idf_centroid")),
    # Over a whole index these three would only find the longest texts.
    "sts": Measure(sts, 0, ShortList(), longer_text, saturates=True, unbounded=True),
    "sts-s": Measure(sts_s, 0, ShortList(), longer_text, unbounded=True),
    "sts-s2": Measure(sts_s2, math.log(LOG_FLOOR), ShortList(), longer_text, unbounded=True),
    "sts-query": Measure(sts_query, 0, Postings(), query_words, saturates=True, unbounded=True),
    "relevance": Measure(relevance, -RELEVANCE.cosine, RELEVANCE, whole_query, saturates=True),
}
PAIR_MEASURES = (*MEASURES, "overlap")


def measure_name(name: str, *, for_search: bool = False) -> str:
    """Return the proper name of a measure that was typed in any case, or with underscores."""
    proper = name.strip().lower().replace("_", "-")
    known = tuple(MEASURES) if for_search else PAIR_MEASURES
    if proper not in known:
        problem = "compares pairs only" if proper in PAIR_MEASURES else "is not a measure"
        raise InputError(f"{name!r} {problem}; choose from {', '.join(known)}")
    return proper


def _over_longer(pairs: Pairs, term: Callable[[Side, Bags], Numbers]) -> Terms:
    """Return only the longer text's terms. Two texts of one length count half each, which averages the directions."""
    part_a = (np.sign(pairs.a.lengths - pairs.b.lengths) + 1) / 2
    a, b = pairs.sides
    return term(a, pairs.b) * part_a[pairs.a.owners], term(b, pairs.a) * (1 - part_a)[pairs.b.owners]


def _ratio(above: Numbers, below: Numbers) -> Numbers:
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below != 0)
