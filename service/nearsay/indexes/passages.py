"""What an index makes a bag of: each whole text or, with passages, each text's title and passages."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from psycopg import sql

from nearsay import limits
from nearsay.algorithms import cutting
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.postings import fingerprints
from nearsay.analysis.markup import TAG
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.spaces.space import Analysed
from nearsay.store import binary
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction


@dataclass(frozen=True)
class Passages:
    """`read` is what is analysed for each passage, and `seqs` names its text.

    `spans` has three columns: the passage's place in its text, counted from 1, and where it starts and stops. A title
    is a passage of its own at place 0, which shows the first passage. `spans` is None where texts are read whole.
    """

    read: list[str]
    seqs: Integers
    spans: Integers | None = None

    def fingerprints(self, found: Analysed) -> binary.Array:
        """Passages share a bag only if they are identical, so that a bag's words are in the order of its passage."""
        if self.spans is None:
            return fingerprints(found.words, found.bags, found.pairs)
        digests = (hashlib.blake2b(each.encode(), digest_size=16).digest() for each in self.read)
        return np.frombuffer(b"".join(digests), "V16")


def passages_of(index: Index, texts: Mapping[int, str], titles: Mapping[int, str]) -> Passages:
    """Cut texts into the passages that the index makes bags of. `texts` and `titles` are keyed by `seq`."""
    if not index.row.has_passages:
        return Passages(index.as_held(texts.values()), np.array([*texts]))
    read, rows = [], []
    for seq, text in texts.items():
        spans, title = cutting.passages(text, TAG), titles.get(seq)
        for place, (start, stop) in [*([(0, spans[0])] if title else []), *enumerate(spans, 1)]:
            read.append(as_read(title, text[start:stop] if place else None))
            rows.append((seq, place, start, stop))
    table = np.array(rows, np.int64)
    return Passages(read, table[:, 0], table[:, 1:])


def as_read(title: str | None, passage: str | None) -> str:
    """Put the title before a passage, once. Repeating it did not help on the dev halves in benchmarks/articles.py."""
    return "\n".join(filter(None, (title, passage)))


def title_column(key: str | None, table: str = "t") -> str:
    """Return an SQL expression for the title of a text, which is empty if it has none."""
    title = f"left(_label({table}.metadata, {sql.quote(key)}), {limits.TITLE_CHARACTERS})"
    return "''::text" if key is None else f"coalesce({title}, '')"


def titles_of(db: Database, key: str | None, metadata: Sequence[Mapping[str, object]]) -> list[str]:
    """Return the title in each text's metadata, as an index with that title `key` reads it."""
    if key is None:
        return [""] * len(metadata)
    given = "jsonb_array_elements(%(metadata)s::jsonb) WITH ORDINALITY t (metadata, place)"
    with db.snapshot() as tx:
        query = f"SELECT {title_column(key).replace('%', '%%')} FROM {given} ORDER BY place"
        return tx.column(str, query, metadata=json.dumps(metadata))


def refuse_passages(tx: Transaction, index: int, task: str) -> None:
    """Raise an error if the index has passages, for a task that compares whole texts."""
    if problem := tx.optional(
        str, "SELECT _needs_whole_texts(i, %(task)s) FROM index_version i WHERE id = %(id)s", task=task, id=index
    ):
        raise InputError(problem)
