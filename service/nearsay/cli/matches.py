"""`nearsay match`."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from nearsay.cli import options as o
from nearsay.cli import results
from nearsay.cli.output import clipped, print_json_list, print_table
from nearsay.cli.query import Explain, print_explanation
from nearsay.errors import InputError
from nearsay.writers.output import STANDARD_OUTPUT
from nearsay.writers.table import Row, with_metadata

if TYPE_CHECKING:
    from nearsay.matches.api import Match

app = Typer()


@app.command()
@o.with_groups
def match(
    context: Context,
    left: Annotated[str, Argument(metavar="LEFT", help="The corpus whose texts are looked up.")],
    right: Annotated[str, Argument(metavar="RIGHT", help="The corpus in which they are looked up.")],
    k: Annotated[int, Option("-k", help="How many matches for each text.")] = 1,
    one_to_one: Annotated[bool, Option("--one-to-one", help="Use each text of RIGHT at most once.")] = False,
    min_score: Annotated[float | None, Option(help="A text whose best score is less has no match.")] = None,
    within: Annotated[str | None, Option(metavar="KEY", help="Match only texts that agree on this metadata.")] = None,
    explain: Explain = False,
    where: o.Where = None,
    *,
    shared: results.Shared,
) -> None:
    """Find each text's counterpart in another corpus: products, names, addresses."""
    request, api = results.Request(context, shared, where, also_reading=["explain"]), o.client().matches
    find = partial(api.find, left, right, k=k, one_to_one=one_to_one, min_score=min_score, within=within)
    start = partial(find, explain=explain, where=request.where)
    summary = "{matched:,} of {texts:,} texts of {left} have a match in {right}"
    if (chosen := request.choose(api, (left, right), start, summary)) is None:
        return
    found_with, matches = api.show(left, right, job=chosen["job"]).options, partial(api.list, left, right, **chosen)
    if explain and not found_with["explain"]:
        raise InputError("the stored matches have no explanations; leave out --stored")
    if request.file:
        columns = {"id": str, "text": str, "match_id": str, "match_text": str, "score": float, "margin": float}
        columns |= ({"rank": int} if found_with["k"] > 1 else {}) | ({"explanation": str} if explain else {})
        request.file.write(columns, (_match_row(found, columns) for found in matches()))
    if shared.json and shared.output != STANDARD_OUTPUT:
        print_json_list(matches())
    elif not request.file:
        _print_matches(matches(), explain)


def _match_row(found: "Match", columns: Iterable[str]) -> Row:
    row = {name: getattr(found, name) for name in columns}
    if row.get("explanation"):
        row["explanation"] = [*map(vars, row["explanation"])]
    if not found.metadata and not found.match_metadata:
        return row
    theirs = {f"match_{key}": value for key, value in (found.match_metadata or {}).items()}
    return with_metadata(with_metadata(row, found.metadata), theirs, "match_")


def _print_matches(matches: Iterable["Match"], explain: bool) -> None:
    header = ("score", "margin", "id", "text", "match_id", "match_text")

    def cells(m: "Match") -> tuple[object, ...]:
        return m.score, m.margin, m.id, clipped(m.text), m.match_id, m.match_text and clipped(m.match_text)

    if not explain:
        print_table(header, map(cells, matches))
        return
    for found in matches:
        print_table((), [cells(found)])
        print_explanation(found.explanation or [], {"a": "left"})
