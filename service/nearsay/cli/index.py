"""`nearsay index`."""

from typing import Annotated, Any

from typer import Option

from nearsay.cli import fitting
from nearsay.cli import options as o
from nearsay.cli.coverage import words_known
from nearsay.cli.versions import add_version_commands
from nearsay.cli.waiting import finish

app = o.group("Make corpora searchable.")


@app.command()
@o.with_groups
def build(
    name: o.Name,
    corpus: Annotated[str | None, Option(help="Leave out to rebuild an index from its own sources.")] = None,
    space: Annotated[
        str | None, Option(help="default, multilingual or your own. With --fit, a new name is given to the fit.")
    ] = None,
    passages: Annotated[
        bool | None,
        Option(help="Find long texts by their best passage. A rebuild keeps the setting.", show_default=False),
    ] = None,
    title: Annotated[
        str | None,
        Option(metavar="KEY", help="The metadata key of a title, which counts for more. Implies --passages."),
    ] = None,
    fit: fitting.Fit = False,
    *,
    fit_options: fitting.Options,
    seed: fitting.Seed = None,
    messages: Annotated[
        bool | None,
        Option(help="Search e-mails without signatures and quotes, as classify reads them; or always read them whole."),
    ] = None,
    promote: Annotated[bool, Option(help="Whether the new version becomes current.")] = True,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Build a new version of an index. The current one answers meanwhile."""
    job = o.client().indexes.build(
        name, corpus=corpus, space=space, promote=promote, fit=fit, seed=seed, passages=passages, title=title,
        messages=messages, **fit_options.arguments(),
    )  # fmt: skip
    finish(job, detach, json, fitting.with_fit(built))


@app.command()
def refresh(name: o.Version, detach: o.Detach = False, json: o.Json = False) -> None:
    """Apply the corpus's changes. Each change to a corpus starts this by itself."""
    summary = "index {index}: {encoded:,} encoded, {removed:,} removed; now {texts:,} texts at revision {revision}"
    finish(o.client().indexes.refresh(name), detach, json, summary.format_map)


def built(result: dict[str, Any]) -> str:
    known = words_known(result["coverage"], result.get("composed"), "their words")
    return f"index {result['index']}: {result['texts']:,} texts in space {result['space']}, which {known}"


add_version_commands(app, "index", lambda: o.client().indexes, "name version current state corpus space texts behind")
