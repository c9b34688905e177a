"""Storing a fit as an ordinary space: rows of words, pairs and pieces."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from pgvector import Vector

from nearsay.algorithms.bags import Bags, Vectors
from nearsay.algorithms.fitting import Fitted
from nearsay.algorithms.word_pairs import END, START
from nearsay.spaces import drafts
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.store.vectors import matrix_of

SQL = Statements(__file__)

_ROWS_AT_ONCE = 20_000  # a memory budget


@dataclass(frozen=True)
class _Row:
    key: str
    vector: Vector
    score: int = 0


def write_fit(
    tx: Transaction, draft: int, base: Space, fitted: Fitted, words: Sequence[str], vectors: Vectors, texts: Bags
) -> int:
    """Store the fit, and return its number of word pairs. `words` and their base `vectors` are those of `texts`."""
    corrected = [words[word] for word in fitted.words]
    drafts.write_words(tx, draft, corrected, vectors[fitted.words] @ fitted.map + fitted.corrections)
    # The base space's other words are stored too, or a query would take them for typos.
    rank, is_corrected = len(corrected), set(corrected)
    for rows, mapped in _mapped(tx, SQL.words, base, fitted, is_corrected):
        drafts.write_words(tx, draft, [row.key for row in rows], mapped, first_rank=rank)
        rank += len(rows)

    used = np.abs(fitted.pair_vectors).max(axis=1) > 1e-6
    spelled = [*words, START, END]
    pairs = [f"{spelled[left]} {spelled[right]}" for left, right in fitted.pairs[used].tolist()]
    drafts.write_words(tx, draft, pairs, fitted.pair_vectors[used], first_rank=rank)

    for rows, mapped in _mapped(tx, SQL.pieces, base, fitted):
        drafts.write_pieces(tx, draft, [row.key for row in rows], mapped, [row.score for row in rows])
    tx.run(SQL.copy_merges, base=base.id, draft=draft)
    df = texts.document_frequencies(len(words))
    drafts.write_statistics(tx, draft, words, df, len(texts), float(texts.lengths.mean()))
    return len(pairs)


def _mapped(
    tx: Transaction, statement: str, base: Space, fitted: Fitted, left_out: Container[str] = ()
) -> Iterator[tuple[list[_Row], Vectors]]:
    """Yield the base's words or pieces in batches, with their vectors in the fitted space."""
    stored = (row for row in tx.stream(_Row, statement, base=base.id) if row.key not in left_out)
    while rows := list(islice(stored, _ROWS_AT_ONCE)):
        yield rows, matrix_of((row.vector for row in rows), base.dimensions) @ fitted.map
