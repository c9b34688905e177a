"""Gathering what a report shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from nearsay.evaluation.diff import diff_runs
from nearsay.evaluation.lookup import find_run, run_arrays
from nearsay.evaluation.results import GridPoint, Miss, Run
from nearsay.reports.content import CONTENT, Change, Content, Report, Scatter, Trend, TrendPoint, Tuning, Worst
from nearsay.reports.tables import METRICS, least_good, method_of, number, p_in_words, shared_in_words
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

_MOST_PLOTS = 12
_MOST_POINTS = 1_500
_RUNS_WITH_WORST = 3


@dataclass(frozen=True)
class StoredTuning:
    tuned_run: int
    default_run: int
    dataset: str
    grid: list[dict[str, float]]


def verdict_on(changes: Sequence[Change], runs: Sequence[Run]) -> str:
    if not changes:
        best = max(runs, key=lambda run: (run.data == runs[0].data, getattr(run, run.metric) or 0))
        figure = f"{METRICS[best.metric]} {number(getattr(best, best.metric))}"
        rivals = sum(run.data == best.data for run in runs)
        among = f", the best of {rivals} runs" if rivals > 1 else ""
        return f"{best.subject} with {method_of(best)} has {figure} on {best.data}{among}."
    least = least_good(changes)
    diff = least.diff
    if least.flagged:
        judgement = "is significantly worse than"
    elif not diff.significant:
        judgement = "is not significantly different from"
    else:
        judgement = "is significantly better than" if diff.difference > 0 else "is within the tolerance of"
    limited = f"on the {shared_in_words(diff)} that both runs have, " if least.narrowed else ""
    return (
        f"{least.after} {judgement} {least.before}: {limited}{METRICS[diff.metric]} with {least.method} "
        f"on {least.data} went from {diff.before:.4f} to {diff.after:.4f} ({p_in_words(diff.p_value)}). "
        f"{least.cause or ''}"
    ).rstrip()


def content_of(
    tx: Transaction, runs: Sequence[Run], changes: Sequence[Change], notes: Sequence[str], accepted: Sequence[int] = ()
) -> Content:
    """`accepted` are the runs recorded when a schedule's versions were accepted."""
    changes = sorted(changes, key=lambda change: not change.flagged)
    compared = [run for change in changes for run in reversed(change.diff.runs)]
    by_id = {run.run: run for run in runs}
    by_id |= {run: find_run(tx, run) for run in compared if run not in by_id}
    # The compared runs come first, because only the first few runs are plotted.
    foremost = [by_id[run] for run in dict.fromkeys([*compared, *by_id])]
    baselines = {change.diff.runs[0] for change in changes}
    examined = [run for run in foremost if run.run not in baselines][:_RUNS_WITH_WORST]
    misses = TypeAdapter(list[Miss]).validate_python
    worst = [Worst(run.run, misses(tx.value(list[object], SQL.worst, run=run.run))) for run in examined]
    drawn = [run.run for run in foremost if run.kind == "pairs"][:_MOST_PLOTS]
    trends = {trend.title: trend for trend in _trends(tx, foremost[::-1], accepted)}
    return Content(
        notes=list(notes),
        changes=changes,
        runs=[by_id[run] for run in sorted(by_id)],
        trends=list(reversed(trends.values()))[:_MOST_PLOTS],
        scatters=[_scatter(tx, run) for run in sorted(drawn)],
        tunings=list(_tunings(tx, list(by_id))),
        worst=[each for each in worst if each.misses],
    )


def store_report(
    tx: Transaction, title: str, verdict: str, content: Content, *, flagged: bool, schedule: str | None = None
) -> Report:
    stored = CONTENT.dump_python(content, mode="json")
    return tx.row(Report, SQL.store, schedule=schedule, title=title, verdict=verdict, flagged=flagged, content=stored)


def _trends(tx: Transaction, runs: Sequence[Run], accepted: Sequence[int]) -> Iterator[Trend]:
    for run in runs:
        points = tx.rows(TrendPoint, SQL.trend, run=run.run, metric=run.metric, accepted=list(accepted))
        if len(points) > 1:
            yield Trend(f"{run.subject.partition('@')[0]}, {method_of(run)}, on {run.data}", run.metric, points)


def _scatter(tx: Transaction, run: int) -> Scatter:
    row = run_arrays(tx, run)
    pairs = zip(row.gold or (), row.scores, strict=True)
    points = [(gold, round(score, 4)) for gold, score in pairs if gold is not None and score is not None]
    if len(points) > _MOST_POINTS:
        points = [points[at * len(points) // _MOST_POINTS] for at in range(_MOST_POINTS)]
    return Scatter(run, [gold for gold, _ in points], [score for _, score in points])


def _tunings(tx: Transaction, runs: list[int]) -> Iterator[Tuning]:
    for row in tx.rows(StoredTuning, SQL.tunings, runs=runs):
        tuned = find_run(tx, row.tuned_run)
        yield Tuning(
            title=f"{tuned.subject}, {tuned.measure}, tuned on {row.dataset}",
            grid=[GridPoint(**point) for point in row.grid],
            k1=tuned.parameters["k1"],
            b=tuned.parameters["b"],
            test_data=tuned.data,
            test=diff_runs(tx, row.default_run, row.tuned_run, moved=0),
        )
