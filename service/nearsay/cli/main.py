"""The `nearsay` command: its parts, and how errors end it."""

import gc
import logging
import os
import sys
from typing import Annotated

import typer

from nearsay.cli import (
    classify,
    corpus,
    dataset,
    demo,
    duplicates,
    evaluate,
    index,
    jobs,
    labels,
    matches,
    query,
    report,
    runs,
    schedule,
    servers,
    space,
    sql,
    topics,
    verdicts,
)
from nearsay.cli.output import note, say
from nearsay.errors import NearsayError

app = typer.Typer(
    help="Find similar short texts inside Postgres. Start with `nearsay demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(demo.app)
app.add_typer(query.app)
app.add_typer(classify.app)
app.add_typer(labels.app, name="labels")
app.add_typer(duplicates.app)
app.add_typer(matches.app)
app.add_typer(verdicts.app, name="verdicts")
app.add_typer(topics.app)
app.add_typer(corpus.app, name="corpus")
app.add_typer(space.app, name="space")
app.add_typer(index.app, name="index")
app.add_typer(dataset.app, name="dataset")
app.add_typer(evaluate.app)
app.add_typer(runs.app, name="runs")
app.add_typer(report.app)
app.add_typer(schedule.app, name="schedule")
app.add_typer(jobs.app, name="jobs")
app.add_typer(sql.app)
app.add_typer(servers.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"nearsay {version('nearsay')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def main() -> None:
    log = logging.getLogger("nearsay")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = app(prog_name="nearsay", standalone_mode=False)
        sys.stdout.flush()
    except (NearsayError, TimeoutError) as error:
        note(f"nearsay: {error}")
        status = 1
    except typer.TyperException as error:
        # With no arguments the help has been printed, and there is nothing to add.
        if message := error.format_message():
            note(f"nearsay: {message.rstrip('.')}; see --help")
        status = 2
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    except BrokenPipeError:
        # Python would otherwise complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    # Freezing spares Python a last garbage collection of every imported object as it exits.
    gc.freeze()
    sys.exit(status or 0)
