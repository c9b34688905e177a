"""One version of an index, as a transaction sees it."""

from dataclasses import dataclass, fields
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Integers, Lexicon
from nearsay.algorithms.cells import Cells
from nearsay.algorithms.measures import idf
from nearsay.algorithms.probing import Parts
from nearsay.errors import NotFoundError, UnavailableError
from nearsay.indexes.cells import read_cells, read_entries
from nearsay.indexes.kept import Kept
from nearsay.indexes.postings import Postings
from nearsay.indexes.tables import LAYOUT, Tables
from nearsay.indexes.vocabulary import Vocabulary
from nearsay.spaces.space import Space, load_space
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES


@dataclass(frozen=True)
class Words:
    """Some words as an index sees them. `ids` is -1, and `df` is 0, for those that it has not met."""

    ids: Integers
    df: Integers
    lexicon: Lexicon


@dataclass(frozen=True)
class IndexRow:
    """Of the table `index_version`, which describes the columns."""

    id: int
    token: UUID
    name: str
    version: int | None
    layout: int
    draft_of: int | None
    is_current: bool
    corpus_id: int
    space_id: int
    built_texts: int
    avgtl: float
    common_words: int
    coverage: float
    composed: float | None
    revision: int
    texts: int
    next_word: int
    next_bag: int
    cells: int


@dataclass(frozen=True)
class StoredWord:
    word: str
    id: int
    df: int


_COLUMNS = ", ".join(field.name for field in fields(IndexRow))


class Index:
    def __init__(self, db: Database, tx: Transaction, row: IndexRow) -> None:
        if row.layout > LAYOUT:
            raise UnavailableError(f"index {row.name!r} was built by a later version of nearsay; upgrade this one")
        self.tx = tx
        self.row = row
        self.id = row.id
        self.reference = f"{row.name}@{row.version}"
        self.space: Space = db.cached((row.token, "space"), lambda: load_space(db, tx, row.space_id))
        self.tables = Tables(tx, row.id, self.space.dimensions, row.layout)
        self._db = db

    def lexicon(self, ids: Integers) -> Lexicon:
        """A table by word id, in which at least `ids` are filled in."""
        vocabulary = self._db.cached(self.row.token, lambda: Vocabulary(self.space.dimensions))
        return vocabulary.lexicon(self.tables, ids)

    def postings(self, words: set[int]) -> dict[int, Integers]:
        kept = self._db.cached((self.row.token, "postings"), Postings)
        return kept.of(self.tables, words, refreshed=self.row.next_bag > self.row.built_texts)

    def cells(self) -> Cells:
        """Of an index that has some."""
        return self._db.cached((self.row.token, "cells"), lambda: read_cells(self.tables))

    def entries(self, parts: Parts, rows: Integers) -> list[NDArray[np.uint64]]:
        return read_entries(self.tables, parts, rows, self._db.cached((self.row.token, "entries"), Kept))

    def sql(self, statement: str) -> str:
        return self.tables.sql(statement)

    def words(self, words: list[str], *, cached: bool = True) -> Words:
        """A transaction that writes words must not leave them in the cache, since it may yet roll back."""
        rows = self.tx.rows(
            StoredWord, self.sql("SELECT word, id, df FROM {i}_word WHERE word = ANY (%(words)b)"), words=words
        )
        found = {row.word: (row.id, row.df) for row in rows}
        ids, df = np.array([found.get(word, (-1, 0)) for word in words], np.int64).reshape(-1, 2).T
        met, unmet = np.flatnonzero(ids >= 0), np.flatnonzero(ids < 0)
        lexicon = Lexicon.blank(len(words), self.space.dimensions)
        lexicon.put(met, self.lexicon(ids[met]).take(ids[met]) if cached else self.tables.read_words(ids[met]))
        if len(unmet):
            new = self.space.vectors(self.tx, [words[row] for row in unmet])
            lexicon.put(unmet, Lexicon(new.unit, new.length, idf(self.row.built_texts, np.zeros_like(unmet))))
        return Words(ids, df, lexicon)


def load_index(db: Database, tx: Transaction, index_id: int, *, lock: bool = False) -> Index:
    """With `lock`, no other transaction can refresh, switch or drop it until this one ends."""
    return Index(db, tx, index_row(tx, index_id, lock=lock))


def index_row(tx: Transaction, index_id: int, *, lock: bool = False) -> IndexRow:
    statement = f"SELECT {_COLUMNS} FROM index_version WHERE id = %(id)s" + (" FOR NO KEY UPDATE" if lock else "")
    if (row := tx.first(IndexRow, statement, id=index_id)) is None:
        raise NotFoundError("the index was dropped while this ran; build it again")
    return row


def find_index(db: Database, tx: Transaction, reference: str, *, lock: bool = False) -> Index:
    if lock:
        return load_index(db, tx, INDEXES.find(tx, reference), lock=True)
    return Index(db, tx, tx.row(IndexRow, f"SELECT {_COLUMNS} FROM _index(%(reference)s)", reference=reference))
