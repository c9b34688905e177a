"""Spherical k-means, which gives the cells of an index, the partition of a search for duplicates, and topics."""

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Integers, Numbers, Vectors, directions


def k_means(
    points: Vectors, centres: Vectors, rounds: int, weights: Numbers | None = None, *, fill_empty: bool = False
) -> tuple[Vectors, Integers]:
    """Return the moved centres, and each point's cluster.

    A centre that is nearest to no point stays where it is. With `fill_empty`, it takes the worst-placed point instead.
    """
    clusters = np.full(len(points), -1)
    for _ in range(rounds):
        nearest, cosines = nearest_centres(points, centres, 1)
        before, clusters = clusters, nearest[:, 0].astype(np.intp)
        for empty in np.flatnonzero(np.bincount(clusters, minlength=len(centres)) == 0) if fill_empty else ():
            can_leave = np.bincount(clusters)[clusters] > 1
            clusters[np.where(can_leave, cosines[:, 0], np.inf).argmin()] = empty
        if (clusters == before).all():
            break
        moved, lengths = directions(cluster_sums(points, clusters, len(centres), weights))
        centres = np.where(lengths[:, None] > 0, moved, centres)
    return centres, clusters


def nearest_centres(points: Vectors, centres: Vectors, count: int) -> tuple[Integers, Vectors]:
    """Return each point's `count` nearest centres, and its cosines with them."""
    nearest, found = np.empty((len(points), count), np.int32), np.empty((len(points), count), np.float32)
    for rows in blocks(len(points), len(centres)):
        cosines = points[rows] @ centres.T
        for rank in range(count):
            best = np.arange(len(cosines)), cosines.argmax(axis=1)
            nearest[rows, rank], found[rows, rank], cosines[best] = best[1], cosines[best], -np.inf
    return nearest, found


def cluster_sums(points: Vectors, clusters: Integers, count: int, weights: Numbers | None = None) -> Vectors:
    from scipy.sparse import csr_array

    shares = np.ones(len(points), np.float32) if weights is None else weights.astype(np.float32)
    return np.asarray(csr_array((shares, (clusters, np.arange(len(points)))), (count, len(points))) @ points)
