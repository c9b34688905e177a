"""Dropping the tables of deleted index versions, which stay for as long as any reader may need them."""

import time

from nearsay.store.database import Database

_PAUSE_SECONDS = 0.05


def drop_retired_indexes(db: Database, *, tries: int = 5) -> None:
    """Try a few times, to outlast the searches that are under way. Later housekeeping drops whatever is left."""
    with db.autocommit() as tx:
        while tx.value(int, "SELECT _drop_retired_indexes()") and (tries := tries - 1):
            time.sleep(_PAUSE_SECONDS)
