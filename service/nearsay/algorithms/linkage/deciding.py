"""Turns the probabilities of pairs into a result: each left record's matches, or the groups of one list."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearsay.algorithms.arrays import Columns, ranks_in_runs
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.linkage.comparing import Pairs
from nearsay.algorithms.linkage.groups import grouped
from nearsay.algorithms.linkage.model import Model
from nearsay.algorithms.linkage.rulings import Rulings
from nearsay.algorithms.linkage.words import Flags
from nearsay.algorithms.matching import Links

# A match is a close call if the next candidate has this probability. Where only texts are compared, it is also one if
# the match itself has that probability and the next score is within the margin. No tuning of these is recorded.
_LEAST_OF_RIVAL = 0.1
_CLOSE_MARGIN = 0.05


@dataclass(frozen=True)
class Rated(Columns):
    """Pairs with the model's `log_odds` and their `Model.shares`. A verdict makes `probability` 1 or 0."""

    left: Integers
    right: Integers
    score: Numbers
    log_odds: Numbers
    probability: Numbers
    shares: Numbers

    def __len__(self) -> int:
        return len(self.left)

    @classmethod
    def of(cls, model: Model, pairs: Pairs, rivals: Numbers, ruled: Numbers, explain: bool) -> Self:
        """`rivals` comes from `Model.rivals`, and `ruled` from `Rulings.on`. Without `explain`, `shares` is empty."""
        odds, shares = model.log_odds(pairs, rivals), model.shares(pairs, rivals) if explain else rivals[:, :0]
        probability = np.where(np.isnan(ruled), model.stated(odds), ruled)
        return cls(pairs.left, pairs.right, pairs.score, odds, probability, shares)

    @property
    def links(self) -> Links:
        return Links(self.left, self.right, self.score)

    def ranked(self, is_first: Flags, by: Numbers) -> Self:
        """Sort each left record's pairs: those judged the same, then those flagged `is_first`, then by descending `by`.

        Pairs that were judged different are left out.
        """
        # Rounding keeps the order of copies from depending on the last bits of a sum.
        order = np.lexsort((self.right, -self.score, -by.round(3), ~is_first, self.probability < 1, self.left))
        return self.take(order[self.probability[order] > 0])

    def shown(self, k: int, min_score: float, min_probability: float) -> Flags:
        """Flag each left record's first k pairs, stopping at one below a minimum, and any pair judged the same."""
        ranks, is_judged = ranks_in_runs(self.left), self.probability == 1
        short = np.cumsum(np.append(0, ~is_judged & ((self.score < min_score) | (self.probability < min_probability))))
        return np.asarray(is_judged | ((ranks < k) & (short[1:] == short[np.arange(len(self)) - ranks])))

    def close_calls(self, shown: Flags, has_fields: bool) -> Flags:
        """Flag the second ranked pair of each left record whose match is a close call."""
        links = self.links
        is_near = self.probability >= _LEAST_OF_RIVAL
        if not has_fields:
            is_near |= np.roll((links.margins < _CLOSE_MARGIN) & (self.probability >= _LEAST_OF_RIVAL), 1)
        return np.asarray((links.ranks == 1) & np.roll(shown & (self.probability < 1), 1) & is_near)


@dataclass(frozen=True)
class Answer(Columns):
    """The rows of a result. Each names a `record` and the `other` one of its pair, or -1. NaN is stored as NULL."""

    part: Integers
    rank: Integers
    place: Integers
    record: Integers
    other: Integers
    score: Numbers
    margin: Numbers
    probability: Numbers
    shares: Numbers

    def __len__(self) -> int:
        return len(self.part)

    @classmethod
    def of_matches(cls, ranked: Rated, shown: Flags, rivals: Flags, lefts: int, spares: int) -> Self:
        """Make the rows for two lists, in which `part` is the left record. routines/56_matches.sql explains `place`.

        It is 0 for a shown pair, 1 for another up to the rank `spares`, and 2 for a copy of a close call's second pair.
        """
        links = ranked.links
        of_pairs = links.left, links.right, links.score, links.margins, ranked.probability, ranked.shares
        every = cls(links.left, links.ranks + 1, np.where(shown, 0, 1), *of_pairs)
        found = every.take(shown | (links.ranks < spares))
        close = replace(every.take(rivals), place=np.full(np.count_nonzero(rivals), 2))
        # If spares are stored, every record also gets a row with no match, so that it stays listed when its pairs are
        # erased.
        is_matched = np.bincount(links.left[shown], minlength=lefts) > 0
        alone = np.flatnonzero(~is_matched | (spares > 0))
        place, none = np.where(is_matched[alone], 1, 0), np.full((len(alone), 1 + ranked.shares.shape[1]), np.nan)
        nothing = np.full(len(alone), -1), none[:, 0], none[:, 0], none[:, 0], none[:, 1:]
        both = cls.joined([found, close, cls(alone, 1 - place, place, alone, *nothing)])
        return both.take(np.argsort(both.part, kind="stable"))

    @classmethod
    def of_groups(cls, rated: Rated, size: int, least: float, rulings: Rulings) -> Self:
        """Make the rows for one list: each member with its likeliest pair. `part` numbers the groups from 1."""
        group = grouped(rated.left, rated.right, rated.probability, least, rulings)[:size]
        members = np.flatnonzero(np.bincount(group)[group] > 1)
        _, firsts, numbers = np.unique(group[members], return_index=True, return_inverse=True)
        inside = rated.take(group[rated.left] == group[rated.right])
        ends = np.append(inside.left, inside.right)
        order = np.argsort(np.tile(inside.log_odds + 1e3 * inside.probability, 2))
        # The pairs are sorted, so each record keeps its likeliest. A member has none if it was joined only through
        # verdicts on a record that the job did not read.
        best = np.full(size, 2 * len(inside))
        best[ends[order]] = order
        best, none = best[members], np.full(len(members), np.nan)
        other, probability = np.r_[inside.right, inside.left, -1], np.r_[inside.probability, inside.probability, 1]
        shares = np.vstack([inside.shares, inside.shares, np.full((1, inside.shares.shape[1]), np.nan)])
        part, ones = firsts.argsort().argsort()[numbers] + 1, np.ones(len(members), np.int64)
        return cls(part, ones, members, members, other[best], none, none, probability[best], shares[best])
