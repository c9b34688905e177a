"""Tokens of many texts at once. NumPy cuts their bytes into runs, and each distinct run is tokenised once."""

import string
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Bags, Integers, numbered
from nearsay.analysis.tokens import LONGEST_WORD

# The ASCII characters that can affect a token. <, = and > are here because a combining stroke composes with them.
_KEPT = string.ascii_letters + string.digits + ".,'<=>"
_KEY_BYTES = 8
_SLOT_BITS = 19
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([256**length - 1 for length in range(_KEY_BYTES + 1)], np.uint64)


def numbered_tokens(
    texts: Sequence[str], tokens: Callable[[str], list[str]], marks: str = ""
) -> tuple[list[str], Bags]:
    """Return the same tokens as `numbered(map(tokens, texts))`, though numbered in another order.

    `marks` are the other ASCII characters that matter to `tokens`.
    """

    def of_run(run: bytes) -> Sequence[str]:
        # A number that letters follow may be two tokens, as 32gb is.
        is_plain = run.isdigit() or (run.isalnum() and run[:1].isalpha())
        return (run.decode(),) if is_plain and len(run) <= LONGEST_WORD else tokens(run.decode())

    encoded = [text.encode(errors="replace") for text in texts]
    data = _simplified(b" ".join([b"", *encoded, bytes(_KEY_BYTES)]), (_KEPT + marks).encode())
    inside = data != 0
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    starts, ends = edges[0::2], edges[1::2]
    spellings, runs = _numbered_runs(data, starts, ends)
    forms, of_spelling = numbered(map(of_run, spellings))
    found = of_spelling.take(runs)
    text_ends = np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)) + 1)
    return forms, Bags(found.words, np.diff(found.offsets[np.searchsorted(starts, text_ends)], prepend=0))


def _simplified(raw: bytes, kept: bytes) -> NDArray[np.uint8]:
    """Lower the case and zero the bytes that always separate words. That gives the same tokens from fewer runs."""
    simpler = bytes(byte if byte in kept or byte >= 128 else 0 for byte in range(256)).lower()
    data = np.frombuffer(raw.translate(simpler), np.uint8).copy()
    # A capital may compose with an accent after it where its small letter does not.
    before_accents = np.flatnonzero(data >= 0xC0) - 1
    before_accents = before_accents[data[before_accents] != 0]
    data[before_accents] = np.frombuffer(raw, np.uint8)[before_accents]
    marks = np.flatnonzero((data == ord(".")) | (data == ord(",")) | (data == ord(":")))
    data[marks[data[marks + 1] == 0]] = 0
    return data


def _numbered_runs(data: NDArray[np.uint8], starts: Integers, ends: Integers) -> tuple[list[bytes], Integers]:
    """Number the distinct runs. Most fit in one integer and are sorted; the rest go through a dictionary."""
    lengths = ends - starts
    short, long = np.flatnonzero(lengths <= _KEY_BYTES), np.flatnonzero(lengths > _KEY_BYTES)
    at_each_byte = np.ndarray(len(data) - _KEY_BYTES + 1, "<u8", data, strides=(1,))
    keys, of_short = _distinct(at_each_byte[starts[short]] & _MASKS[lengths[short]])
    spellings = map(data.tobytes().__getitem__, map(slice, starts[long].tolist(), ends[long].tolist()))
    longer: defaultdict[bytes, int] = defaultdict(count(len(keys)).__next__)
    runs = np.empty(len(starts), np.int32)
    runs[short] = of_short
    runs[long] = np.fromiter(map(longer.__getitem__, spellings), np.int32)
    return [*keys.astype("<u8").view(f"S{_KEY_BYTES}").tolist(), *longer], runs


def _distinct(keys: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], Integers]:
    """Do what `np.unique` does with its inverse, but faster: a hash table finds most keys, and bisection the rest."""
    ordered = np.sort(keys)
    distinct = np.concatenate((ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))
    table = np.zeros(2**_SLOT_BITS, np.int32)
    table[_slots(distinct)] = np.arange(len(distinct))
    found = table.take(_slots(keys))
    missed = np.flatnonzero(distinct.take(found) != keys)
    found[missed] = np.searchsorted(distinct, keys[missed])
    return distinct, found


def _slots(keys: NDArray[np.uint64]) -> Integers:
    return (keys * _GOLDEN_RATIO >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
