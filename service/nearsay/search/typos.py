"""Correcting the typos of many queries, as `_corrections` does in SQL for one."""

from collections.abc import Collection

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.analysis.typos import MOST_TYPOS, TWO_EDITS_FROM
from nearsay.indexes.index import Index

_IN_SQL = """
    SELECT c.* FROM index_version i, generate_series(1, cardinality(%(words)b::text[]), %(most)s::integer) first,
         _corrections(i, _space(i), (%(words)b::text[])[first:first + %(most)s - 1]) c
    WHERE i.id = %(index)s"""
# No word has a space in it.
_SPELLINGS = "SELECT string_agg(word, ' ' ORDER BY id) FROM {i}_spelling"
# SQL scans the spellings for each typo, and so many scans cost as much as reading them.
_FEW = 40


def corrections_of(index: Index, typos: Collection[str]) -> dict[str, str]:
    """Neither the index nor its space holds any of the `typos`."""
    if len(typos) <= _FEW or index.space.analysis < 2 or index.space.senses:
        return index.tx.mapping(str, str, _IN_SQL, index=index.id, words=[*typos], most=MOST_TYPOS)
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import cdist

    words = (index.tx.optional(str, index.sql(_SPELLINGS)) or "").split(" ")
    lengths, found = np.array([*map(len, words)]), {}
    for length in {*map(len, typos)}:
        edits, alike = 1 + (length >= TWO_EDITS_FROM), [typo for typo in typos if len(typo) == length]
        choices = [words[at] for at in np.flatnonzero(abs(lengths - length) <= edits).tolist()]
        for rows in blocks(len(alike), len(choices)) if choices else ():
            distances = cdist(alike[rows], choices, scorer=OSA.distance, score_cutoff=edits, dtype=np.uint8, workers=-1)
            # Of the nearest, the first is the commonest.
            for typo, row, best in zip(alike[rows], distances, distances.argmin(axis=1).tolist(), strict=True):
                if row[best] <= edits:
                    found[typo] = choices[best]
    return found
