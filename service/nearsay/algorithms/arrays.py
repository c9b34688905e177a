"""Operations on arrays that many algorithms need: cutting them into blocks, and working with sorted ones."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

# The usual memory budget for a matrix product.
_PRODUCTS_AT_ONCE = 16_000_000


class Columns:
    """A base for a dataclass whose fields are arrays with a row for each of the same things."""

    def take(self, rows: Array | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def slices(count: int, size: int) -> list[slice]:
    """Cut `count` things into runs of `size`, or of one if `size` is zero."""
    return [slice(*ends) for ends in pairwise([*range(0, count, max(size, 1)), count])]


def blocks(rows: int, columns: int, budget: int = _PRODUCTS_AT_ONCE) -> list[slice]:
    """Cut the rows of a table into runs that each have at most `budget` numbers."""
    return slices(rows, budget // max(columns, 1))


def slices_within(costs: Array, budget: int) -> list[slice]:
    """Cut things into runs that each cost less than `budget`, not counting the cost of the run's first thing."""
    return equal_runs(np.cumsum(costs) // budget)


def equal_runs(values: Array) -> list[slice]:
    starts = (np.flatnonzero(np.diff(values)) + 1).tolist()
    return [slice(*ends) for ends in pairwise([0, *starts, len(values)])] if len(values) else []


def ranks_in_runs(values: Array) -> Array:
    """Return each value's place in its run of equal values, from 0."""
    places = np.arange(len(values))
    starts = np.concatenate([[True], values[1:] != values[:-1]])[: len(values)]
    return np.asarray(places - np.maximum.accumulate(places * starts))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that begin at a line of the processor's cache. Scattered rows are then read a quarter faster."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def places_in(ordered: Array, wanted: Array) -> Array:
    """Return the first place of each wanted value in a sorted array, or -1 for a value that is not there."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    places = np.searchsorted(ordered, wanted)
    return np.where(ordered.take(places, mode="clip") == wanted, places, -1)


def nearest_rows(
    vectors: Array, others: Array, count: int, progress: Callable[[float], None] = lambda _: None
) -> tuple[Array, Array]:
    """For each unit vector, return up to `count` of the nearest rows of `others`, in no order, and their cosines."""
    count = min(count, len(others))
    nearest, cosines = np.empty((len(vectors), count), np.int32), np.empty((len(vectors), count), np.float32)
    for rows in blocks(len(vectors), len(others)):
        progress(rows.start / len(vectors))
        products = vectors[rows] @ others.T
        nearest[rows] = np.argpartition(products, -count, axis=1)[:, -count:]
        cosines[rows] = np.take_along_axis(products, nearest[rows], axis=1)
    return nearest, cosines


def distinct(values: Array) -> Array:
    """Return the distinct values in order. `np.unique` hashes them first, which is many times slower."""
    values = np.sort(values)
    return np.asarray(np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]]))
