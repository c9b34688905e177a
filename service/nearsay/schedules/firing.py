"""The job for one run of a schedule: rebuild what is out of date, evaluate it, promote or flag it, and report.

Whatever goes wrong on the way still ends in a report, since silence would look like good news.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nearsay.errors import InputError, JobError, NotFoundError
from nearsay.evaluation.task import Method
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.jobs.submit import submit_within
from nearsay.matches.api import MATCHES
from nearsay.matches.arguments import Arguments as MatchArguments
from nearsay.reports import webhook
from nearsay.schedules.state import Firing, find_schedule, pinned, pinned_by_token
from nearsay.schedules.verdict import judge
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction, translated_errors

SQL = Statements(__file__)


class Arguments(JobArguments):
    name: str

    def check(self, tx: Transaction) -> None:
        find_schedule(tx, self.name)


@dataclass(frozen=True)
class FinishedJob:
    """A job that a firing waited for. `made` is the version that a build made."""

    succeeded: bool
    made: str | None
    runs: list[int] | None
    ending: str


@dataclass(frozen=True)
class BuildInputs:
    built: str
    wanted: str


@dataclass(frozen=True)
class LastBuild:
    token: str
    held: bool


@dataclass(frozen=True)
class FiringResult:
    report: int
    verdict: str
    flagged: bool
    runs: list[int]
    promoted: list[str]


def start(step: Step, arguments: Arguments) -> None:
    schedule = find_schedule(step.tx, arguments.name)
    if schedule.rebuild and schedule.space is None:
        # A fitted space is made from the index's own texts, so the two are rebuilt together.
        fitted = step.tx.optional(str, SQL.fitted_space, index=schedule.index)
        schedule = schedule.model_copy(update={"space": fitted})
    with _reporting_failure(step, Firing(schedule=schedule)):
        current = {noun: pinned(step, noun, name) for noun, name in schedule.names.items()}
        accepted = pinned_by_token(step, schedule.judged, schedule.accepted)
        firing = Firing(schedule=schedule, current=current, candidates=current, accepted=accepted)
        if schedule.rebuild and (lists := Method.model_validate(schedule.method)).match:
            latest = MatchArguments.among(MATCHES.find(step.tx, lists.lists, None).options)
            job = submit_within(step.tx, "match", latest.model_dump(exclude_unset=True), step.job)
            step.then(take_match(firing, job), after_job=job)
        else:
            _rebuild_or_evaluate(step, firing, list(current) if schedule.rebuild else [])


@step_named("schedule.take_match")
def take_match(step: Step, state: Firing, job: int) -> None:
    match = step.tx.row(FinishedJob, SQL.job, job=job)
    _rebuild_or_evaluate(step, state if match.succeeded else state.with_problem(match.ending), [])


@step_named("schedule.take_rebuild")
def take_rebuild(step: Step, state: Firing, noun: str, job: int, remaining: list[str]) -> None:
    firing, build = state, step.tx.row(FinishedJob, SQL.job, job=job)
    with _reporting_failure(step, firing):
        if build.succeeded:
            version = pinned(step, noun, str(build.made))
            sources = _sources(step.tx, noun, version.id, firing)
            key = {"schedule": firing.schedule.id, "noun": noun}
            step.tx.run(SQL.record_build, sources=sources.built if sources else "", token=version.token, **key)
            firing = firing.with_candidate(noun, version)
        else:
            firing = firing.with_problem(build.ending)
        _rebuild_or_evaluate(step, firing, remaining)


@step_named("schedule.write_report")
def write_report(step: Step, state: Firing, job: int) -> None:
    firing, evaluation = state, step.tx.row(FinishedJob, SQL.job, job=job)
    if evaluation.succeeded:
        _conclude(step, firing, evaluation.runs or [])
    else:
        _conclude(step, firing.with_problem(evaluation.ending), [])


@step_named("schedule.fail")
def fail(step: Step, cause: str) -> None:
    """Fail the job. This is a separate step, so that the report is committed first."""
    raise JobError(cause)


def _rebuild_or_evaluate(step: Step, firing: Firing, nouns: list[str]) -> None:
    """Start the next rebuild that is needed, or else the evaluation. Each noun is "space" or "index"."""
    tx, schedule = step.tx, firing.schedule
    for at, noun in enumerate(nouns):
        sources = _sources(tx, noun, firing.current[noun].id, firing)
        if sources is None or sources.built == sources.wanted:
            continue
        last = tx.first(LastBuild, SQL.last_build.format(noun=noun), schedule=schedule.id, sources=sources.wanted)
        if last is None:
            arguments = {"name": schedule.names[noun], "promote": False}
            if noun == "index":
                # Always name the space's version, or the rebuild would move to the built-in space's newest one.
                space = firing.candidates.get("space")
                arguments["space"] = (
                    space.reference if space else tx.value(str, SQL.space_of, id=firing.current[noun].id)
                )
            job = submit_within(tx, f"{noun}.build", arguments, step.job)
            step.then(take_rebuild(firing, noun, job, nouns[at + 1 :]), after_job=job)
            return
        if last.held and (held := pinned_by_token(step, noun, last.token)):
            firing = firing.with_candidate(noun, held)
    # The accepted version is evaluated afresh, since the dataset, the texts or the code may have changed.
    versions = [firing.accepted, firing.current[schedule.judged], firing.candidate]
    subjects = {"spaces" if schedule.judged == "space" else "indexes": [v.reference for v in versions if v]}
    job = submit_within(tx, "evaluate", {**schedule.method, **subjects}, step.job)
    step.then(write_report(firing, job), after_job=job)


def _sources(tx: Transaction, noun: str, version: int, firing: Firing) -> BuildInputs | None:
    """Return what the version was built from and would be built from now, or None for a space with no corpus here."""
    if noun == "space":
        return tx.first(BuildInputs, SQL.space_sources, id=version)
    space = firing.candidates.get("space")
    return tx.first(BuildInputs, SQL.index_sources, id=version, space=space and space.id)


def _conclude(step: Step, firing: Firing, runs: list[int]) -> None:
    report, promoted = judge(step, firing, runs)
    step.report(FiringResult(report.id, report.verdict, report.flagged, runs, promoted))
    if report.flagged:
        webhook.announce(step.tx, report.id, step.job)
    if firing.problems:
        step.then(fail(f"{firing.problems[0]} (see `nearsay report {report.id}`)"))


@contextmanager
def _reporting_failure(step: Step, firing: Firing) -> Iterator[None]:
    try:
        with step.tx.connection.transaction(), translated_errors():
            yield
    except (InputError, NotFoundError) as error:
        _conclude(step, firing.with_problem(str(error)), [])
