"""Storing groups of items as groups of texts."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.grouping import Groups
from nearsay.duplicates.api import MEMBERS
from nearsay.duplicates.items import Items, Search, SurveyedTexts
from nearsay.duplicates.obeying import obeying
from nearsay.indexes.index import Index
from nearsay.jobs.step import Step
from nearsay.results import writing
from nearsay.results.reading import Choice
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
    """Store the groups as the job's result. An item that stands for several texts is a group even by itself."""
    item_of = step.load("items of texts")["items"]
    leader_of = np.where(groups.representative >= 0, groups.representative, np.arange(len(items)))[item_of]
    leads = items.bags[item_of] == items.bags[leader_of]
    scores = np.where(leads, 1, np.minimum(groups.score[item_of], 1))
    if obeyed := obeying(step, index, texts.ids, item_of, items.firsts[leader_of], scores):
        leader_of, scores = obeyed
        leads = items.bags[item_of] == items.bags[item_of[leader_of]]
    members = np.flatnonzero(np.bincount(leader_of)[leader_of] > 1)
    writing.begin(step, index, {"threshold": search.threshold})
    for start in range(0, len(members), _TEXTS_PER_INSERT):
        rows = members[start : start + _TEXTS_PER_INSERT]
        writing.add_rows(
            step,
            "part, rank, place, id, mark, score",
            SQL.members,
            groups=binary.array(leader_of[rows], ">i8"),
            ranks=binary.array(np.where(leads[rows], 1, 2), ">i4"),
            places=binary.array(rows, ">i4"),
            ids=[texts.ids[row] for row in rows.tolist()],
            marks=binary.array(texts.marks[rows], ">i8"),
            scores=binary.array(scores[rows], ">f8"),
        )
    writing.publish(step)
    step.report(Grouped(index.reference, search.threshold, *MEMBERS.count(step.tx, step.job, Choice())))
