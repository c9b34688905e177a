"""The four inner loops of a search, each for a block of queries.

Each is written here in NumPy and in `compiled.py` for Numba, and the two give the same results. Numba's are several
times faster, but take seconds to compile and half a second to load. So no search waits for them: a process that has
enough work loads them in a thread, and uses NumPy until they are ready. If Numba has not cached them yet, another
process compiles them, since a thread would hold the GIL and delay this one's exit.
"""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import Array, blocks, distinct, equal_runs, slices
from nearsay.algorithms.bags import Integers, Lists, Numbers, products
from nearsay.algorithms.postings import LENGTH_BITS, bag_lengths
from nearsay.algorithms.scored import Scored

P = ParamSpec("P")
T = TypeVar("T")

# A Hamming distance and a bag's id share one number, which sorts faster than two. The id has this many bits.
ID_BITS = 51
# A sum that is this close to the last one kept is kept too, since the two may be equal once they are rounded.
SLACK = 1e-6

_COMPILED = "nearsay.algorithms.compiled"
# Loading the compiled loops takes about this many seconds, so it is worthwhile once NumPy's have taken that long.
_WORTH_SECONDS = 1.2
# A memory budget, which keeps NumPy's temporary arrays in the processor's cache.
_NUMBERS_AT_ONCE = 200_000
# Up to this many cosines, one table for all a block's words is quicker in NumPy than a table for each query.
_SHARED_COSINES = 1_500_000


class _NotCachedError(Exception):
    pass


class _Loader:
    def __init__(self) -> None:
        self.loops: ModuleType | None = None
        self._seconds, self._turn = 0.0, threading.Lock()
        self._compiler: subprocess.Popen[bytes] | None = None

    def expect(self, seconds: float) -> None:
        """Count seconds of NumPy's work, past or sure to come. Once there are enough, start to load Numba's loops."""
        self._seconds += seconds
        is_compiling = self._compiler is not None and self._compiler.poll() is None
        if self._seconds >= _WORTH_SECONDS and not is_compiling and self._turn.acquire(blocking=False):
            # No thread can be started once the interpreter is shutting down.
            with suppress(RuntimeError):
                threading.Thread(target=self._load_or_compile, name="nearsay kernels").start()

    def load(self, *, may_compile: bool = True) -> None:
        try:
            from numba.core import event

            thread = threading.current_thread()

            class Refusal(event.Listener):
                def on_start(self, _: object) -> None:
                    if not may_compile and threading.current_thread() is thread:
                        raise _NotCachedError

                on_end = on_start

            with event.install_listener("numba:compile", Refusal()):
                self.loops = import_module(_COMPILED)
        except ImportError as error:
            logging.getLogger(__name__).info("searching with NumPy alone, which is slower: %s", error)

    def _load_or_compile(self) -> None:
        try:
            # If the other process has run and left no cache, as where no folder can be written, this one compiles.
            self.load(may_compile=self._compiler is not None)
        except _NotCachedError:
            command, nothing = [sys.executable, "-c", f"import {_COMPILED}"], subprocess.DEVNULL
            self._compiler = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing)
            self._turn.release()


COMPILED = _Loader()


def _counted(loop: Callable[P, T]) -> Callable[P, T]:
    """Wrap a loop so that the time that it takes in NumPy is reported to the loader."""

    @wraps(loop)
    def counting(*arguments: P.args, **options: P.kwargs) -> T:
        began, found = time.thread_time(), loop(*arguments, **options)
        if not COMPILED.loops:
            COMPILED.expect(time.thread_time() - began)
        return found

    return counting


@dataclass(frozen=True)
class Spans:
    """Lists that lie anywhere in one array. List i is the `lengths[i]` values from `starts[i]` on."""

    values: Array
    starts: Integers
    lengths: Integers

    @staticmethod
    def of(lists: Lists) -> "Spans":
        return Spans(lists.values, lists.offsets[:-1], lists.lengths)

    def take(self, rows: Integers | slice) -> "Spans":
        return Spans(self.values, self.starts[rows], self.lengths[rows])

    def views(self) -> list[Array]:
        ends = (self.starts + self.lengths).tolist()
        return [self.values[start:end] for start, end in zip(self.starts.tolist(), ends, strict=True)]

    def lists(self) -> Lists:
        """Copy the lists end to end, which is quicker than `views` where they are short."""
        shift = self.starts - (np.cumsum(self.lengths) - self.lengths)
        return Lists(self.values[np.repeat(shift, self.lengths) + np.arange(self.lengths.sum())], self.lengths)


