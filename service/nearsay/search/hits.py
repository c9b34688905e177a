"""The collector, which turns each query's best bags into its best texts."""

import json
from dataclasses import dataclass

from nearsay import limits
from nearsay.algorithms.scored import Scored
from nearsay.search.queries import QueryError
from nearsay.search.results import Hit
from nearsay.search.searched import IndexBags
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(slots=True)
class _Row:
    query: int
    id: str
    text: str | None
    score: float
    metadata: str | None


def collected(searched: IndexBags, best: Scored, texts: dict[int, str], k: int) -> list[list[Hit]]:
    """Return the hits of each query. `texts` has the queries, which break ties, by their places among all."""
    index, places = searched.index, [*texts]
    rows = index.tx.rows(
        _Row,
        index.sql(SQL.hits).format(passes=(searched.predicate or "true").replace("%", "%%"), k=int(k)),
        bags=binary.array(best.bags, ">i8"),
        scores=binary.array(best.scores, ">f8"),
        offsets=binary.array(best.offsets(len(texts)), ">i4"),
        queries=[text.encode(errors="replace").decode().replace("\0", " ") for text in texts.values()],
        most=limits.HITS_BYTES,
    )
    hits: list[list[Hit]] = [[] for _ in texts]
    for row in rows:
        if row.text is None:
            cause = f"the hits hold over the limit of {limits.HITS_BYTES >> 20} MiB; ask for fewer"
            raise QueryError(places[row.query], cause)
        hits[row.query].append(Hit(row.id, row.text, row.score, json.loads(row.metadata) if row.metadata else {}))
    return hits
