"""A query's way through the cells: which of their parts to read, and which of those entries look nearest.

routines/51_cells.sql does the same in SQL.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import distinct
from nearsay.algorithms.bags import Integers, Lists, Numbers, Vectors, products
from nearsay.algorithms.cells import PART_ENTRIES
from nearsay.algorithms.retrieval import CANDIDATES

# These settings were chosen with those of cells.py. In an index of up to USUAL_TEXTS, a search with the usual number of
# candidates reads READ entries and keeps the best KEPT.
USUAL_TEXTS, READ, KEPT = 1_000_000, 24_000, 1_200
KEPT_PER_CANDIDATE = 6
LEAST_CELLS = 100
# With fewer bags than this for each candidate, the cells are read again, and wider.
ENOUGH_PER_CANDIDATE = 3
# A part of a crowded cell is less likely to hold a given bag.
CROWDING = 0.1
# A query keeps three bits along each axis. This step, in standard deviations, rounds normal numbers best.
STEP = 0.586
# A distance and a bag's id share a number, which sorts faster than two.
ID_BITS = 51

Words = NDArray[np.uint64]


@dataclass(frozen=True)
class Effort:
    """The nearest `cells` are considered, `read` of their entries are read, and the best `kept` are kept."""

    cells: int
    read: int
    kept: int

    @staticmethod
    def of(texts: int, cells: int, wanted: int) -> "Effort":
        spread = math.sqrt(max(wanted / CANDIDATES, 1) * max(texts / USUAL_TEXTS, 1))
        read = int(min(READ, texts) * spread)
        kept = max(int(KEPT * spread), KEPT_PER_CANDIDATE * wanted)
        return Effort(min(max(read * cells // (2 * texts), LEAST_CELLS), cells), read, kept)


@dataclass(frozen=True)
class Parts:
    """The parts of some cells, by cell and then by first bag. A part's affinity is the mean of its entries'."""

    cells: Integers
    firsts: Integers
    sizes: Integers
    affinities: Numbers

    @cached_property
    def _of_cell(self) -> tuple[Lists, Numbers]:
        crowds = np.maximum(np.bincount(self.cells, self.sizes)[self.cells] / PART_ENTRIES, 1)
        # The last list is empty, and stands for every cell after the last that has a part.
        lists = Lists(np.arange(len(self.cells)), np.append(np.bincount(self.cells), 0))
        return lists, np.sqrt(self.affinities, dtype=float) / crowds**CROWDING

    def probed(self, cells: Integers, cosines: Vectors, read: int) -> Integers:
        """The most promising parts of a query's `near_cells`, until they hold `read` entries."""
        lists, promise = self._of_cell
        found = lists.take(cells.clip(max=len(lists) - 1))
        parts = found.values[np.argsort(-cosines[found.owners] * promise[found.values], kind="stable")]
        return parts[np.cumsum(self.sizes[parts]) - self.sizes[parts] < read]


def near_cells(probes: Vectors, centres: Vectors, count: int) -> tuple[Integers, Vectors]:
    """For each probe, its nearest cells in order of their numbers, and its cosines with them."""
    cosines = products(probes, centres)
    cells = np.sort(np.argpartition(cosines, -count)[:, -count:])
    return cells, np.take_along_axis(cosines, cells, 1)


def bit_planes(along_axes: Vectors) -> Words:
    """The three bits of each of a query's numbers, the highest first, packed as a bag's signs are."""
    step = STEP * math.sqrt(along_axes @ along_axes / len(along_axes)) or 1
    levels = np.floor(along_axes / step + 4).clip(0, 7).astype(np.uint8)
    return np.packbits(levels & np.array([[4], [2], [1]], np.uint8), axis=1).view(np.uint64)


def likeliest(bags: Integers, signs: Words, planes: Words, kept: int) -> Integers:
    """The distinct bags of the `kept` entries nearest to the query, sorted. `signs` has a column for each entry.

    The planes' Hamming distances, weighted 4, 2 and 1, fall as the query's product with an entry's signs rises.
    """
    distances = np.zeros(len(bags), np.uint16)
    for plane in planes:
        distances *= 2
        distances += np.bitwise_count(signs ^ plane[:, None]).sum(axis=0, dtype=np.uint16)
    keys = distances.astype(np.int64) << ID_BITS | bags
    return distinct((np.partition(keys, kept)[:kept] if kept < len(keys) else keys) & (2**ID_BITS - 1))
