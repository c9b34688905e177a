"""Scored pairs of a query and a bag, which is what each stage of a search hands to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearsay.algorithms.arrays import Columns, places_in, ranks_in_runs
from nearsay.algorithms.bags import Integers, Numbers


@dataclass(frozen=True)
class Scored(Columns):
    """The pairs are in order of their queries, which are numbered from 0. A higher score is better."""

    queries: Integers
    bags: Integers
    scores: Numbers

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        whole = super().joined([cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)), *parts])
        return whole.take(np.argsort(whole.queries, kind="stable"))

    def __len__(self) -> int:
        return len(self.queries)

    def offsets(self, queries: int) -> Integers:
        """Return where each query's pairs begin, and where the last query's end."""
        return np.searchsorted(self.queries, np.arange(queries + 1))

    def counts(self, queries: int) -> Integers:
        return np.diff(self.offsets(queries))

    def kth_scores(self, k: int | Integers, queries: int) -> Numbers:
        """Return each query's k-th best score, or minus infinity if it has fewer pairs. Each may have its own k."""
        offsets, kth = self.offsets(queries), np.full(queries, -np.inf)
        places = np.diff(offsets) - k
        for query in np.flatnonzero(places >= 0).tolist():
            kth[query] = np.partition(self.scores[offsets[query] : offsets[query + 1]], places[query])[places[query]]
        return kth

    def among_best(self, k: int | Integers, queries: int) -> Self:
        """Keep each query's k best pairs, and any that tie with the last of them."""
        return self.take(np.flatnonzero(self.scores >= self.kth_scores(k, queries)[self.queries]))

    def first(self, k: int | Integers, queries: int) -> Self:
        """Keep each query's k best pairs, in the order that they have. Among equal scores the lower bag id wins."""
        kth = self.kth_scores(k, queries)[self.queries]
        is_kept, tied = self.scores > kth, np.flatnonzero(self.scores == kth)
        tied = tied[np.lexsort((self.bags[tied], self.queries[tied]))]
        places = k - np.bincount(self.queries[is_kept], minlength=queries)
        is_kept[tied[ranks_in_runs(self.queries[tied]) < places[self.queries[tied]]]] = True
        return self.take(np.flatnonzero(is_kept))

    def best(self, k: int | Integers, queries: int) -> Self:
        """Keep the pairs that `first` keeps, and sort each query's, the best first."""
        kept = self.first(k, queries)
        return kept.take(np.lexsort((kept.bags, -kept.scores, kept.queries)))

    def without(self, others: Self) -> Self:
        """Leave out the pairs that `others` has too."""
        if not len(self) or not len(others):
            return self
        span = max(int(self.bags.max()), int(others.bags.max())) + 1
        theirs = np.sort(others.queries * span + others.bags)
        return self.take(np.flatnonzero(places_in(theirs, self.queries * span + self.bags) < 0))
