"""`client.runs`."""

import builtins
import io
from dataclasses import astuple, fields

from nearsay.algorithms.measures import MEASURES
from nearsay.errors import InputError, NotFoundError
from nearsay.evaluation.lookup import find_run, list_runs, run_scores
from nearsay.evaluation.results import Run, RunDiff, RunScore
from nearsay.limits import checked_count
from nearsay.service import Service
from nearsay.writers.delimited import write_csv


class Runs:
    def __init__(self, service: Service) -> None:
        self._service = service

    def list(self, *, limit: int = 50, before: int | None = None) -> builtins.list[Run]:
        """List runs, newest first. For the next page, give the last id of this one as `before`."""
        with self._service.db.autocommit() as tx:
            return list_runs(tx, checked_count("limit", limit), before)

    def show(self, id: int) -> Run:
        with self._service.db.autocommit() as tx:
            return find_run(tx, id)

    def scores(self, id: int) -> builtins.list[RunScore]:
        """Return the score of each pair or query, in the dataset's order."""
        with self._service.db.snapshot() as tx:
            return run_scores(tx, find_run(tx, id).run)

    def diff(self, before: int, after: int, *, moved: int = 10) -> RunDiff:
        """A paired test of the difference, and the `moved` pairs or queries that changed most."""
        from nearsay.evaluation.diff import diff_runs

        with self._service.db.snapshot() as tx:
            return diff_runs(tx, before, after, checked_count("moved", moved))

    def export(self, id: int, format: str = "csv", *, subset: str | None = None) -> str:
        """The scores as "csv", or as "semeval": a line for each pair, with its score × 5 kept within 0 to 5."""
        if format.lower() not in ("csv", "semeval"):
            raise InputError(f"{format!r} is not a format for scores; choose csv or semeval")
        run, scores = self.show(id), of_subset(id, self.scores(id), subset)
        if format.lower() == "csv":
            stream = io.StringIO()
            write_csv(stream, [field.name for field in fields(RunScore)], map(astuple, scores))
            return stream.getvalue()
        if run.kind != "pairs" or (run.measure in MEASURES and MEASURES[run.measure].unbounded):
            raise InputError(f"SemEval's format is for pairs scored from 0 to 1, and run {id}'s are not; export as csv")
        return "".join(f"{min(max(0.0, 5 * (row.score or 0)), 5):.6f}\n" for row in scores)


def of_subset(run: int, scores: list[RunScore], subset: str | None) -> list[RunScore]:
    """Keep the scores of one subset, or all of them if none is named."""
    names = dict.fromkeys(row.subset for row in scores if row.subset)
    if subset is not None and subset not in names:
        remedy = f"choose from {', '.join(names)}" if names else "leave it out, or add its dataset again"
        raise NotFoundError(f"run {run} has no subset {subset!r}; {remedy}")
    return [row for row in scores if subset in (None, row.subset)]
