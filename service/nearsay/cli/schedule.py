"""`nearsay schedule`."""

from typing import Annotated, Any

from typer import Option

from nearsay.cli import options as o
from nearsay.cli.evaluate import Method
from nearsay.cli.output import print_json, print_list, say
from nearsay.cli.report import verdict_line
from nearsay.cli.waiting import finish

app = o.group("Evaluate again at set times, and flag what has become worse.")


@app.command()
@o.with_groups
def add(
    name: o.Name,
    cron: Annotated[str, Option(help="Such as '30 2 * * *', or daily.")],
    time_zone: Annotated[str, Option("--time-zone", "--timezone", help="Such as Europe/Berlin.")] = "UTC",
    dataset: Annotated[str | None, Option(help="Pairs, or queries for the index.")] = None,
    space: Annotated[str | None, Option(help="The space to watch.")] = None,
    index: Annotated[str | None, Option(help="The index to watch.")] = None,
    rebuild: Annotated[bool, Option("--rebuild", help="First rebuild them, if their corpus has changed.")] = False,
    tolerance: Annotated[float, Option(help="A drop no larger than this is never flagged.")] = 0.005,
    *,
    method: Method,
    json: o.Json = False,
) -> None:
    """Add a schedule, or change the one of that name. No restart is needed."""
    from zoneinfo import ZoneInfo

    added = o.client().schedules.add(
        name, cron, time_zone=time_zone, dataset=dataset, space=space, index=index, rebuild=rebuild,
        tolerance=tolerance, **method.arguments(),
    )  # fmt: skip
    if json:
        print_json(added)
    else:
        when = f"{added.next_at.astimezone(ZoneInfo(added.time_zone)):%Y-%m-%d %H:%M} {added.time_zone}"
        say(f"schedule {name} runs next at {when}, and compares with {added.accepted or 'the next current version'}")


@app.command("list")
def list_schedules(json: o.Json = False) -> None:
    """List the schedules, each with its accepted version and its last report."""
    columns = "name cron time_zone next_at space index dataset label accepted report flagged"
    print_list(o.client().schedules.list(), columns, json, empty="no schedules yet; see `nearsay schedule add --help`")


@app.command()
def run(name: o.Name, detach: o.Detach = False, json: o.Json = False) -> None:
    """Run a schedule now, besides its set times."""
    finish(o.client().schedules.run(name), detach, json, _fired)


@app.command()
def remove(name: o.Name, json: o.Json = False) -> None:
    """Delete a schedule. Its runs and reports stay."""
    o.client().schedules.remove(name)
    print_json({"removed": name}) if json else say(f"removed schedule {name}")


def _fired(result: dict[str, Any]) -> str:
    promoted = f" Now current: {', '.join(result['promoted'])}." if result["promoted"] else ""
    return verdict_line(result["report"], result["flagged"], result["verdict"]) + promoted
