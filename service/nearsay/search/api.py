"""The client's queries. Each sees one version of its index from start to end."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from psycopg.errors import UndefinedTable

from nearsay import limits
from nearsay.algorithms.bags import Vectors
from nearsay.algorithms.measures import Saturation, measure_name
from nearsay.algorithms.retrieval import Centroid, main_centroid
from nearsay.errors import InputError
from nearsay.indexes.index import Index, find_index
from nearsay.search import ranking
from nearsay.search.options import SearchOptions
from nearsay.search.pairs import PairScorer
from nearsay.search.queries import Queries
from nearsay.search.results import Comparison, SearchResult
from nearsay.spaces.space import Space, find_space
from nearsay.store.cancellation import cancellable
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction

T = TypeVar("T")

_CENTROIDS: dict[str | None, Centroid | None] = {None: None, "centroid": "centroid", "idf-centroid": "idf_centroid"}


def search(db: Database, index: str, text: str, options: SearchOptions) -> SearchResult:
    return reading(db, index, lambda opened: ranking.search(opened, text, options))


def embed(db: Database, index: str, text: str, measure: str | None) -> Vectors | None:
    if measure not in _CENTROIDS:
        raise InputError(f"{measure!r} has no vector; choose centroid or idf-centroid")
    limits.checked_text(text)

    def centroid(opened: Index) -> Vectors | None:
        return Queries(opened, [text], {0: {}}).centroid(_CENTROIDS[measure] or main_centroid(opened.space.weights))

    return reading(db, index, centroid)


def compare(
    db: Database,
    pairs: Iterable[tuple[str, str]],
    *,
    measures: Sequence[str],
    space: str | None,
    index: str | None,
    stats: str | None,
    explain: bool,
    constants: Saturation,
) -> list[Comparison]:
    if space is not None and index is not None:
        raise InputError("an index has its own space; name a space or an index, not both")
    names = [measure_name(measure) for measure in ([measures] if isinstance(measures, str) else measures)]
    texts = [(limits.checked_text(a), limits.checked_text(b)) for a, b in pairs]

    def compared(tx: Transaction, used: Space, within: Index | None) -> Iterator[Comparison]:
        scorer = PairScorer(tx, used, texts, index=within, stats=stats)
        scores = {name: scorer.scores(name, constants).tolist() for name in names}
        for at, coverage in enumerate(scorer.coverage):
            yield Comparison(
                scores={name: scores[name][at] for name in names},
                space=used.reference,
                stats=scorer.stats,
                coverage=coverage.known,
                composed=coverage.composed,
                index=within.reference if within else None,
                explanations={name: scorer.explain(at, name, constants) for name in names} if explain else None,
            )

    if index is not None:
        return reading(db, index, lambda opened: list(compared(opened.tx, opened.space, opened)))
    with db.snapshot() as tx, cancellable(tx):
        return list(compared(tx, find_space(db, tx, "default" if space is None else space), None))


def reading(db: Database, index: str, read: Callable[[Index], T]) -> T:
    def attempt() -> T:
        with db.snapshot() as tx, cancellable(tx):
            return read(find_index(db, tx, index))

    try:
        return attempt()
    except UndefinedTable:
        # On a replica that does not report its snapshots, a version's tables can go while one still shows it.
        return attempt()
