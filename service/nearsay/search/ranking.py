"""Searching an index for some texts, by the retrieval that the measure declares."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from nearsay import limits
from nearsay.algorithms.measures import MEASURES
from nearsay.algorithms.retrieval import SHORT_LIST, WIDENING, Nearest, Postings, Relevant, ShortList, tie_rank
from nearsay.algorithms.scored import Scored
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.indexes.tables import NO_PASSAGES
from nearsay.search import engine, warming
from nearsay.search.hits import PassageHit, collected
from nearsay.search.options import SearchOptions, about_keys, predicate_of
from nearsay.search.pairs import PairScorer
from nearsay.search.postings import best_by_postings
from nearsay.search.queries import Queries, QueryError, analysed, understood
from nearsay.search.relevance import best_by_relevance
from nearsay.search.results import Hit, SearchResult
from nearsay.search.searched import IndexBags

# A memory budget. A search by postings reads far more than it scores, so its blocks of queries are sized as if each
# query had this many candidates.
_EFFORT_OF_POSTINGS = 800


def search(index: Index, text: str, options: SearchOptions) -> SearchResult:
    try:
        return search_all(index, [text], options)[0]
    except QueryError as error:
        raise InputError(error.cause) from None


def search_all(index: Index, texts: Sequence[str], options: SearchOptions) -> list[SearchResult]:
    if options.passages > 1 and not index.row.has_passages:
        raise InputError(NO_PASSAGES % index.row.name)
    predicate = predicate_of(index.tx, options.where, index.row.layout)
    scored, conditions = understood(index, texts, predicate, syntax=options.syntax, prefix=options.prefix)
    # Queries that put the same condition on the texts are searched together.
    groups: dict[str | None, list[int]] = defaultdict(list)
    for place, condition in enumerate(conditions):
        groups[condition].append(place)
    results: dict[int, SearchResult] = {}
    for condition, places in groups.items():
        searched = IndexBags(index, condition)
        if not isinstance(plan := MEASURES[options.measure_in(index)].retrieval, Relevant):
            warming.prepare(searched, len(places), warming.for_postings if plan == Postings() else IndexBags.loaders)
        for queries in analysed(index, scored, places, correct=options.correct):
            results.update(_results(_Ranker(searched, queries, options), texts))
    return [results[place] for place in range(len(texts))]


@dataclass(frozen=True)
class _Ranker:
    """Ranks texts for the queries that have words. A `run` is a slice of those."""

    searched: IndexBags
    queries: Queries
    options: SearchOptions

    @property
    def measure(self) -> str:
        return self.options.measure_in(self.searched.index)

    def pages(self) -> Iterator[list[Hit]]:
        """Yield the hits of each query, working on several blocks side by side."""
        plan, options = MEASURES[self.measure].retrieval, self.options
        if isinstance(plan, ShortList):
            # Re-ranking reads through the transaction, so it takes no threads.
            return iter(self._page(slice(0, len(self.queries.worded))))
        effort = options.wanted(self._usual_candidates, options.k + options.offset)
        effort = effort if type(plan) is Nearest else max(effort, _EFFORT_OF_POSTINGS)
        return chain.from_iterable(engine.in_blocks(len(self.queries.worded), effort, self._page))

    def _page(self, run: slice) -> list[list[Hit]]:
        """Return each query's page of hits.

        A deeper search may order the first hits differently. So the list is made by ever deeper searches, each of which
        adds the hits that the earlier ones lacked, and every page is cut from that same list.
        """
        size, offset, end = self.options.k, self.options.offset, self.options.offset + self.options.k
        found = tier = self.best(run, size)
        while size < end and any(len(hits) == size for hits in tier):
            tier = self.best(run, size := min(size * WIDENING, limits.K))
            for hits, deeper in zip(found, tier, strict=True):
                known = {hit.id for hit in hits}
                hits += [hit for hit in deeper if hit.id not in known]
        return [hits[offset:end] for hits in found] if offset else found

    def best(self, run: slice, k: int) -> list[list[Hit]]:
        """Return each query's k best texts."""
        if isinstance(MEASURES[self.measure].retrieval, ShortList):
            return self._reranked(run, k)
        queries, has_passages = self.queries, self.searched.index.row.has_passages
        texts = {queries.places[row]: queries.texts[row] for row in queries.worded[run].tolist()}
        # With passages, many of the best bags may belong to one text.
        bags = self._best_bags(run, depth := k * WIDENING if has_passages else k)
        found = collected(self.searched, bags, texts, k)
        while has_passages and (
            short := [at for at, had in enumerate(bags.counts(len(texts))) if len(found[at]) < k and had >= depth]
        ):
            bags = self._best_bags(run, depth := depth * WIDENING)
            deeper = collected(self.searched, bags, texts, k)
            for at in short:
                found[at] = deeper[at]
        return found

    @property
    def _usual_candidates(self) -> int:
        plan = MEASURES[self.measure].retrieval
        return engine.usual_candidates(plan, self.searched.weights) if isinstance(plan, Nearest) else 0

    def _best_bags(self, run: slice, k: int) -> Scored:
        searched, queries, options, measure = self.searched, self.queries, self.options, MEASURES[self.measure]
        plan, wanted = measure.retrieval, options.wanted(self._usual_candidates, k)
        block = queries.block(run, engine.columns_of(plan, searched.weights) if isinstance(plan, Nearest) else ())
        if type(plan) is Nearest:
            source = engine.planned(searched, exact=options.exact)
            return engine.best_bags(searched, source, block, plan, k, wanted, measure.minimum)
        is_stop = queries.are_stop_words(block.asked.rows)
        if isinstance(plan, Relevant):
            return best_by_relevance(
                searched, block, is_stop, plan, k, wanted, options.constants, measure.minimum, exact=options.exact
            )
        return best_by_postings(searched, block, is_stop, k, options.constants)

    def _reranked(self, run: slice, k: int) -> list[list[Hit]]:
        size, rows, found = min(self.options.wanted(SHORT_LIST, k), limits.K), self.queries.worded[run].tolist(), []
        by_blend = replace(self, options=replace(self.options, measure="blend", candidates=None))

        def short_lists(some: slice) -> list[list[Hit]]:
            return by_blend.best(slice(run.start + some.start, min(run.start + some.stop, run.stop)), size)

        blocks = [*engine.in_blocks(len(rows), 2 * size, short_lists)]
        for row, short_list in zip(rows, chain.from_iterable(blocks), strict=True):
            scores = self.scorer(row, short_list).scores(self.measure, self.options.constants).tolist()
            hits = [_rescored(hit, score) for hit, score in zip(short_list, scores, strict=True)]
            found.append(best_first(hits, self.queries.texts[row])[:k])
        return found

    def scorer(self, row: int, hits: list[Hit]) -> PairScorer:
        """Return a scorer of the query in this row against each hit."""
        index, typos = self.searched.index, self.queries.corrections[row]
        texts = (hit.read if isinstance(hit, PassageHit) else hit.text for hit in hits)
        query, *held = index.as_held([self.queries.texts[row], *texts])
        pairs = [(query, text) for text in held]
        # A typo is in no text of the index, so only the query's side changes.
        return PairScorer(index.tx, index.space, pairs, index=index, corrections=lambda _: typos)

    def with_more_passages(self, query: int, hits: list[Hit]) -> list[Hit]:
        """Add each hit's next best passages, by searching the hits' texts again without those already taken."""
        index, taken = self.searched.index, [hit for hit in hits if isinstance(hit, PassageHit)]
        for _ in range(self.options.passages - 1 if hits else 0):
            given = {"ids": [hit.id for hit in taken], "places": [hit.place for hit in taken]}
            others = index.tx.value(str, "SELECT _other_passages(%(ids)s::text[], %(places)s::integer[])", **given)
            within = _Ranker(IndexBags(index, others), self.queries, replace(self.options, exact=True))
            taken += [hit for hit in within.best(slice(query, query + 1), len(hits))[0] if isinstance(hit, PassageHit)]
        return [
            replace(hit, passages=[passage for each in taken if each.id == hit.id for passage in each.passages or ()])
            for hit in hits
        ]


