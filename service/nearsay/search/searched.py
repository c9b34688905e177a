"""The bags that a search looks through: those of an index that pass a filter, or some that are in no index."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import Array, distinct, slices
from nearsay.algorithms.bags import Bags, Integers, Lexicon, Lists, Vectors, centroid_weights
from nearsay.algorithms.kernels import COMPILED, Spans
from nearsay.algorithms.postings import LENGTH_BITS, bag_ids, bag_lengths, inverted
from nearsay.algorithms.probing import Parts
from nearsay.algorithms.retrieval import FEW_PASSING, SCANNED_BAGS, Centroid, main_centroid
from nearsay.indexes import memory
from nearsay.indexes.bags import StoredBags, passing_bags
from nearsay.indexes.cells import read_entries, read_parts
from nearsay.indexes.index import Index
from nearsay.indexes.memory import Turn
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# A memory budget: every shelf has room for this many values on top of its share. See `IndexBags._room`.
_SPARE_ROOM = 4_096
_BAGS_AT_ONCE = 50_000  # a memory budget


class Searched(Protocol):
    """The bags that the engine searches. A bag is named by its id, and a word by its row in the lexicon."""

    weights: str
    is_filtered: bool

    def listed(self) -> Integers:
        """Return all the bags, in order."""

    def has(self, ids: Integers) -> NDArray[np.bool_]:
        """Return whether each bag is searched. Postings and cells also name removed bags, and ignore the filter."""

    def centroids(self, ids: Integers, column: Centroid) -> Spans:
        """Return each bag's centroid, as one row of a table in half precision."""

    def table(self, run: slice, column: Centroid) -> Vectors:
        """Return the centroids of a slice of `listed()`, in single precision."""

    def words(self, ids: Integers) -> tuple[Spans, Lexicon]:
        """Return the words of these bags, none of which may be empty, and a lexicon that has those words."""

    def postings(self, words: Integers) -> list[Spans]:
        """Return the sorted bags that hold each word, in tiers that have no bag in common.

        An index has one tier for the bags of its build, and a second if refreshes have added any.
        """


@dataclass
class _Passing:
    """What is known of a filter at one revision of the index.

    By each bag's serial number, `verdicts` has 1 if the bag passes, -1 if it fails, and 0 if it has not been tested.
    """

    verdicts: NDArray[np.int8]
    listed: Integers | None = None
    are_few: bool | None = None
    tables: dict[Centroid, Vectors] = field(default_factory=dict)


@dataclass(frozen=True)
class _Segments:
    words: bytes | None
    sizes: bytes | None
    bags: bytes | None


