"""One version of an index, as a transaction sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from uuid import UUID

import numpy as np

from nearsay.algorithms.bags import Integers, Lexicon
from nearsay.algorithms.cells import Cells
from nearsay.algorithms.measures import idf
from nearsay.analysis.boilerplate import Reader
from nearsay.errors import NotFoundError, UnavailableError
from nearsay.indexes.cells import read_cells
from nearsay.indexes.memory import Memories, Memory
from nearsay.indexes.tables import LAYOUT, Tables
from nearsay.spaces.space import Space, load_space
from nearsay.store import binary
from nearsay.store.database import Database
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)


@dataclass(frozen=True)
class Words:
    """Some words as an index sees them. `ids` is -1, and `df` is 0, for those that it has not met."""

    ids: Integers
    df: Integers
    lexicon: Lexicon


@dataclass(frozen=True)
class IndexRow:
    """A row of the table `index_version`, whose definition describes the columns."""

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
    changes: int
    has_passages: bool
    title: str | None
    passages: int
    built_passages: int
    messages: bool | None
    companion_of: int | None
    # The id of the hidden version that holds this one's messages, if it has one. See `messages.py`.
    companion: int | None


@dataclass(frozen=True)
class _PackedWords:
    ids: bytes | None
    df: bytes | None
    held: bytes | None


_COLUMNS = ", ".join(field.name for field in fields(IndexRow)[:-1])
_COLUMNS += ", (SELECT c.id FROM index_version c WHERE c.companion_of = i.id) AS companion"
# A generous guess at the bytes that each word of a text takes in memory: in its bag, the postings and the cells.
_BYTES_PER_WORD = 24
_MOST_WORDS_KEPT = 100_000  # a memory budget


class Index:
    def __init__(self, db: Database, tx: Transaction, row: IndexRow) -> None:
        if row.layout > LAYOUT:
            raise UnavailableError(f"index {row.name!r} was built by a later version of nearsay; upgrade this one")
        self.tx = tx
        self.row = row
        self.id = row.id
        self.reference = f"{row.name}@{row.version}"
        self.space: Space = db.cached((row.token, "space"), lambda: load_space(db, tx, row.space_id))
        self.tables = Tables(tx, row.id, self.space.dimensions, row.layout, row.has_passages)
        self.db = db
        self._looked_up: dict[str, tuple[int, int, int]] = {}

    @property
    def usual_measure(self) -> str:
        """The measure of a search that names none."""
        return "relevance" if self.row.has_passages else "blend"

    @property
    def bytes_in_memory(self) -> int:
        """Estimate what a process would take to hold all that its searches read."""
        return int(self.row.passages * (2 * self.space.dimensions + _BYTES_PER_WORD * self.row.avgtl))

    def memory(self) -> Memory:
        return self.db.cached(Memories, Memories).of(self.row.token, self.space.dimensions, self.bytes_in_memory)

    def lexicon(self, ids: Integers) -> Lexicon:
        """Return a lexicon whose rows are numbered by word id. At least the rows `ids` are filled in."""
        return self.memory().vocabulary.lexicon(ids, self.tables.read_words, self.row.next_word)

    def cells(self) -> Cells:
        """Return the centres and axes of an index that has cells."""
        return self.db.cached((self.row.token, "cells"), lambda: read_cells(self.tables))

    def of_messages(self) -> "Index":
        """Return the version that `classify` and `topics` read: the companion if there is one, or else this one."""
        return self if self.row.companion is None else load_index(self.db, self.tx, self.row.companion)

    def reader(self) -> Reader:
        """Return the reader of texts' messages. It knows the corpus's boilerplate if this version holds messages."""

        def load() -> Reader:
            return Reader(frozenset(self.tx.column(str, SQL.boilerplate, index=self.id)))

        return self.db.cached((self.row.token, "reader"), load) if self.row.messages else Reader()

    def as_held(self, texts: Iterable[str]) -> list[str]:
        """Return the part of each text that this version indexes: its message, or else all of it."""
        return [message.text for message in map(self.reader(), texts)] if self.row.messages else [*texts]

    def bags_of(self, ids: Iterable[str]) -> Integers:
        return np.array(self.tx.column(int, self.sql(SQL.bags_of), ids=[*ids]), np.int64)

    def sql(self, statement: str) -> str:
        return self.tables.sql(statement)

    def look_up(self, words: Sequence[str], *, cached: bool = True) -> Integers:
        """Return three rows: each word's id or -1, its document frequency, and 1 if the space stores it or else 0."""
        known, kept = (self._looked_up, self.memory().words) if cached else ({}, {})
        if len(kept) > _MOST_WORDS_KEPT:
            kept.clear()
        # A later snapshot may have kept a word that this one cannot see yet.
        known.update((word, each) for word in words if (each := kept.get(word)) and each[0] < self.row.next_word)
        if new := [word for word in words if word not in known]:
            packed = self.tx.row(_PackedWords, self.sql(SQL.look_up), words=new, space=self.space.id)
            columns = (binary.read_array(column, ">i4").tolist() for column in vars(packed).values())
            known.update(zip(new, zip(*columns, strict=True), strict=True))
            kept.update((word, known[word]) for word in new if known[word][0] >= 0)
        return np.array([known[word] for word in words], np.int64).reshape(-1, 3).T.copy()

    def words(self, words: list[str], *, cached: bool = True) -> Words:
        """Look words up, with their vectors. A transaction that adds words may roll back, so it turns `cached` off."""
        ids, df, _ = self.look_up(words, cached=cached)
        met, unmet = np.flatnonzero(ids >= 0), np.flatnonzero(ids < 0)
        lexicon = Lexicon.blank(len(words), self.space.dimensions)
        lexicon.put(met, self.lexicon(ids[met]).take(ids[met]) if cached else self.tables.read_words(ids[met]))
        if len(unmet):
            new = self.space.vectors(self.tx, [words[row] for row in unmet])
            lexicon.put(unmet, Lexicon(new.unit, new.length, idf(self.row.built_passages, np.zeros_like(unmet))))
        return Words(ids, df, lexicon)


def load_index(db: Database, tx: Transaction, index_id: int, *, lock: bool = False) -> Index:
    """Open a version by id. With `lock`, no other transaction can refresh, switch or drop it until this one ends."""
    return Index(db, tx, index_row(tx, index_id, lock=lock))


def index_row(tx: Transaction, index_id: int, *, lock: bool = False) -> IndexRow:
    statement = f"SELECT {_COLUMNS} FROM index_version i WHERE id = %(id)s" + (" FOR NO KEY UPDATE" if lock else "")
    if (row := tx.first(IndexRow, statement, id=index_id)) is None:
        raise NotFoundError("the index was dropped while this ran; build it again")
    return row


def find_index(db: Database, tx: Transaction, reference: str, *, lock: bool = False) -> Index:
    if lock:
        return load_index(db, tx, INDEXES.find(tx, reference), lock=True)
    return Index(db, tx, tx.row(IndexRow, f"SELECT {_COLUMNS} FROM _index(%(reference)s) i", reference=reference))
