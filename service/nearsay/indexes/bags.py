"""Reading an index's bags from Postgres in bulk."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearsay.algorithms.arrays import Array, slices
from nearsay.algorithms.bags import Bags, Integers, Vectors, directions
from nearsay.algorithms.postings import LENGTH_BITS, bag_lengths
from nearsay.algorithms.retrieval import Centroid, main_centroid
from nearsay.indexes.index import Index
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

Part = Literal["words", "centroids"]

_PARTS = {
    "words": "string_agg(substring(array_send(b.words) FROM 21), '')",
    "centroids": "string_agg(coalesce(halfvec_send(b.{column}), %(zero)b), '')",
}
_BAGS_AT_ONCE = 20_000  # a memory budget


@dataclass(frozen=True)
class _Packed:
    ids: bytes | None
    words: bytes | None
    centroids: bytes | None


class StoredBags:
    """The named parts of some bags, read by one statement. Each part is unpacked by the method of its name.

    `ids` lists the bags that were found, in the order asked. Bags that have been removed or have no words are left out.
    A bag whose words cancel out has a centroid of zeros, or is left out too if `need_centroid` is set.
    """

    def __init__(
        self,
        index: Index,
        ids: Integers,
        *parts: Part,
        column: Centroid | None = None,
        need_centroid: bool = False,
    ) -> None:
        column, self._dimensions = column or main_centroid(index.space.weights), index.space.dimensions
        # Bags with consecutive numbers are read as a range, which takes half as long.
        is_range = len(ids) > 1 and bool((np.diff(ids >> LENGTH_BITS) == 1).all())
        statement = index.sql(SQL.read_range if is_range else SQL.read).format(
            condition=f"{column} IS NOT NULL" if need_centroid else "_bag_length(id) > 0",
            **{name: value.format(column=column) if name in parts else "NULL::bytea" for name, value in _PARTS.items()},
        )
        zero = bytes(2 * self._dimensions + 4)
        asked = {"first": int(ids[0]), "last": int(ids[-1])} if is_range else {"ids": binary.array(ids, ">i8")}
        self._packed = index.tx.row(_Packed, statement, zero=zero, **asked)
        self.ids: Integers = binary.read_array(self._packed.ids, ">i8")

    def words(self) -> Bags:
        return Bags(binary.read_elements(self._packed.words, ">i4"), bag_lengths(self.ids))

    def centroids(self) -> Array:
        """Return the centroids as they are stored, in half precision."""
        return binary.read_half_vectors(self._packed.centroids, self._dimensions, np.float16)


@dataclass(frozen=True)
class LiveBags:
    """The bags that still exist and have a centroid: their places among those asked for, their centroids and words."""

    places: Integers
    vectors: Vectors
    bags: Bags


def live_bags(index: Index, ids: Integers) -> LiveBags:
    """Read any number of bags. The `ids` must be sorted."""
    runs = slices(len(ids), _BAGS_AT_ONCE) or [slice(0)]
    read = [StoredBags(index, ids[run], "centroids", "words", need_centroid=True) for run in runs]
    places = np.searchsorted(ids, np.concatenate([some.ids for some in read]))
    vectors = np.concatenate([directions(some.centroids().astype(np.float32))[0] for some in read])
    return LiveBags(places, vectors, Bags.joined([some.words() for some in read]))


def passing_bags(index: Index, predicate: str | None) -> Integers:
    """Return the sorted ids of the bags that have a text which passes the predicate."""
    return binary.read_array(index.tx.optional(bytes, SQL.passing, index=index.id, predicate=predicate), ">i8")
