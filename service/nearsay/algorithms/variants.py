"""Makes up texts for a teacher model to encode, when a corpus has too few of its own to show it many words.

Half of these *variants* are a text with a few words swapped for near ones, which teaches new words. The others join a
piece of one text to a piece of another, which shows what each word means apart from its sentence. They need not make
sense, since only the teacher's vectors of them are learned.
"""

import numpy as np

from nearsay.algorithms.arrays import nearest_rows
from nearsay.algorithms.bags import Bags, Integers, Vectors, directions

# These were tuned on five train texts a label of Banking77, against its dev split.
_NEAR_WORDS = 25
_MOST_SWAPS = 3
_CROPPED_SHARE = 0.3
_SPLICED_WORDS = (2, 6)
_MOST_WORDS = 14


def varied(texts: Bags, vectors: Vectors, others: Vectors, count: int, rng: np.random.Generator) -> Bags:
    """Return `count` variants of some texts, none of which may be empty. `vectors` are those of the texts' words.

    New words are drawn from `others`, and numbered after the texts' own. A word with a longer vector is swapped more.
    """
    unit, lengths = directions(vectors)
    near = nearest_rows(unit, directions(others)[0], _NEAR_WORDS)[0] + len(vectors)
    given = np.split(texts.words, texts.offsets[1:-1])

    def cropped(words: Integers, least: int, most: int) -> Integers:
        size = min(int(rng.integers(least, most + 1)), len(words), _MOST_WORDS)
        return words[(first := rng.integers(len(words) - size + 1)) : first + size].astype(np.int64)

    def swapped(words: Integers) -> Integers:
        words = cropped(words, (len(words) + 1) // 2 if rng.random() < _CROPPED_SHARE else len(words), len(words))
        odds = lengths[words] + 1e-9
        places = rng.choice(len(words), rng.integers(_MOST_SWAPS) + 1, p=odds / odds.sum())
        words[places] = near[words[places], rng.integers(near.shape[1], size=len(places))]
        return words

    made = [swapped(given[number % len(given)]) for number in range(count - count // 2)]
    sources = [*given, *made[: 2 * len(given)]]
    for pair in rng.integers(len(sources), size=(count // 2, 2)):
        made.append(np.concatenate([cropped(sources[at], *_SPLICED_WORDS) for at in pair]))
    return Bags(np.concatenate(made), np.array([*map(len, made)]))
