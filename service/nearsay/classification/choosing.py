"""The job of `labels next`, which ranks unlabelled texts by how many others they would be a better example for."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import Field, JsonValue

from nearsay import limits
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.covering import best_examples
from nearsay.classification import neighbourhood
from nearsay.corpora.keys import label_key, require_passing
from nearsay.errors import InputError
from nearsay.indexes.bags import live_bags
from nearsay.indexes.index import Index, load_index
from nearsay.indexes.passages import refuse_passages
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.results import writing
from nearsay.search.options import predicate_of
from nearsay.search.searched import IndexBags
from nearsay.store import binary
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)

# Limits on time and memory: the number of distinct texts that are drawn, and the number of those that are ranked.
_SAMPLE_BAGS, _RANKED = 20_000, 2_000
_LONG_FROM_TEXTS = 5_000


class Arguments(JobArguments):
    """Choose the unlabelled texts that are most worth labelling."""

    index: str
    label: str = Field(min_length=1, description="The metadata key that holds the labels, or will.")
    where: dict[str, JsonValue] | None = Field(None, description="Only texts that pass this filter are listed.")

    def check(self, tx: Transaction) -> None:
        refuse_passages(tx, index := INDEXES.find(tx, self.index), "labels next")
        table, owner = f"i{index}_text", f"index {self.index!r}"
        require_passing(tx, table, self.where or (), predicate_of(tx, self.where), owner)


@dataclass(frozen=True)
class _Pool:
    bags: bytes | None
    copies: bytes | None


@dataclass(frozen=True)
class Chosen:
    index: str
    texts: int
    warnings: list[str] = field(default_factory=list)


def start(step: Step, arguments: Arguments) -> None:
    index = load_index(step.db, step.tx, INDEXES.pin(step.tx, step.job, arguments.index))
    step.then(choose(index.id, arguments), long=index.row.texts > _LONG_FROM_TEXTS)


@step_named("labels.choose")
def choose(step: Step, index: int, arguments: Arguments) -> None:
    with step.db.snapshot() as tx:
        named, key, warnings = load_index(step.db, tx, index), arguments.label, []
        opened, passes = named.of_messages(), (predicate_of(tx, arguments.where) or "true").replace("%", "%%")
        try:
            key = label_key(tx, opened.sql("{i}_text"), key, f"index {named.reference}")
        except InputError:
            warnings = [f"no text has a label under {key[:100]!r} yet, so these are the ones to start with"]
        statement = opened.sql(SQL.pool).format(passes=passes)
        pool = tx.row(_Pool, statement, key=key, size=_SAMPLE_BAGS, words=limits.QUERY_DISTINCT_WORDS)
        live = live_bags(opened, bags := binary.read_array(pool.bags, ">i8"))
        bags, copies = bags[live.places], binary.read_array(pool.copies, ">i8")[live.places]
        nearness = np.zeros(len(bags)) if warnings else _nearness(step, opened, key, bags)
    picks, nearest_pick = best_examples(live.vectors, nearness, 1 + np.log(copies), _RANKED, step.share(1, 2))
    similar = np.bincount(nearest_pick + 1, copies, len(picks) + 1)[1:]
    writing.begin(step, load_index(step.db, step.tx, index), {"label": key})
    writing.add_rows(
        step,
        "part, rank, id, mark, score, detail",
        opened.sql(SQL.rows).format(passes=passes),
        bags=binary.array(bags[picks], ">i8"),
        nearness=binary.array(nearness[picks].round(4), ">f8"),
        similar=binary.array(similar.astype(np.int64), ">i8"),
    )
    writing.publish(step)
    step.report(Chosen(named.reference, len(picks), warnings))


def _nearness(step: Step, index: Index, key: str, bags: Integers) -> Numbers:
    """Return each bag's cosine with the nearest labelled one."""
    if not len(bags):
        return np.zeros(0)
    searched = IndexBags(index, neighbourhood.Voters.now(index, key).condition)
    near = neighbourhood.nearest(searched, neighbourhood.own_bags(searched, bags), len(bags), None, step.share(0, 2))
    return np.asarray(near.kth_scores(1, len(bags)).clip(0))
