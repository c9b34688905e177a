"""Writes a job's result. Until published it is a draft, which nobody sees and which is deleted if the job fails."""

from collections.abc import Mapping

from pydantic_core import to_jsonable_python

from nearsay.indexes.index import Index
from nearsay.jobs.step import Step

_BEGIN = """
    INSERT INTO result (job, draft_of, task, corpus_id, other_id, index, version, options)
    SELECT id, id, kind, %(corpus)s, %(other)s, %(index)s, %(version)s, arguments || %(options)s
    FROM job WHERE id = %(job)s
"""
# A step that writes more rows than this updates the planner's statistics, so that a page of them is read by its key.
_MANY_ROWS = 5_000


def begin(step: Step, about: Index | tuple[int, int], options: Mapping[str, object]) -> None:
    """Start the result of a job on an index, or on two corpora. `options` are recorded beside the job's arguments."""
    row = about.row if isinstance(about, Index) else None
    corpus, other = (about.row.corpus_id, None) if isinstance(about, Index) else about
    subject = {"corpus": corpus, "other": other, "index": row and row.name, "version": row and row.version}
    step.tx.run(_BEGIN, job=step.job, options=to_jsonable_python(options), **subject)


def add_rows(step: Step, columns: str, query: str, **parameters: object) -> None:
    """Store the rows of a query, which gives those `columns` of the table `result_row`."""
    statement = f"INSERT INTO result_row (job, {columns}) SELECT %(job)s, * FROM ({query}) given"
    if step.tx.run(statement, job=step.job, **parameters) > _MANY_ROWS:
        step.tx.run("ANALYZE (SKIP_LOCKED) result_row (job, rank)")


def publish(step: Step) -> None:
    """Make the result visible, and delete the oldest results of its kind."""
    step.tx.run("SELECT _publish_result(%(job)s)", job=step.job)
