"""Vectors for words that a space lacks. The SQL functions `_pieces`, `_hashed` and `_spelling` do the same."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import pairwise, repeat

import numpy as np

from nearsay.algorithms.bags import Vectors, directions, numbered, weighted_sums

WORD_START = "▁"
_NO_MERGE = 2**31
# The share of a code's squared length that is its spelling; the rest is its meaning. No tuning of it is recorded.
SPELLING_SHARE = 0.8
# The share of the spelling that is the whole code, so that a similar code in a short text loses to the exact code in a
# long one. It was tuned on Abt's titles (docs/benchmarks.md).
WHOLE_SHARE = 0.4


def pieces(word: str, ranks: Mapping[str, int]) -> list[str]:
    """Byte-pair encoding: join the adjacent pair of lowest rank, leftmost first, until none has one.

    `ranks` is keyed by "left right".
    """
    parts = [WORD_START, *word]
    rank = ranks.get
    pending = [*map(rank, map(" ".join, pairwise(parts)), repeat(_NO_MERGE))]
    while pending and (best := min(pending)) != _NO_MERGE:
        at = pending.index(best)
        joined = parts[at] = parts[at] + parts.pop(at + 1)
        del pending[at]
        if at:
            pending[at - 1] = rank(f"{parts[at - 1]} {joined}", _NO_MERGE)
        if at < len(pending):
            pending[at] = rank(f"{joined} {parts[at + 1]}", _NO_MERGE)
    return parts


def byte_pieces(piece: str) -> list[str]:
    """Return the byte pieces that stand for a character with no piece of its own."""
    return [f"<0x{byte:02X}>" for byte in piece.encode()]


def hashed(words: Sequence[str], dimensions: int) -> Vectors:
    """Unit vectors of ±1/√d, from the bits of SHA-256(word, block number)."""
    blocks = [block.to_bytes(4, "big") for block in range(-(-dimensions // 256))]
    digests = b"".join(hashlib.sha256(word.encode() + block).digest() for word in words for block in blocks)
    octets = np.frombuffer(digests, np.uint8).reshape(len(words), 32 * len(blocks))
    bits = np.unpackbits(octets, axis=1, count=dimensions, bitorder="little")
    return (bits * np.float32(2) - np.float32(1)) * np.float32(dimensions**-0.5)


def spelled(codes: Sequence[str], dimensions: int) -> Vectors:
    """Unit vectors, from the hashed trigrams of <code> and the hash of that whole."""
    marked = [f"<{code}>" for code in codes]
    grams, bags = numbered([whole[at : at + 3] for at in range(len(whole) - 2)] for whole in marked)
    parts = directions(weighted_sums(bags, hashed(grams, dimensions), np.ones(len(grams), np.float32)))[0]
    return _mixed(parts, hashed(marked, dimensions), WHOLE_SHARE)


def told_apart(codes: Sequence[str], vectors: Vectors) -> Vectors:
    """Turn the codes' vectors towards their spellings, keeping their lengths."""
    unit, lengths = directions(vectors)
    mixed = _mixed(unit, spelled(codes, vectors.shape[1]), SPELLING_SHARE)
    return np.multiply(mixed, lengths[:, None], dtype=np.float32)


def _mixed(unit: Vectors, other: Vectors, share: float) -> Vectors:
    return directions((1 - share) ** 0.5 * unit + share**0.5 * other)[0]
