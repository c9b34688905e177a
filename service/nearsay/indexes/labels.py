"""Watches an index's labels: when `classification` must calibrate them, and whether one is spelled in two ways."""

from collections import defaultdict

from nearsay import limits
from nearsay.indexes.index import Index
from nearsay.jobs.step import Call, Step
from nearsay.jobs.submit import submit_within
from nearsay.store.statements import Statements

SQL = Statements(__file__)

CALIBRATE = "classify.calibrate"

_LARGE_TEXTS = 50_000  # an index of more texts is calibrated by a job of its own
_SAMPLED_TEXTS = 10_000  # a limit on the texts in which a build compares the labels' spellings
_MOST_NAMED = 3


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


def spelling_warnings(index: Index, key: str | None = None) -> list[str]:
    """Warn of labels that differ only in case or surrounding space.

    This reads all the texts for one `key`, or else a sample of them for each key that was calibrated.
    """
    keys = [key] if key else index.tx.column(str, SQL.calibrated_keys, index=index.id)
    percent, warnings = 100 if key else min(100 * _SAMPLED_TEXTS / max(index.row.texts, 1), 100), []
    for each in keys:
        spellings = defaultdict(list)
        for label in sorted(index.tx.column(str, index.sql(SQL.labels), key=each, percent=percent)):
            spellings[label.strip().casefold()].append(repr(label[:40]))
        if rivals := [" and ".join(alike[:_MOST_NAMED]) for alike in spellings.values() if len(alike) > 1]:
            named = "; ".join(rivals[:_MOST_NAMED]) + "; ..." * (len(rivals) > _MOST_NAMED)
            warnings.append(
                f"some values of {each[:40]!r} differ only in case or spaces ({named}); as labels they compete with "
                "each other, so spell them alike if they mean the same"
            )
    return warnings
