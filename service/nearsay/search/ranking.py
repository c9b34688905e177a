"""Searching an index for some texts, by the retrieval that the measure declares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from nearsay import limits
from nearsay.algorithms.measures import MEASURES
from nearsay.algorithms.retrieval import CANDIDATES, SHORT_LIST, Nearest, Postings, ShortList, tie_rank
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.search import engine, warming
from nearsay.search.hits import collected
from nearsay.search.options import SearchOptions, about_keys, predicate_of
from nearsay.search.pairs import PairScorer
from nearsay.search.postings import best_by_postings
from nearsay.search.queries import Queries, QueryError, analysed
from nearsay.search.results import Hit, SearchResult
from nearsay.search.searched import IndexBags


def search(index: Index, text: str, options: SearchOptions) -> SearchResult:
    try:
        return search_all(index, [text], options)[0]
    except QueryError as error:
        raise InputError(error.cause) from None


def search_all(index: Index, texts: Sequence[str], options: SearchOptions) -> list[SearchResult]:
    searched = IndexBags(index, predicate_of(index.tx, options.where, index.row.layout))
    results: dict[int, SearchResult] = {}
    if not isinstance(MEASURES[options.measure].retrieval, Postings):
        warming.prepare(searched, len(texts))
    for queries in analysed(index, texts, correct=options.correct):
        results.update(_results(searched, queries, options))
    return [results[place] for place in range(len(texts))]


def _results(searched: IndexBags, queries: Queries, options: SearchOptions) -> Iterator[tuple[int, SearchResult]]:
    index = searched.index
    found = dict(zip(queries.worded.tolist(), _hits(searched, queries, options), strict=True))
    warnings = about_keys(index, options.where, next(iter(found.values()), []))
    for row, (text, typos, coverage) in enumerate(
        zip(queries.texts, queries.corrections, queries.coverage(), strict=True)
    ):
        hits = found.get(row, [])
        if options.min_score is not None:
            hits = [hit for hit in hits if hit.score >= options.min_score]
        if options.explain:
            hits = explained(index, text, typos, hits, options)
        about = (index.reference, options.measure, hits, index.space.reference, coverage.known)
        result = SearchResult(text, *about, composed=coverage.composed, corrections=typos, warnings=[*warnings])
        yield queries.places[row], result


def _hits(searched: IndexBags, queries: Queries, options: SearchOptions) -> Iterator[list[Hit]]:
    """Return the hits of each query that has words."""
    measure, k, weights = MEASURES[options.measure], options.k, searched.weights
    if isinstance(plan := measure.retrieval, ShortList):
        return _reranked(searched, queries, options)
    wanted = options.wanted(engine.usual_candidates(plan, weights) if isinstance(plan, Nearest) else CANDIDATES)

    def work(run: slice) -> list[list[Hit]]:
        rows = queries.worded[run]
        if isinstance(plan, Nearest):
            source, block = (
                engine.planned(searched, exact=options.exact),
                queries.block(run, engine.columns_of(plan, weights)),
            )
            best = engine.best_bags(searched, source, block, plan, k, wanted, measure.minimum)
        else:
            block = queries.block(run, ())
            best = best_by_postings(searched, block, queries.are_stop_words(block.asked.rows), k, options.constants)
        return collected(searched, best, {queries.places[row]: queries.texts[row] for row in rows.tolist()}, k)

    # A query has far more postings than candidates, so its blocks are smaller.
    effort = wanted if isinstance(plan, Nearest) else 8 * wanted
    return chain.from_iterable(engine.in_blocks(len(queries.worded), effort, work))


def _reranked(searched: IndexBags, queries: Queries, options: SearchOptions) -> Iterator[list[Hit]]:
    by_blend = replace(options, measure="blend", k=min(options.wanted(SHORT_LIST), limits.K), candidates=None)
    for row, short_list in zip(queries.worded.tolist(), [*_hits(searched, queries, by_blend)], strict=True):
        scorer = _scorer(searched.index, queries.texts[row], queries.corrections[row], short_list)
        scores = scorer.scores(options.measure, options.constants).tolist()
        hits = [replace(hit, score=score) for hit, score in zip(short_list, scores, strict=True)]
        yield best_first(hits, queries.texts[row])[: options.k]


def best_first(hits: list[Hit], query: str) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, tie_rank(hit.text, query), hit.id))


def explained(index: Index, query: str, typos: dict[str, str], hits: list[Hit], options: SearchOptions) -> list[Hit]:
    explain = _scorer(index, query, typos, hits).explain
    return [replace(hit, explanation=explain(at, options.measure, options.constants)) for at, hit in enumerate(hits)]


def _scorer(index: Index, query: str, typos: dict[str, str], hits: list[Hit]) -> PairScorer:
    # A typo is in no text of the index, so only the query's side changes.
    pairs = [(query, hit.text) for hit in hits]
    return PairScorer(index.tx, index.space, pairs, index=index, corrections=lambda _: typos)
