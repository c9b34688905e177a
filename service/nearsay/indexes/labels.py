"""Decides when an index's confidences need calibrating. That work needs searches, so it is in `classification`."""

from nearsay import limits
from nearsay.indexes.index import Index
from nearsay.jobs.step import Call, Step
from nearsay.jobs.submit import submit_within
from nearsay.store.statements import Statements

SQL = Statements(__file__)

CALIBRATE = "classify.calibrate"

_LARGE_TEXTS = 50_000  # an index of more texts is calibrated by a job of its own


def calibration(index: int) -> Call:
    """Return the step that calibrates the label keys that are new or have changed enough."""
    return Call(CALIBRATE, {"index": index})


def count_changes(index: Index, removed: int) -> None:
    """Count the labels changed by a refresh, starting from the revision at which `index` was opened."""
    if (row := index.row).has_passages:
        return
    index.tx.run(SQL.count_removed, index=index.id, share=removed / max(row.texts, 1))
    index.tx.run(SQL.count_added, index=index.id, corpus=row.corpus_id, since=row.revision, most=limits.LABEL_KEYS)


def calibrate_if_due(step: Step, index: Index) -> None:
    """Start a calibration if one is due. A large index gets a separate job, so that its refreshes need not wait."""
    if not index.tx.value(bool, "SELECT _needs_calibrating(i) FROM index_version i WHERE id = %(id)s", id=index.id):
        return
    if index.row.texts > _LARGE_TEXTS:
        submit_within(index.tx, "calibrate", {"index": index.reference})
    else:
        step.then(calibration(index.id))
