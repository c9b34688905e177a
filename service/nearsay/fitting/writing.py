"""Storing a fit as an ordinary space: rows of words, pairs and pieces."""

from collections.abc import Sequence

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


def write_fit(
    tx: Transaction, draft: int, base: Space, fitted: Fitted, words: Sequence[str], vectors: Vectors, texts: Bags
) -> int:
    """Store the fit, and return its number of word pairs. `words` and their base `vectors` are those of `texts`."""
    corrected = [words[word] for word in fitted.words]
    drafts.write_words(tx, draft, corrected, vectors[fitted.words] @ fitted.map + fitted.corrections)
    # The base space's other words are stored too, or a query would take them for typos.
    others = tx.mapping(str, Vector, SQL.words, base=base.id)
    for word in corrected:
        others.pop(word, None)
    mapped = matrix_of(others.values(), base.dimensions) @ fitted.map
    drafts.write_words(tx, draft, [*others], mapped, first_rank=len(corrected))

    used = np.abs(fitted.pair_vectors).max(axis=1) > 1e-6
    spelled = [*words, START, END]
    pairs = [f"{spelled[left]} {spelled[right]}" for left, right in fitted.pairs[used].tolist()]
    drafts.write_words(tx, draft, pairs, fitted.pair_vectors[used], first_rank=len(corrected) + len(others))

    pieces = tx.mapping(str, Vector, SQL.pieces, base=base.id)
    drafts.write_pieces(tx, draft, [*pieces], matrix_of(pieces.values(), base.dimensions) @ fitted.map, ())
    tx.run(SQL.copy_merges, base=base.id, draft=draft)
    df = texts.document_frequencies(len(words))
    drafts.write_statistics(tx, draft, words, df, len(texts), float(texts.lengths.mean()))
    return len(pairs)
