"""Ends a scheduled run: compares its candidate version with the accepted one, promotes or flags it, and reports."""

import shlex
from itertools import chain

from nearsay.evaluation.lookup import find_run
from nearsay.evaluation.results import Run
from nearsay.jobs.step import Step
from nearsay.reports import compose
from nearsay.reports.changes import blames_texts, changes_from
from nearsay.reports.content import Change, Report
from nearsay.reports.tables import quality_in_words
from nearsay.schedules.state import VERSIONS, Firing, Version, pinned
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)
# The view `reports` recognises the verdict of a failure by these words. If they change, it must keep the old ones too.
FAILED_FIRING = "The scheduled run could not do all its work"
_NEW_TEXTS = "the new texts and their labels, beginning with the worst pairs"


def judge(step: Step, firing: Firing, run_ids: list[int]) -> tuple[Report, list[str]]:
    """Return the stored report and the versions that became current. `run_ids` is empty only after a failure."""
    tx, schedule = step.tx, firing.schedule
    runs = [find_run(tx, run) for run in run_ids]
    tokens = tx.mapping(int, str, SQL.subjects, runs=run_ids)
    judged = [run for run in runs if tokens[run.run] == firing.candidate.token]
    others = [run for run in runs if tokens[run.run] != firing.candidate.token]
    recorded = {run.run: tx.column(int, SQL.runs_when_accepted, run=run.run, schedule=schedule.id) for run in judged}
    changes = [change for run in judged for change in _changes(tx, firing, run, others, recorded[run.run])]
    dropped = any(change.flagged for change in changes)
    # A flagged version stays flagged if the accepted one is gone, since nothing can show that it has recovered.
    uncleared = (
        not dropped
        and firing.accepted is None
        and bool(judged and tx.value(bool, SQL.is_flagged, schedule=schedule.id, token=firing.candidate.token))
    )
    held = {noun: version for noun, version in firing.candidates.items() if version != firing.current[noun]}

    notes, promoted = [], []
    if dropped or uncleared:
        tx.run(SQL.flag, schedule=schedule.id, token=firing.candidate.token)
        in_use = [run for run in others if tokens[run.run] == firing.current[schedule.judged].token]
        notes += _about_drop(firing, held, [each for each in changes if each.flagged], _as_bad(changes, in_use))
    elif judged:
        if held and not firing.problems and _still_current(step, firing):
            promoted = _promote(step, held)
        if promoted or schedule.judged not in held:
            versions = {"token": firing.candidate.token, "former": schedule.accepted}
            tx.run(SQL.accept, schedule=schedule.id, since=judged[0].created_at, **versions)
        notes += _about_pass(firing, held, bool(promoted), bool(changes))

    failures = [f"{FAILED_FIRING}: {problem}." for problem in firing.problems]
    findings = [compose.verdict_on(changes, judged)] if judged else []
    if uncleared:
        findings.insert(0, f"{firing.candidate.reference} stays flagged: the version that it fell short of is gone.")
    verdict, *rest = [*findings, *failures] if dropped else [*failures, *findings]
    content = compose.content_of(tx, [*judged, *others], changes, [*rest, *notes], [*chain(*recorded.values())])
    flagged = dropped or uncleared or bool(failures)
    title = f"Schedule {schedule.name}"
    return compose.store_report(tx, title, verdict, content, flagged=flagged, schedule=schedule.name), promoted


def _changes(tx: Transaction, firing: Firing, run: Run, others: list[Run], recorded: list[int]) -> list[Change]:
    """Compare the run with fresh runs of the accepted and current versions, and with those `recorded` at acceptance.

    The recorded runs reveal a drop that new texts cause, which would affect all the fresh runs alike.
    """
    schedule = firing.schedule
    if firing.accepted is None:
        recorded = [*tx.column(int, SQL.recorded_run, run=run.run, token=schedule.accepted), *recorded]
    baselines = [other for other in others if other.measure == run.measure]
    return changes_from(tx, [*baselines, *(find_run(tx, old) for old in recorded)], run, schedule.tolerance)


def _still_current(step: Step, firing: Firing) -> bool:
    """Return False if someone made another version current during the scheduled run, since that choice must stand."""
    for noun, name in firing.schedule.names.items():
        # Pinning takes the lock on the name, which holds until the promotion is committed.
        now = pinned(step, noun, name)
        if now not in (firing.current[noun], firing.candidates[noun]):
            return False
    return True


def _promote(step: Step, held: dict[str, Version]) -> list[str]:
    for noun in (noun for noun in VERSIONS if noun in held):
        VERSIONS[noun].promote(step.tx, held[noun].reference)
    return _named(held)


def _as_bad(changes: list[Change], in_use: list[Run]) -> Run | None:
    """Return a new run of the version in use that is no better than the flagged candidate, if there is one."""
    flagged = {change.method for change in changes if change.flagged}
    matched = {change.diff.runs[0] for change in changes if change.method in flagged and not change.flagged}
    return next((run for run in in_use if run.run in matched), None)


def _about_drop(firing: Firing, held: dict[str, Version], drops: list[Change], as_bad: Run | None) -> list[str]:
    noun, candidate = firing.schedule.judged, firing.candidate
    if firing.schedule.method.get("match"):
        return ["Every scheduled run flags it until it recovers. To accept it, remove the schedule and add it again."]
    notes, only_texts = [], bool(drops) and all(blames_texts(each, alone=True) for each in drops)
    if as_bad:
        notes.append(
            f"The version in use, {as_bad.subject}, is as bad on the present texts. {quality_in_words(as_bad)} "
            f"Keeping it mends nothing, so look at {_NEW_TEXTS}."
        )
    elif only_texts:
        notes.append(f"Any version would index the same texts, so look at {_NEW_TEXTS}.")
    elif any(map(blames_texts, drops)):
        notes.append(f"Look at {_NEW_TEXTS}.")
    if held:
        staying = {each: firing.current[each] for each in held}
        notes.append(f"Held back: {', '.join(_named(held))}. Still current: {', '.join(_named(staying))}.")
    if noun not in held:
        notes.append(f"{candidate.reference} is current, and so in use.")
        if firing.accepted and firing.accepted != candidate and not only_texts:
            notes[-1] += f" To go back: nearsay {noun} promote {shlex.quote(firing.accepted.reference)}"
    accepting = {**held, noun: candidate}
    commands = (f"nearsay {n} promote {shlex.quote(accepting[n].reference)}" for n in VERSIONS if n in accepting)
    return [
        *notes,
        f"Every scheduled run flags it until it is replaced or accepted. To accept it: {' && '.join(commands)}",
    ]


def _about_pass(firing: Firing, held: dict[str, Version], promoted: bool, compared: bool) -> list[str]:
    if firing.schedule.method.get("match"):
        return []
    notes = []
    if firing.accepted == firing.candidate:
        notes.append(f"{firing.candidate.reference} is still the accepted version.")
    elif not compared:
        notes.append("The version accepted before is gone, or has no run on this data, so nothing is compared.")
    if promoted:
        notes.append(f"Now current: {', '.join(_named(held))}.")
    elif held:
        cause = "the scheduled run could not finish" if firing.problems else "another version became current meanwhile"
        notes.append(f"Held back, because {cause}: {', '.join(_named(held))}.")
    return notes


def _named(versions: dict[str, Version]) -> list[str]:
    return [f"{noun} {versions[noun].reference}" for noun in VERSIONS if noun in versions]
