"""Writing a match's rows, which stay hidden until the job publishes them."""

import json

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.linkage.deciding import Answer
from nearsay.jobs.step import Step
from nearsay.matches.comparison import Comparison
from nearsay.matches.explaining import field_shares, word_shares
from nearsay.results import writing
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)
_ROWS_PER_INSERT = 20_000  # a memory budget


def store(step: Step, comparison: Comparison, answer: Answer) -> None:
    seqs = np.append(comparison.rows.seqs, -1)
    for run in slices(len(answer), _ROWS_PER_INSERT):
        step.progress(run.start / len(answer))
        some = answer.take(np.arange(run.start, run.stop))
        writing.add_rows(
            step,
            "part, rank, place, id, mark, other_id, other_mark, score, margin, probability, detail",
            SQL.rows,
            parts=binary.array(some.part, ">i8"),
            ranks=binary.array(some.rank, ">i4"),
            places=binary.array(some.place, ">i4"),
            lefts=binary.array(seqs[some.record], ">i8"),
            rights=binary.array(seqs[some.other], ">i8"),
            scores=binary.array(some.score, ">f8"),
            margins=binary.array(some.margin, ">f8"),
            probabilities=binary.array(some.probability, ">f8"),
            details=json.dumps(_details(step, comparison, some) if comparison.arguments.explain else [], default=vars),
        )


def _details(step: Step, comparison: Comparison, answer: Answer) -> list[dict[str, object] | None]:
    """Return the explanation of each row.

    In a group, the record that a member matched is named only by its place, so that erasing it leaves no trace.
    """
    details: list[dict[str, object] | None] = [None] * len(answer)
    paired = np.flatnonzero(answer.other >= 0)
    rows, places = np.unique([answer.record[paired], answer.other[paired]], return_inverse=True)
    lists = comparison.of_rows(step.tx, rows) if comparison.rows.first_right and len(rows) else None
    for at, a, b in zip(paired.tolist(), *places.reshape(2, -1), strict=True):
        step.progress(at / len(answer))
        more: dict[str, object] = {"words": word_shares(lists, a, b)} if lists else {"place": int(answer.other[at])}
        details[at] = {"fields": field_shares(comparison.arguments.fields, answer.shares[at]), **more}
    return details