class IndexBags:
    """An index's bags that pass a filter, read through the process's memory. The transaction must be a snapshot.

    Threads may share one of these.
    """

    def __init__(self, index: Index, predicate: str | None) -> None:
        self.index, self.predicate, self._memory = index, predicate, index.memory()
        self.weights, self.is_filtered, row = index.space.weights, predicate is not None, index.row
        self._passing = self._memory.recent(
            (row.revision, predicate), lambda: _Passing(np.zeros(row.next_bag, np.int8))
        )
        self._reading = threading.Lock()

    def listed(self) -> Integers:
        if self._passing.listed is None:
            self._list(passing_bags(self.index, self.predicate))
        assert self._passing.listed is not None
        return self._passing.listed

    def are_few(self) -> bool:
        """Return whether at most `FEW_PASSING` texts pass the filter."""
        index, passing = self.index, self._passing
        if self.predicate is None:
            return index.row.passages <= FEW_PASSING
        if passing.are_few is None:
            statement = index.sql(SQL.first_passing).format(passes=self.predicate, most=FEW_PASSING + 1)
            bags = binary.read_array(index.tx.optional(bytes, statement), ">i8")
            if len(bags) <= FEW_PASSING:
                self._list(distinct(bags))
            passing.are_few = len(bags) <= FEW_PASSING
        return passing.are_few

    def has(self, ids: Integers) -> NDArray[np.bool_]:
        index, verdicts, serials = self.index, self._passing.verdicts, ids >> LENGTH_BITS
        if self.predicate is None and not index.row.changes:
            return np.ones(len(ids), bool)
        untested = distinct(ids[verdicts[serials] == 0]) if self._passing.listed is None else ids[:0]
        for some in (untested[run] for run in slices(len(untested), _BAGS_AT_ONCE)):
            asked = {"index": index.id, "bags": binary.array(some, ">i8"), "predicate": self.predicate or "true"}
            passed = binary.read_array(index.tx.optional(bytes, SQL.passing_among, **asked), ">i8")
            verdicts[some >> LENGTH_BITS] = np.where(np.isin(some, passed), 1, -1)
        return np.asarray(verdicts[serials] > 0)

    def centroids(self, ids: Integers, column: Centroid) -> Spans:
        return self._centroids(ids, column, partial(self._read_centroids, column), self._reading)

    def table(self, run: slice, column: Centroid) -> Vectors:
        def read(some: Integers) -> Vectors:
            found = self.centroids(some, column)
            return found.values.take(found.starts, 0).astype(np.float32)

        ids, tables = self.listed(), self._passing.tables
        if len(ids) > SCANNED_BAGS:
            return read(ids[run])
        # A small table is kept, since converting it to single precision takes far longer than a query's products.
        return (tables[column] if column in tables else tables.setdefault(column, read(ids)))[run]

    def words(self, ids: Integers, turn: Turn | None = None) -> tuple[Spans, Lexicon]:
        def read(some: Integers) -> tuple[Array, Integers]:
            words = StoredBags(self.index, some, "words").words().words
            self._lexicon(words)
            return words, bag_lengths(some)

        found = self._of_bags("words", np.zeros(0, np.int32), ids, read, turn or self._reading, self.index.row.avgtl)
        return found, self._lexicon(ids[:0])

    def loaders(self) -> list[Callable[[], object]]:
        """Return calls that between them read all the words, the bags and the cells."""
        words, ids, parts = np.arange(self.index.row.next_word), self.listed(), np.arange(len(self.parts().cells))
        return [
            *(partial(self._lexicon, words[run]) for run in slices(len(words), _BAGS_AT_ONCE)),
            partial(self.entries, parts),
            *(partial(self._load, ids[run]) for run in slices(len(ids), _BAGS_AT_ONCE)),
        ]

    def _load(self, ids: Integers) -> None:
        """Read some bags' words and centroids into memory. No other loader has these bags, so no lock is needed."""
        index, column = self.index, main_centroid(self.weights)
        self.words(ids, nullcontext())

        def read(some: Integers) -> tuple[Array, Integers]:
            words, lexicon = self.words(some)
            # A fitted space's centroids also need word pairs, and a long text's are quicker to read than to add up.
            if not COMPILED.loops or index.space.pairs or index.row.avgtl > index.space.dimensions / 4:
                return self._read_centroids(column, some)
            found = np.empty((len(some), index.space.dimensions), np.float16)
            weights = centroid_weights(lexicon, by_idf=column == "idf_centroid")
            given = (words.values, words.starts, words.lengths.astype(np.int64), lexicon.unit, weights)
            COMPILED.loops.centroids(*given, found.view(np.uint16))
            return found, np.ones(len(some), np.int64)

        self._centroids(ids, column, read, nullcontext())

    def _centroids(self, ids: Integers, column: Centroid, read: memory.Read, turn: Turn) -> Spans:
        return self._of_bags(column, np.zeros((0, self.index.space.dimensions), np.float16), ids, read, turn, 1)

    def _read_centroids(self, column: Centroid, ids: Integers) -> tuple[Array, Integers]:
        stored = StoredBags(self.index, ids, "centroids", column=column)
        found = np.zeros((len(ids), self.index.space.dimensions), np.float16)
        found[np.searchsorted(ids, stored.ids)] = stored.centroids()
        return found, np.ones(len(ids), np.int64)

    def postings(self, words: Integers) -> list[Spans]:
        def read(segments: str, some: Integers) -> tuple[Array, Integers]:
            statement = self.index.sql(SQL.postings).format(segments=segments)
            packed = self.index.tx.row(_Segments, statement, words=binary.array(some, ">i4"))
            places = np.searchsorted(some, binary.read_array(packed.words, ">i4"))
            lengths = np.bincount(places, binary.read_array(packed.sizes, ">i4"), len(some)).astype(np.int64)
            return Lists(binary.read_elements(packed.bags, ">i8"), lengths).sorted().values, lengths

        row, like = self.index.row, np.zeros(0, np.int64)
        # Postings go on listing bags that have been removed, so their room does not shrink with the index.
        each = row.avgtl / max(row.passages, 1)
        tiers = [
            (self._memory.shelf("postings", like, long=True), "segment < 0", self._room(each * row.built_passages))
        ]
        if added := row.next_bag - row.built_passages:
            # Every refresh that adds bags changes these posting lists, so each value of `next_bag` has its own shelf.
            shelf = self._memory.recent(("postings", row.next_bag), lambda: memory.Shelf(like, long=False))
            tiers.append((shelf, "segment >= 0", self._room(each * added)))
        return [
            shelf.get(words, partial(read, segments), self._reading, room, row.next_word)
            for shelf, segments, room in tiers
        ]

    def parts(self) -> Parts:
        """Return the parts of all the cells."""
        return self._numbered_parts()[0]

    def entries(self, rows: Integers) -> Spans:
        """Return the entries of some of those parts."""
        (parts, numbers, row_of), height = self._numbered_parts(), len(self.index.cells().axes) // 64 + 1

        def read(some: Integers) -> tuple[Array, Integers]:
            return read_entries(self.index.tables, parts, row_of[some])

        room = self._room(height * parts.sizes.sum() / max(self.index.row.passages, 1))
        shelf = self._memory.shelf("entries", np.zeros(0, np.uint64), long=True)
        return shelf.get(numbers[rows], read, self._reading, room, len(row_of))

    def _numbered_parts(self) -> tuple[Parts, Integers, Integers]:
        """Return the cells' parts, each part's key on the shelf of entries, and the part's row for each key."""

        def read() -> tuple[Parts, Integers, Integers]:
            parts, known = read_parts(self.index.tables), self._memory.part_numbers
            keys = zip(parts.cells.tolist(), parts.firsts.tolist(), parts.sizes.tolist(), strict=True)
            with self._memory.lock:
                numbers = np.array([known.setdefault(key, len(known)) for key in keys], np.int64)
            row_of = np.zeros(numbers.max(initial=0) + 1, np.int64)
            row_of[numbers] = np.arange(len(numbers))
            return parts, numbers, row_of

        return self._memory.recent(self.index.row.next_bag, read)

    def _list(self, bags: Integers) -> None:
        self._passing.verdicts[bags >> LENGTH_BITS] = 1
        self._passing.listed = bags

    def _lexicon(self, words: Integers) -> Lexicon:
        return self._memory.vocabulary.lexicon(words, self.index.tables.read_words, self.index.row.next_word)

    def _of_bags(
        self, name: str, like: Array, ids: Integers, read: memory.Read, turn: Turn, values_each: float
    ) -> Spans:
        """Get a list for each bag from a shelf, where it lies under the bag's serial number."""
        room, bound = self._room(values_each), self.index.row.next_bag
        return self._memory.shelf(name, like).get(ids, read, turn, room, bound, LENGTH_BITS)

    def _room(self, values_each: float) -> int:
        """Return how many values a shelf may hold, if each text has about `values_each`.

        That is a quarter more than the index has now. If the memory budget is too small, all shelves shrink alike.
        """
        share = min(1.25, memory.budget_bytes() / max(self.index.bytes_in_memory, 1))
        return int(self.index.row.passages * values_each * share) + _SPARE_ROOM


