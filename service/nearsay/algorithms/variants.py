"""Made-up texts for a teacher to read, when a corpus has too few of its own to show it many words.

A *variant* is a text with a word or two swapped for a near one, and sometimes cropped. It need not make sense, since
only the teacher's vector of it is learned.
"""

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Bags, Integers, Vectors, directions

# These were tuned on five train texts a label of Banking77 and HWU64, against their dev splits.
_NEAR_WORDS = 25
_MOST_SWAPS = 2
_CROPPED_SHARE = 0.3
_MOST_WORDS = 30  # a limit, which bounds the teacher's time


def varied(texts: Bags, vectors: Vectors, others: Vectors, count: int, rng: np.random.Generator) -> Bags:
    """Return `count` variants of some texts, none of which is empty. `vectors` are those of the texts' words.

    New words are drawn from `others`, and numbered after the texts' own. Longer vectors are swapped more often.
    """
    (unit, lengths), made = directions(vectors), []
    near = _nearest(unit, directions(others)[0]) + len(vectors)
    for row in np.arange(count) % len(texts):
        words = texts.words[texts.offsets[row] : texts.offsets[row + 1]]
        size = rng.integers((len(words) + 1) // 2, len(words) + 1) if rng.random() < _CROPPED_SHARE else len(words)
        first = rng.integers(len(words) - (size := min(size, _MOST_WORDS)) + 1)
        words = words[first : first + size].astype(np.int64)
        odds = lengths[words] + 1e-9
        swapped = rng.choice(size, rng.integers(_MOST_SWAPS) + 1, p=odds / odds.sum())
        words[swapped] = near[words[swapped], rng.integers(near.shape[1], size=len(swapped))]
        made.append(words)
    return Bags(np.concatenate(made), np.array([*map(len, made)]))


def _nearest(unit: Vectors, others: Vectors) -> Integers:
    k = min(_NEAR_WORDS, len(others))
    return np.vstack(
        [np.argpartition(unit[rows] @ others.T, -k)[:, -k:].copy() for rows in blocks(len(unit), len(others))]
    )
