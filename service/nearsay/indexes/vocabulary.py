"""A process's copy of the words of an index that it has needed so far.

A version's words never change once written, so nothing here goes stale. Memory is at most that of the
whole vocabulary, and the system commits only the pages that are touched.
"""

import threading

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Lexicon
from nearsay.indexes.tables import Tables

_WORDS_AT_ONCE = 20_000  # a memory budget


class Vocabulary:
    def __init__(self, dimensions: int) -> None:
        self._lexicon = Lexicon.blank(0, dimensions)
        self._lock = threading.Lock()

    def lexicon(self, tables: Tables, ids: Integers) -> Lexicon:
        """Return a lexicon whose rows are word ids, with at least the rows `ids` filled in."""
        with self._lock:
            self._grow(int(ids.max(initial=-1)) + 1)
            # A word's vector never has length zero, so a zero marks a word that has not been fetched.
            missing = np.unique(ids[self._lexicon.length[ids] == 0])
        for batch in (missing[rows] for rows in slices(len(missing), _WORDS_AT_ONCE)):
            found = tables.read_words(batch)
            with self._lock:
                self._lexicon.put(batch, found)
        return self._lexicon

    def _grow(self, size: int) -> None:
        old = self._lexicon
        if size > len(old.length):
            new = Lexicon.blank(2 * size, old.unit.shape[1])
            filled = np.flatnonzero(old.length)
            new.put(filled, old.take(filled))
            self._lexicon = new
