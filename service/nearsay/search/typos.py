"""Correcting queries' typos. Only SQL decides which words are typos, in `routines/45_typos.sql`.

SQL also finds their corrections, except in a batch with many typos, where it is quicker to do that here.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from nearsay.algorithms.arrays import Array
from nearsay.algorithms.bags import Bags
from nearsay.analysis.typos import MOST_TYPOS, TWO_EDITS_FROM, letter_mask
from nearsay.indexes.index import Index
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# SQL scans the index's spellings once for each typo. Beyond this many scans, reading them all once is quicker.
_MOST_SCANS = 40


@dataclass(frozen=True)
class _Spellings:
    words: str | None
    masks: bytes | None


def corrections_of(index: Index, words: Sequence[str], bags: Bags) -> list[dict[int, dict[str, str]]]:
    """Return each bag's corrections by its place, in groups of texts that can share one table of corrections.

    Only a query's first typos are corrected. A text with more is in a group of its own, since another text may have
    one of its later typos corrected.
    """
    # A word that the index or its space holds is no typo, which saves most queries a trip to the database.
    ids, _, held = index.look_up(words)
    unknown = [words[at] for at in np.flatnonzero((ids < 0) & (held == 0)).tolist()]
    if not unknown:
        return [{place: {} for place in range(len(bags))}]
    if len(bags) == 1 and not index.memory().read_ahead:
        return [{0: index.tx.mapping(str, str, SQL.corrections, index=index.id, words=unknown, slice=len(unknown))}]
    typos = set(index.tx.column(str, SQL.typos, index=index.id, words=unknown))
    of_text: dict[int, dict[str, None]] = {}
    at = np.flatnonzero(np.array([word in typos for word in words], bool)[bags.words])
    for place, word in zip(bags.owners[at].tolist(), bags.words[at].tolist(), strict=True):
        of_text.setdefault(place, {})[words[word]] = None
    firsts = {place: [*each][:MOST_TYPOS] for place, each in of_text.items()}
    nearest = _nearest_words(index, {typo for each in firsts.values() for typo in each})
    usual: dict[int, dict[str, str]] = {place: {} for place in range(len(bags))}
    usual |= {place: {typo: nearest[typo] for typo in each if typo in nearest} for place, each in firsts.items()}
    return [usual, *({place: usual.pop(place)} for place, each in of_text.items() if len(each) > MOST_TYPOS)]


def _nearest_words(index: Index, typos: Collection[str]) -> dict[str, str]:
    """Map each typo to the commonest of the index's words that are fewest edits away, if any is near enough."""
    if not typos:
        return {}
    # A process that has read the index ahead corrects even a few typos here, unless a refresh has changed the index.
    if len(typos) <= _MOST_SCANS and not (index.memory().read_ahead and not index.row.changes):
        return index.tx.mapping(str, str, SQL.corrections, index=index.id, words=[*typos], slice=MOST_TYPOS)
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extractOne

    words, masks, lengths = index.memory().recent(("spellings", index.row.next_word), lambda: _spellings(index))
    found = {}
    for length, alike in groupby(sorted(typos, key=len), len):
        edits = 1 + (length >= TWO_EDITS_FROM)
        rows = np.flatnonzero(abs(lengths - length) <= edits)
        theirs = masks[rows]
        for typo in alike:
            choices = words[rows[np.bitwise_count(theirs ^ letter_mask(typo)) <= 2 * edits]]
            # The words are in order of frequency, so the first of the nearest is the commonest.
            if nearest := extractOne(typo, choices.tolist(), scorer=OSA.distance, score_cutoff=edits):
                found[typo] = nearest[0]
    return found


def _spellings(index: Index) -> tuple[Array, Array, Array]:
    """Return the words that a typo can be corrected to, the commonest first, with their masks and their lengths."""
    packed = index.tx.row(_Spellings, index.sql(SQL.spellings))
    words = packed.words.split(" ") if packed.words else []
    return np.array(words, object), binary.read_array(packed.masks, ">i8"), np.array([*map(len, words)])
