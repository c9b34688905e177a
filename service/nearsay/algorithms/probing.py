"""Searching the cells for a query: which of their parts to read, and which of the entries there look nearest.

routines/51_cells.sql does the same in SQL.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Integers, Lists, Numbers, Vectors
from nearsay.algorithms.cells import PART_ENTRIES
from nearsay.algorithms.kernels import ID_BITS, Spans, nearest_entries
from nearsay.algorithms.retrieval import CANDIDATES
from nearsay.algorithms.scored import Scored

# These settings were chosen with those of cells.py. In an index of up to USUAL_TEXTS, a search with the usual number of
# candidates reads READ entries and keeps the best KEPT.
USUAL_TEXTS, READ, KEPT = 1_000_000, 24_000, 1_200
KEPT_PER_CANDIDATE = 6
LEAST_CELLS = 100
# If the cells give fewer bags than this for each candidate that is wanted, the search is repeated with more cells.
ENOUGH_PER_CANDIDATE = 3
# A part of a crowded cell is less likely to hold a given bag, so its priority is divided by the number of full parts
# in the cell, to this power.
CROWDING = 0.1
# A query's position along each axis is rounded to one of eight levels, which are this many standard deviations apart.
# That spacing gives the least error for normally distributed numbers.
STEP = 0.586


@dataclass(frozen=True)
class Effort:
    """The nearest `cells` are considered, `read` of their entries are read, and the best `kept` are kept."""

    cells: int
    read: int
    kept: int

    @staticmethod
    def of(texts: int, cells: int, wanted: int, reach: float = 1) -> "Effort":
        """Plan a search. `reach` multiplies the number of entries that are kept, as when a filter refuses most."""
        spread = math.sqrt(max(wanted / CANDIDATES, 1) * max(texts / USUAL_TEXTS, 1))
        read = int(min(READ, texts) * spread * math.sqrt(reach))
        kept = round(max(int(KEPT * spread), KEPT_PER_CANDIDATE * wanted) * reach)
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

    def probed(self, cosines: Vectors, effort: Effort) -> Lists:
        """For each query's cosines with all the centres, list its most promising parts, until they hold enough."""
        lists, promise = self._of_cell
        near = np.sort(np.argpartition(cosines, -effort.cells)[:, -effort.cells :])
        found = lists.take(near.ravel().clip(max=len(lists) - 1))
        hopes = -np.take_along_axis(cosines, near, 1).ravel()[found.owners] * promise[found.values]
        spans = pairwise(found.offsets[:: effort.cells].tolist())
        order = np.concatenate([start + np.argsort(hopes[start:end], kind="stable") for start, end in spans])
        parts, queries = found.values[order], found.owners // effort.cells
        before = np.cumsum(self.sizes[parts]) - self.sizes[parts]
        is_read = before - before[np.searchsorted(queries, queries)] < effort.read
        return Lists(parts[is_read], np.bincount(queries[is_read], minlength=len(cosines)))


def bit_planes(along_axes: Vectors) -> NDArray[np.uint64]:
    """Round each query's numbers to three bits. Return the high, middle and low bits, each packed like sign bits."""
    steps = STEP * np.sqrt(np.mean(along_axes**2, axis=1, keepdims=True))
    levels = np.floor(along_axes / np.where(steps > 0, steps, 1) + 4).clip(0, 7).astype(np.uint8)
    return np.packbits(levels[:, None] & np.array([[4], [2], [1]], np.uint8), axis=2).view(np.uint64)


def likeliest(entries: Spans, offsets: Integers, along_axes: Vectors, kept: int) -> Scored:
    """Return the distinct bags of each query's `kept` nearest entries, the nearest first."""
    found = nearest_entries(entries, offsets, bit_planes(along_axes), kept)
    nearest = [np.sort(keys)[:kept] for keys in found]
    keys, queries = np.concatenate(nearest), np.repeat(np.arange(len(found)), [*map(len, nearest)])
    firsts = np.flatnonzero(np.diff(keys, prepend=-1) | np.diff(queries, prepend=-1))
    return Scored(queries[firsts], keys[firsts] & (2**ID_BITS - 1), -(keys[firsts] >> ID_BITS).astype(float))
