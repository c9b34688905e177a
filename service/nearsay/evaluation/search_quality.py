"""How well an index's searches find what is relevant: texts with given ids, or with a given label."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nearsay.algorithms.bags import Numbers
from nearsay.algorithms.measures import Saturation
from nearsay.corpora import keys
from nearsay.errors import InputError
from nearsay.evaluation.correlation import interval, resamples
from nearsay.evaluation.learned import learned_among, learned_digests, learned_warnings
from nearsay.evaluation.outcomes import WORST, Outcome, figure, keys_of
from nearsay.evaluation.results import Miss
from nearsay.evaluation.upload import Item
from nearsay.indexes.index import Index
from nearsay.search import ranking
from nearsay.search.options import SearchOptions
from nearsay.search.pairs import PairScorer
from nearsay.search.results import Hit
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# Exact search scores every text, so recall is measured on no more than this many of the queries.
_RECALL_QUERIES = 50
_FIGURES = ("ndcg", "precision", "mrr", "top_hit")


@dataclass(frozen=True)
class Query:
    """`wanted` are ids or labels, which `relevant` texts of the index have. A sampled text has its `text_id`."""

    text: str
    wanted: frozenset[str]
    relevant: int
    text_id: str | None = None


@dataclass(frozen=True)
class _Answer:
    position: int
    figures: tuple[float, float, float, float]
    coverage: float
    wrong: Hit | None


@dataclass(frozen=True)
class Sampled:
    id: str
    text: str
    label: str


def rank_figures(right: Sequence[bool], relevant: int, k: int) -> tuple[float, float, float, float]:
    """nDCG, precision and reciprocal rank at k, and whether the first hit is right."""
    ranks = np.flatnonzero(right) + 1
    ideal = (1 / np.log2(np.arange(min(relevant, k)) + 2)).sum()
    first = 1 / ranks[0] if len(ranks) else 0.0
    return float((1 / np.log2(ranks + 1)).sum() / ideal), len(ranks) / k, float(first), float(first == 1)


def mean_figures(table: Numbers) -> dict[str, object]:
    """A run's figures with their intervals, from each query's `rank_figures`."""
    resampled = np.concatenate([weights @ table / len(table) for weights in resamples(len(table))])
    return {
        **dict(zip(_FIGURES, map(figure, table.mean(axis=0)), strict=True)),
        "intervals": dict(zip(_FIGURES, map(interval, resampled.T), strict=True)),
    }


class SearchQuality:
    """Without `items`, the queries are `sample` of the index's own texts, each left out of its own hits."""

    def __init__(
        self,
        index: Index,
        items: Sequence[Item] | None,
        label: str | None,
        k: int,
        sample: int,
        avoided: Sequence[int] = (),
    ) -> None:
        """No query is a text whose label one of the `avoided` spaces learned, unless there are no others."""
        self._index, self._k = index, k
        self._label = None if label is None else label_key(index, label)
        self._warnings: list[str] = []
        self._sample = sample if items is None else None
        if items is None:
            self._queries = sampled_queries(index, self._label, sample, avoided)
            self._keys = keys_of((query.text_id, query.text, *query.wanted) for query in self._queries)
        else:
            self._queries = self._without_learned(self._given(items), avoided)
            self._keys = keys_of((item.text_a, item.relevant) for item in items)
        asked = [query.text for query in self._queries if query.relevant]
        self._warnings += learned_warnings(index.tx, index.space, asked, "queries")

    def headline(self, measure: str, constants: Saturation, progress: Callable[[float], None]) -> float | None:
        options = SearchOptions(self._k, measure, constants=constants)
        return figure(float(np.mean([answer.figures[0] for answer in self._answers(options, progress)])))

    def outcome(self, measure: str, constants: Saturation, progress: Callable[[float], None]) -> Outcome:
        options = SearchOptions(self._k, measure, constants=constants)
        answers = self._answers(options, lambda done: progress(done / 2))
        checked = answers[:: -(-len(answers) // _RECALL_QUERIES)]
        found, true = np.sum([*self._recalls(checked, options, lambda done: progress((1 + done) / 2))], axis=0)
        ndcg = {answer.position: figure(answer.figures[0]) for answer in answers}
        metrics = {
            **mean_figures(np.array([answer.figures for answer in answers])),
            "recall": figure(found / true) if true else None,
            "subsets": {},
            "scored": len(answers),
            "skipped": len(self._queries) - len(answers),
            "coverage": round(float(np.mean([answer.coverage for answer in answers])), 4),
            "warnings": self._warnings,
        }
        parameters = {"k1": constants.k1, "b": constants.b, "stats": "index", "k": self._k}
        worst = sorted(answers, key=lambda answer: answer.figures[0])[:WORST]
        return Outcome(
            kind="search",
            measure=measure,
            parameters={**parameters, "label": self._label, "sample": self._sample},
            metrics=metrics,
            worst=[self._miss(answer, options) for answer in worst if answer.figures[0] < 1 - 1e-9],
            keys=self._keys,
            scores=[ndcg.get(position) for position in range(len(self._queries))],
            text_ids=[query.text_id for query in self._queries if query.text_id is not None] or None,
        )

    def _answers(self, options: SearchOptions, progress: Callable[[float], None]) -> list[_Answer]:
        answers, refusal = [], None
        for position, query in enumerate(self._queries):
            progress(position / len(self._queries))
            if not query.relevant:
                continue
            try:
                hits, coverage = self._search(query, options)
            except InputError as error:
                # A text may be longer than a query can be. It counts as skipped.
                refusal = error
                continue
            right = [value in query.wanted for value in self._values_of(hits)]
            wrong = next((hit for hit, is_right in zip(hits, right, strict=True) if not is_right), None)
            answers.append(_Answer(position, rank_figures(right, query.relevant, self._k), coverage, wrong))
        if refusal and not answers:
            raise refusal
        return answers

    def _recalls(
        self, answers: Sequence[_Answer], options: SearchOptions, progress: Callable[[float], None]
    ) -> Iterator[tuple[int, int]]:
        for done, answer in enumerate(answers):
            progress(done / len(answers))
            query = self._queries[answer.position]
            found, true = (
                {hit.id for hit in self._search(query, replace(options, exact=exact))[0]} for exact in (False, True)
            )
            yield len(found & true), len(true)

    def _search(self, query: Query, options: SearchOptions) -> tuple[list[Hit], float]:
        result = ranking.search(self._index, query.text, replace(options, k=self._k + (query.text_id is not None)))
        return [hit for hit in result.hits if hit.id != query.text_id][: self._k], result.coverage

    def _values_of(self, hits: Sequence[Hit]) -> list[str]:
        """Return the hits' labels, or their ids if no label is asked about."""
        index, ids = self._index, [hit.id for hit in hits]
        if self._label is None:
            return ids
        labels = index.tx.mapping(str, str, index.sql(SQL.labels_of), label=self._label, ids=ids)
        return [labels[id] for id in ids]

    def _miss(self, answer: _Answer, options: SearchOptions) -> Miss:
        index, text, wrong = self._index, self._queries[answer.position].text, answer.wrong
        if wrong is None:
            return Miss.abridged(text, None, None, None, [])
        scorer = PairScorer(index.tx, index.space, [(text, wrong.text)], index=index)
        return Miss.abridged(text, wrong.text, None, wrong.score, scorer.explain(0, options.measure, options.constants))

    def _without_learned(self, queries: list[Query], avoided: Sequence[int]) -> list[Query]:
        learned = learned_among(self._index.tx, avoided, [query.text for query in queries])
        kept = [replace(query, relevant=0) if seen else query for query, seen in zip(queries, learned, strict=True)]
        if not any(learned) or not any(query.relevant for query in kept):
            return queries
        self._warnings.append(f"left out {sum(learned):,} queries whose labels a space learned")
        return kept

    def _given(self, items: Sequence[Item]) -> list[Query]:
        queries, missing = given_queries(self._index, self._label, items)
        if missing:
            self._warnings.append(
                f"the index lacks {len(missing):,} of the relevant {_wanted(self._label)}, such as "
                f"{missing[0][:60]!r}; they are left out, and so is a query that has no other"
                + ("" if self._label is None else " (--classify counts those as ones to refuse)")
            )
        return queries


def sampled_queries(index: Index, label: str | None, size: int, avoided: Sequence[int]) -> list[Query]:
    """Of the index's own texts, each sharing its label with another."""
    draw = partial(index.tx.rows, Sampled, index.sql(SQL.sample), label=label, size=size)
    learned = learned_digests(index.tx, avoided)
    rows = (learned and draw(learned=learned)) or draw(learned=[])
    if not rows:
        raise InputError(
            f"no two texts of index {index.reference} have the same {label!r}; "
            "choose a key that groups texts, such as a category"
        )
    counts = _counts(index, label, {row.label for row in rows})
    return [Query(row.text, frozenset([row.label]), counts[row.label] - 1, row.id) for row in rows]


def given_queries(
    index: Index, label: str | None, items: Sequence[Item], known: Callable[[Iterable[bool]], bool] = any
) -> tuple[list[Query], list[str]]:
    """With the ids or labels that the index lacks. A cell is a list if `any`, or `all`, of its parts are `known`."""
    cells = {cell for item in items for cell in item.relevant or ()}
    counts = _counts(index, label, {value for cell in cells for reading in _readings(cell) for value in reading})
    # An id may itself hold a comma or a space, so the index decides whether a cell is one value or a list.
    meant = {cell: next((r for r in _readings(cell) if known(v in counts for v in r)), [cell]) for cell in cells}
    wanted = [frozenset(value for cell in item.relevant or () for value in meant[cell]) for item in items]
    missing = sorted(frozenset().union(*wanted) - counts.keys())
    if not counts:
        raise InputError(
            f"index {index.reference} has none of the relevant {_wanted(label)}, such as {missing[0][:60]!r}; "
            "choose another index or, if they are labels, name their metadata key with --label"
        )
    queries = [
        Query(item.text_a, values, sum(counts.get(value, 0) for value in values))
        for item, values in zip(items, wanted, strict=True)
    ]
    return queries, missing


def _wanted(label: str | None) -> str:
    return "ids" if label is None else f"values of {label!r}"


def _counts(index: Index, label: str | None, values: set[str]) -> dict[str, int]:
    statement = SQL.id_counts if label is None else SQL.label_counts
    return index.tx.mapping(str, int, index.sql(statement), label=label, values=list(values))


def label_key(index: Index, label: str) -> str:
    """The metadata key as the index spells it."""
    return keys.label_key(index.tx, index.sql("{i}_text"), label, f"index {index.reference}")


def _readings(cell: str) -> list[list[str]]:
    return [[cell], re.split(r"\s*[;,|\n]\s*", cell.strip(";,|")), cell.split()]
