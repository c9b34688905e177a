"""Comparing two lists, or one with itself: finding the candidate pairs, and then their scores and features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import Columns, places_in, ranks_in_runs, slices
from nearsay.algorithms.bags import Bags, Integers, Numbers
from nearsay.algorithms.hashing import Hashes
from nearsay.algorithms.linkage.candidates import Postings
from nearsay.algorithms.linkage.features import Comparer, Features
from nearsay.algorithms.linkage.reading import Read
from nearsay.algorithms.linkage.records import Frequencies, Records, distinct_pairs, pair_keys
from nearsay.algorithms.match_scores import Rarities, Scorer
from nearsay.algorithms.matching import Links, Matcher, TextList, is_thorough, postings_budget

# These limits trade recall for time. Beyond the candidates that were asked for, a record gets this many more by its
# keys and, if the lists are short, this many more by its text.
_MORE_CANDIDATES = 7
_MORE_BY_TEXT = 4
# In long lists, a further candidate must score this share of the best one's score. In one list the best is the record
# itself, so the share is lower.
_LEAST_SHARE_OF_BEST = 0.8
_LEAST_SHARE_OF_SELF = 0.2
# A memory budget.
_CANDIDATES_AT_ONCE = 200_000


@dataclass(frozen=True)
class Pairs(Columns):
    """Pairs of records by their rows, with the scores of their texts and their features."""

    left: Integers
    right: Integers
    score: Numbers
    features: Features

    def __len__(self) -> int:
        return len(self.left)

    @property
    def keys(self) -> Integers:
        return pair_keys(self.left, self.right)

    def find(self, a: Integers, b: Integers) -> Integers:
        """Return the place of each of these pairs, or -1 for one that is not here."""
        if not len(a):
            return np.full(0, -1)
        order = np.argsort(keys := self.keys, kind="stable")
        return np.asarray(np.append(order, -1)[places_in(keys[order], pair_keys(a, b))])


@dataclass(frozen=True)
class Statistics:
    """How rare the lists' words and values are. It holds only hashes and numbers, and no text."""

    rarities: Rarities
    frequencies: Frequencies

    @classmethod
    def of(cls, read: Read, lefts: int) -> Self:
        left, right = np.arange(lefts), right_rows(len(read.records), lefts)
        rarities = Rarities.of(read.tokens, read.texts.take(left), read.texts.take(right))
        return cls(rarities, Frequencies.of(read.records))


@dataclass(frozen=True)
class Compared:
    """Records that are ready to be compared, with the word weights and the frequencies of the whole lists."""

    records: Records
    tokens: list[str]
    texts: Bags
    scorer: Scorer
    frequencies: Frequencies

    @classmethod
    def of(cls, read: Read, vectors: NDArray[np.float16], statistics: Statistics) -> Self:
        """`vectors` are the `word_vectors` of the tokens."""
        scorer = Scorer(statistics.rarities.weights(read.tokens), vectors)
        return cls(read.records, read.tokens, read.texts, scorer, statistics.frequencies)

    def take(self, rows: Integers) -> Self:
        return replace(self, records=self.records.take(rows), texts=self.texts.take(rows))

    def pairs(self, a: Integers, b: Integers, progress: Callable[[float], None] = lambda _: None) -> Pairs:
        scores = self.scorer.scores(self.texts, a, b)
        return Pairs(a, b, scores, Comparer(self.records, self.frequencies).features(a, b, scores, progress))

    def text_list(self, rows: Integers) -> TextList:
        groups = np.unique(np.append(self.records.groups, np.uint64(0)), return_inverse=True)[1] - 1
        return TextList(self.texts.take(rows), groups[rows])


def right_postings(records: Records, lefts: int, count: int) -> Postings:
    """Index the right list, which is the rows after the first `lefts`. If there are none, index the left list."""
    return Postings.of(records.take(right_rows(len(records), lefts)), count if lefts < len(records) else 1)


def candidates(
    lists: Compared, postings: Postings, lefts: int, rows: Integers, count: int, lookups: int
) -> tuple[Integers, Integers]:
    """Return the pairs that should hold the `count` best matches of each of the left `rows`, with the lower row first.

    `lookups` is the number of records that the whole job looks up, which sets how much work each may take.
    """
    right, is_one_list = right_rows(len(lists.records), lefts), lefts == len(lists.records)
    theirs, count = lists.text_list(right), count + is_one_list
    thorough, found = is_thorough(lookups, theirs), []
    for run in slices(len(rows), _CANDIDATES_AT_ONCE // (count + _MORE_CANDIDATES)):
        links = postings.nearest(lists.records.take(rows[run]), count + _MORE_CANDIDATES, postings_budget(lookups))
        if not thorough:
            ranks = ranks_in_runs(links.left)
            share = _LEAST_SHARE_OF_SELF if is_one_list else _LEAST_SHARE_OF_BEST
            least = links.score[np.arange(len(links)) - ranks] * share
            links = links.take((ranks < count) | (links.score >= least))
        found.append(Links(rows[run][links.left], links.right, links.score))
    if thorough:
        matcher = Matcher(lists.scorer, theirs, lookups, count + _MORE_BY_TEXT)
        found += matcher.best(lists.text_list(np.arange(lefts)), rows)
    links = Links.joined(found)
    a, b = links.left, right[links.right]
    return distinct_pairs([pair_keys(np.minimum(a, b), np.maximum(a, b))[a != b]])


def right_rows(size: int, lefts: int) -> Integers:
    return np.arange(lefts if lefts < size else 0, size)


def fingerprints(read: Read) -> Hashes:
    """Hash each record, so that copies can be told: they have the same `within`, words in each field, and text order.

    A record that lacks a value of `within`, or has no value in any field, matches nothing and gets zero.
    """
    records = read.records
    in_order = TextList(read.texts, np.zeros(len(records), np.int64)).fingerprints
    return np.asarray((records.fingerprints + in_order) * ((records.groups != 0) & records.is_filled.any(axis=1)))
