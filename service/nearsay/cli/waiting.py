"""Waiting for a job with a progress bar."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import typer

from nearsay.cli.output import note, print_json, say, visible

if TYPE_CHECKING:
    from nearsay.jobs.job import Job, JobStatus


def finish(job: "Job", detach: bool, as_json: bool, summary: Callable[[dict[str, Any]], str]) -> None:
    """Wait for a job and print its warnings and summary or, with `detach`, print only its id."""
    if detach:
        print_json({"job": job.id} if as_json else job.id)
        return
    result = wait(job)
    warnings = result.get("warnings", [])
    for warning in warnings:
        note(f"skipped {warning}" if "skipped" in result else warning)
    if (unnamed := result.get("skipped", 0) - len(warnings)) > 0:
        note(f"skipped {unnamed:,} more")
    if as_json:
        print_json({"job": job.id, **result})
    else:
        say(summary(result))


def wait(job: "Job", timeout: float | None = None) -> dict[str, Any]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    label = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    told: set[str] = set()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(f"job {job.id}", total=1)

        def show(status: "JobStatus") -> None:
            doing = "queued" if status.state == "queued" else status.step
            # At 1 the bar would count as finished, and its clock would stop.
            done = min(status.progress, 0.99)
            progress.update(bar, description=visible(f"job {status.id} {status.kind}: {doing}"), completed=done)
            if status.note and status.note not in told:
                told.add(status.note)
                note(f"job {status.id} will try again: {status.note}")

        try:
            return job.wait(timeout, on_progress=show)
        except KeyboardInterrupt:
            note(f"job {job.id} goes on; `nearsay jobs wait {job.id}` follows it, and `jobs cancel` stops it")
            raise typer.Exit(130) from None
