"""A cache of a teacher's vectors ("lessons") by text digest, kept for as long as some space has that teacher."""

from dataclasses import asdict, dataclass

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers, Vectors
from nearsay.errors import UnavailableError
from nearsay.fitting.texts import batches
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

_HALF_FLOAT = np.dtype("<f2")


@dataclass(frozen=True)
class Lessons:
    """A teacher's vectors of one corpus. `teacher` is an encoder's fingerprint, or names a set of given vectors."""

    corpus: int
    teacher: str

    def claim(self, tx: Transaction, draft: int) -> None:
        """Record that the draft uses these vectors, which keeps them from being deleted."""
        tx.run(SQL.claim, draft=draft, **asdict(self))

    def digests(self, tx: Transaction) -> Integers:
        return np.array(tx.column(int, SQL.digests, **asdict(self)), np.int64)

    def keep(self, tx: Transaction, digests: Integers, vectors: Numbers) -> None:
        stored = [vector.tobytes() for vector in vectors.astype(_HALF_FLOAT)]
        tx.run(SQL.keep, digests=digests.tolist(), vectors=stored, **asdict(self))

    def vectors(self, tx: Transaction, digests: Integers) -> Vectors:
        parts = []
        for batch in batches(digests):
            found = tx.column(bytes, SQL.vectors, digests=batch.tolist(), **asdict(self))
            if len(found) < len(batch):
                raise UnavailableError("another job erased the teacher's vectors meanwhile; retry this one")
            parts.append(np.frombuffer(b"".join(found), _HALF_FLOAT).reshape(len(batch), -1))
        return np.concatenate(parts, dtype=np.float32)


def lessons_of(tx: Transaction, space: str, corpus: int) -> Lessons | None:
    """Return the lessons of a space's current version, if it was fitted to this corpus."""
    return tx.first(Lessons, SQL.of_space, space=space, corpus=corpus)


def forget_others(tx: Transaction, corpus: int, digests: Integers) -> None:
    """Erase every teacher's vectors of the texts that the corpus no longer has."""
    kept = np.array(tx.column(int, SQL.of_corpus, corpus=corpus), np.int64)
    if len(gone := kept[~np.isin(kept, digests)]):
        tx.run(SQL.forget, corpus=corpus, digests=gone.tolist())
