"""Passages that texts share word for word, found by hashing every run of a few words: a shingle."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nearsay.algorithms.bags import Integers, Lists

# The number of words in a shingle, and so in the shortest passage that can be found.
SHINGLE = 6

Flags = NDArray[np.bool_]

_MULTIPLIER = np.int64(0x5851F42D4C957F2D)


def hashed(words: Iterable[str]) -> Integers:
    """A hash of each word, which is the same in every process."""
    return np.frombuffer(b"".join(hashlib.blake2b(word.encode(), digest_size=8).digest() for word in words), "<i8")


def sums(lists: Lists) -> Integers:
    """A hash of each list of hashes, in which their order does not count."""
    return np.diff(np.concatenate(([0], np.cumsum(lists.values, dtype=np.int64)))[lists.offsets])


def sequence_hashes(texts: Lists) -> Integers:
    """A hash of each list of hashes, in which their order counts."""
    mixed = (texts.values + texts.places) * _MULTIPLIER
    return sums(Lists((mixed ^ (mixed >> 32)) * _MULTIPLIER, texts.lengths))


def shingles(texts: Lists) -> Integers:
    """For each hashed word, the hash of the shingle that it starts, or 0 where its text ends too soon."""
    size = len(texts.values)
    padded, found = np.concatenate([texts.values, np.zeros(SHINGLE, np.int64)]), np.zeros(size, np.int64)
    for ahead in range(SHINGLE):
        found = found * _MULTIPLIER + padded[ahead : ahead + size]
    return np.where(np.arange(size) + SHINGLE <= texts.offsets[texts.owners + 1], found, 0)


def covering(of_shingles: Integers) -> Integers:
    """For each word, the highest value among the shingles that hold it."""
    return _highest(of_shingles, SHINGLE - 1, 0)


@dataclass(frozen=True)
class Counts:
    """Sorted shingles, and the number of texts that hold each."""

    shingles: Integers
    counts: Integers

    def of(self, wanted: Integers) -> Integers:
        if not len(self.shingles):
            return np.zeros(len(wanted), np.int64)
        at = np.searchsorted(self.shingles, wanted).clip(max=len(self.shingles) - 1)
        return np.where(self.shingles[at] == wanted, self.counts[at], 0)


def widespread(texts: Lists, counts: Counts, least: int, fewest: int) -> Flags:
    """Flag the words of passages that at least `least` texts hold, in texts that have `fewest` such words or more."""
    # Gaps keep one text's words from counting as the next one's neighbours.
    places = np.arange(len(texts.values)) + SHINGLE * texts.owners
    spaced = np.zeros(len(places) + SHINGLE * len(texts), np.int64)
    spaced[places] = held = covering(counts.of(shingles(texts)))
    # Many messages may end alike just before a footer. So a word is spared if one nearby is over twice as widespread.
    found = (held >= least) & (2 * held >= _highest(spaced, SHINGLE - 1, SHINGLE - 1)[places])
    return np.asarray(found & (texts.total(found * 1.0) >= fewest)[texts.owners])


def long_runs(flags: Flags, shortest: int) -> Flags:
    """The flags that stand in an unbroken run of at least `shortest`."""
    runs = np.cumsum(np.diff(flags * 1, prepend=-1) != 0)
    return np.asarray(flags & (np.bincount(runs)[runs] >= shortest))


def near(flags: Flags, reach: int) -> Flags:
    """Flag every place within `reach` of a flag."""
    return _highest(flags.astype(np.int64), reach, reach) > 0


def _highest(values: Integers, before: int, after: int) -> Integers:
    padded = np.concatenate([np.zeros(before, np.int64), values, np.zeros(after + 1, np.int64)])
    return np.asarray(sliding_window_view(padded, before + after + 1).max(axis=1)[:-1])
