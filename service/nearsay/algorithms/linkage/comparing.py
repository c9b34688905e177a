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

# These limits trade recall for time. Each record has up to this many candidates more than were asked for.
_MORE_CANDIDATES = 7
_MORE_BY_TEXT = 4
# In long lists, those further candidates must come this near to the best. In one list the best is the record itself.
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
    """How rare things are in the lists. It has only hashes and numbers."""

    rarities: Rarities
    frequencies: Frequencies

    @classmethod
    def of(cls, read: Read, lefts: int) -> Self:
        left, right = np.arange(lefts), right_rows(len(read.records), lefts)
        rarities = Rarities.of(read.tokens, read.texts.take(left), read.texts.take(right))
        return cls(rarities, Frequencies.of(read.records))


@dataclass(frozen=True)
class Compared:
    """Some records and their `texts`, with the statistics of the lists that they are compared for."""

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
    """The rows after the first `lefts` are the right list. If there are none, the left list is compared with itself."""
    return Postings.of(records.take(right_rows(len(records), lefts)), count if lefts < len(records) else 1)


def candidates(
    lists: Compared, postings: Postings, lefts: int, rows: Integers, count: int, lookups: int
) -> tuple[Integers, Integers]:
    """Return the pairs in which the left `rows` may find their `count` best. In one list, the lower row comes first.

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
    """Equal for records of one group with the same words in each field, and in the same order in their texts.

    A record that has no group, or no value in any field, matches nothing and gets zero.
    """
    records = read.records
    in_order = TextList(read.texts, np.zeros(len(records), np.int64)).fingerprints
    return np.asarray((records.fingerprints + in_order) * ((records.groups != 0) & records.is_filled.any(axis=1)))
