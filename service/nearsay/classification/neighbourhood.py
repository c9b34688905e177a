"""The labelled bags nearest to each of some queries, and their votes."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TypeVar

import numpy as np
from psycopg import sql

from nearsay.algorithms import second_look, tagging, voting
from nearsay.algorithms.arrays import distinct
from nearsay.algorithms.bags import Bags, Integers, Lists, Numbers
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import BLEND, BY_CENTROID, Centroid, main_centroid
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import Asked, as_probes, pair_scores
from nearsay.indexes.index import Index
from nearsay.search import engine, warming
from nearsay.search.candidates import Block
from nearsay.search.options import Filter, predicate_of
from nearsay.search.searched import IndexBags
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

T = TypeVar("T")

# A function that makes a block from a slice of the queries, with the named centroids.
Blocks = Callable[[slice, Collection[Centroid]], Block]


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
        """A process caches voters under their condition, and a retried job pins them anew under the same id. So the
        condition also names the transaction that pinned them.
        """
        query = SQL.pinned_voters.format(job=job, corpus=index.row.corpus_id)
        pinning = index.tx.optional(str, SQL.pinning, job=job)
        return Voters(f"EXISTS (SELECT FROM pinned_label WHERE job = {job} AND bag = t.bag) /* {pinning} */", query)


def nearest(
    searched: IndexBags, blocks: Blocks, queries: int, without: Integers | None, progress: Callable[[float], None]
) -> Scored:
    """Return each query's neighbours and their cosines. The bag `without[i]` is no neighbour of query i."""
    k, wanted = voting.NEIGHBOURS, voting.CANDIDATES if searched.index.row.cells else voting.SCANNED_CANDIDATES

    def work(run: slice) -> Scored:
        block, source = blocks(run, [main_centroid(searched.weights)]), engine.planned(searched)
        near = engine.best_bags(searched, source, block, BY_CENTROID, k + (without is not None), wanted)
        if without is not None:
            near = near.take(np.flatnonzero(near.bags != without[run][near.queries]))
        near = near.best(k, len(block))
        return replace(near, queries=near.queries + run.start)

    found: list[Scored] = []
    warming.prepare(searched, queries)
    for near in engine.in_blocks(queries, wanted, work):
        found.append(near)
        progress(near.queries.max(initial=0) / queries)
    return Scored.joined(found)


def scored(
    searched: IndexBags,
    blocks: Blocks,
    queries: int,
    near: Scored,
    use: Callable[[voting.Neighbours], T],
    *,
    with_centroids: bool = False,
) -> Iterator[T]:
    """Score the neighbours by `blend`, and yield what `use` makes of each block of them. Some queries may have none.

    The neighbours' words are rows of the table that the queries came from.
    """
    offsets, weights = near.offsets(queries), searched.weights
    columns = [main_centroid(weights)] if with_centroids else []

    def work(run: slice) -> list[T]:
        asked, pairs = blocks(run, columns).asked, near.take(slice(offsets[run.start], offsets[run.stop]))
        if not len(pairs):
            return []
        rows, (words, lexicon) = pairs.queries - run.start, searched.words(pairs.bags)
        own = Lists(np.arange(len(asked.words.values)), asked.words.lengths).take(rows)
        matches = np.empty(len(own.values))
        pairs = replace(pairs, scores=pair_scores(BLEND, asked, rows, words, lexicon, weights, pairs.scores, matches))
        theirs = Lists(asked.rows[asked.words.values][own.values], own.lengths)
        return [use(voting.Neighbours(pairs, theirs, matches, asked.shares(weights)[own.values], asked, run.start))]

    return chain.from_iterable(engine.in_blocks(queries, voting.NEIGHBOURS, work))


def own_bags(searched: IndexBags, bags: Integers) -> Blocks:
    """Make queries of some of the index's own bags, which must have words."""

    def blocks(run: slice, columns: Collection[Centroid]) -> Block:
        words, lexicon = searched.words(bags[run])
        stored = {column: searched.centroids(bags[run], column) for column in columns}
        asked = Asked.of(Bags(words.lists().values, bag_lengths(bags[run])), lexicon)
        probes = {column: as_probes(each.values[each.starts]) for column, each in stored.items()}
        return Block(replace(asked, probes=probes), asked.rows, np.zeros_like(asked.rows))

    return blocks


