"""Finding a corpus, pinning a revision of it for a job, and reading that revision in chunks."""

from dataclasses import asdict, dataclass
from typing import TypeVar

from nearsay.errors import InputError, NotFoundError
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

T = TypeVar("T")

CHUNK_BYTES = 10_000_000  # a memory budget


@dataclass(frozen=True)
class Corpus:
    id: int
    name: str
    revision: int
    texts: int
    forgotten_until: int


@dataclass(frozen=True)
class Chunk:
    """The texts of one revision whose `seq` is from `first` to `last`."""

    corpus: int
    revision: int
    first: int
    last: int

    def texts(self, tx: Transaction) -> dict[int, str]:
        """Return the texts, keyed and ordered by `seq`."""
        return self.read(tx, str, "text")

    def read(self, tx: Transaction, kind: type[T], column: str) -> dict[int, T]:
        """Evaluate an SQL expression over each text `t`, which has id, text, metadata and parse, by its `seq`."""
        return tx.mapping(int, kind, SQL.read.format(column=column.replace("%", "%%")), **asdict(self))


def find_corpus(tx: Transaction, name: str, *, lock: bool = False) -> Corpus:
    """With `lock`, nothing else can change, pin or drop the corpus until the transaction ends."""
    if corpus := tx.first(Corpus, SQL.find + (" FOR NO KEY UPDATE" if lock else ""), name=name):
        return corpus
    names = tx.optional(str, SQL.names)
    remedy = f"choose from {names}" if names else "make one with `nearsay corpus add`"
    raise NotFoundError(f"there is no corpus named {name!r}; {remedy}")


def find_filled_corpus(tx: Transaction, name: str, *, lock: bool = False) -> Corpus:
    corpus = find_corpus(tx, name, lock=lock)
    if not corpus.texts:
        raise InputError(f"corpus {name!r} is empty; add texts with `nearsay corpus add`")
    return corpus


def find_indexable_corpus(tx: Transaction, name: str, *, lock: bool = False) -> Corpus:
    """Find a corpus that has texts, or that follows a table and so may get them later."""
    find = find_corpus if tx.value(bool, SQL.is_following, name=name) else find_filled_corpus
    return find(tx, name, lock=lock)


def pin_corpus(tx: Transaction, job: int, name: str, *, to_index: bool = False) -> Corpus:
    """Keep the corpus's present revision readable until the job ends."""
    corpus = (find_indexable_corpus if to_index else find_filled_corpus)(tx, name, lock=True)
    tx.run(SQL.pin, job=job, corpus=corpus.id, revision=corpus.revision)
    return corpus


def chunks(tx: Transaction, corpus: Corpus, size: int = CHUNK_BYTES) -> list[Chunk]:
    """Cut a revision into runs of about `size` bytes of text."""
    return tx.rows(Chunk, SQL.chunks, corpus=corpus.id, revision=corpus.revision, size=size)


def forget_removed_texts(tx: Transaction) -> None:
    tx.run("SELECT _forget_removed_texts()")
