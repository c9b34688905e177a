"""What the overview and the list of reports show of evaluations."""

from collections.abc import Sequence

from nearsay.evaluation.results import Run
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)


def latest_runs(db: Database) -> list[Run]:
    """Each index's latest run of each kind, preferring its current version, and `blend`."""
    with db.snapshot() as tx:
        return tx.rows(Run, SQL.latest_runs)


def comparing(db: Database, reports: Sequence[int]) -> list[int]:
    """Return the ids of those reports that compare a run with an earlier one."""
    with db.snapshot() as tx:
        return tx.column(int, SQL.comparing, reports=list(reports))
