"""Storing groups of items as groups of texts."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.grouping import Groups
from nearsay.duplicates.items import Items, Search, SurveyedTexts
from nearsay.indexes.index import Index
from nearsay.jobs.step import Step
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)
_TEXTS_PER_INSERT = 50_000


@dataclass(frozen=True)
class Grouped:
    index: str
    threshold: float
    groups: int
    texts: int


def store(step: Step, search: Search, index: Index, items: Items, texts: SurveyedTexts, groups: Groups) -> None:
    """An item of several texts is a group even by itself."""
    item_of = step.load("items of texts")["items"]
    leader_of = np.where(groups.representative >= 0, groups.representative, np.arange(len(items)))[item_of]
    leads = items.bags[item_of] == items.bags[leader_of]
    scores = np.where(leads, 1, np.minimum(groups.score[item_of], 1))
    members = np.flatnonzero(np.bincount(leader_of)[leader_of] > 1)
    step.tx.run(SQL.forget, index=index.id)
    stored = step.tx.value(
        int, SQL.record, index=index.id, threshold=search.threshold, within=search.within, filter=search.where
    )
    for start in range(0, len(members), _TEXTS_PER_INSERT):
        rows = members[start : start + _TEXTS_PER_INSERT]
        step.tx.run(
            SQL.store,
            search=stored,
            corpus=index.row.corpus_id,
            within=search.within,
            ids=[texts.ids[row] for row in rows.tolist()],
            marks=binary.array(texts.marks[rows], ">i8"),
            groups=binary.array(leader_of[rows], ">i8"),
            leads=binary.array(leads[rows], ">i4"),
            scores=binary.array(scores[rows], ">f8"),
        )
    step.report(step.tx.row(Grouped, SQL.count, index=index.id, reference=index.reference, threshold=search.threshold))
