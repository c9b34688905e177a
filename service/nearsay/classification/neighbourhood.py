"""The labelled bags nearest to each of some queries, and their votes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from psycopg import sql

from nearsay.algorithms import voting
from nearsay.algorithms.bags import Integers, Lists, Numbers, Vectors
from nearsay.algorithms.many_to_many import Scorable, Scored
from nearsay.algorithms.measures import importance
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import Nearest, main_centroid
from nearsay.indexes.bags import StoredBags, passing_bags
from nearsay.indexes.index import Index
from nearsay.search import scan
from nearsay.search.options import Filter, predicate_of
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_BY_CENTROID = Nearest(align=0, cosine=1)
_WORDS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class _Share:
    bag: int
    label: str
    share: float


@dataclass(frozen=True)
class Voters:
    """The texts that may vote, as a `condition` on the index's texts `t` and a `query` for bag, label, id and text."""

    condition: str
    query: str

    @staticmethod
    def now(index: Index, key: str, where: Filter | None = None) -> "Voters":
        predicate = predicate_of(index.tx, where, index.row.layout)
        condition = index.tx.value(str, "SELECT _both(_labelled(%(key)s), %(also)s)", key=key, also=predicate)
        return Voters(condition, index.sql(SQL.voters).format(key=sql.quote(key), passes=condition))

    @staticmethod
    def pinned(index: Index, job: int) -> "Voters":
        query = SQL.pinned_voters.format(job=job, corpus=index.row.corpus_id)
        return Voters(f"EXISTS (SELECT FROM pinned_label WHERE job = {job} AND bag = t.bag)", query)


def by_scan(
    index: Index, queries: Scorable, condition: str, without: Integers | None, progress: Callable[[float], None]
) -> Scored:
    """`without` has a bag for each query, which is not to be its neighbour."""
    bags, k = passing_bags(index, condition), voting.NEIGHBOURS
    near = scan.best_bags(index, queries, bags, _BY_CENTROID, k + (without is not None), progress=progress)
    return near if without is None else near.take(np.flatnonzero(near.texts != without[near.queries])).best(k)


def one_by_one(index: Index, probes: Vectors, condition: str, progress: Callable[[float], None]) -> Scored:
    """Find each probe's neighbours by the SQL function that `classify` uses there."""
    found, column = [], main_centroid(index.space.weights)
    for row, probe in enumerate(probes):
        progress(row / len(probes))
        given = probe if probe.any() else None
        near = index.tx.mapping(int, float, SQL.nearest, index=index.id, column=column, probe=given, passes=condition)
        found.append(Scored(np.full(len(near), row), np.array([*near], np.int64), np.array([*near.values()], float)))
    return Scored.joined(found)


def neighbours(index: Index, queries: Scorable, near: Scored) -> Iterator[tuple[int, Integers, voting.Neighbours]]:
    """Yield each query's row, its neighbours' bags and their scores. `near` has their cosines, in order of queries."""
    spans = near.spans(len(queries))
    group_of = np.cumsum(np.bincount(near.queries, bag_lengths(near.texts), len(queries))) // _WORDS_AT_ONCE
    for group in np.unique(group_of[near.queries]):
        ids = np.unique(near.texts[group_of[near.queries] == group])
        bags = StoredBags(index, ids, "words").words()
        lexicon = index.lexicon(np.unique(bags.words))
        g = importance(lexicon, index.space.weights)
        for row in np.flatnonzero(group_of == group).tolist():
            if len(theirs := near.texts[spans[row]]):
                words = queries.bags.words[queries.bags.offsets[row] : queries.bags.offsets[row + 1]]
                texts, cosines = bags.take(np.searchsorted(ids, theirs)), near.scores[spans[row]]
                yield row, theirs, voting.scored(queries.unit[words], queries.g[words], lexicon.unit, g, texts, cosines)


class Labels:
    """Those of some bags' texts. They are numbered in order of their spelling, which settles a tied vote."""

    def __init__(self, index: Index, voters: Voters, bags: Integers) -> None:
        self._ids = np.unique(bags)
        statement = SQL.labels.format(voters=voters.query.replace("%", "%%"))
        rows = index.tx.rows(_Share, statement, ids=binary.array(self._ids, ">i8"))
        self.names = sorted({row.label for row in rows})
        number = {name: at for at, name in enumerate(self.names)}
        counts = np.bincount(np.searchsorted(self._ids, [row.bag for row in rows]), minlength=len(self._ids))
        self._rows = Lists(np.arange(len(rows)), counts)
        self._numbers = np.array([number[row.label] for row in rows], np.int64)
        self._shares = np.array([row.share for row in rows])

    def of(self, bags: Integers) -> tuple[Lists, Numbers]:
        """Each bag's labels, and the share of its texts that has each."""
        rows = self._rows.take(np.searchsorted(self._ids, bags))
        return Lists(self._numbers[rows.values], rows.lengths), self._shares[rows.values]
