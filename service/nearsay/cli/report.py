"""`nearsay report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from nearsay.cli import options as o
from nearsay.cli.output import note, print_list, say
from nearsay.cli.runs import Output, write
from nearsay.cli.waiting import wait
from nearsay.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from nearsay.reports.content import Report

app = Typer()

FILE = "nearsay-report.html"
# The exit status of --check. Status 1 means an error and 2 a wrong option, which say nothing about quality.
_FLAGGED = 3
_SPELLINGS = {"md": "markdown", "markdown": "markdown", "json": "json"}


@app.command()
def report(
    id: Annotated[int | None, Argument(metavar="[REPORT]", help="A stored report.")] = None,
    run: Annotated[list[int] | None, Option(help="Report on this run; repeat for several.")] = None,
    schedule: Annotated[str | None, Option(help="This schedule's latest report.")] = None,
    format: Annotated[str | None, Option(metavar="html|markdown|json", help="By default, by the file's name.")] = None,
    output: Output = None,
    check: Annotated[bool, Option("--check", help=f"Exit with status {_FLAGGED} if a drop is flagged.")] = False,
    listing: Annotated[bool, Option("--list", help="List the stored reports instead.")] = False,
    json: o.Json = False,
) -> None:
    """Write a report on the newest runs. HTML goes to nearsay-report.html, unless told otherwise."""
    client = o.client()
    if listing:
        reports = client.reports.list(schedule=schedule)
        print_list(reports, "id created_at flagged title verdict", json, empty="no reports yet; try `nearsay report`")
        return
    named = sum(choice is not None for choice in (id, run or None, schedule))
    if named > 1:
        raise InputError("give only one of a report's id, --run and --schedule")
    chosen = _chosen(id, run, schedule)
    asked = "json" if json else format
    if asked is None:
        form = _SPELLINGS.get(output.suffix[1:].lower(), "html") if output else "html"
    else:
        form = _SPELLINGS.get(asked.lower(), asked.lower())
    if output is None and form == "html":
        output = Path(FILE) if asked or not check else None
    if output or asked:
        write(client.reports.render(chosen.id, form), output)
    printed = str(output) == "-" or (asked and not output)
    (note if printed else say)(verdict_line(chosen.id, chosen.flagged, chosen.verdict))
    if check:
        # A later report on something else must not hide a schedule's flag.
        others = [] if named else [each for each in client.schedules.list() if each.flagged]
        for other in others:
            if other.report != chosen.id:
                note(f"schedule {other.name} is flagged; see `nearsay report {other.report}`")
        if chosen.flagged or others:
            raise Exit(_FLAGGED)


def verdict_line(report: int, flagged: bool, verdict: str) -> str:
    """The line leads with the same plain sentence as the report does."""
    from nearsay.reports.overview import summaries
    from nearsay.reports.tables import lead

    said = f"{lead(summaries(o.service().db, [report])[report])} {verdict}".lstrip()
    return f"report {report}, {'FLAGGED' if flagged else 'nothing flagged'}: {said}"


def _chosen(id: int | None, runs: list[int] | None, schedule: str | None) -> "Report":
    client = o.client()
    if id is not None:
        return client.reports.show(id)
    if runs:
        return client.reports.create(runs)
    if schedule is not None:
        for latest in client.reports.list(limit=1, schedule=schedule):
            return latest
        raise NotFoundError(f"no schedule named {schedule!r} has a report yet; `nearsay schedule run` makes one now")
    if found := client.reports.latest():
        return found
    note("nothing has been evaluated yet, so this evaluates the default space on the built-in dataset, lee")
    return client.reports.create(wait(client.evaluate("lee"))["runs"])
