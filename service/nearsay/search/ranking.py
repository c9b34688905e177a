"""One query against one index, by the retrieval that its measure declares."""

from dataclasses import replace
from typing import assert_never

from nearsay import limits
from nearsay.algorithms.measures import MEASURES
from nearsay.algorithms.retrieval import SHORT_LIST, Nearest, Postings, ShortList, tie_rank
from nearsay.indexes.index import Index
from nearsay.search.nearest import nearest_hits
from nearsay.search.options import SearchOptions, about_keys, predicate_of
from nearsay.search.pairs import PairScorer
from nearsay.search.postings import postings_hits
from nearsay.search.query import Query
from nearsay.search.results import Hit, SearchResult


def search(index: Index, text: str, options: SearchOptions) -> SearchResult:
    query = Query(index, limits.checked_text(text, limits.QUERY_CHARACTERS), correct=options.correct)
    limits.check_distinct_words(size := len(query.repeats))
    predicate, measure = predicate_of(index.tx, options.where, index.row.layout), options.measure
    hits = _hits(query, options, predicate) if size else []
    warnings = about_keys(index, options.where, hits)
    if options.min_score is not None:
        hits = [hit for hit in hits if hit.score >= options.min_score]
    if options.explain:
        hits = explained(index, query.text, query.corrections, hits, options)
    coverage = query.coverage()
    return SearchResult(
        text,
        index.reference,
        measure,
        hits,
        index.space.reference,
        coverage.known,
        composed=coverage.composed,
        corrections=query.corrections,
        warnings=warnings,
    )


def _hits(query: Query, options: SearchOptions, predicate: str | None) -> list[Hit]:
    match retrieval := MEASURES[options.measure].retrieval:
        case Nearest():
            return nearest_hits(query, retrieval, options, predicate)
        case Postings():
            return postings_hits(query, options, predicate)
        case ShortList():
            return _reranked(query, options, predicate)
    assert_never(retrieval)


def _reranked(query: Query, options: SearchOptions, predicate: str | None) -> list[Hit]:
    size = min(options.wanted(SHORT_LIST), limits.K)
    short_list = _hits(query, replace(options, measure="blend", k=size, candidates=None), predicate)
    scorer = _scorer(query.index, query.text, query.corrections, short_list)
    scores = scorer.scores(options.measure, options.constants).tolist()
    hits = [replace(hit, score=score) for hit, score in zip(short_list, scores, strict=True)]
    return best_first(hits, query.text)[: options.k]


def best_first(hits: list[Hit], query: str) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, tie_rank(hit.text, query), hit.id))


def explained(index: Index, query: str, typos: dict[str, str], hits: list[Hit], options: SearchOptions) -> list[Hit]:
    explain = _scorer(index, query, typos, hits).explain
    return [replace(hit, explanation=explain(at, options.measure, options.constants)) for at, hit in enumerate(hits)]


def _scorer(index: Index, query: str, typos: dict[str, str], hits: list[Hit]) -> PairScorer:
    # A typo is in no text of the index, so only the query's side changes.
    pairs = [(query, hit.text) for hit in hits]
    return PairScorer(index.tx, index.space, pairs, index=index, corrections=lambda _: typos)
