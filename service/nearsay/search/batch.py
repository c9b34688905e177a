"""Many searches at once. Each gets the hits of an exact search or, where that would be slower, of a single search."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple, TypeVar

import numpy as np

from nearsay import limits
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.many_to_many import Scored
from nearsay.algorithms.measures import MEASURES
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import CANDIDATES, Nearest
from nearsay.errors import InputError
from nearsay.indexes.bags import passing_bags
from nearsay.indexes.index import Index
from nearsay.readers.values import as_json
from nearsay.search import probed, ranking, scan
from nearsay.search.api import reading
from nearsay.search.options import SearchOptions, about_keys, predicate_of
from nearsay.search.queries import Queries, QueryError, analysed
from nearsay.search.results import Hit, SearchResult
from nearsay.store import binary
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)

T = TypeVar("T")

_HITS_AT_ONCE = 200_000
_BAGS_AT_ONCE = 5_000
# A query with more bags than this tied for its last place is left to a single search.
_MOST_TIES = 64
# Fewer queries than this gain nothing from sharing the cells.
_LEAST_FOR_CELLS = 20


class _TextOfBag(NamedTuple):
    id: str
    text: str
    metadata: dict[str, object]


def listed(texts: Iterable[str | None]) -> Iterator[str]:
    """A program's texts. A missing one, as a DataFrame's column has them, is a text with no words."""
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise InputError(f"many texts are wanted, not a {type(texts).__name__}; give a list of strings, or one column")
    for number, given in enumerate(texts, 1):
        if not isinstance(text := given if type(given) is str else as_json(given), str | None):
            raise InputError(f"text {number} is a {type(given).__name__}; give strings")
        yield text or ""


def search_many(db: Database, index: str, texts: Iterable[str], options: SearchOptions) -> Iterator[SearchResult]:
    size = min(probed.QUERIES, _HITS_AT_ONCE // options.k)
    return in_batches(db, index, texts, size, lambda opened, batch: search(opened, batch, options))


def in_batches(
    db: Database, index: str, texts: Iterable[str], size: int, answer: Callable[[Index, list[str]], list[T]]
) -> Iterator[T]:
    """Each batch sees one version of the index. The texts before one that is refused still get their answers."""

    def answered(batch: list[str], first: int) -> Iterator[T]:
        try:
            yield from reading(db, index, lambda opened: answer(opened, batch))
        except QueryError as error:
            yield from answered(batch[: error.place], first)
            raise QueryError(first + error.place, error.cause) from None

    remaining = iter(texts)
    for first in count(0, size):
        # Even with no texts, a wrong index or filter is an error.
        yield from answered(batch := [*islice(remaining, size)], first)
        if len(batch) < size:
            return


def search(index: Index, texts: Sequence[str], options: SearchOptions) -> list[SearchResult]:
    plan, predicate = MEASURES[options.measure].retrieval, predicate_of(index.tx, options.where, index.row.layout)
    results: dict[int, SearchResult] = {}
    if (
        isinstance(plan, Nearest)
        and not options.exact
        and predicate is None
        and _suits_cells(index, texts, plan, options)
    ):
        for queries in analysed(index, texts, correct=options.correct):
            if len(queries.texts) >= _LEAST_FOR_CELLS:
                best = probed.best_bags(queries, plan, options.k, options.wanted(CANDIDATES), _MOST_TIES)
                results.update(_results(queries, best, options, None))
    elif isinstance(plan, Nearest) and (bags := _to_scan(index, len(texts), options, predicate)) is not None:
        options = replace(options, exact=True)
        for queries in analysed(index, texts, correct=options.correct):
            results.update(_results(queries, _scanned(queries, bags, plan, options), options, predicate))
    return [results.get(place) or _alone(index, place, text, options) for place, text in enumerate(texts)]


def _suits_cells(index: Index, texts: Sequence[str], plan: Nearest, options: SearchOptions) -> bool:
    is_usual = plan.uses_main(index.space.weights) and options.wanted(CANDIDATES) <= CANDIDATES
    size = index.row.texts * scan.length_factor(index)
    return (
        is_usual and index.row.cells > 0 and len(texts) >= _LEAST_FOR_CELLS and not scan.beats_cells(size, len(texts))
    )


def _to_scan(index: Index, queries: int, options: SearchOptions, predicate: str | None) -> Integers | None:
    """The bags that pass the filter, or None if single searches are quicker than a scan of them."""
    # Listing the bags takes a fraction of a scan's time, and a filter may leave few.
    factor = scan.length_factor(index)
    least = factor * index.row.texts // (1 if predicate is None else 10)
    if not options.exact and (options.candidates or not scan.repays(least, queries)):
        return None
    bags = passing_bags(index, predicate)
    return bags if options.exact or scan.repays(factor * len(bags), queries) else None


def _alone(index: Index, place: int, text: str, options: SearchOptions) -> SearchResult:
    try:
        return ranking.search(index, text, options)
    except InputError as error:
        raise QueryError(place, str(error)) from None


def _scanned(queries: Queries, bags: Integers, plan: Nearest, options: SearchOptions) -> Scored:
    index, k, scorable = queries.index, options.k, queries.scorable(plan.column(queries.index.space.weights))
    best = scan.best_bags(index, scorable, bags, plan, k, _MOST_TIES)
    for wordless in bags[bag_lengths(bags) == 0]:
        rows, minimum = np.arange(len(scorable)), float(MEASURES[options.measure].minimum)
        least = Scored(rows, np.full(len(rows), wordless), np.full(len(rows), minimum))
        best = Scored.joined([best, least]).best(k, _MOST_TIES)
    return best


def _results(
    queries: Queries, best: Scored, options: SearchOptions, predicate: str | None
) -> Iterator[tuple[int, SearchResult]]:
    """Leaves out the queries that have words but no bags, and those whose ties need more texts than are read here."""
    index, k = queries.index, options.k
    unanswered = set() if options.exact else {*np.delete(queries.worded, best.queries).tolist()}
    if options.min_score is not None:
        best = best.take(np.flatnonzero(best.scores >= options.min_score))
    best = replace(best, queries=queries.worded[best.queries])
    stored = _texts_of(index, np.unique(best.texts), k + 1, predicate)
    some = [Hit(row.id, row.text, 0, row.metadata) for rows in islice(stored.values(), 10) for row in rows]
    warnings = about_keys(index, options.where, some)
    whole = {bag for bag, rows in stored.items() if len(rows) <= k}
    ids, scores, spans = best.texts.tolist(), best.scores.tolist(), best.spans(len(queries.texts))
    for row, (place, text, span, corrections, coverage) in enumerate(
        zip(queries.places, queries.texts, spans, queries.corrections, queries.coverage(), strict=True)
    ):
        if row in unanswered or len(ids[span]) == k + _MOST_TIES or not whole.issuperset(ids[span]):
            continue
        hits = [
            Hit(id, stored_text, score, metadata.copy())
            for bag, score in zip(ids[span], scores[span], strict=True)
            for id, stored_text, metadata in stored[bag]
        ]
        if len(set(scores[span])) < len(hits):
            hits = ranking.best_first(hits, text)[:k]
        if options.explain:
            hits = ranking.explained(index, text, corrections, hits, options)
        known, composed, space = coverage.known, coverage.composed, index.space.reference
        result = SearchResult(
            text, index.reference, options.measure, hits, space, known, "index", composed, corrections, [*warnings]
        )
        yield place, result


def _texts_of(index: Index, bags: Integers, most: int, predicate: str | None) -> dict[int, list[_TextOfBag]]:
    """Read at most `most` texts of each bag. A run of bags whose texts are too long for one value is left out."""
    statement = index.sql(SQL.texts).format(passes=(predicate or "true").replace("%", "%%"))
    stored = defaultdict(list)
    for some in (bags[run] for run in slices(len(bags), _BAGS_AT_ONCE)):
        rows = index.tx.optional(str, statement, bags=binary.array(some, ">i8"), most=most, bytes=limits.HITS_BYTES)
        for bag, *text in json.loads(rows or "[]"):
            stored[bag].append(_TextOfBag(*text))
    return stored
