"""The collector, which turns each query's best bags into its best texts."""

import json
from dataclasses import dataclass, fields

from nearsay import limits
from nearsay.algorithms.scored import Scored
from nearsay.indexes.passages import as_read, title_column
from nearsay.search.queries import QueryError, as_storable
from nearsay.search.results import Hit, Passage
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


@dataclass(slots=True)
class _PassageRow(_Row):
    place: int
    start: int
    stop: int
    title: str


@dataclass(frozen=True)
class PassageHit(Hit):
    """A hit while it is being ranked. `place` is that of its best passage, and `read` is the text that was scored."""

    place: int = 0
    read: str = ""

    def plain(self) -> Hit:
        return Hit(**{field.name: getattr(self, field.name) for field in fields(Hit)})


def collected(searched: IndexBags, best: Scored, texts: dict[int, str], k: int) -> list[list[Hit]]:
    """Return the hits of each query. `texts` maps each query's place in the batch to its text, which breaks ties."""
    index, places = searched.index, [*texts]
    rows = index.tx.rows(
        _PassageRow if index.row.has_passages else _Row,
        index.sql(SQL.passage_hits if index.row.has_passages else SQL.hits).format(
            passes=(searched.predicate or "true").replace("%", "%%"),
            title=title_column(index.row.title).replace("%", "%%"),
            k=int(k),
        ),
        bags=binary.array(best.bags, ">i8"),
        scores=binary.array(best.scores, ">f8"),
        offsets=binary.array(best.offsets(len(texts)), ">i4"),
        queries=[*map(as_storable, texts.values())],
        most=limits.HITS_BYTES,
    )
    hits: list[list[Hit]] = [[] for _ in texts]
    for row in rows:
        if row.text is None:
            cause = f"the hits hold over the limit of {limits.HITS_BYTES >> 20} MiB; ask for fewer"
            raise QueryError(places[row.query], cause)
        hit = Hit(row.id, row.text, row.score, json.loads(row.metadata) if row.metadata else {})
        hits[row.query].append(_with_passage(hit, row) if isinstance(row, _PassageRow) else hit)
    return hits


def _with_passage(hit: Hit, row: _PassageRow) -> PassageHit:
    text = hit.text[row.start : row.stop]
    best, read = Passage(text, row.start, hit.score, row.place == 0), as_read(row.title, text if row.place else None)
    return PassageHit(hit.id, hit.text, hit.score, hit.metadata, None, text, [best], row.place, read)
