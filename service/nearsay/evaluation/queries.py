"""Choosing the queries of a run, and making its outcome from how each of them fared."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from nearsay.corpora import keys
from nearsay.errors import InputError
from nearsay.evaluation.correlation import interval, resamples
from nearsay.evaluation.learned import learned_among, learned_digests, learned_warnings
from nearsay.evaluation.outcomes import Outcome, figure, keys_of
from nearsay.evaluation.results import Miss
from nearsay.evaluation.task import Trial
from nearsay.evaluation.upload import Item
from nearsay.indexes.index import Index
from nearsay.store.statements import Statements

SQL = Statements(__file__)

Known = Callable[[Iterable[bool]], bool]


@dataclass(frozen=True)
class Query:
    """`wanted` holds the right ids or labels, and `relevant` counts the index's texts that have one of them."""

    text: str
    wanted: frozenset[str]
    relevant: int
    text_id: str | None = None


@dataclass(frozen=True)
class _Sampled:
    id: str
    text: str
    wanted: list[str]


@dataclass(frozen=True)
class QuerySet:
    """`asked` are the positions of the queries to ask. `lacking` are the wanted ids or labels that the index lacks."""

    queries: list[Query]
    asked: list[int]
    label: str | None
    sample: int | None = None
    items: Sequence[Item] | None = None
    lacking: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def outcome(
        self,
        kind: str,
        measure: str,
        parameters: Mapping[str, object],
        results: Mapping[int, Mapping[str, float]],
        figures: Mapping[str, object],
        coverage: float,
        worst: list[Miss],
    ) -> Outcome:
        """Make the run's outcome. `results` maps each answered query's position to its figures, its score first.

        The run's figures are the means of those, with intervals, together with the given `figures`.
        """
        rows = {position: [*result.values()] for position, result in results.items()}
        names, table = [*next(iter(results.values()))], np.array([*rows.values()])
        resampled = np.concatenate([weights @ table / len(table) for weights in resamples(len(table))])
        own = ((query.text_id, query.text, *query.wanted) for query in self.queries)
        return Outcome(
            kind=kind,
            measure=measure,
            parameters={**parameters, "label": self.label, "sample": self.sample},
            figures={**dict(zip(names, map(figure, table.mean(axis=0)), strict=True)), **figures},
            intervals=dict(zip(names, map(interval, resampled.T), strict=True)),
            scored=len(rows),
            coverage=round(coverage, 4),
            warnings=self.warnings,
            worst=worst,
            keys=keys_of(own if self.items is None else ((item.text_a, item.relevant) for item in self.items)),
            scores=[figure(rows[at][0]) if at in rows else None for at in range(len(self.queries))],
            text_ids=[query.text_id for query in self.queries if query.text_id is not None] or None,
        )


def choose_queries(trial: Trial, can_ask: Callable[[Query], bool], known: Known, *, by_tags: bool = False) -> QuerySet:
    """Take the dataset's queries or, with no dataset, a sample of the index's own texts.

    A cell such as "a; b" may be one id or label, or a list. `known` is `any` or `all`: the cell is split if the index
    has any, or all, of its parts. With `by_tags`, each item of a text's list of labels counts as a label of its own.
    """
    index, items, sample = trial.required_index(), trial.items, trial.method.sample if trial.items is None else None
    label = None if trial.method.label is None else label_key(index, trial.method.label)
    queries, lacking = (
        (_sampled(index, label, trial.method.sample, trial.avoided, by_tags), [])
        if items is None
        else _given(index, label, items, known, by_tags)
    )
    asked, warnings = [at for at, query in enumerate(queries) if can_ask(query)], []
    learned = learned_among(index.tx, trial.avoided, [query.text for query in queries])
    if any(learned) and (unlearned := [at for at in asked if not learned[at]]):
        asked, warnings = unlearned, [f"left out {sum(learned):,} queries whose labels a space learned"]
    warnings += learned_warnings(index.tx, index.space, [queries[at].text for at in asked], "queries")
    return QuerySet(queries, asked, label, sample, items, lacking, warnings)


def labels_of(index: Index, label: str, ids: list[str]) -> list[str]:
    labels = index.tx.mapping(str, str, index.sql(SQL.labels_of), label=label, ids=ids)
    return [labels[id] for id in ids]


def _sampled(index: Index, label: str | None, size: int, avoided: Sequence[int], by_tags: bool) -> list[Query]:
    """Draw some of the index's own texts, each of which shares its label with another."""
    draw = partial(index.tx.rows, _Sampled, index.sql(SQL.sample), label=label, size=size, by_tags=by_tags)
    learned = learned_digests(index.tx, avoided)
    rows = (learned and draw(learned=learned)) or draw(learned=[])
    if not rows:
        raise InputError(
            f"no two texts of index {index.reference} have the same {label!r}; "
            "choose a key that groups texts, such as a category"
        )
    counts = _counts(index, label, {value for row in rows for value in row.wanted}, by_tags)
    return [
        Query(row.text, frozenset(row.wanted), sum(counts[each] - 1 for each in row.wanted), row.id) for row in rows
    ]


def _given(
    index: Index, label: str | None, items: Sequence[Item], known: Known, by_tags: bool
) -> tuple[list[Query], list[str]]:
    """Return a dataset's queries, and the relevant ids or labels that the index lacks."""
    cells = {cell for item in items for cell in item.relevant or ()}
    possible = {value for cell in cells for reading in _readings(cell) for value in reading}
    counts = _counts(index, label, possible, by_tags)
    # An id may itself hold a comma or a space, so the index decides whether a cell is one value or a list.
    meant = {cell: next((r for r in _readings(cell) if known(v in counts for v in r)), [cell]) for cell in cells}
    wanted = [frozenset(value for cell in item.relevant or () for value in meant[cell]) for item in items]
    missing = sorted(frozenset().union(*wanted) - counts.keys())
    if not counts:
        raise InputError(
            f"index {index.reference} has none of the relevant {wanted_noun(label)}, such as {missing[0][:60]!r}; "
            "choose another index or, if they are labels, name their metadata key with --label"
        )
    queries = [
        Query(item.text_a, values, sum(counts.get(value, 0) for value in values))
        for item, values in zip(items, wanted, strict=True)
    ]
    return queries, missing


def wanted_noun(label: str | None) -> str:
    return "ids" if label is None else f"values of {label!r}"


def _counts(index: Index, label: str | None, values: set[str], by_tags: bool) -> dict[str, int]:
    statement = SQL.id_counts if label is None else SQL.tag_counts if by_tags else SQL.label_counts
    return index.tx.mapping(str, int, index.sql(statement), label=label, values=list(values))


def label_key(index: Index, label: str) -> str:
    """Return the metadata key as the index spells it."""
    return keys.label_key(index.tx, index.sql("{i}_text"), label, f"index {index.reference}")


def _readings(cell: str) -> list[list[str]]:
    return [[cell], re.split(r"\s*[;,|\n]\s*", cell.strip(";,|")), cell.split()]
