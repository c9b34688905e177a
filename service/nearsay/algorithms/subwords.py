"""Vectors for words that a space lacks. The SQL functions of `routines/32_word_vectors.sql` do the same."""

import hashlib
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Vectors, directions, numbered, weighted_sums

WORD_START = "▁"
_NO_MERGE = 2**31
# The share of a code's squared length that is its spelling; the rest is its meaning. No tuning of it is recorded.
SPELLING_SHARE = 0.8
# The share of the spelling that is the whole code, so that a similar code in a short text loses to the exact code in a
# long one. It was tuned on Abt's titles (docs/benchmarks.md).
WHOLE_SHARE = 0.4
# A limit on the characters of a Unigram or WordPiece piece, which bounds the substrings that are looked up for a word.
LONGEST_PIECE = 24
# A piece's score is its log probability in these units. A character that is no piece scores less than any that is.
SCORE_UNIT = 1e-5
MISSING_SCORE = -(10**8)
# Byte-level pieces are stored with the character of this number plus b for each byte b.
FIRST_BYTE = 0x100
# A word of an alphabet needs this many letters for its spelling to count. The English dictionary has no shorter ones.
SHORTEST_SPELLED = 4


def pieces(word: str, ranks: Mapping[str, int], start: str = WORD_START) -> list[str]:
    """Byte-pair encoding: join the adjacent pair of lowest rank, leftmost first, until none has one.

    `ranks` is keyed by "left right".
    """
    parts = [*start, *word]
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


def in_bytes(word: str) -> str:
    """Write a word in the characters of byte-level pieces."""
    return "".join(chr(FIRST_BYTE + byte) for byte in word.encode())


def substrings(text: str) -> Iterator[str]:
    """Yield every piece that the text could have."""
    for start in range(len(text)):
        yield from (text[start:end] for end in range(start + 1, min(start + LONGEST_PIECE, len(text)) + 1))


def likeliest_pieces(text: str, scores: Mapping[str, int]) -> list[str]:
    """Unigram splitting, by Viterbi's algorithm. Of two equal splittings, that with the longer last piece wins."""
    totals, starts, score_of = [0], [0], scores.get
    for end in range(1, len(text) + 1):
        best, chosen = totals[-1] + score_of(text[end - 1], MISSING_SCORE), end - 1
        for start in range(end - 2, max(end - LONGEST_PIECE, 0) - 1, -1):
            if (score := score_of(text[start:end])) is not None and totals[start] + score >= best:
                best, chosen = totals[start] + score, start
        totals.append(best)
        starts.append(chosen)
    found, end = [], len(text)
    while end:
        found.append(text[starts[end] : end])
        end = starts[end]
    return found[::-1]


def longest_pieces(text: str, known: Container[str]) -> list[str]:
    """WordPiece splitting: take the longest piece at each step. If there is none, the whole text has no pieces."""
    found = []
    while text:
        piece = next((text[:n] for n in range(min(len(text), LONGEST_PIECE), 0, -1) if text[:n] in known), None)
        if piece is None:
            return []
        found.append(piece)
        text = text[len(piece) :]
    return found


def byte_pieces(piece: str) -> list[str]:
    """Return the byte pieces that stand for a character with no piece of its own."""
    return [f"<0x{byte:02X}>" for byte in piece.encode()]


def hashed(words: Sequence[str], dimensions: int) -> Vectors:
    """Return unit vectors of ±1/√d, whose signs are each word's `_hash_bits`."""
    return (_hash_bits(words, dimensions) * np.float32(2) - np.float32(1)) * np.float32(dimensions**-0.5)


def _hash_bits(words: Sequence[str], dimensions: int) -> NDArray[np.uint8]:
    """Return the bits of SHA-256(word, block number), for as many blocks as it takes."""
    blocks = [block.to_bytes(4, "big") for block in range(-(-dimensions // 256))]
    digests = b"".join(hashlib.sha256(word.encode() + block).digest() for word in words for block in blocks)
    octets = np.frombuffer(digests, np.uint8).reshape(len(words), 32 * len(blocks))
    return np.unpackbits(octets, axis=1, count=dimensions, bitorder="little")


def spelled(codes: Sequence[str], dimensions: int) -> Vectors:
    """Return a unit vector for each code. It mixes the hashes of the trigrams of "<code>" with that of the whole."""
    marked = [f"<{code}>" for code in codes]
    parts = _of_grams([[whole[at : at + 3] for at in range(len(whole) - 2)] for whole in marked], dimensions)
    return _mixed(parts, hashed(marked, dimensions), WHOLE_SHARE)


def told_apart(codes: Sequence[str], vectors: Vectors) -> Vectors:
    """Turn the codes' vectors towards their spellings, keeping their lengths."""
    return _turned(vectors, spelled(codes, vectors.shape[1]), SPELLING_SHARE)


def with_spelling(words: Sequence[str], vectors: Vectors, share: float) -> Vectors:
    """Turn words' vectors towards their runs of letters, which a compound shares with its parts."""
    return _turned(vectors, _of_grams([*map(_grams, words)], vectors.shape[1]), share)


def _grams(word: str) -> list[str]:
    """Return a word's runs of letters. Their sizes by script were tuned on the dev splits of XQuAD and STS-B."""
    sizes = (3,) if "\u0e00" <= word < "\u0e80" else (1, 2) if "\u3000" <= word < "\ua000" else (4, 5)
    return [word[at : at + size] for size in sizes for at in range(len(word) - size + 1)] or [word]


def _of_grams(lists: Sequence[Sequence[str]], dimensions: int) -> Vectors:
    """Return the direction of the sum of each list's `hashed` vectors. Counting their set bits is the quicker way."""
    grams, bags = numbered(lists)
    ones = weighted_sums(bags, _hash_bits(grams, dimensions).astype(np.float32), np.ones(len(grams), np.float32))
    return directions(2 * ones - bags.lengths[:, None].astype(np.float32))[0]


def _turned(vectors: Vectors, towards: Vectors, share: float) -> Vectors:
    unit, lengths = directions(vectors)
    return np.multiply(_mixed(unit, towards, share), lengths[:, None], dtype=np.float32)


def _mixed(unit: Vectors, other: Vectors, share: float) -> Vectors:
    return directions((1 - share) ** 0.5 * unit + share**0.5 * other)[0]