@dataclass(frozen=True)
class _Shares:
    """The labels of some sorted `bags`. For each bag, `rows` lists its places in `numbers` and in `shares`.

    At each place, `numbers` has a label's position in `names`, and `shares` the share of the bag's texts that have it.
    """

    bags: Integers
    rows: Lists
    numbers: Integers
    shares: Numbers
    names: list[str]
    lists: dict[str, list[str]]

    @staticmethod
    def read(index: Index, voters: Voters, bags: Integers) -> "_Shares":
        statement = SQL.labels.format(voters=voters.query.replace("%", "%%"))
        rows = index.tx.rows(_Share, statement, ids=binary.array(bags, ">i8"))
        names = sorted({row.label for row in rows})
        number = {name: at for at, name in enumerate(names)}
        counts = np.bincount(np.searchsorted(bags, [row.bag for row in rows]), minlength=len(bags))
        numbers, shares = np.array([number[row.label] for row in rows], np.int64), np.array([row.share for row in rows])
        bracketed = [name for name in names if name.startswith("[")]
        lists = index.tx.mapping(str, list[str], SQL.lists, labels=bracketed) if bracketed else {}
        return _Shares(bags, Lists(np.arange(len(rows)), counts), numbers, shares, names, lists)


class Labels:
    """The labels of some bags' texts. They are numbered in order of their spelling, which settles a tied vote.

    If `bags` is None, the labels of all the voters are read, and the process keeps them until the index changes.
    `lists` has the tags of each label that is a list. `merits` can be called only if `with_names` was set.
    """

    def __init__(self, searched: IndexBags, voters: Voters, bags: Integers | None, *, with_names: bool = False) -> None:
        self._searched, index = searched, searched.index
        if bags is None:
            key = (index.row.revision, voters)
            self._found = index.memory().recent(key, lambda: _Shares.read(index, voters, searched.listed()))
        else:
            self._found = _Shares.read(index, voters, distinct(bags))
        self.names, self.lists = self._found.names, self._found.lists
        if with_names:
            found = index.space.analyse(index.tx, map(second_look.spaced_name, self.names))
            self._read_names = second_look.Names(found.bags, index.words(found.words).lexicon)

    @cached_property
    def tags(self) -> list[str]:
        """All the tags, in order. A label that is not a list is a single tag."""
        return sorted({tag for name in self.names for tag in self.lists.get(name, [name])})

    @cached_property
    def _tags_of_labels(self) -> Lists:
        number, own = (
            {tag: at for at, tag in enumerate(self.tags)},
            [self.lists.get(name, [name]) for name in self.names],
        )
        return Lists(np.array([number[tag] for tags in own for tag in tags], np.int64), np.array([*map(len, own)]))

    def of(self, bags: Integers) -> tuple[Lists, Numbers]:
        """Return each bag's labels, and the share of its texts that has each."""
        found = self._found
        rows = found.rows.take(np.searchsorted(found.bags, bags))
        return Lists(found.numbers[rows.values], rows.lengths), found.shares[rows.values]

    def votes(self, neighbours: voting.Neighbours) -> voting.Votes:
        return voting.votes(neighbours, *self.of(neighbours.pairs.bags))

    def tag_votes(self, neighbours: voting.Neighbours) -> tuple[voting.Votes, Numbers]:
        """Return a vote whose labels are places in `tags`, and the signs of each tally."""
        labels, shares = self.of(neighbours.pairs.bags)
        each = self._tags_of_labels.take(labels.values)
        # Copies with different lists may share a tag, and are still one voter for it.
        keys, places = np.unique(labels.owners[each.owners] * len(self.tags) + each.values, return_inverse=True)
        tags = Lists(keys % len(self.tags), np.bincount(keys // len(self.tags), minlength=len(labels)))
        votes = voting.votes(neighbours, tags, parts := np.bincount(places, shares[each.owners]).astype(float))
        return votes, tagging.signs(votes, neighbours, tags, parts)

    def merits(self, neighbours: voting.Neighbours, finalists: voting.Votes) -> Numbers:
        """Return the five `second_look.merits` of each finalist."""
        column = main_centroid(weights := self._searched.weights)
        centroids, probes = self._searched.centroids(finalists.voters.bags, column), neighbours.asked.probes[column]
        return second_look.merits(finalists, neighbours, centroids, probes, self._read_names, weights)
