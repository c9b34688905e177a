"""`nearsay verdicts`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nearsay.cli import options as o
from nearsay.cli.output import note, print_json, print_list, say
from nearsay.errors import InputError, NotFoundError
from nearsay.readers.rows import FileOptions

if TYPE_CHECKING:
    from nearsay.verdicts.sheets import Sheet

app = o.group("Say which records are the same thing, and which are not. `match` and `duplicates` obey.")

Left = Annotated[str, Argument(metavar="LEFT", help="The corpus of each id.")]
Right = Annotated[str | None, Argument(metavar="[RIGHT]", help="The corpus of each match_id, if it is another.")]
File = Annotated[
    str | None, Option("--file", metavar="FILE", help="A table with id, match_id and same; - is standard input.")
]


@app.command()
def add(
    left: Left,
    right: Right = None,
    file: File = None,
    pair: Annotated[tuple[str, str, str] | None, Option(metavar="ID MATCH_ID yes|no", help="One verdict.")] = None,
    by: Annotated[str | None, Option(metavar="NAME", help="Who gave them; by default, you.")] = None,
    format: o.Format = None,
    encoding: o.Encoding = None,
    delimiter: o.Delimiter = None,
    sheet: o.Sheet = None,
    json: o.Json = False,
) -> None:
    """Add verdicts, such as a sheet from `match --ask` with its column `same` filled in."""
    options = FileOptions(format, encoding, delimiter, sheet=sheet)
    done = o.client().verdicts.add(left, right, verdicts=_sheet(file, pair), by=by, options=options)
    for warning in done.warnings:
        note(f"skipped {warning}")
    summary = "verdicts: {added:,} added, {unchanged:,} unchanged, {blank:,} blank, {skipped:,} skipped"
    print_json(done) if json else say(summary.format_map(vars(done)))


@app.command("list")
def list_verdicts(left: Left, right: Right = None, json: o.Json = False) -> None:
    """List the verdicts, oldest first. `changed` marks those whose records have been edited since."""
    columns = "id match_id same changed given_by given_at text match_text"
    print_list(o.client().verdicts.list(left, right), columns, json, empty="no verdicts yet; try `match --ask 10`")


@app.command()
def export(left: Left, right: Right = None, output: o.OutputFile = "-") -> None:
    """Write the verdicts as a file that `verdicts add` reads back."""
    note(f"wrote {o.client().verdicts.export(left, right, path=output or '-'):,} verdicts")


@app.command()
def withdraw(
    left: Left,
    right: Right = None,
    file: File = None,
    pair: Annotated[tuple[str, str] | None, Option(metavar="ID MATCH_ID", help="One pair.")] = None,
    format: o.Format = None,
    encoding: o.Encoding = None,
    delimiter: o.Delimiter = None,
    sheet: o.Sheet = None,
    json: o.Json = False,
) -> None:
    """Delete the verdicts on some pairs."""
    options = FileOptions(format, encoding, delimiter, sheet=sheet)
    if not (count := o.client().verdicts.withdraw(left, right, pairs=_sheet(file, pair), options=options)):
        raise NotFoundError("none of those pairs has a verdict; `nearsay verdicts list` shows the ones that do")
    print_json({"withdrawn": count}) if json else say(f"verdicts: {count:,} withdrawn")


def _sheet(file: str | None, pair: tuple[str, ...] | None) -> "Sheet":
    if (file is None) == (pair is None):
        raise InputError("give the pairs either with --file or with --pair")
    return [pair] if file is None else file
