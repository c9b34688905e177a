"""`nearsay jobs`."""

from typing import Annotated

from typer import Argument, Option

from nearsay.cli import options as o
from nearsay.cli.output import print_fields, print_json, print_table, say
from nearsay.cli.waiting import finish, wait

app = o.group("Follow, cancel and retry jobs.")

Id = Annotated[int, Argument(metavar="ID")]


@app.command("list")
def list_jobs(
    state: Annotated[str | None, Option(metavar="queued|running|succeeded|failed|cancelled")] = None,
    limit: Annotated[int, Option(min=1, help="How many of the newest.")] = 50,
    json: o.Json = False,
) -> None:
    """List jobs, newest first."""
    jobs = o.client().jobs.list(state=state, limit=limit)
    if json:
        print_json(jobs)
        return
    rows = (
        (job.id, job.kind, job.arguments.get("name"), job.state, job.created_at, job.error or job.note or job.step)
        for job in jobs
    )
    print_table(("id", "kind", "name", "state", "created_at", "detail"), rows)


@app.command()
def show(id: Id, json: o.Json = False) -> None:
    """Describe a job."""
    print_fields(o.client().jobs.get(id).status(), json)


@app.command("wait")
def wait_for(
    id: Id,
    timeout: Annotated[float | None, Option(help="Give up after so many seconds.")] = None,
    json: o.Json = False,
) -> None:
    """Wait for a job. The exit status is 0 only if it succeeds."""
    job = o.client().jobs.get(id)
    wait(job, timeout)
    print_fields(job.status(), json)


@app.command()
def cancel(id: Id, json: o.Json = False) -> None:
    """Stop a job and delete what it had half made."""
    status = o.client().jobs.get(id).cancel()
    print_json(status) if json else say(f"job {id} is cancelled")


@app.command()
def retry(id: Id, detach: o.Detach = False, json: o.Json = False) -> None:
    """Run a failed or cancelled job again."""
    finish(o.client().jobs.get(id).retry(), detach, json, lambda _: f"job {id} succeeded")
