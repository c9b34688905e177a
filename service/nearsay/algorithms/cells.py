"""Filing bags in cells, so that a search reads few of them.

A centroid is a sum of a few nearly orthogonal words, so no one cluster of texts holds all its neighbours. The cells are
clusters of *words* instead, and a bag is filed under each of those that weigh most in it. Filing is then a sparse
product, whose cost does not grow with the number of cells. An entry has the bag's id and the signs of its centroid.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import Columns, ranks_in_runs, slices
from nearsay.algorithms.bags import Bags, Integers, Lexicon, Lists, Numbers, Vectors, centroid_weights, directions
from nearsay.algorithms.k_means import k_means
from nearsay.algorithms.retrieval import SCANNED_BAGS

Bytes = NDArray[np.uint8]

# An index with fewer dimensions gets no cells, since its sign bits say little and its centroids are quick to scan. The
# number was set by judgement.
LEAST_DIMENSIONS = 16
# A limit on the entries that a build puts in one part of a cell. A search reads a part whole or not at all.
PART_ENTRIES = 512

# The settings below were chosen on queries from Wikipedia and Banking77's train split (docs/benchmarks.md).
# Every search compares its query with all the centres, which limits their number.
_MOST_CELLS = 8_192
_CELLS_PER_ROOT = 8
_ROUNDS = 2
_LEAST_SIGNS, _MOST_SIGNS = 256, 512
# A word's second cell is the one nearest to its vector, once this share of its projection on the first is subtracted.
_SHARE_TAKEN = np.float32(0.8)
# A bag is filed in a number of cells that grows with the square root of its length. With 18 words, that is five.
_ENTRIES_PER_ROOT, _MOST_ENTRIES = 1.2, 16
_LEAST_AFFINITY = 1e-3
_ROWS_AT_ONCE = 512  # a memory budget


@dataclass(frozen=True)
class WordCells(Columns):
    """Each word's two cells, and how much of the word lies along each."""

    cells: Integers
    cosines: Vectors


@dataclass(frozen=True)
class Entries(Columns):
    """`affinities` are the cosines of the bags' centroids with their cells' centres."""

    cells: Integers
    bags: Integers
    affinities: Numbers
    signs: Bytes

    def parts(self) -> Lists:
        """Sort each cell's entries, the nearest first, and cut them into parts. Return each part's row numbers."""
        order = np.lexsort((-self.affinities, self.cells))
        starts = np.flatnonzero(ranks_in_runs(self.cells[order]) % PART_ENTRIES == 0)
        return Lists(order, np.diff(starts, append=len(order)))


@dataclass(frozen=True)
class Cells:
    """The cells' centres, and the axes along which a centroid's signs are taken. Both are rounded to half precision."""

    centres: Vectors
    axes: Vectors

    def of_words(self, unit: Vectors) -> WordCells:
        found = WordCells(np.empty((len(unit), 2), np.int32), np.empty((len(unit), 2), np.float32))
        for block in slices(len(unit), _ROWS_AT_ONCE):
            left = unit[block]
            for turn in range(2):
                cosines = left @ self.centres.T
                cells = found.cells[block, turn] = cosines.argmax(axis=1)
                along = found.cosines[block, turn] = cosines[np.arange(len(cells)), cells]
                left = left - _SHARE_TAKEN * along[:, None] * self.centres[cells]
        # A word that lies on a centre gets that cell twice, and must count in it only once.
        found.cosines[found.cells[:, 0] == found.cells[:, 1], 1] = 0
        return found

    def entries(self, ids: Integers, bags: Bags, centroids: Vectors, words: WordCells, weights: Numbers) -> Entries:
        """File the bags, whose words are rows of `words` and `weights`. A bag with no centroid is not filed."""
        from scipy.sparse import csr_matrix

        from nearsay.algorithms.top_products import top_products

        size, starts = len(weights), np.arange(0, words.cells.size + 1, 2)
        held = csr_matrix((weights[bags.words].astype(np.float32), bags.words, bags.offsets), (len(bags), size))
        along = csr_matrix((words.cosines.ravel(), words.cells.ravel(), starts), (size, len(self.centres)))
        heaviest = top_products(held, along, _MOST_ENTRIES)
        ranked = Lists(heaviest.indices, np.diff(heaviest.indptr))
        allowed = np.round(_ENTRIES_PER_ROOT * np.sqrt(bags.lengths)).clip(min=2) * centroids.any(axis=1)
        kept = ranked.places < allowed[ranked.owners]
        rows, cells = ranked.owners[kept], ranked.values[kept]
        affinities = np.empty(len(rows), np.float32)
        for block in slices(len(rows), _ROWS_AT_ONCE):
            affinities[block] = np.vecdot(centroids[rows[block]], self.centres[cells[block]])
        signs = np.packbits(centroids @ self.axes.T > 0, axis=1)
        return Entries(cells.astype(np.int32), ids[rows], affinities.clip(min=_LEAST_AFFINITY), signs[rows])


def filing_weights(lexicon: Lexicon, *, by_idf: bool) -> Numbers:
    """Return each word's weight in a centroid, raised for rarer words, whose cells are cheaper to read."""
    return centroid_weights(lexicon, by_idf=by_idf) * np.sqrt(lexicon.idf)


def cell_count(bags: int, words: int, dimensions: int) -> int:
    is_scanned = bags <= SCANNED_BAGS or dimensions < LEAST_DIMENSIONS
    return 0 if is_scanned else min(int(_CELLS_PER_ROOT * bags**0.5), _MOST_CELLS, words)


def choose_cells(unit: Vectors, weights: Numbers, df: Integers, count: int) -> Cells:
    """Cluster the common words into `count` cells, given each word's weight in a centroid.

    The direction that all texts share is removed first, since it tells no two of them apart.
    """
    shared = directions(((df * weights) @ unit)[None])[0][0]
    points, lengths = directions(unit - np.outer(unit @ shared, shared))
    masses = df * (weights * lengths) ** 2
    centres, _ = k_means(points, points[np.argsort(-masses, kind="stable")[:count]], _ROUNDS, masses)
    axes = _random_axes(unit.shape[1])
    axes -= np.outer(axes @ shared, shared)
    return Cells(*(each.astype(np.float16).astype(np.float32) for each in (centres, axes)))


def _random_axes(dimensions: int) -> Numbers:
    """Return random axes, in orthogonal sets. A space's own will not do: LSA has most variance in its first few."""
    signs = min(max(-(-dimensions // 64) * 64, _LEAST_SIGNS), _MOST_SIGNS)
    chance, shape = np.random.default_rng(0), (dimensions, min(dimensions, signs))
    frames = [np.linalg.qr(chance.normal(size=shape))[0].T for _ in range(0, signs, dimensions)]
    return np.concatenate(frames)[:signs]
