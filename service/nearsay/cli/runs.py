"""`nearsay runs`."""

import sys
from contextlib import nullcontext
from operator import attrgetter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nearsay.cli import options as o
from nearsay.cli.evaluate import print_runs, print_warnings
from nearsay.cli.output import json_text, note, print_json, print_table, say, visible
from nearsay.errors import InputError
from nearsay.writers.output import replacing

app = o.group("Look at recorded evaluations.")

Id = Annotated[int, Argument(metavar="RUN")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Where to write it, or - to print it.")]


@app.command("list")
def list_runs(limit: Annotated[int, Option(help="How many of the newest.")] = 50, json: o.Json = False) -> None:
    """List runs, newest first."""
    runs = o.client().runs.list(limit=limit)
    if json:
        print_json(runs)
    elif runs:
        header = ("run", "created_at", "version", "data", "measure", "pooled Pearson", "nDCG", "accuracy", "F1")
        cells = attrgetter("run", "created_at", "subject", "data", "measure", "pearson", "ndcg", "accuracy", "f1")
        print_table(header, map(cells, runs))
    else:
        note("no runs yet; try `nearsay evaluate lee`")


@app.command()
def show(id: Id, json: o.Json = False) -> None:
    """Show a run's figures, and all that is needed to repeat it."""
    run = o.client().runs.show(id)
    if json:
        print_json(run)
        return
    print_runs([run])
    say()
    facts = {"scored": run.scored, **run.parameters, **run.provenance, "code": run.code_version, "made": run.created_at}
    print_table((), ((name.replace("_", " "), value) for name, value in facts.items()))
    print_warnings([run])


@app.command()
def diff(
    before: Annotated[int, Argument(metavar="BEFORE")],
    after: Annotated[int, Argument(metavar="AFTER")],
    moved: Annotated[int, Option(help="How many of the largest moves to show.")] = 10,
    json: o.Json = False,
) -> None:
    """Test whether two runs differ, and show the pairs or queries that moved most."""
    from nearsay.reports.tables import difference_in_words, move_table

    found = o.client().runs.diff(before, after, moved=moved)
    for warning in found.warnings:
        note(warning)
    if json:
        print_json(found)
        return
    say(f"Run {before} to run {after}: {difference_in_words(found)}")
    if table := move_table(found, longest=60):
        say()
        print_table(table.header, table.rows)


@app.command()
def export(
    id: Id,
    format: Annotated[str, Option(metavar="csv|semeval", help="semeval is score × 5, within 0 to 5.")] = "csv",
    subset: Annotated[str | None, Option(help="Only this subset, as SemEval's scorer takes them.")] = None,
    output: Output = None,
    json: o.Json = False,
) -> None:
    """Print each pair's score."""
    from nearsay.evaluation.runs import of_subset

    runs = o.client().runs
    if json:
        write(json_text(of_subset(id, runs.scores(id), subset)) + "\n", output)
    else:
        write(runs.export(id, format, subset=subset), output)


def write(text: str, path: Path | None) -> None:
    if path is None or str(path) == "-":
        # A file or a pipe gets the text as it is, but a terminal would obey its escapes.
        sys.stdout.write("\n".join(map(visible, text.splitlines())) + "\n" if sys.stdout.isatty() else text)
        return
    try:
        # A pipe or a device is written to in place.
        with replacing(path) if path.is_file() or not path.exists() else nullcontext(path) as place:
            place.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); choose another place with --output") from None
    note(f"wrote {path}")
