"""`nearsay evaluate` and `nearsay tune`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from nearsay.cli import options as o
from nearsay.cli.output import note, print_json, print_table, say
from nearsay.cli.waiting import finish, wait

if TYPE_CHECKING:
    from nearsay.evaluation.results import Run

app = Typer()


def _option(name: str, help: str, metavar: str | None = None) -> Any:
    return Option(name, help=help, metavar=metavar, rich_help_panel="Search quality")


Label = Annotated[str | None, _option("--label", "Texts with the same value of this metadata key are relevant.", "KEY")]


@dataclass(frozen=True)
class Method:
    """The options that say how to evaluate, now or on a schedule."""

    measures: Annotated[
        list[str] | None, Option("--measure", help="By default blend, or the index's own; repeat for several.")
    ] = None
    stats: o.Stats = None
    k1: o.K1 = 1.2
    b: o.B = 0.75
    label: Label = None
    k: Annotated[int, _option("-k", "How many hits to judge.")] = 10
    sample: Annotated[int, _option("--sample", "With no dataset, how many texts to use as queries.")] = 500
    classify: Annotated[bool, _option("--classify", "Measure `classify` with --label, instead of search.")] = False
    min_confidence: Annotated[float | None, _option("--min-confidence", "With --classify, refuse below this.")] = None
    match: Annotated[
        list[str] | None, Option(metavar="CORPUS", help="Measure `match` on judged pairs; repeat for the right corpus.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        return vars(self) | {"measures": self.measures or None, "match": self.match or ()}


@app.command()
@o.with_groups
def evaluate(
    dataset: Annotated[str | None, Argument(metavar="[DATASET]", help="lee is built in.")] = None,
    space: Annotated[list[str] | None, Option(help="By default, the built-in space; repeat for several.")] = None,
    index: Annotated[list[str] | None, Option(help="Evaluate an index; repeat for several.")] = None,
    *,
    method: Method,
    include_learned: Annotated[
        bool, _option("--include-learned", "Also ask texts whose labels a space learned.")
    ] = False,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Measure agreement with people's scores, search quality, classifying or matching, and record it as runs."""
    client = o.client()
    asked: dict[str, Any] = method.arguments() | {"spaces": space or (), "indexes": index or ()}
    job = client.evaluate(dataset, include_learned=include_learned, **asked)
    if detach:
        finish(job, detach, json, str)
        return
    runs = [client.runs.show(run) for run in wait(job)["runs"]]
    print_json(runs) if json else print_runs(runs)
    print_warnings(runs)


@app.command()
def tune(
    dataset: Annotated[str, Argument(metavar="DATASET", help="The dataset that chooses the values.")],
    test: Annotated[str, Option(metavar="DATASET", help="Another, to report on.")],
    space: Annotated[str | None, Option(help="By default, the built-in space.")] = None,
    index: Annotated[str | None, Option(help="The index to search, for datasets of queries.")] = None,
    measure: Annotated[str | None, Option(help="By default sts for pairs, and sts-query for queries.")] = None,
    stats: o.Stats = None,
    k1: Annotated[list[float] | None, Option("--k1", help="A value to try; repeat for several.")] = None,
    b: Annotated[list[float] | None, Option("--b", help="A value to try; repeat for several.")] = None,
    label: Label = None,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Sweep k1 and b on one dataset, and report on another."""
    job = o.client().tune(
        dataset, test=test, space=space, index=index, measure=measure, stats=stats, k1=k1, b=b, label=label
    )
    finish(job, detach, json, _tuned)


def print_runs(runs: Sequence["Run"]) -> None:
    """Print the tables of some runs, which must all be of one kind."""
    from nearsay.reports.tables import confusion_table, name_of, run_table, subset_table, threshold_table

    for number, table in enumerate(filter(None, (run_table(runs), subset_table(runs)))):
        if number:
            say()
        print_table(table.header, table.rows)
    for run in (run for run in runs if run.classification or run.matching):
        if len(runs) > 1:
            say()
            say(name_of(run))
        for table in filter(None, (threshold_table(run), confusion_table(run))):
            say()
            print_table(table.header, table.rows)


def print_warnings(runs: Sequence["Run"]) -> None:
    skips = (f"{run.data}: skipped {run.skipped:,} that cannot be scored" for run in runs if run.skipped)
    for warning in dict.fromkeys([*skips, *(warning for run in runs for warning in run.warnings)]):
        note(warning)


def _tuned(result: dict[str, Any]) -> str:
    from nearsay.evaluation.results import GridPoint, RunDiff
    from nearsay.reports.tables import METRICS, difference_in_words, grid_table

    test, run = RunDiff(**result["test"]), o.client().runs.show(result["runs"][1])
    say(f"{METRICS[test.metric]} of {run.measure} on {result['dataset']}")
    table = grid_table([GridPoint(**point) for point in result["grid"]])
    print_table(table.header, table.rows)
    say()
    say(f"On {run.dataset}, defaults (run {test.runs[0]}) to tuned (run {run.run}): {difference_in_words(test)}")
    return f"To search or evaluate with these: --measure {run.measure} --k1 {result['k1']:g} --b {result['b']:g}"
