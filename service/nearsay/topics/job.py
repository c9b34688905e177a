"""The job that finds topics in a sample of an index's bags, and then places every bag, in parts side by side."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from pydantic import Field, JsonValue, model_validator
from scipy.sparse import coo_array

from nearsay import limits
from nearsay.algorithms.arrays import ranks_in_runs
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.topics import Partition, find_topics, trends
from nearsay.corpora.keys import require_key, require_passing
from nearsay.errors import InputError
from nearsay.indexes.bags import live_bags
from nearsay.indexes.index import load_index
from nearsay.indexes.passages import refuse_passages
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.results import writing
from nearsay.search.options import predicate_of
from nearsay.store import binary
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.topics.words import topic_words
from nearsay.versions import INDEXES

SQL = Statements(__file__)

# Limits: the bags from which the topics are found, and the bags that one step then assigns to topics.
SAMPLE_BAGS = 20_000
BAGS_PER_STEP = 100_000
# The steps for an index with more texts than this go to the queue for long steps.
_LONG_FROM_TEXTS = 5_000
_BAGS_AT_ONCE = 20_000  # a memory budget
# This share of the sample is drawn from the recent texts, so that a new topic is not lost. It was set by judgement.
_RECENT_SHARE = 0.25


class Arguments(JobArguments):
    index: str
    topics: int | None = Field(None, ge=1, le=limits.TOPICS, description="How many; by default, worked out.")
    where: dict[str, JsonValue] | None = Field(None, description="A filter on metadata.")
    date_key: str | None = Field(None, description="The metadata key that holds each text's date.")
    since: str | None = Field(None, description="Compare the texts from this date on with the earlier ones.")

    @model_validator(mode="after")
    def _dates_come_together(self) -> Self:
        if (self.date_key is None) != (self.since is None):
            raise InputError("a trend needs both --date-key and --since; give the two, or neither")
        if self.since is not None and not _is_date(self.since):
            raise InputError(f"--since is {self.since[:40]!r}; give a date such as 2025-01-31")
        return self

    def check(self, tx: Transaction) -> None:
        refuse_passages(tx, index := INDEXES.find(tx, self.index), "topics")
        table, owner = f"i{index}_text", f"index {self.index!r}"
        passes, earlier, recent = self.conditions(tx)

        def some(condition: str) -> bool:
            return tx.value(bool, f"SELECT EXISTS (SELECT FROM {table} t WHERE {condition})")

        if not some("true"):
            raise InputError(f"{owner} is empty; add texts with `nearsay corpus add`")
        require_passing(tx, table, self.where or (), passes, owner)
        wanted = self.topics or 1
        worded = f"({passes}) AND _bag_length(bag) > 0"
        _check_enough(tx.value(int, SQL.count_bags.format(table=table, condition=worded, most=wanted)), wanted)
        if self.date_key is not None:
            require_key(tx, table, self.date_key, owner)
            before, after = (some(f"{worded} AND {period}") for period in (earlier, recent))
            if not before and not after:
                raise InputError(
                    f"the key {self.date_key!r} holds no dates like 2025-01-31; "
                    "name another, or add the texts again with --date-order"
                )
            if not before or not after:
                lacking, remedy = ("from", "an earlier") if before else ("before", "a later")
                raise InputError(f"no text has a {self.date_key!r} {lacking} {self.since}; give {remedy} --since")

    def conditions(self, tx: Transaction) -> tuple[str, str, str]:
        """Return SQL conditions on a text `t`: that it passes the filter, that it is earlier, and that it is recent."""
        earlier = recent = None
        if self.date_key is not None:
            earlier, recent = (predicate_of(tx, {self.date_key: {test: self.since}}) for test in ("$lt", "$gte"))
        return predicate_of(tx, self.where) or "true", earlier or "false", recent or "false"


@dataclass(frozen=True)
class PackedCounts:
    ids: bytes | None
    texts: bytes | None
    earlier: bytes | None
    recent: bytes | None


@dataclass(frozen=True)
class FoundTopics:
    index: str
    topics: int
    texts: int


def start(step: Step, arguments: Arguments) -> None:
    index = load_index(step.db, step.tx, INDEXES.pin(step.tx, step.job, arguments.index))
    step.then(find(index.id, arguments), long=index.row.texts > _LONG_FROM_TEXTS)


@step_named("topics.find")
def find(step: Step, index: int, arguments: Arguments) -> None:
    with step.separate_transaction() as tx:
        opened = load_index(step.db, tx, index).of_messages()
        passes, earlier, recent = arguments.conditions(tx)
        packed = tx.row(PackedCounts, opened.sql(SQL.bags).format(passes=passes, earlier=earlier, recent=recent))
        bags = {name: binary.read_array(data, ">i8") for name, data in vars(packed).items()}
        sample = _sample(bags["texts"], bags["recent"])
        live = live_bags(opened, bags["ids"][sample])
    _check_enough(len(live.places), arguments.topics or 1)
    partition, topics = find_topics(live.vectors, arguments.topics, step.progress)
    known = np.full(len(bags["ids"]), -1, np.int32)
    known[sample[live.places]] = topics
    step.save("bags", **bags)
    step.save("partition", ids=bags["ids"], known=known, origin=partition.origin, centres=partition.centres)
    long = len(known) > _LONG_FROM_TEXTS
    step.then(*(place(index, first) for first in range(0, len(known), BAGS_PER_STEP)), long=long)
    step.then(describe(index, arguments, len(partition.centres)), long=long)


@step_named("topics.place")
def place(step: Step, index: int, first: int) -> None:
    """Assign bags to topics, numbered from 1. A bag with no centroid, or one that was removed meanwhile, gets 0."""
    opened, saved = load_index(step.db, step.tx, index).of_messages(), step.load("partition")
    ids, known = (saved[name][first : first + BAGS_PER_STEP] for name in ("ids", "known"))
    partition = Partition(saved["origin"], saved["centres"])
    topics, scores, uses = np.zeros(len(ids), np.int32), np.zeros(len(ids), np.float32), []
    for start in range(0, len(ids), _BAGS_AT_ONCE):
        step.progress(start / len(ids))
        live = live_bags(opened, ids[start : start + _BAGS_AT_ONCE])
        rows = start + live.places
        found, scores[rows] = partition.place(live.vectors, known[rows])
        topics[rows] = found + 1
        owners, words = np.divmod(np.unique(live.bags.owners << 32 | live.bags.words), 2**32)
        uses.append(found[owners].astype(np.int64) << 32 | words)
    keys, counts = np.unique(np.concatenate(uses), return_counts=True)
    step.save(f"placed {first}", topics=topics, scores=scores, keys=keys, counts=counts)


@step_named("topics.describe")
def describe(step: Step, index: int, arguments: Arguments, count: int) -> None:
    named, bags = load_index(step.db, step.tx, index), step.load("bags")
    opened = named.of_messages()
    parts = [step.load(f"placed {first}") for first in range(0, len(bags["ids"]), BAGS_PER_STEP)]
    topics, scores, keys, counts = (
        np.concatenate([part[name] for part in parts]) for name in ("topics", "scores", "keys", "counts")
    )
    sizes, earlier, recent = (
        np.bincount(topics, bags[name], count + 1)[1:].astype(np.int64) for name in ("texts", "earlier", "recent")
    )
    uses = coo_array((counts, np.divmod(keys, 2**32)), shape=(count, (keys % 2**32).max(initial=0) + 1)).tocsr()
    passes = arguments.conditions(step.tx)[0]
    words = topic_words(opened, uses, bags["ids"], topics, passes, step.progress)
    changes = trends(earlier, recent) if earlier.any() and recent.any() else None
    by_size = np.argsort(-sizes, kind="stable")

    described = [{"size": int(sizes[at]), "words": words[at]} for at in by_size.tolist()]
    for topic, at in zip(described, by_size.tolist(), strict=True):
        if changes:
            topic.update(recent=int(recent[at]), growth=changes[at][0], trend=changes[at][1])
    writing.begin(step, named, {})
    writing.add_rows(step, "part, rank, detail", SQL.topics, topics=json.dumps(described))
    members = opened.sql(SQL.members).format(passes=passes.replace("%", "%%"))
    _store_members(step, members, bags["ids"], np.append(0, np.argsort(by_size) + 1)[topics], scores.astype(float))
    writing.publish(step)
    step.report(FoundTopics(named.reference, count, int(sizes.sum())))


def _store_members(step: Step, query: str, ids: Integers, topics: Integers, scores: np.ndarray) -> None:
    order = np.lexsort((-scores, topics))
    ranks = ranks_in_runs(topics[order]) + 1
    for start in range(0, len(order), BAGS_PER_STEP):
        step.progress(start / len(order))
        rows = order[start : start + BAGS_PER_STEP]
        writing.add_rows(
            step,
            "part, rank, place, id, mark, score",
            query,
            bags=binary.array(ids[rows], ">i8"),
            topics=binary.array(topics[rows], ">i4"),
            ranks=binary.array(ranks[start : start + BAGS_PER_STEP], ">i4"),
            scores=binary.array(scores[rows].round(4), ">f8"),
        )


def _sample(texts: Integers, recent: Integers) -> Integers:
    """Return the sorted positions of a sample of the bags. A bag that many texts share is likelier to be drawn."""
    if len(texts) <= SAMPLE_BAGS:
        return np.arange(len(texts))
    odds = np.sqrt(texts) / np.sqrt(texts).sum()
    if recent.any():
        odds = (1 - _RECENT_SHARE) * odds + _RECENT_SHARE * np.sqrt(recent) / np.sqrt(recent).sum()
    return np.sort(np.random.default_rng(0).choice(len(texts), SAMPLE_BAGS, replace=False, p=odds))


def _check_enough(bags: int, topics: int) -> None:
    if not bags:
        raise InputError("none of the texts has a word that the index's space knows; use another space, or other texts")
    if bags < topics:
        raise InputError(f"{topics:,} topics are more than the {bags:,} different texts; ask for fewer")


def _is_date(given: str) -> bool:
    try:
        return datetime.fromisoformat(given).date().isoformat() == given[:10] and given >= "1000"
    except ValueError:
        return False
