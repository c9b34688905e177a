"""Which of an index's words each query word matches under `sts-query` and `relevance`."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.alignment import Side
from nearsay.algorithms.bags import Bags, Integers, Lists, Numbers
from nearsay.algorithms.measures import SAME_WORD_COSINE, SOFT_POWER
from nearsay.algorithms.neighbours import neighbours
from nearsay.indexes.index import Index, Words

_LISTED = "SELECT word, words, cosines FROM {i}_neighbour WHERE word = ANY (%(words)s::integer[])"
_MOST_KEPT = 20_000  # a memory budget, in words


@dataclass(frozen=True)
class Listed:
    word: int
    words: list[int]
    cosines: list[float]


def neighbours_of(index: Index, words: Words, rows: Integers) -> list[dict[int, float]]:
    """For each of `rows` of `words`: the ids of its neighbours, with their cosines."""
    common, kept, ids = index.row.common_words, index.memory().neighbours, words.ids[rows]
    known = {word: each for word in ids.tolist() if (each := kept.get(word)) is not None}
    if unread := [word for word in ids.tolist() if 0 <= word < common and word not in known]:
        listed = index.tx.rows(Listed, index.sql(_LISTED), words=unread)
        known |= {word: {} for word in unread}
        known |= {row.word: dict(zip(row.words, row.cosines, strict=True)) for row in listed}
    found = [known.get(word, {}) for word in ids.tolist()]
    if len(rare := np.flatnonzero([word not in known for word in ids.tolist()])):
        unit = words.lexicon.unit[rows[rare]].astype(np.float32)
        table = index.lexicon(np.arange(common)).unit[:common]
        for at, (near, cosines) in zip(rare, neighbours(unit, ids[rare], table), strict=True):
            found[at] = dict(zip(near.tolist(), cosines.tolist(), strict=True))
    if len(kept) > _MOST_KEPT:
        kept.clear()
    kept.update((word, near) for word, near in zip(ids.tolist(), found, strict=True) if word >= 0)
    return found


def neighbour_matches(index: Index, words: Words, queries: Bags, texts: Bags) -> Side:
    """Each word of query i against text i, where it can match only itself or a neighbour."""
    rows = np.unique(queries.words)
    near = dict(zip(rows.tolist(), neighbours_of(index, words, rows), strict=True))
    side, ids = Side.unmatched(queries), words.ids.tolist()
    for pair in range(len(queries)):
        in_text = set(texts.words[texts.offsets[pair] : texts.offsets[pair + 1]].tolist())
        row_of = {ids[row]: row for row in in_text}
        for at in range(queries.offsets[pair], queries.offsets[pair + 1]):
            word = int(queries.words[at])
            choices = [(cosine, row_of[other]) for other, cosine in near[word].items() if other in row_of]
            side.sem[at], side.match[at] = (1, word) if word in in_text else max(choices, default=(0, -1))
    return side


def soft_matches(index: Index, words: Words, rows: Integers) -> tuple[Lists, Numbers, Numbers]:
    """For each of `rows` of `words`, return the ids that it matches, their cosines, and its idf under `relevance`.

    A word that the index has matches itself. Its idf is that of the commonest word that is nearly the same.
    """
    found = zip(words.ids[rows].tolist(), neighbours_of(index, words, rows), strict=True)
    matched = [({word: 1.0} if word >= 0 else {}) | near for word, near in found]
    ids = Lists(
        np.array([word for each in matched for word in each], np.int64), np.array([*map(len, matched)], np.int64)
    )
    cosines, idf = np.array([cosine for each in matched for cosine in each.values()]), words.lexicon.idf[rows].copy()
    same = ids.values[is_same := cosines >= SAME_WORD_COSINE]
    np.minimum.at(idf, ids.owners[is_same], index.lexicon(same).idf[same])
    return ids, cosines, idf


def neighbour_counts(index: Index, words: Words, queries: Bags, texts: Bags) -> tuple[Numbers, Numbers]:
    """Return the soft frequency in text i of each word of query i, and the word's idf."""
    rows, places = np.unique(queries.words, return_inverse=True)
    near, cosines, idf = soft_matches(index, words, rows)
    gains, ids, tf = cosines**SOFT_POWER, near.values.tolist(), np.zeros(len(places))
    for pair in range(len(queries)):
        in_text = texts.words[texts.offsets[pair] : texts.offsets[pair + 1]]
        counts = Counter(words.ids[in_text].tolist())
        for at in range(queries.offsets[pair], queries.offsets[pair + 1]):
            own = slice(near.offsets[places[at]], near.offsets[places[at] + 1])
            tf[at] = gains[own] @ [counts[word] for word in ids[own]]
            # A word that the index lacks has no id, but still matches itself.
            tf[at] += np.count_nonzero(in_text == queries.words[at]) if words.ids[queries.words[at]] < 0 else 0
    return tf, idf[places]
