"""Which of an index's words each query word matches under `sts-query`."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.alignment import Side
from nearsay.algorithms.bags import Bags, Integers
from nearsay.algorithms.neighbours import neighbours
from nearsay.indexes.index import Index, Words

_LISTED = "SELECT word, words, cosines FROM {i}_neighbour WHERE word = ANY (%(words)s::integer[])"


@dataclass(frozen=True)
class Listed:
    word: int
    words: list[int]
    cosines: list[float]


def neighbours_of(index: Index, words: Words, rows: Integers) -> list[dict[int, float]]:
    """For each of `rows` of `words`: the ids of its neighbours, with their cosines."""
    common = index.row.common_words
    ids = words.ids[rows]
    is_listed = (ids >= 0) & (ids < common)
    listed = index.tx.rows(Listed, index.sql(_LISTED), words=ids[is_listed].tolist())
    by_id = {row.word: dict(zip(row.words, row.cosines, strict=True)) for row in listed}
    found = [by_id.get(word, {}) for word in ids.tolist()]
    if len(rare := np.flatnonzero(~is_listed)):
        unit = words.lexicon.unit[rows[rare]].astype(np.float32)
        table = index.lexicon(np.arange(common)).unit[:common]
        for at, (near, cosines) in zip(rare, neighbours(unit, ids[rare], table), strict=True):
            found[at] = dict(zip(near.tolist(), cosines.tolist(), strict=True))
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
