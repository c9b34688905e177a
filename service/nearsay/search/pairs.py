"""Scoring and explaining pairs of texts. Comparing, re-ranking and evaluating all come through here."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from nearsay.algorithms.arrays import slices_within
from nearsay.algorithms.bags import Integers, Lexicon, Numbers
from nearsay.algorithms.measures import DECIMALS, MEASURES, Counted, Pairs, Saturation, idf, overlap
from nearsay.algorithms.word_pairs import WordPairs
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.search.neighbours import neighbour_counts, neighbour_matches
from nearsay.search.results import WordMatch
from nearsay.spaces.space import Corrections, Coverage, Space
from nearsay.store.transaction import Transaction

# Words are scored this many at a time, so that their vectors stay in the processor's cache.
_WORDS_AT_ONCE = 4_000


class PairScorer:
    """Analyses the pairs once, for any number of measures and constants. Use it inside its transaction.

    `stats` is "texts", "space" or "index"; by default the index's if there is one, else the texts'.
    """

    def __init__(
        self,
        tx: Transaction,
        space: Space,
        pairs: Sequence[tuple[str, str]],
        *,
        index: Index | None = None,
        stats: str | None = None,
        corrections: Corrections | None = None,
    ) -> None:
        self.stats = checked_stats(stats, space, index)
        self._tx, self._pairs, self._space, self._index = tx, pairs, space, index
        numbers: dict[str, int] = {}
        self._texts = np.array([numbers.setdefault(text, len(numbers)) for pair in pairs for text in pair], np.int64)
        self._texts = self._texts.reshape(-1, 2)
        self._found = space.analyse(tx, numbers, corrections)
        words, bags = self._found.words, self._found.bags
        self._stop = np.array([*map(frozenset(space.query_stop_words).__contains__, words)], bool)
        if index and self.stats == "index":
            self._words = index.words(words)
            self._lexicon, self._avgtl = self._words.lexicon, index.row.avgtl
            return
        if self.stats == "space":
            texts, df, self._avgtl = space.texts or 0, space.document_frequencies(tx, words), space.avgtl or 0
        else:
            texts, df = len(bags), bags.document_frequencies(len(words))
            self._avgtl = len(bags.words) / max(texts, 1)
        vectors = space.vectors(tx, words)
        self._lexicon, self._held = Lexicon(vectors.unit, vectors.length, idf(texts, df)), vectors.held

    def scores(self, measure: str, constants: Saturation) -> Numbers:
        if measure == "overlap":
            return np.array([overlap(a, b) for a, b in self._pairs])
        return np.concatenate([MEASURES[measure].scores(batch, constants) for batch in self._batches])

    def explain(self, pair: int, measure: str, constants: Saturation) -> list[WordMatch]:
        """Return the words that count towards the score, with the largest share first within each side."""
        if measure == "overlap":
            a, b = self._pairs[pair]
            shared = sorted(set(a.split()) & set(b.split()))
            return [WordMatch("a", word, word, 1.0, round(overlap(a, b) / len(shared), DECIMALS)) for word in shared]
        one = self._taken(np.array([pair]))
        if not len(one.a.words) or not len(one.b.words):
            return []
        terms = dict(zip("ab", MEASURES[measure].terms(one, constants), strict=True))
        counted = MEASURES[measure].counted(one)
        matches = [match for side in counted for match in self._matches(side, counted[side], terms[side])]
        word_pairs = MEASURES[measure].word_pair_terms(one)
        for side, other in ("ab", "ba") if word_pairs else ():
            if side in counted:
                matches += _word_pair_matches(side, *word_pairs[side], word_pairs[other][0])
        return sorted(matches, key=lambda match: (match.side, -abs(match.share)))

    @property
    def coverage(self) -> list[Coverage]:
        """The coverage of each pair's two texts together."""
        return [self._space.coverage(*counts) for counts in self._counts[self._texts].sum(axis=1).tolist()]

    @property
    def total_coverage(self) -> float:
        """The share of the distinct texts' words that the space knows."""
        return self._space.coverage(*self._counts.sum(axis=0).tolist()).known

    @cached_property
    def _counts(self) -> Numbers:
        """Three counts for each text: its words that the space stores, all its words, and the words it skipped."""
        bags = self._found.bags
        held = self._space.holds(self._tx, self._found.words) if self.stats == "index" else self._held
        return np.column_stack([bags.total(held[bags.words].astype(float)), bags.lengths, self._found.skipped])

    @cached_property
    def _batches(self) -> list[Pairs]:
        words = self._found.bags.lengths[self._texts].sum(axis=1)
        return [*map(self._taken, slices_within(words, _WORDS_AT_ONCE) or [slice(0)])]

    def _taken(self, pairs: Integers | slice) -> Pairs:
        a, b = (self._found.bags.take(texts) for texts in self._texts[pairs].T)
        within = self._index if self.stats == "index" else None
        matches = partial(neighbour_matches, within, self._words, a, b) if within else None
        counts = partial(neighbour_counts, within, self._words, a, b) if within else None
        found, (of_a, of_b) = self._found.pairs, self._texts[pairs].T
        word_pairs = (found.take(of_a), found.take(of_b)) if found else None
        return Pairs(a, b, self._lexicon, self._stop, self._space.weights, self._avgtl, matches, word_pairs, counts)

    def _matches(self, name: str, counted: Counted, terms: Numbers) -> list[WordMatch]:
        words, side = self._found.words, counted.side
        rows, first, repeats = np.unique(side.bags.words, return_index=True, return_inverse=True)
        return [
            WordMatch(
                side=name,
                word=words[row],
                match=words[side.match[at]] if side.match[at] >= 0 else None,
                similarity=round(float(side.sem[at]), DECIMALS),
                share=round(float(share), DECIMALS),
            )
            for row, at, share in zip(rows, first, np.bincount(repeats, terms), strict=True)
            if counted.words[at]
        ]


def _word_pair_matches(side: str, found: WordPairs, terms: Numbers, others: WordPairs) -> list[WordMatch]:
    """Explain one side's pairs of adjacent words. Such a pair matches only the same pair in the other text."""
    rows, repeats = np.unique(found.bags.words, return_inverse=True)
    shared = np.isin(rows, others.bags.words).tolist()
    return [
        WordMatch(side, found.names[row], found.names[row] if both else None, float(both), round(share, DECIMALS))
        for row, both, share in zip(rows.tolist(), shared, np.bincount(repeats, terms).tolist(), strict=True)
    ]


def checked_stats(stats: str | None, space: Space, index: Index | None) -> str:
    if stats not in (None, "texts", "space", "index"):
        raise InputError(f"stats is {stats!r}; choose from texts, space, index")
    if stats == "index" and index is None:
        raise InputError("stats is 'index', but no index is named; name one")
    if stats == "space" and space.texts is None:
        raise InputError(
            f"space {space.reference} was not built from a corpus here, so it has no word counts; "
            "use the statistics of the texts or of an index"
        )
    return stats or ("index" if index else "texts")
