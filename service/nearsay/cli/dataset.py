"""`nearsay dataset`."""

from typing import Annotated, Any

from typer import Argument, Option

from nearsay.cli import options as o
from nearsay.cli.output import print_fields, print_json, print_list, say
from nearsay.cli.waiting import finish

app = o.group("Store scored pairs, or queries with relevant ids, to evaluate on.")


@app.command()
@o.with_groups
def add(
    name: o.Name,
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders, or - for standard input.")],
    queries: Annotated[bool, Option("--queries", help="The rows are queries and relevant ids, not pairs.")] = False,
    *,
    reading: o.PairFile,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Add a dataset. The same content is the same version; any change is a new one."""
    datasets = o.client().datasets
    job = datasets.add_files(name, *paths, queries=queries, columns=reading.column_list, options=reading.options)
    finish(job, detach, json, _added)


@app.command("list")
def list_datasets(json: o.Json = False) -> None:
    """List every version of every dataset."""
    empty = "no datasets yet; make one with `nearsay dataset add`"
    print_list(o.client().datasets.list(), "name version current kind size unscored created_at", json, empty=empty)


@app.command()
def show(name: o.Version, json: o.Json = False) -> None:
    """Describe a dataset."""
    print_fields(o.client().datasets.show(name), json)


@app.command()
def drop(name: o.Version, json: o.Json = False) -> None:
    """Delete a dataset. Its runs keep their figures and scores."""
    o.client().datasets.drop(name)
    print_json({"dropped": name}) if json else say(f"dropped dataset {name}")


def _added(result: dict[str, Any]) -> str:
    parts = [f"dataset {result['dataset']}: {result['size']:,} {result['kind']}"]
    if len(result["subsets"]) > 1:
        parts.append(f" in {len(result['subsets'])} subsets")
    if result["unscored"]:
        parts.append(f", {result['unscored']:,} of them unscored")
    return "".join(parts) + ("" if result["new"] else "; the same content as before")
