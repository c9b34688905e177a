"""Lists and counts the stored matches of two lists by their reasons for doubt, for the Matches page."""

from dataclasses import dataclass, replace
from typing import Literal, cast, get_args

from psycopg import sql

from nearsay.matches.api import MATCHES
from nearsay.results.reading import Choice, Listing
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)
Kind = Literal["all", "close", "claimed", "weak", "unmatched"]


@dataclass(frozen=True)
class Rival:
    id: str
    text: str
    metadata: dict[str, object]
    score: float
    probability: float


@dataclass(frozen=True)
class Doubted:
    """A text and its match. For a first choice, `claims` counts all the texts with that first choice."""

    id: str
    text: str
    metadata: dict[str, object]
    match_id: str | None
    match_text: str | None
    match_metadata: dict[str, object] | None
    score: float | None
    probability: float | None
    rank: int
    rival: Rival | None
    claims: int
    kinds: list[Kind]


def doubted(db: Database, left: str, right: str, choice: Choice, kind: Kind, claimed: str | None) -> list[Doubted]:
    """List the rows of one `kind`. With `claimed`, list only the texts whose first choice is that right id."""
    condition = f"{sql.quote(kind)} = ANY (kinds)"
    if claimed is not None:
        condition += f" AND rank = 1 AND match_id = {sql.quote(claimed)}".replace("{", "{{").replace("}", "}}")
    return list(_listing(f"SELECT * FROM ({SQL.doubted}) t WHERE {condition}").read(db, (left, right), choice))


def counts(db: Database, job: int, choice: Choice) -> dict[Kind, int]:
    with db.snapshot() as tx:
        found = tx.mapping(str, int, SQL.counts.format(rows=_listing(SQL.doubted).rows(tx, job, choice)))
    return {kind: found.get(kind, 0) for kind in get_args(Kind)}


def _listing(query: str) -> Listing[Doubted]:
    return replace(cast(Listing[Doubted], MATCHES), kind=Doubted, query=query, as_json=SQL.with_texts)
