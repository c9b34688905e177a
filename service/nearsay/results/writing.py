"""Writes a job's result. Until published it is a draft, which nobody sees and which is deleted if the job fails."""

from collections.abc import Mapping, Sequence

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


def begin(step: Step, about: Index | tuple[int, int | None], options: Mapping[str, object]) -> None:
    """Start the result of a job on an index, or on one or two corpora. It stores the job's arguments and `options`."""
    row = about.row if isinstance(about, Index) else None
    corpus, other = (about.row.corpus_id, None) if isinstance(about, Index) else about
    subject = {"corpus": corpus, "other": other, "index": row and row.name, "version": row and row.version}
    step.tx.run(_BEGIN, job=step.job, options=to_jsonable_python(options), **subject)


def add_rows(step: Step, columns: str, query: str, **parameters: object) -> None:
    """Store the rows of a query, which gives those `columns` of the table `result_row`."""
    statement = f"INSERT INTO result_row (job, {columns}) SELECT %(job)s, * FROM ({query}) given"
    if step.tx.run(statement, job=step.job, **parameters) > _MANY_ROWS:
        step.tx.run("ANALYZE (SKIP_LOCKED) result_row (job, rank)")


def add_options(step: Step, **options: object) -> None:
    step.tx.run("UPDATE result SET options = options || %(options)s WHERE job = %(job)s", job=step.job, options=options)


def keep_arrays(step: Step, names: Sequence[str]) -> None:
    """Keep some of the job's scratch data with its result, for as long as that is the latest."""
    statement = "INSERT INTO result_array SELECT * FROM scratch WHERE job_id = %(job)s AND name = ANY (%(names)s)"
    step.tx.run(statement, job=step.job, names=list(names))


def publish(step: Step) -> None:
    """Make the result visible, and delete the oldest results of its kind."""
    step.tx.run("SELECT _publish_result(%(job)s)", job=step.job)
