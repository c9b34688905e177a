"""What a process keeps in memory of the indexes that it has searched.

A word, a bag, a part of a cell and a build's posting list never change once they are written, so nothing here goes
stale. Each is read when a search first needs it, and the system commits only the pages that are filled.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar, cast

import numpy as np

from nearsay.algorithms.arrays import Array, aligned_zeros, distinct, slices
from nearsay.algorithms.bags import Integers, Lexicon
from nearsay.algorithms.kernels import Spans
from nearsay.embedded.sizing import memory_bytes
from nearsay.settings import positive_number

T = TypeVar("T")

# Memory budgets. One statement reads the lists of this many bags or words. Postings and cells are far longer, so fewer
# are read at a time, since the allocator seldom returns the memory that a large reply took.
_KEYS_AT_ONCE, _LONG_LISTS_AT_ONCE = 2_000, 100
# A memory budget, both for the values that `Memory.recent` keeps and for the versions that `Memories` keeps.
_RECENT_VALUES = 8

# A function that reads the lists of some sorted ids, and returns their values end to end and their lengths.
Read = Callable[[Integers], tuple[Array, Integers]]
# A lock, which keeps two threads from reading the same lists.
Turn = AbstractContextManager[object]


@cache
def budget_bytes() -> int:
    """Return the memory budget for all indexes together. Words' vectors come on top of it."""
    return int(positive_number("SEARCH_MEMORY_MB", memory_bytes() // 8 >> 20) * 2**20)


class _Page:
    def __init__(self, like: Array, room: int, keys: int) -> None:
        self.values = aligned_zeros((room, *like.shape[1:]), like.dtype)
        # Place 0 is left unused, so that a start of 0 marks a list that has not been read.
        self.starts, self.lengths, self._used = np.zeros(keys, np.min_scalar_type(room)), np.zeros(keys, np.int32), 1
        self._lock = threading.Lock()

    def fill(self, ids: Integers, shift: int, read: Read, turn: Turn, at_once: int) -> Spans | None:
        """Return the lists, or None if those that are missing do not fit."""
        keys = ids >> shift
        if keys.max(initial=0) >= len(self.starts):
            return None
        if not (starts := self.starts.take(keys)).all():
            missing = distinct(ids[starts == 0])
            for run in slices(len(missing), at_once):
                with turn:
                    # Another thread may have read some while this one waited.
                    some = missing[run][self.starts[missing[run] >> shift] == 0]
                    if len(some) and not self._keep(some >> shift, *read(some)):
                        return None
            starts = self.starts.take(keys)
        # If the values are vectors, such as centroids, each list is a single row.
        lengths = self.lengths.take(keys) if self.values.ndim == 1 else np.ones(len(keys), np.int32)
        return Spans(self.values, starts.astype(np.int64), lengths)

    def _keep(self, keys: Integers, values: Array, lengths: Integers) -> bool:
        with self._lock:
            first, self._used = self._used, self._used + len(values)
            if self._used > len(self.values):
                return False
            self.values[first : self._used], self.lengths[keys] = values, lengths
            self.starts[keys] = first + np.cumsum(lengths) - lengths
        return True


class Shelf:
    """A cache of lists, whose keys are whole numbers. It keeps them in one array, so that a compiled loop can read it.

    When the array is full, it is replaced by an empty one. Whoever is still reading the old one keeps it alive.
    """

    def __init__(self, like: Array, *, long: bool) -> None:
        self._page, self._at_once = _Page(like, 1, 0), _LONG_LISTS_AT_ONCE if long else _KEYS_AT_ONCE

    def get(self, ids: Integers, read: Read, turn: Turn, room: int, bound: int, shift: int = 0) -> Spans:
        """Return some lists, calling `read` under the lock `turn` for those that are missing.

        At most `room` values are kept. There are about `bound` keys, and a list's is `id >> shift`.
        """
        page, is_kept = self._page, True
        while not (found := page.fill(ids, shift, read, turn, self._at_once)):
            full, page = page, _Page(page.values, room, 2 * max(bound, int(ids.max(initial=0)) >> shift) + 1)
            if is_kept and self._page is full:
                self._page = page
            elif is_kept:
                # Another thread has just replaced it.
                page = self._page
            # If the lists do not fit even an empty array, they get a larger one, which is not kept.
            room, is_kept = 4 * room, False
        return found


class Vocabulary:
    """A table of words by their ids."""

    def __init__(self, dimensions: int) -> None:
        self._lexicon = Lexicon.blank(0, dimensions)
        self._lock = threading.Lock()

    def lexicon(self, ids: Integers, read: Callable[[Integers], Lexicon], bound: int) -> Lexicon:
        """Return the table, with at least `ids` filled in. The index has about `bound` words."""
        with self._lock:
            self._grow(max(int(ids.max(initial=-1)) + 1, bound))
            # A word's length is never zero, so that marks what has not been read.
            missing = distinct(ids[self._lexicon.length[ids] == 0])
        for some in (missing[run] for run in slices(len(missing), _KEYS_AT_ONCE)):
            found = read(some)
            with self._lock:
                self._lexicon.put(some, found)
        return self._lexicon

    def _grow(self, size: int) -> None:
        old = self._lexicon
        if size > len(old.length):
            new, filled = Lexicon.blank(2 * size, old.unit.shape[1]), np.flatnonzero(old.length)
            new.put(filled, old.take(filled))
            self._lexicon = new


@dataclass
class Memory:
    """What is kept of one version of an index. Its shelves may come to hold `bytes` in all."""

    vocabulary: Vocabulary
    bytes: int = 0
    shelves: dict[str, Shelf] = field(default_factory=dict)
    # A number for each part of a cell. A part only grows, so its cell, first bag and size identify its contents.
    part_numbers: dict[tuple[int, int, int], int] = field(default_factory=dict)
    # What `Index.look_up` found for some of the index's own words, by their spellings.
    words: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    # `queries` counts the queries so far, and `read_ahead` has the kinds of search whose reading ahead has begun.
    queries: int = 0
    read_ahead: set[Hashable] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)
    _recent: OrderedDict[Hashable, object] = field(default_factory=OrderedDict)

    def shelf(self, name: str, like: Array, *, long: bool = False) -> Shelf:
        return self.shelves.get(name) or self.shelves.setdefault(name, Shelf(like, long=long))

    def recent(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the value under `key`, calling `make` if it is missing. Only the last few values are kept.

        This is for what holds at one revision only, such as which bags pass a filter. The key must say which revision.
        """
        made = self._recent.get(key) or make()
        with self.lock:
            self._recent[key] = made
            self._recent.move_to_end(key)
            if len(self._recent) > _RECENT_VALUES:
                self._recent.popitem(last=False)
        return cast(T, made)


class Memories:
    """The memories of all versions. Those that were used longest ago are forgotten to stay within the budget."""

    def __init__(self) -> None:
        self._versions: OrderedDict[Hashable, Memory] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, version: Hashable, dimensions: int, size: int) -> Memory:
        with self._lock:
            memory = self._versions.pop(version, None) or Memory(Vocabulary(dimensions))
            memory.bytes = size = min(size, budget_bytes())
            while self._versions and (
                len(self._versions) >= _RECENT_VALUES
                or size + sum(each.bytes for each in self._versions.values()) > budget_bytes()
            ):
                self._versions.popitem(last=False)
            self._versions[version] = memory
        return memory