@_counted
def nearest_entries(parts: Spans, offsets: Integers, planes: NDArray[np.uint64], kept: int) -> list[Integers]:
    """For each query, return the `kept` entries of its parts that are nearest, and perhaps a few more.

    A part holds its bags' ids, then the first 64 sign bits of each bag, then the next 64, and so on. An entry is
    returned as `distance << ID_BITS | bag id`. The distance is the sum of the Hamming distances from the query's three
    bit planes, weighted 4, 2 and 1, so it falls as the query's product with the signs rises.
    """
    height = planes.shape[2] + 1
    if loops := COMPILED.loops:
        keys, ends = np.empty(parts.lengths.sum() // height, np.int64), np.zeros(len(offsets), np.int64)
        loops.nearest_entries(parts.values, *_wide(parts.starts, parts.lengths, offsets), planes, kept, keys, ends)
        return [keys[start:end] for start, end in pairwise(ends.tolist())]
    found, tables = [], [view.reshape(height, -1) for view in parts.views()]
    for own, (start, end) in zip(planes, pairwise(offsets.tolist()), strict=True):
        table = np.concatenate([np.zeros((height, 0), np.uint64), *tables[start:end]], axis=1)
        distances = np.zeros(table.shape[1], np.uint16)
        for plane in own:
            distances *= 2
            distances += np.bitwise_count(table[1:] ^ plane[:, None]).sum(axis=0, dtype=np.uint16)
        keys = distances.astype(np.int64) << ID_BITS | table[0].view(np.int64)
        found.append(np.partition(keys, kept)[:kept] if kept < len(keys) else keys)
    return found


@_counted
def cosines(table: NDArray[np.float16], rows: Integers, queries: Integers, probes: Numbers) -> Numbers:
    """Return the cosine of `table[rows[i]]` with the unit vector `probes[queries[i]]`, or 0 for a row of zeros.

    It is worked out in the precision of `probes`.
    """
    found = np.empty(len(rows))
    if loops := COMPILED.loops:
        loops.cosines(table.view(np.uint16), *_wide(rows, queries), probes, found)
        return found
    for run in equal_runs(queries):
        own, probe = found[run], probes[queries[run.start]]
        for some in blocks(len(own), len(probe), _NUMBERS_AT_ONCE):
            vectors = table.take(rows[run][some], 0).astype(probe.dtype)
            own[some] = np.vecdot(vectors, probe) / np.sqrt(np.vecdot(vectors, vectors)).clip(min=1e-30)
    return found


@_counted
def alignments(
    asked: Lists, asked_unit: Numbers, shares: Numbers, queries: Integers, texts: Spans, unit: Numbers, g: Numbers,
    matches: Numbers,
) -> tuple[Numbers, Numbers]:  # fmt: skip
    """Return the precision and the recall of `align`, for query `queries[i]` against text i.

    `asked` lists each query's distinct words as rows of `asked_unit`, and `shares` has each one's share of its query's
    importance. The texts' words are rows of `unit` and of their importances `g`, and every text has one. Unless
    `matches` is empty, it receives pair by pair each query word's best cosine in the text. The cosines are worked out
    in the precision of `asked_unit`.
    """
    precision, recall = np.zeros(len(queries)), np.zeros(len(queries))
    if loops := COMPILED.loops:
        places = _wide(asked.values, asked.offsets, queries, texts.starts, texts.lengths)
        loops.alignments(
            *places,
            np.ascontiguousarray(texts.values, np.int32),
            asked_unit,
            shares,
            unit,
            g,
            precision,
            recall,
            matches,
        )
        return precision, recall
    tokens = texts.lists()
    similarities = _similarities(asked_unit, unit, tokens.values)
    best, filled = np.zeros(len(tokens.values)), 0
    for run in equal_runs(queries):
        own, span = slice(*asked.offsets[queries[run.start] :][:2]), slice(*tokens.offsets[[run.start, run.stop]])
        words, starts = asked.values[own], tokens.offsets[run] - span.start
        table = matches[filled : (filled := filled + len(words) * len(starts))].reshape(-1, len(words))
        for rows in slices(len(words), max(_NUMBERS_AT_ONCE // (span.stop - span.start), 8)):
            similar = similarities(words[rows], span)
            matched = np.maximum.reduceat(similar, starts, 1)
            precision[run] += np.einsum("w,wt->t", shares[own][rows], matched)
            np.maximum(best[span], similar.max(0), out=best[span])
            table[:, rows] = matched.T[: len(table)]
    weights = g[tokens.values]
    return precision, tokens.total(weights * best) / tokens.total(weights)


def _similarities(asked_unit: Numbers, unit: Numbers, tokens: Integers) -> Callable[[Integers, slice], Numbers]:
    """Make a function that gives the clipped cosines of some rows of `asked_unit` with a span of the tokens."""

    def among(asked: Numbers, words: Integers) -> Numbers:
        return products(asked, unit.take(words, 0).astype(asked.dtype, copy=False)).clip(0, 1)

    def each_apart(rows: Integers, span: slice) -> Numbers:
        words, repeats = np.unique(tokens[span], return_inverse=True)
        return among(asked_unit[rows], words).take(repeats, 1)

    words = distinct(tokens)
    if len(words) * len(asked_unit) > _SHARED_COSINES:
        return each_apart
    places = np.empty(len(unit), np.intp)
    places[words] = np.arange(len(words))
    table, repeats = among(asked_unit, words), places[tokens]
    return lambda rows, span: table.take(rows, 0).take(repeats[span], 1)


@_counted
def summed_postings(postings: Spans, queries: Integers, terms: Integers, fractions: Numbers, most: int) -> Scored:
    """Add up posting lists, and return each query's `most` best bags, with any that come within `SLACK` of the last.

    List i belongs to `queries[i]` and to the query's word `terms[i]`, and a word's lists are adjacent, the best first.
    A bag gains once for each word, from the first list that holds it. It gains a / (b + c · its length), where
    `fractions[i]` has a, b and c. Each list must be sorted.
    """
    if loops := COMPILED.loops:
        room = int(postings.lengths.sum())
        found = Scored(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
        lists = _wide(postings.starts, postings.lengths, queries, terms)
        size = loops.summed_postings(postings.values, *lists, fractions, most, *vars(found).values())
        return found.take(np.arange(size))
    parts = []
    for run in equal_runs(queries):
        # The lists are taken in reverse, so that a bag's best match is written last.
        own = np.arange(run.start, run.stop)[::-1]
        ids, sizes = np.concatenate(postings.take(own).views()), postings.lengths[own]
        a, b, c = (np.repeat(column, sizes) for column in fractions[own].T)
        gains, offsets = a / (b + c * bag_lengths(ids)), np.append(0, np.cumsum(sizes))
        # Grouping by a sort would take most of the time. Instead, a bag's sum is kept at one of its postings' places.
        serials, places = ids >> LENGTH_BITS, np.arange(len(ids), dtype=np.int32)
        place_of = np.empty(serials.max(initial=0) + 1, np.int32)
        place_of[serials] = places
        owners, sums, best = place_of[serials].astype(np.intp), np.zeros(len(ids)), np.empty(len(ids))
        for word in equal_runs(terms[own])[::-1]:
            span = slice(offsets[word.start], offsets[word.stop])
            best[owners[span]] = gains[span]
            sums[owners[span]] += best[owners[span]]
        kept = np.flatnonzero(owners == places)
        if len(kept) > most:
            kept = kept[sums[kept] >= np.partition(sums[kept], -most)[-most] - SLACK]
        parts.append(Scored(np.full(len(kept), queries[run.start]), ids[kept], sums[kept]))
    return Scored.joined(parts)


def _wide(*arrays: Integers) -> list[NDArray[np.int64]]:
    """Convert arrays to contiguous 64-bit integers, which the compiled loops take."""
    return [np.ascontiguousarray(array, np.int64) for array in arrays]
