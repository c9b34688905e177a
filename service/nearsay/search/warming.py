"""Reading a large index into memory, once its searches are sure to need most of it.

Reading it in order takes a third of the time that searches would spend reading it bit by bit.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from operator import call

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.kernels import COMPILED
from nearsay.algorithms.probing import KEPT
from nearsay.indexes import memory
from nearsay.indexes.index import load_index
from nearsay.search.neighbours import kept_matches
from nearsay.search.searched import IndexBags
from nearsay.search.threads import side_by_side
from nearsay.store.database import Database

# A function that returns loaders: calls that between them read all that one kind of search needs.
Loaders = Callable[[IndexBags], list[Callable[[], object]]]

# An index of up to this many texts is not read ahead, since a few searches read most of its bags anyway.
_LEAST_TEXTS = 50_000
# A process whose searches have come upon this share of the bags is taken to be a server, which will go on searching.
_SERVER_SHARE = 0.1
# While searches go on, the thread that reads ahead rests this many times as long as it has worked.
_REST = 3
# Roughly how long NumPy's loops take for one query of an index with cells. By this estimate, a long batch starts
# loading the compiled loops before its first query.
_QUERY_SECONDS = 0.002
_WORDS_AT_ONCE = 10_000  # a memory budget


def for_postings(searched: IndexBags) -> list[Callable[[], object]]:
    """Return the loaders for `sts-query`, which reads the words' neighbours and their postings."""
    index, words = searched.index, np.arange(searched.index.row.next_word)
    return [
        *(partial(kept_matches, index, words[run]) for run in slices(index.row.common_words, _WORDS_AT_ONCE)),
        *(partial(searched.postings, words[run]) for run in slices(len(words), _WORDS_AT_ONCE)),
    ]


def prepare(searched: IndexBags, queries: int, loaders: Loaders = IndexBags.loaders) -> None:
    """Get ready to search for so many queries. A long batch waits for the reading, and a short one does not."""
    index, row, kept = searched.index, searched.index.row, searched.index.memory()
    COMPILED.expect(queries * _QUERY_SECONDS if row.cells else 0)
    if (
        not row.cells
        or row.passages <= _LEAST_TEXTS
        or index.bytes_in_memory > memory.budget_bytes()
        or searched.are_few()
    ):
        return
    kept.queries += queries
    if queries * KEPT >= row.passages:
        kept.read_ahead.add(loaders)
        list(side_by_side(call, loaders(searched)))
    elif kept.queries * KEPT >= _SERVER_SHARE * row.passages and loaders not in kept.read_ahead:
        kept.read_ahead.add(loaders)
        reader = partial(_read_ahead, index.db, index.id, kept, loaders)
        threading.Thread(target=reader, name="nearsay read-ahead", daemon=True).start()


def _read_ahead(db: Database, index: int, kept: memory.Memory, loaders: Loaders) -> None:
    """Run the loaders one by one, each in its own transaction, so that none is open while the thread rests."""
    try:
        for part in count():
            began, queries = time.monotonic(), kept.queries
            with db.snapshot() as tx:
                searched = IndexBags(load_index(db, tx, index), None)
                # The process may have forgotten this index to make room for another.
                if searched.index.memory() is not kept or part >= len(calls := loaders(searched)):
                    return
                calls[part]()
            if kept.queries > queries:
                time.sleep(_REST * (time.monotonic() - began))
    except Exception:
        # The index may have been dropped, or the connection lost. Searches go on reading what they need.
        logging.getLogger(__name__).debug("reading an index ahead failed", exc_info=True)
