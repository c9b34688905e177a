"""Compares a run with earlier ones: whether quality dropped, and whether the texts or the version caused that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nearsay.errors import InputError
from nearsay.evaluation import significance
from nearsay.evaluation.diff import diff_runs
from nearsay.evaluation.lookup import find_run, run_arrays
from nearsay.evaluation.results import Run, RunDiff, shortened
from nearsay.reports.content import Change
from nearsay.reports.tables import is_narrowed, method_of
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# A drop up to this size, set by judgement, is not flagged: with thousands of pairs, even a tiny one is significant.
TOLERANCE = 0.005
_MOST_MOVES = 5


def changes_of(tx: Transaction, runs: Sequence[Run]) -> list[Change]:
    """Compare the newest version of each space or index among the runs with the last one evaluated before it.

    An index's texts change, so it is also compared with its last run from before they changed.
    """
    superseded = tx.column(int, SQL.superseded, runs=[run.run for run in runs])
    changes = []
    for run in (run for run in runs if run.run not in superseded):
        earlier = (tx.optional(int, statement, run=run.run) for statement in (SQL.earlier_version, SQL.earlier_texts))
        changes += changes_from(tx, [find_run(tx, old) for old in earlier if old is not None], run, TOLERANCE)
    return changes


def changes_from(tx: Transaction, baselines: Sequence[Run], run: Run, tolerance: float) -> list[Change]:
    """Compare a run with each baseline that shares items with it. Baselines of one version and figure count once."""
    distinct = {(old.subject, getattr(old, old.metric)): old for old in reversed(baselines)}
    changes = []
    for before in reversed(distinct.values()):
        if diff := _difference(tx, before, run):
            moved_on = before.subject == run.subject or _texts(before) != _texts(run)
            name = f"{before.subject} as of run {before.run}" if moved_on else before.subject
            flagged = _is_drop(diff, tolerance)
            cause = None
            if flagged and _texts(run):
                cause = _cause(tx, before, run, tolerance) + _how_texts_changed(tx, before, run)
            narrowed = is_narrowed(diff, before, run)
            changes.append(Change(name, run.subject, run.data, method_of(run), diff, flagged, cause, narrowed))
    return changes


def blames_texts(change: Change, *, alone: bool = False) -> bool:
    """Whether `_cause` found that the texts had a part in the drop or, with `alone`, that nothing else had."""
    return (change.cause or "").startswith("The texts caused" if alone else "The texts")


def _texts(run: Run) -> tuple[str, int] | None:
    """Return the corpus and revision that the run searched, or None for pairs, which do not search the texts."""
    index = run.provenance.get("index")
    return (index["corpus"], index["corpus_revision"]) if index and run.kind != "pairs" else None


def _is_drop(diff: RunDiff | None, tolerance: float) -> bool:
    return diff is not None and diff.significant and diff.difference < -tolerance


def _difference(tx: Transaction, before: Run, after: Run) -> RunDiff | None:
    paired = None
    with suppress(InputError):
        paired = diff_runs(tx, before.run, after.run, _MOST_MOVES)
        moved = [
            replace(move, text_a=move.text_a and shortened(move.text_a), text_b=move.text_b and shortened(move.text_b))
            for move in paired.moved
        ]
        paired = replace(paired, moved=moved)
    if after.dataset is not None or _texts(before) == _texts(after):
        return paired
    if paired and paired.shared == before.scored == after.scored:
        return paired
    # The queries are sampled from the texts, so comparing only the shared ones would hide how the new texts do.
    old, new = (_scores_by_key(tx, run) for run in (before, after))
    shared = sorted(old.keys() & new.keys())
    test = significance.of_overlapping_means(
        np.array([(old[key], new[key]) for key in shared]).reshape(-1, 2),
        np.array([score for key, score in old.items() if key not in new]),
        np.array([score for key, score in new.items() if key not in old]),
    )
    warning = (
        f"the texts changed between runs {before.run} and {after.run}, which share {len(shared):,} queries; "
        "each figure is over all of its own"
    )
    return test.of_runs(before, after, len(shared), paired.moved if paired else [], [warning])


def _scores_by_key(tx: Transaction, run: Run) -> dict[int, float]:
    arrays = run_arrays(tx, run.run)
    return {key: score for key, score in zip(arrays.keys, arrays.scores, strict=True) if score is not None}


def _cause(tx: Transaction, before: Run, after: Run, tolerance: float) -> str:
    """Say what caused a drop. A run of the earlier version on the later texts tells the two causes apart."""
    if _texts(before) == _texts(after):
        if before.subject == after.subject:
            return "Neither the texts nor the version changed, so the code or the queries caused the drop."
        return "The version caused the drop: both searched the same texts."
    if before.subject == after.subject:
        return "The texts caused the drop: the version is the same."
    if between := tx.optional(int, SQL.on_later_texts, before=before.run, after=after.run):
        bridge = find_run(tx, between)
        by_texts = _is_drop(_difference(tx, before, bridge), tolerance)
        by_version = _is_drop(_difference(tx, bridge, after), tolerance)
        who = "The texts and the version both" if by_texts == by_version else "The texts" if by_texts else "The version"
        figure = getattr(bridge, bridge.metric)
        return f"{who} caused the drop: on the present texts, {before.subject} has {figure:.4f}."
    if before.provenance["space"]["token"] == after.provenance["space"]["token"]:
        return "The texts caused the drop: both versions are in the same space."
    return "The texts and the space both changed, so either may have caused the drop."


def _how_texts_changed(tx: Transaction, before: Run, after: Run) -> str:
    """Return a sentence to follow the cause, with a space before it, or nothing if the texts are the same."""
    old, new = (run.provenance["index"] for run in (before, after))
    if old["corpus"] != new["corpus"] or old["corpus_revision"] >= new["corpus_revision"]:
        return ""
    revisions = {"earlier": old["corpus_revision"], "later": new["corpus_revision"]}
    written = tx.value(int, SQL.written_between, corpus=new["corpus"], **revisions)
    grown = new["texts"] - old["texts"]
    count, what = (
        (written, "added or changed") if written > max(grown, 0) else (abs(grown), "added" if grown > 0 else "removed")
    )
    if not count:
        return ""
    texts = "1 text was" if count == 1 else f"{count:,} texts were"
    return f" {texts} {what} since run {before.run}, making {new['texts']:,}."
