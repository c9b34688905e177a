"""How well an index's searches find what is relevant: texts with given ids, or with a given label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearsay.algorithms.measures import Saturation
from nearsay.errors import InputError
from nearsay.evaluation.outcomes import MOST_MISSES, Outcome, figure
from nearsay.evaluation.queries import Query, choose_queries, labels_of, wanted_noun
from nearsay.evaluation.results import Miss
from nearsay.evaluation.task import Progress, Trial
from nearsay.search import ranking
from nearsay.search.options import SearchOptions
from nearsay.search.pairs import PairScorer
from nearsay.search.results import Hit

# Exact search scores every text, so recall is measured on no more than this many of the queries.
_MOST_RECALL_QUERIES = 50


@dataclass(frozen=True)
class _Answer:
    figures: dict[str, float]
    coverage: float
    wrong: Hit | None


def rank_figures(right: Sequence[bool], relevant: int, k: int) -> dict[str, float]:
    """Return nDCG, precision and reciprocal rank at k, and whether the first hit is right."""
    ranks = np.flatnonzero(right) + 1
    ndcg = (1 / np.log2(ranks + 1)).sum() / (1 / np.log2(np.arange(min(relevant, k)) + 2)).sum()
    first = float(1 / ranks[0]) if len(ranks) else 0.0
    return {"ndcg": float(ndcg), "precision": len(ranks) / k, "mrr": first, "top_hit": float(first == 1)}


def worst_ranked(results: Mapping[int, Mapping[str, float]]) -> list[int]:
    """Return the positions of the queries with the lowest nDCG, apart from any that were answered perfectly."""
    lowest = sorted(results, key=lambda at: results[at]["ndcg"])[:MOST_MISSES]
    return [at for at in lowest if results[at]["ndcg"] < 1 - 1e-9]


class SearchQuality:
    """Measures search. A query that is one of the index's own texts is left out of its own hits."""

    def __init__(self, trial: Trial) -> None:
        self._index, self._k = trial.required_index(), trial.method.k
        self._set = chosen = choose_queries(trial, lambda query: query.relevant > 0, known=any)
        if chosen.lacking:
            chosen.warnings.insert(
                0,
                f"the index lacks {len(chosen.lacking):,} of the relevant {wanted_noun(chosen.label)}, such as "
                f"{chosen.lacking[0][:60]!r}; they are left out, and so is a query that has no other"
                + ("" if chosen.label is None else " (--classify counts those as ones to refuse)"),
            )

    def headline(self, measure: str, constants: Saturation, progress: Progress) -> float | None:
        answers = self._answers(SearchOptions(self._k, measure, constants=constants), progress)
        return figure(float(np.mean([answer.figures["ndcg"] for answer in answers.values()])))

    def outcome(self, measure: str, constants: Saturation, progress: Progress) -> Outcome:
        options, queries = SearchOptions(self._k, measure, constants=constants), self._set.queries
        answers = self._answers(options, lambda done: progress(done / 2))
        checked = [queries[at] for at in answers][:: -(-len(answers) // _MOST_RECALL_QUERIES)]
        found, true = np.sum([*self._recalls(checked, options, lambda done: progress((1 + done) / 2))], axis=0)
        results = {at: answer.figures for at, answer in answers.items()}
        return self._set.outcome(
            kind="search",
            measure=measure,
            parameters={"k1": constants.k1, "b": constants.b, "stats": "index", "k": self._k},
            results=results,
            figures={"recall": figure(found / true) if true else None},
            coverage=float(np.mean([answer.coverage for answer in answers.values()])),
            worst=[self._miss(queries[at], answers[at].wrong, options) for at in worst_ranked(results)],
        )

    def _answers(self, options: SearchOptions, progress: Progress) -> dict[int, _Answer]:
        answers, refusal, label = {}, None, self._set.label
        for at in self._set.asked:
            progress(at / len(self._set.queries))
            try:
                hits, coverage = self._search(query := self._set.queries[at], options)
            except InputError as error:
                # A text may be longer than a query can be. It counts as skipped.
                refusal = error
                continue
            ids = [hit.id for hit in hits]
            right = [value in query.wanted for value in (ids if label is None else labels_of(self._index, label, ids))]
            wrong = next((hit for hit, is_right in zip(hits, right, strict=True) if not is_right), None)
            answers[at] = _Answer(rank_figures(right, query.relevant, self._k), coverage, wrong)
        if refusal and not answers:
            raise refusal
        return answers

    def _recalls(self, queries: list[Query], options: SearchOptions, progress: Progress) -> Iterator[tuple[int, int]]:
        for done, query in enumerate(queries):
            progress(done / len(queries))
            found, true = (
                {hit.id for hit in self._search(query, replace(options, exact=exact))[0]} for exact in (False, True)
            )
            yield len(found & true), len(true)

    def _search(self, query: Query, options: SearchOptions) -> tuple[list[Hit], float]:
        result = ranking.search(self._index, query.text, replace(options, k=self._k + (query.text_id is not None)))
        return [hit for hit in result.hits if hit.id != query.text_id][: self._k], result.coverage

    def _miss(self, query: Query, wrong: Hit | None, options: SearchOptions) -> Miss:
        if wrong is None:
            return Miss.abridged(query.text, None, None, None, [])
        index, shown, label = self._index, wrong.passage or wrong.text, self._set.label
        scorer = PairScorer(index.tx, index.space, [(query.text, shown)], index=index)
        alignment = scorer.explain(0, options.measure_in(index), options.constants)
        miss = Miss.abridged(query.text, shown, None, wrong.score, alignment)
        return miss if label is None else miss.labelled(query.wanted, labels_of(index, label, [wrong.id])[0])
