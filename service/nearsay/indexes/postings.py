"""Reads an index's posting lists. Those written by its build never change, so a process caches the ones it uses."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Integers
from nearsay.indexes.kept import Kept
from nearsay.indexes.tables import Tables
from nearsay.store import binary

_READ = "SELECT word, array_send(bags) AS bags FROM {i}_posting WHERE word = ANY (%(words)s::integer[]) AND "


@dataclass(frozen=True)
class Segment:
    word: int
    bags: bytes


class Postings:
    def __init__(self) -> None:
        self._built: Kept[int] = Kept()
        # Once glibc has seen a block this large freed, it keeps the pages of smaller ones instead of returning them.
        # Otherwise the page faults of each query would triple the time to score long posting lists.
        np.empty(30 * 2**20, np.uint8)

    def of(self, tables: Tables, words: set[int], *, refreshed: bool) -> dict[int, Integers]:
        """Return the bags that hold each word. `refreshed` says whether any bag was added after the build."""

        def built(missing: list[int]) -> list[Integers]:
            read = _read(tables, {*missing}, "segment < 0")
            return [np.concatenate([np.zeros(0, np.int64), *read[word]]) for word in missing]

        found = dict(zip(words, self._built.of([*words], built), strict=True))
        if refreshed:
            for word, segments in _read(tables, words, "segment >= 0").items():
                found[word] = np.concatenate([found[word], *segments])
        return found


def _read(tables: Tables, words: set[int], segments: str) -> dict[int, list[Integers]]:
    found = defaultdict(list)
    for segment in tables.tx.rows(Segment, tables.sql(_READ + segments), words=binary.array(np.array([*words]), ">i4")):
        found[segment.word].append(binary.read_array(segment.bags, ">i8"))
    return found
