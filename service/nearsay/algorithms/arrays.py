"""Operations on arrays that many algorithms need: cutting them into blocks, and working with sorted ones."""

from collections.abc import Sequence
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
    """Cut things into runs that each cost less than `budget`, apart from the run's first thing."""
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


def distinct(values: Array) -> Array:
    """Return the distinct values in order. `np.unique` hashes them first, which is many times slower."""
    values = np.sort(values)
    return np.asarray(np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]]))
