"""`nearsay up`, `down`, `status`, `migrate`, `worker` and `beat`."""

import time
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from nearsay.cli import options as o
from nearsay.cli.output import note, print_json, print_table, say, visible
from nearsay.errors import InputError, UnavailableError
from nearsay.forks import CAN_FORK

if TYPE_CHECKING:
    from nearsay.status import Status

app = Typer()

_START_SECONDS = 60


@app.command()
def up(json: o.Json = False) -> None:
    """Start the embedded servers and workers. Other commands do so when they need them."""
    from nearsay.status import status as look

    service = o.service()
    service.connect()
    if embedded := service.embedded:
        service.start_workers()
        deadline = time.monotonic() + _START_SECONDS
        while not _workers_report(embedded.processes(), now := look(service)):
            if time.monotonic() > deadline or now.workers_broken or "worker" not in embedded.processes():
                raise UnavailableError(f"the workers did not start; see {embedded.log('worker')}")
            time.sleep(0.1)
    status(json)


@app.command()
def down(json: o.Json = False) -> None:
    """Stop the embedded servers. Everything stored is kept, and unfinished jobs resume at the next start."""
    embedded = o.service().embedded
    if embedded is None:
        raise InputError("NEARSAY_DATABASE_URL names your own servers, which nearsay does not stop; unset it first")
    stopped = list(embedded.processes())
    embedded.stop()
    print_json({"stopped": stopped}) if json else say(f"stopped {', '.join(stopped) or 'nothing; nothing was running'}")


@app.command()
def status(
    json: o.Json = False,
    check: Annotated[bool, Option("--check", help="Exit 1 if a worker or a sync is missing, broken or late.")] = False,
    max_lag: Annotated[float, Option(min=0, metavar="SECONDS", help="The lag that --check allows.")] = 60,
) -> None:
    """Show what is running, what is waiting, and how far followed tables lag."""
    from nearsay.status import status as look

    found = look(o.service())
    print_json(found) if json else _print_status(found)
    if check and (problems := found.problems(max_lag)):
        for problem in problems:
            note(f"nearsay: {problem}")
        raise Exit(1)


def _print_status(found: "Status") -> None:
    rows: list[tuple[str, object]] = [("home", found.home)] if found.home else []
    rows += [(name, f"pid {pid}") for name, pid in found.processes.items()]
    rows += [("database", found.database or "not running; `nearsay up` starts it")]
    if found.database:
        rows += [
            ("workers alive", len(found.workers)),
            ("beats alive", len(found.beats)),
            ("jobs", "{running} running, {queued} queued".format_map(found.jobs)),
        ]
    rows += [(f"worker {name}", f"broken: {visible(fault)}") for name, fault in found.workers_broken.items()]
    for name in found.indexes_behind:
        error = found.indexes_stuck.get(name)
        rows += [(f"index {name}", f"behind its corpus; {visible(error)}" if error else "behind its corpus")]
    for name, remedy in found.indexes_to_rebuild.items():
        rows += [
            (f"index {name}", f"a rebuild would read codes, units and other languages as new indexes do: {remedy}")
        ]
    for follow in found.following:
        lag = "follows {table}: {pending:,} changes pending, lag {lag_seconds:.1f} s".format_map(follow)
        if follow["last_sync"]:
            lag += "; the last sync added {added:,}, changed {changed:,} and removed {removed:,}".format_map(
                follow["last_sync"]
            )
        rows += [(f"corpus {follow['corpus']}", f"{lag}; {visible(follow['error'])}" if follow["error"] else lag)]
    print_table((), rows)


@app.command()
def migrate(json: o.Json = False) -> None:
    """Create nearsay's schema, or bring it up to date."""
    from nearsay.store.schema import HEAD

    o.service().migrate()
    print_json({"revision": HEAD}) if json else say(f"the schema is at revision {HEAD}")


@app.command()
def worker(
    queue: Annotated[str | None, Option(metavar="short|long", help="Take steps from one queue only.")] = None,
    concurrency: Annotated[int | None, Option(min=1, help="Steps at once; by default one a core, up to 8.")] = None,
) -> None:
    """Run a Celery worker until it is stopped."""
    _refuse_windows("worker")
    from nearsay.store.broker import QUEUES
    from nearsay_workers.processes import await_broker, run_worker

    if queue not in (None, *QUEUES):
        raise InputError(f"--queue is {queue!r}; choose from {', '.join(QUEUES)}")
    # A wrong setting is reported now, rather than logged for ever.
    service = o.service()
    service.connect()
    await_broker(service.broker_url)
    run_worker([queue] if queue else QUEUES, concurrency)


@app.command()
def beat() -> None:
    """Run the clock that starts schedules and follows tables. More than one does no harm."""
    _refuse_windows("beat")
    from nearsay_workers.processes import run_beat

    o.service().connect()
    run_beat()


@app.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Serve the HTTP API and the page."""
    from nearsay.http.server import run_server

    run_server(o.service(), host, port)


def _refuse_windows(command: str) -> None:
    if not CAN_FORK:
        raise InputError(f"a {command} does not run on Windows; run it on Linux or macOS, in WSL, or with Compose")


def _workers_report(processes: dict[str, int], now: "Status") -> bool:
    """Whether both embedded workers and the beat have sent a heartbeat."""
    pids = {worker.rpartition(":")[2] for worker in (*now.workers, *now.beats)}
    return all(str(processes.get(name)) in pids for name in ("worker", "short-worker", "beat"))
