"""Which of an index's words each query word matches under `sts-query` and `relevance`."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.alignment import Side
from nearsay.algorithms.arrays import Array
from nearsay.algorithms.bags import Bags, Integers, Lists, Numbers, Vectors
from nearsay.algorithms.measures import SAME_WORD_COSINE, SOFT_POWER
from nearsay.algorithms.neighbours import MOST_NEIGHBOURS, neighbours
from nearsay.indexes.index import Index, Words

_LISTED = "SELECT word, words, cosines FROM {i}_neighbour WHERE word = ANY (%(words)s::integer[])"
_MATCH = np.dtype([("word", np.int32), ("cosine", np.float32)])
_RARE_WORDS_KEPT = 20_000  # a memory budget


@dataclass(frozen=True)
class Listed:
    word: int
    words: list[int]
    cosines: list[float]


def matches_of(index: Index, words: Words, rows: Integers) -> tuple[Lists, Numbers]:
    """For each of `rows` of `words`, return the ids that it matches and their cosines, the best first.

    A word matches its neighbours, and also itself if the index has it.
    """
    ids = words.ids[rows]
    met, unmet = np.flatnonzero(ids >= 0), np.flatnonzero(ids < 0)
    found = kept_matches(index, ids[met])
    if len(unmet):
        others = _worked_out(index, words.lexicon.unit[rows[unmet]].astype(np.float32), ids[unmet])
        lengths = np.concatenate([found.lengths, [*map(len, others)]])
        found = Lists(np.concatenate([found.values, *others]), lengths).take(np.argsort(np.append(met, unmet)))
    matches: Array = found.values
    return Lists(matches["word"].astype(np.int64), found.lengths.astype(np.int64)), matches["cosine"].astype(float)


def kept_matches(index: Index, ids: Integers) -> Lists:
    """Return the matches of words that the index has, and keep them in the process's memory.

    A build stores the neighbours of the common words only. Those of a rarer word are worked out here.
    """
    common = index.row.common_words

    def read(some: Integers) -> tuple[Array, Integers]:
        usual, rare = some[some < common].tolist(), some[some >= common]
        rows = index.tx.rows(Listed, index.sql(_LISTED), words=usual) if usual else []
        listed = {row.word: (row.words, row.cosines) for row in rows}
        found = [_best_first(word, *listed.get(word, ([], []))) for word in usual]
        found += _worked_out(index, index.lexicon(rare).unit[rare], rare) if len(rare) else []
        return np.concatenate(found), np.array([*map(len, found)])

    shelf, room = index.memory().shelf("matches", np.zeros(0, _MATCH)), (common + _RARE_WORDS_KEPT) * MOST_NEIGHBOURS
    return shelf.get(ids, read, nullcontext(), room, index.row.next_word).lists()


def _worked_out(index: Index, unit: Vectors, ids: Integers) -> list[Array]:
    common = index.lexicon(np.arange(index.row.common_words)).unit[: index.row.common_words]
    found = zip(ids.tolist(), neighbours(unit, ids, common), strict=True)
    return [_best_first(word, near.tolist(), cosines.tolist()) for word, (near, cosines) in found]


def _best_first(word: int, near: list[int], cosines: list[float]) -> Array:
    itself = [(word, 1.0)] if word >= 0 else []
    return np.array(itself + sorted(zip(near, cosines, strict=True), key=lambda match: -match[1]), _MATCH)


def neighbour_matches(index: Index, words: Words, queries: Bags, texts: Bags) -> Side:
    """Find the best match in text i for each word of query i. A word can match only itself or a neighbour."""
    rows, places = np.unique(queries.words, return_inverse=True)
    near, cosines = matches_of(index, words, rows)
    matches = [*zip(near.values.tolist(), cosines.tolist(), strict=True)]
    side, ids = Side.unmatched(queries), words.ids.tolist()
    for pair in range(len(queries)):
        in_text = set(texts.words[texts.offsets[pair] : texts.offsets[pair + 1]].tolist())
        row_of = {ids[row]: row for row in in_text}
        for at in range(queries.offsets[pair], queries.offsets[pair + 1]):
            word, own = int(queries.words[at]), matches[near.offsets[places[at]] : near.offsets[places[at] + 1]]
            choices = [(cosine, row_of[other]) for other, cosine in own if other in row_of]
            side.sem[at], side.match[at] = (1, word) if word in in_text else max(choices, default=(0, -1))
    return side


def soft_matches(index: Index, words: Words, rows: Integers) -> tuple[Lists, Numbers, Numbers]:
    """Return what `matches_of` does, and each word's idf under `relevance`.

    That is the lowest idf among the word itself and its matches with a cosine of at least `SAME_WORD_COSINE`.
    """
    (ids, cosines), idf = matches_of(index, words, rows), words.lexicon.idf[rows].copy()
    same = ids.values[is_same := cosines >= SAME_WORD_COSINE]
    np.minimum.at(idf, ids.owners[is_same], index.lexicon(same).idf[same])
    return ids, cosines, idf


def neighbour_counts(index: Index, words: Words, queries: Bags, texts: Bags) -> tuple[Numbers, Numbers]:
    """Return the soft frequency in text i of each word of query i, and the word's idf.

    A soft frequency counts the word's own occurrences in full, and those of its neighbours in part.
    """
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
