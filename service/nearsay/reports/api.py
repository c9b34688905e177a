"""`client.reports`."""

import builtins
import json
from collections.abc import Sequence
from dataclasses import asdict

from nearsay.errors import InputError, NotFoundError
from nearsay.evaluation.lookup import find_run
from nearsay.limits import checked_count, checked_text
from nearsay.reports.content import CONTENT, Report
from nearsay.service import Service
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_MOST_RUNS = 100
_TITLE_CHARACTERS = 200
_NOT_COMPARED = (
    "No earlier version has been evaluated this way, so this report cannot say whether quality has changed. "
    "Evaluate again after the next change, and that report will."
)


class Reports:
    def __init__(self, service: Service) -> None:
        self._service = service

    def create(self, runs: Sequence[int], *, title: str | None = None) -> Report:
        """Store a report on these runs. Each is compared with the last earlier version evaluated in the same way."""
        from nearsay.reports import compose
        from nearsay.reports.changes import changes_of

        if not 1 <= len(runs) <= _MOST_RUNS:
            raise InputError(f"a report takes 1 to {_MOST_RUNS} runs, not {len(runs)}; `nearsay runs list` shows them")
        with self._service.db.transaction() as tx:
            found = [find_run(tx, run) for run in dict.fromkeys(runs)]
            changes = changes_of(tx, found)
            notes = [] if changes else [_NOT_COMPARED]
            data = builtins.list(dict.fromkeys(run.data for run in found))
            usual = f"Evaluation on {', '.join(data) if len(data) <= 3 else f'{len(data)} datasets'}"
            return compose.store_report(
                tx,
                checked_text(title, _TITLE_CHARACTERS) if title else usual,
                compose.verdict_on(changes, found),
                compose.content_of(tx, found, changes, notes),
                flagged=any(change.flagged for change in changes),
            )

    def latest(self) -> Report | None:
        """Report on the runs made since the last report. If there are none, return the last report, or None."""
        with self._service.db.autocommit() as tx:
            runs = tx.column(int, SQL.unreported, limit=_MOST_RUNS)
        return self.create(runs) if runs else next(iter(self.list(limit=1)), None)

    def list(self, *, limit: int = 50, before: int | None = None, schedule: str | None = None) -> builtins.list[Report]:
        """List reports, newest first. For the next page, give the last id of this one as `before`."""
        with self._service.db.autocommit() as tx:
            return tx.rows(Report, SQL.list, limit=checked_count("limit", limit), before=before, schedule=schedule)

    def show(self, id: int) -> Report:
        with self._service.db.autocommit() as tx:
            if report := tx.first(Report, SQL.show, report=id):
                return report
        raise NotFoundError(f"there is no report {id}; `nearsay report --list` shows them")

    def render(self, id: int, format: str = "html") -> str:
        """Render a report as "markdown", "json" or "html", which is one file with no script and no outside asset."""
        if (format := format.lower()) not in ("html", "markdown", "json"):
            raise InputError(f"{format!r} is not a format for reports; choose from html, markdown, json")
        return rendered(self._service.db, self.show(id), format)


def rendered(db: Database, report: Report, format: str, back: str | None = None) -> str:
    """`back` is the address of a link that leads back from the page."""
    with db.autocommit() as tx:
        content = CONTENT.validate_python(tx.value(dict[str, object], SQL.content, report=report.id))
    if format == "json":
        summary = {**asdict(report), "created_at": report.created_at.isoformat()}
        return json.dumps({**summary, **CONTENT.dump_python(content, mode="json")}) + "\n"
    from nearsay.reports import pages

    return pages.render(report, content, format, back)
