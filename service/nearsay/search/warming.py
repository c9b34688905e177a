"""Reading all of a large index into memory, once its searches are sure to need most of it.

Reading it in order takes a third of the time that searches would spend reading it bit by bit.
"""

import logging
import threading
from operator import call

from nearsay.algorithms.kernels import COMPILED
from nearsay.algorithms.probing import KEPT
from nearsay.indexes import memory
from nearsay.indexes.index import load_index
from nearsay.search.searched import IndexBags
from nearsay.search.threads import side_by_side
from nearsay.store.database import Database

# In an index of up to this many texts, a few searches read most bags anyway.
_LEAST_TEXTS = 50_000
# A process whose searches have come upon this share of the bags is taken to be a server, which will go on searching.
_SERVER_SHARE = 0.1
# Roughly what the compiled loops save on each query of an index with cells.
_QUERY_SECONDS = 0.002


def prepare(searched: IndexBags, queries: int) -> None:
    """Get ready to find so many queries' nearest bags. A long batch waits for the reading, and a short one does not."""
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
        kept.is_read_ahead = True
        list(side_by_side(call, searched.loaders()))
    elif kept.queries * KEPT >= _SERVER_SHARE * row.passages and not kept.is_read_ahead:
        kept.is_read_ahead = True
        threading.Thread(target=_read_ahead, args=(index.db, index.id), name="nearsay read-ahead", daemon=True).start()


def _read_ahead(db: Database, index: int) -> None:
    try:
        with db.snapshot() as tx:
            for load in IndexBags(load_index(db, tx, index), None).loaders():
                load()
    except Exception:
        # The index may have been dropped, or the connection lost. Searches go on reading what they need.
        logging.getLogger(__name__).debug("reading an index ahead failed", exc_info=True)