def _results(ranker: _Ranker, typed: Sequence[str]) -> Iterator[tuple[int, SearchResult]]:
    index, queries, options, measure = ranker.searched.index, ranker.queries, ranker.options, ranker.measure
    found = dict(zip(queries.worded.tolist(), enumerate(ranker.pages()), strict=True))
    warnings = about_keys(index, options.where, next(iter(found.values()), (0, []))[1])
    for row, (place, typos, coverage) in enumerate(
        zip(queries.places, queries.corrections, queries.coverage(), strict=True)
    ):
        query, hits = found.get(row, (0, []))
        if options.min_score is not None:
            hits = [hit for hit in hits if hit.score >= options.min_score]
        if options.explain:
            explain = ranker.scorer(row, hits).explain
            hits = [replace(hit, explanation=explain(at, measure, options.constants)) for at, hit in enumerate(hits)]
        if index.row.has_passages:
            hits = [hit.plain() for hit in ranker.with_more_passages(query, hits) if isinstance(hit, PassageHit)]
        about = (index.reference, measure, hits, index.space.reference, coverage.known)
        yield place, SearchResult(typed[place], *about, "index", coverage.composed, typos, [*warnings])


def _rescored(hit: Hit, score: float) -> Hit:
    return replace(hit, score=score, passages=hit.passages and [replace(hit.passages[0], score=score)])


def best_first(hits: list[Hit], query: str) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, tie_rank(hit.text, query), hit.id))