class LooseBags:
    """Bags that are in no index. The one at place i has the id `ids[i]`."""

    is_filtered = False

    def __init__(self, bags: Bags, lexicon: Lexicon, weights: str, centroids: Vectors) -> None:
        self.weights, self.ids = weights, bag_ids(np.arange(len(bags)), bags.lengths)
        self._words, self._lexicon = Spans.of(Bags(bags.words.astype(np.int32), bags.lengths)), lexicon
        self._centroids = Spans.of(Lists(centroids.astype(np.float16), np.ones(len(bags), np.int64)))
        self._table = self._centroids.values.astype(np.float32)
        self._held, postings = inverted(bags, self.ids)
        self._postings = Spans.of(postings)

    def listed(self) -> Integers:
        return self.ids

    def has(self, ids: Integers) -> NDArray[np.bool_]:
        return np.ones(len(ids), bool)

    def centroids(self, ids: Integers, column: Centroid) -> Spans:
        return self._centroids.take(ids >> LENGTH_BITS)

    def table(self, run: slice, column: Centroid) -> Vectors:
        return self._table[run]

    def words(self, ids: Integers) -> tuple[Spans, Lexicon]:
        return self._words.take(ids >> LENGTH_BITS), self._lexicon

    def postings(self, words: Integers) -> list[Spans]:
        return [self._postings.take(np.searchsorted(self._held, words))]
