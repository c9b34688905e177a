"""Tracks the texts whose labels a fitted space learned, since evaluating it on them would flatter it."""

from collections.abc import Sequence

import numpy as np

from nearsay.algorithms.bags import Integers
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)


def record_learned(tx: Transaction, draft: int, digests: Integers) -> None:
    if len(digests):
        tx.run(SQL.record, space=draft, digests=np.unique(digests).tolist())


def learners(tx: Transaction, indexes: Sequence[int]) -> list[int]:
    """Return the ids of these indexes' spaces that were fitted to labels."""
    return tx.column(int, SQL.learners, indexes=list(indexes))


def learned_digests(tx: Transaction, spaces: Sequence[int]) -> list[int]:
    """Return the `_text_digest` of each text whose label one of these spaces learned."""
    return tx.column(int, SQL.digests, spaces=list(spaces))


def learned_among(tx: Transaction, spaces: Sequence[int], texts: Sequence[str]) -> list[bool]:
    if not (learned := set(learned_digests(tx, spaces))):
        return [False] * len(texts)
    return [digest in learned for digest in tx.column(int, SQL.digests_of, texts=list(texts))]


def learned_warnings(tx: Transaction, space: Space, texts: Sequence[str], noun: str) -> list[str]:
    """Warn if the space learned the labels of any of the texts on which it is being scored."""
    if not (learned := sum(learned_among(tx, [space.id], texts))):
        return []
    return [
        f"space {space.reference} learned the labels of {learned:,} of the {len(texts):,} {noun}, "
        "so it may score higher here than on new ones"
    ]
