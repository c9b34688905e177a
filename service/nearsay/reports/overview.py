"""What the overview and the list of reports show of evaluations."""

from collections.abc import Sequence

from nearsay.evaluation.results import Run
from nearsay.reports.content import CONTENT, Content, Report
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)


def latest_runs(db: Database) -> list[Run]:
    """Each index's latest run of each kind, preferring its current version, and `blend`."""
    with db.snapshot() as tx:
        return tx.rows(Run, SQL.latest_runs)


def summaries(db: Database, reports: Sequence[int]) -> dict[int, Content]:
    """Return each report's runs, changes and notes, without its plots and pairs."""
    with db.snapshot() as tx:
        stored = tx.mapping(int, dict[str, object], SQL.summaries, reports=list(reports))
    return {report: CONTENT.validate_python(content) for report, content in stored.items()}


def standing_flags(db: Database) -> list[Report]:
    """Return the flagged reports among the latest one and each schedule's latest, as `report --check` does."""
    with db.snapshot() as tx:
        return tx.rows(Report, SQL.standing_flags)
