"""From scored bags to their best texts."""

from nearsay import limits
from nearsay.algorithms.arrays import among_best
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.measures import DECIMALS
from nearsay.errors import InputError
from nearsay.search.query import Query
from nearsay.search.results import Hit
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)


def ranked(query: Query, bags: Integers, scores: Numbers, k: int, predicate: str | None) -> list[Hit]:
    """Offer SQL the best bags, ties included, and more of them until k texts are live and pass the filter."""
    scores, size = scores.round(DECIMALS) + 0.0, k + 8
    while True:
        whole, best = size >= len(scores), among_best(scores, size)
        hits = query.index.tx.rows(
            Hit,
            SQL.ranked,
            index=query.index.id,
            bags=binary.array(bags[best], ">i8"),
            scores=binary.array(scores[best], ">f8"),
            k=k,
            predicate=predicate,
            query=query.text.encode(errors="replace").decode().replace("\0", " "),
            most=limits.HITS_BYTES,
        )
        if hits and hits[0].text is None:
            raise InputError(f"the hits hold over the limit of {limits.HITS_BYTES >> 20} MiB; ask for fewer")
        if whole or len(hits) == k:
            return hits
        size *= 8
