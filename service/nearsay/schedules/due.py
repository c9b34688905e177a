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
    """The next time is counted from the database's now, so all the times missed in an outage make one firing."""
    with db.autocommit() as tx:
        for due in tx.rows(DueSchedule, SQL.due):
            tx.run(SQL.claim, id=due.id, due=due.next_at, following=next_firing(due.cron, due.time_zone, due.now))
