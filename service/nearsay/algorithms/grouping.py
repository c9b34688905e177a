"""Finds the pairs of near vectors among very many, and groups them, each group round one representative."""

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Integers, Numbers, Vectors


def near_pairs(
    vectors: Vectors, least: float, most: int, sets: Integers | None = None
) -> tuple[Integers, Integers, Integers]:
    """The pairs of rows with a cosine of at least `least`, and the hubs: rows with over `most` such partners.

    Pairs of two hubs are left out, because their number can grow with the square of the rows.
    With `sets`, only rows of the same set are partners.
    """
    is_hub = np.zeros(len(vectors), bool)
    firsts, seconds = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for rows in blocks(len(vectors), len(vectors)):
        near = vectors[rows] @ vectors.T >= least
        if sets is not None and sets.min() < sets.max():
            near &= sets[rows, None] == sets
        partners = np.count_nonzero(near, axis=1) - 1
        is_hub[rows] = partners > most
        listed = np.flatnonzero((partners > 0) & (partners <= most))
        row, other = np.nonzero(near[listed])
        firsts.append(listed[row] + rows.start)
        seconds.append(other)
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    once = (first < second) | is_hub[second]
    return first[once], second[once], np.flatnonzero(is_hub)


def first_shared_cell(a: Integers, b: Integers) -> Integers:
    """Return the lowest cell shared by rows of `nearest_centres`, so that a pair is handled in only one cell."""
    shared = (a[:, :, None] == b[:, None, :]).any(axis=2)
    return np.asarray(np.where(shared, a, np.iinfo(a.dtype).max).min(axis=1))


class Groups:
    """An item joins the first representative that claims it. Members claim no others, so groups cannot form chains."""

    def __init__(self, size: int) -> None:
        self.representative = np.full(size, -1)
        self.score = np.ones(size)

    def is_free(self, items: Integers | int) -> np.ndarray:
        return np.asarray(self.representative[items] < 0)

    def claim(self, leader: int, items: Integers, scores: Numbers) -> None:
        self.representative[leader] = leader
        free = self.is_free(items)
        self.representative[items[free]], self.score[items[free]] = leader, scores[free]
