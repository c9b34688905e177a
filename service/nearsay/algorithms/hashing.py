"""64-bit hashes of numbers and strings, and tables that are looked up by them. Stored comparisons hold these hashes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import places_in
from nearsay.algorithms.bags import Integers, Numbers

Hashes = NDArray[np.uint64]

BASE = np.uint64(0x100000001B3)


def mixed(values: Integers) -> Hashes:
    """A hash of each value, by SplitMix64's last steps."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(bits ^ bits >> np.uint64(31))


def hashed(strings: Sequence[str]) -> tuple[Hashes, Hashes]:
    """Return a polynomial hash of each string, and the factor that makes room for it after another string.

    The hash of x + y is hash(x) · factor(y) + hash(y), so words can be joined without being spelled out again.
    """
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    points = np.frombuffer("".join(strings).encode("utf-32-le"), np.uint32).astype(np.uint64)
    powers = np.cumprod(np.concatenate([np.ones(1, np.uint64), np.full(lengths.max(initial=0), BASE)]))
    ends = np.cumsum(lengths)
    terms = points * powers[np.repeat(ends, lengths) - 1 - np.arange(len(points))]
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
    return sums[ends] - sums[ends - lengths], powers[lengths]


@dataclass(frozen=True)
class Table:
    """A mapping from hashes to numbers, held as two arrays that are sorted by hash."""

    keys: Hashes
    values: Numbers

    @classmethod
    def of(cls, keys: Hashes, values: Numbers | Integers) -> Self:
        order = np.argsort(keys)
        return cls(keys[order], values[order].astype(np.float32))

    def get(self, keys: Hashes, default: float | Numbers) -> Numbers:
        if not len(self.keys):
            return np.full(keys.shape, default, np.float32)
        places = places_in(self.keys, keys)
        return np.where(places >= 0, self.values[places], np.asarray(default, np.float32))
