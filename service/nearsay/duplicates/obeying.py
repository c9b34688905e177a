"""Splits and joins the groups of duplicates, so that they agree with people's verdicts."""

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.linkage.groups import grouped
from nearsay.algorithms.measures import DECIMALS, Saturation
from nearsay.indexes.index import Index
from nearsay.jobs.step import Step, Warnings
from nearsay.search.pairs import PairScorer
from nearsay.verdicts.stored import change_warnings, rulings_of, verdicts_on


def obeying(
    step: Step, index: Index, ids: list[str], item_of: Integers, leader_of: Integers, scores: Numbers
) -> tuple[Integers, Numbers] | None:
    """Return the row of each text's representative and its score against that, or None if there are no verdicts.

    `leader_of` has the row of each text's representative before the verdicts, and `scores` its score against that.
    """
    if not (verdicts := verdicts_on(step.tx, index.row.corpus_id, index.row.corpus_id, ())) or not ids:
        return None
    step.report(Warnings(change_warnings(verdicts)))
    rows, row_of = np.arange(len(ids)), {id: row for row, id in enumerate(ids)}
    # Each text is linked to its representative. Copies are linked too, so they stay together if a verdict cuts that
    # link.
    by_item = np.argsort(item_of, kind="stable")
    copies = np.column_stack([by_item[:-1], by_item[1:]])[np.diff(item_of[by_item]) == 0]
    ties = np.unique(np.sort(np.vstack([np.column_stack([rows, leader_of])[rows != leader_of], copies])), axis=0)
    rulings = rulings_of(verdicts, row_of, row_of, len(ids))
    group = grouped(ties[:, 0], ties[:, 1], scores[ties].min(axis=1), 0, rulings)[: len(ids)]
    # The representative of a group is the member that represented most texts before.
    order = np.argsort(np.bincount(leader_of, minlength=len(ids))[::-1], kind="stable")
    leaders = np.zeros(group.max() + 1, np.int64)
    leaders[group[rows[::-1][order]]] = rows[::-1][order]
    leaders, scores = leaders[group], np.where(leaders[group] == rows, 1, scores)
    moved = np.flatnonzero((leaders != leader_of) & (leaders != rows))
    wanted = [ids[row] for row in {*moved, *leaders[moved]}]
    statement = index.sql("SELECT id, text FROM {i}_text WHERE id = ANY (%(ids)s::text[])")
    texts = step.tx.mapping(str, str, statement, ids=wanted)
    if pairs := [(texts.get(ids[row], ""), texts.get(ids[leaders[row]], "")) for row in moved]:
        scorer = PairScorer(step.tx, index.space, pairs, index=index)
        scores[moved] = scorer.scores("blend", Saturation()).round(DECIMALS)
    return leaders, scores
