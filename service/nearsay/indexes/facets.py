"""The metadata keys of an index and their values, for someone to choose from."""

from dataclasses import dataclass

from nearsay.indexes.index import find_index
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# These limit how many texts are looked at, and how many keys and values are offered.
_SAMPLED_TEXTS = 20_000
_MOST_KEYS = 30
_MOST_VALUES = 300


@dataclass(frozen=True)
class Facet:
    """A metadata key and its values, or None if there are too many to list. Each item of a list counts as a value."""

    key: str
    values: list[object] | None


def facets_of(db: Database, index: str) -> list[Facet]:
    """List the keys that have two or more short values. Keys whose values each cover many texts come first."""
    with db.snapshot() as tx:
        opened = find_index(db, tx, index)
        row = opened.row
        kept: dict[int, list[Facet]] = db.cached((row.token, "facets"), dict)
        if (found := kept.get(row.revision)) is None:
            percent = min(100 * _SAMPLED_TEXTS / max(row.texts, 1), 100)
            found = tx.rows(Facet, opened.sql(SQL.facets), percent=percent, keys=_MOST_KEYS, values=_MOST_VALUES)
            kept.clear()
            kept[row.revision] = found
        return found
