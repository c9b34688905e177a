"""`nearsay corpus`."""

from typing import Annotated, Any

from typer import Argument, Option

from nearsay.cli import options as o
from nearsay.cli.output import print_fields, print_json, print_list, say
from nearsay.cli.waiting import finish
from nearsay.errors import InputError

app = o.group("Store texts.")


@app.command()
@o.with_groups
def add(
    name: o.Name,
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE]...", help="Files, folders, or - for standard input.")
    ] = None,
    from_url: Annotated[str | None, Option(metavar="URL", help="Read from this other database instead.")] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="The SELECT to run there.")] = None,
    *,
    reading: o.TextFile,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Add texts, or change them by id. Other columns become metadata."""
    corpora, texts, id_column = o.client().corpora, reading.text_column or (), reading.id_column
    if files and from_url is None and query is None:
        job = corpora.add_files(name, *files, text_column=texts, id_column=id_column, options=reading.options)
    elif from_url and query and not files:
        job = corpora.add_query(name, from_url, query, text_column=texts, id_column=id_column)
    else:
        raise InputError("give either files to read, or both --from-url and --query")
    finish(job, detach, json, changes)


@app.command()
def follow(
    name: o.Name,
    table: Annotated[str, Option(help="A table of nearsay's database, such as public.tickets.")],
    text_column: Annotated[list[str] | None, Option(help="By default, text; repeat to join several.")] = None,
    id_column: Annotated[str | None, Option(help="By default, the primary key.")] = None,
    metadata_column: Annotated[list[str] | None, Option(help="A column to filter by; repeat for several.")] = None,
    replace: Annotated[bool, Option("--replace", help="Let the rows replace the texts it has now.")] = False,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Keep a corpus and its indexes in step with a table."""
    job = o.client().corpora.follow(
        name,
        table,
        text_column=text_column or (),
        id_column=id_column,
        metadata_column=metadata_column or (),
        replace=replace,
    )
    finish(job, detach, json, changes)


@app.command()
def unfollow(name: o.Name, json: o.Json = False) -> None:
    """Remove the triggers from a followed table. The corpus keeps its texts."""
    o.client().corpora.unfollow(name)
    print_json({"unfollowed": name}) if json else say(f"corpus {name} no longer follows a table")


@app.command()
def remove(
    name: o.Name,
    ids: Annotated[list[str], Argument(metavar="ID...")],
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Remove texts from a corpus and its indexes."""
    finish(o.client().corpora.remove(name, ids), detach, json, lambda result: changes(result, "removed missing"))


@app.command()
def export(
    name: o.Name,
    file: Annotated[str | None, Argument(metavar="[FILE]", help="By default, JSON Lines on standard output.")] = None,
    output: o.OutputFile = None,
    json: o.Json = False,
) -> None:
    """Write a corpus as a file that `corpus add` reads back."""
    if file is not None and output is not None:
        raise InputError("give either FILE or --output")
    path = file or output or "-"
    texts = o.client().corpora.export(name, path)
    if path != "-":
        result = {"name": name, "texts": texts, "file": path}
        print_json(result) if json else say(f"corpus {name}: {texts:,} texts written to {path}")


@app.command("list")
def list_corpora(json: o.Json = False) -> None:
    """List the corpora."""
    empty = "no corpora yet; make one with `nearsay corpus add`"
    print_list(o.client().corpora.list(), "name texts revision changed_at indexes", json, empty=empty)


@app.command()
def show(name: o.Name, json: o.Json = False) -> None:
    """Describe a corpus."""
    print_fields(o.client().corpora.show(name), json)


@app.command()
def drop(name: o.Name, json: o.Json = False) -> None:
    """Delete a corpus that no index uses."""
    o.client().corpora.drop(name)
    print_json({"dropped": name}) if json else say(f"dropped corpus {name}")


def changes(result: dict[str, Any], counts: str = "added changed unchanged skipped") -> str:
    counted = ", ".join(f"{result[count]:,} {count}" for count in counts.split())
    return f"corpus {result['name']}: {counted}; now {result['texts']:,} texts at revision {result['revision']}"
