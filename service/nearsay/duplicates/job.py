"""The job that groups near-duplicates: survey the texts, sort them into items, score pairs, and form groups."""

import numpy as np
from pydantic import Field

from nearsay.algorithms.bags import Integers
from nearsay.corpora.keys import require_key
from nearsay.duplicates import pairs
from nearsay.duplicates.groups import form_groups
from nearsay.duplicates.items import Guard, Search, joined
from nearsay.duplicates.survey import count_shingles, find_bodies, spans, survey
from nearsay.indexes.index import load_index
from nearsay.indexes.passages import refuse_passages
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.search.options import predicate_of
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

# The steps for an index with more texts than this go to the queue for long steps.
_LONG_FROM_TEXTS = 5_000


class Arguments(JobArguments):
    index: str
    threshold: float = Field(0.9, ge=0.5, le=1)
    where: dict[str, object] | None = None
    within: str | None = None
    score_only: bool = False
    ignore: tuple[Guard, ...] = ()

    def check(self, tx: Transaction) -> None:
        index = INDEXES.find(tx, self.index)
        refuse_passages(tx, index, "duplicates")
        predicate_of(tx, self.where)
        if self.within is not None:
            require_key(tx, f"i{index}_text", self.within, f"index {self.index!r}")


def start(step: Step, arguments: Arguments) -> None:
    index = load_index(step.db, step.tx, INDEXES.pin(step.tx, step.job, arguments.index))
    parts, long = spans(index), index.row.texts > _LONG_FROM_TEXTS
    search = Search(index=index.id, parts=len(parts), **arguments.model_dump(exclude={"index"}))
    if parts:
        step.then(*(survey(search, part, span) for part, span in enumerate(parts)), long=long)
    step.then(sort_texts(search, long), long=long)


@step_named("duplicates.sort_texts")
def sort_texts(step: Step, search: Search, long: bool) -> None:
    saved = [step.load(f"keys {part}") for part in range(search.parts)]
    sets, bags, marks, wordings = (
        joined([part[key] for part in saved]) for key in ("sets", "bags", "marks", "wordings")
    )
    # A wording is a hash of a text's words in order. With `score_only` it is the id of the text's bag.
    item_of, firsts = _distinct_rows([sets, bags, marks] if search.applies("numbers") else [sets, wordings])
    sets = np.unique(sets[firsts], return_inverse=True)[1]
    has_bodies = False
    if not search.score_only:
        keeps_markup = not load_index(step.db, step.tx, search.index).space.analyser(step.tx).knows_real_text
        has_widespread = count_shingles(step, search, wordings)
        has_bodies = len(firsts) > 0 and (has_widespread or keeps_markup or "numbers" in search.ignore)
    step.save("items", bags=bags[firsts], sets=sets, firsts=firsts, has_bodies=np.array(has_bodies))
    step.save("items of texts", items=item_of)
    if has_bodies:
        starts = np.cumsum([0, *(len(part["bags"]) for part in saved)]).tolist()
        step.then(*(find_bodies(search, part, starts[part]) for part in range(search.parts)), long=long)
    parts = pairs.add_steps(step, search, sets, long=long)
    step.then(form_groups(search, parts), long=long)


def _distinct_rows(columns: list[Integers]) -> tuple[Integers, Integers]:
    """Number the distinct rows in sorted order. Returns each row's number, and the first row with each number."""
    order = np.lexsort(columns[::-1])
    is_new = np.arange(len(order)) == 0
    for column in columns:
        is_new[1:] |= np.diff(column[order]) != 0
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    return numbers, order[is_new]
