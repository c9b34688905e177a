"""`nearsay duplicates`."""

from functools import partial
from itertools import groupby
from typing import Annotated

from typer import Context, Option, Typer

from nearsay.cli import options as o
from nearsay.cli import results
from nearsay.cli.output import print_json, print_table
from nearsay.writers.output import STANDARD_OUTPUT
from nearsay.writers.table import with_metadata

app = Typer()

_COLUMNS = {"representative": str, "id": str, "score": float, "text": str}


@app.command()
@o.with_groups
def duplicates(
    context: Context,
    index: o.Index,
    threshold: Annotated[float, Option(help="The least blend score against a group's representative.")] = 0.9,
    where: o.Where = None,
    within: Annotated[str | None, Option(metavar="KEY", help="Group only texts with the same value of it.")] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="GUARD", help="Turn off one guard, such as numbers; repeat for several.")
    ] = None,
    score_only: Annotated[bool, Option("--score-only", help="Turn off every guard.")] = False,
    *,
    shared: results.Shared,
) -> None:
    """Group an index's near-duplicates."""
    request, api = results.Request(context, shared, where), o.client().duplicates
    find = partial(api.find, index, threshold=threshold, where=request.where, within=within)
    start = partial(find, score_only=score_only, ignore=ignore or ())
    if (chosen := request.choose(api, (index,), start, "index {index}: {texts:,} texts in {groups:,} groups")) is None:
        return
    members = partial(api.list, index, **chosen)
    if file := request.file:
        file.write(
            _COLUMNS, (with_metadata({name: getattr(m, name) for name in _COLUMNS}, m.metadata) for m in members())
        )
    if shared.json and shared.output != STANDARD_OUTPUT:
        groups = [
            {"representative": leader, "members": [{"id": m.id, "score": m.score, "text": m.text} for m in group]}
            for leader, group in groupby(members(), lambda member: member.representative)
        ]
        print_json(
            {"index": index if request.is_stored else api.show(index, job=chosen["job"]).index, "groups": groups}
        )
    elif not file:
        print_table(list(_COLUMNS), ((m.representative, m.id, m.score, m.text) for m in members()))
