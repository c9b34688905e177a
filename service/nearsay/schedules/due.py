"""Turning the schedules that are due into jobs, which the beat does."""

from dataclasses import dataclass
from datetime import datetime

from nearsay.schedules.cron import next_firing
from nearsay.store.database import Database
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class DueSchedule:
    id: int
    cron: str
    time_zone: str
    next_at: datetime
    now: datetime


def fire_due(db: Database) -> None:
    """Submit a job for each due schedule. Its next time is counted from now, so an outage leads to only one job."""
    with db.autocommit() as tx:
        for due in tx.rows(DueSchedule, SQL.due):
            tx.run(SQL.claim, id=due.id, due=due.next_at, following=next_firing(due.cron, due.time_zone, due.now))
