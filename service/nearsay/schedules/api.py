"""`client.schedules`."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import cast

from nearsay.errors import InputError
from nearsay.evaluation import evaluate
from nearsay.jobs import dispatch, kinds
from nearsay.jobs.job import Job
from nearsay.jobs.submit import submit
from nearsay.names import checked_name
from nearsay.reports.changes import TOLERANCE
from nearsay.schedules.cron import first_firing, zone_name
from nearsay.schedules.state import find_schedule
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES, SPACES

SQL = Statements(__file__)


@dataclass(frozen=True)
class ScheduleInfo:
    """`accepted` is the version that others are compared with. `report` and `flagged` are from the last run."""

    name: str
    cron: str
    time_zone: str
    next_at: datetime
    space: str | None
    index: str | None
    dataset: str | None
    label: str | None
    measures: list[str]
    rebuild: bool
    tolerance: float
    accepted: str | None
    report: int | None
    flagged: bool


class Schedules:
    def __init__(self, service: Service) -> None:
        self._service = service

    def add(
        self,
        name: str,
        cron: str,
        *,
        time_zone: str = "UTC",
        dataset: str | None = None,
        space: str | None = None,
        index: str | None = None,
        rebuild: bool = False,
        tolerance: float = TOLERANCE,
        measures: Sequence[str] | None = None,
        stats: str | None = None,
        k1: float = 1.2,
        b: float = 0.75,
        label: str | None = None,
        k: int = 10,
        sample: int = 500,
        classify: bool = False,
        min_confidence: float | None = None,
        match: Sequence[str] = (),
    ) -> ScheduleInfo:
        """Add a schedule, or change the one of that name. The version that is current now counts as accepted.

        With `rebuild`, each scheduled run first rebuilds the space and the index if their corpus has changed; an
        index's fitted space need not be named. With `match`, it runs the latest match again instead. A significant drop
        of more than `tolerance` is flagged. The other arguments are those of `evaluate`.
        """
        checked_name(name)
        time_zone = zone_name(time_zone)
        if not 0 <= tolerance <= 1:
            raise InputError(f"tolerance is {tolerance}; give a number from 0 to 1")
        if "@" in f"{space}{index}":
            raise InputError("a schedule follows a name from version to version; leave out the @ and the number")
        given: dict[str, object] = {"stats": stats, "k1": k1, "b": b, "label": label, "k": k, "sample": sample}
        given |= {"classify": classify, "min_confidence": min_confidence, "match": match}
        given |= {} if measures is None else {"measures": measures}
        method = cast(evaluate.Arguments, kinds.parsed("evaluate", {"dataset": dataset, **given}))
        db = self._service.db
        with db.transaction() as tx:
            if space is not None and index is not None:
                _check_together(tx, space, index, rebuild)
            elif index is None:
                space = "default" if space is None else space
            by_index = index is not None and (space is None or method.searches(tx))
            versions, subject = (INDEXES, str(index)) if by_index else (SPACES, str(space))
            evaluation = method.model_copy(update={"indexes" if by_index else "spaces": [subject]})
            evaluation.check(tx)
            evaluation.check_versions(db, tx)
            tx.run(SQL.forget_other_subject, name=name, judged=versions.noun, subject=subject)
            tx.run(
                SQL.put.format(noun=versions.noun),
                name=name,
                cron=" ".join(cron.split()),
                time_zone=time_zone,
                next_at=first_firing(cron, time_zone, tx.value(datetime, "SELECT now()")),
                space=space,
                index=index,
                rebuild=rebuild,
                tolerance=tolerance,
                method=method.model_dump(exclude={"spaces", "indexes", "include_learned"})
                | {"measures": evaluation.chosen_measures(db, tx)},
                version=versions.find(tx, subject),
            )
            added = tx.rows(ScheduleInfo, SQL.describe, name=name)[0]
        self._service.start_workers()
        return added

    def list(self) -> builtins.list[ScheduleInfo]:
        with self._service.db.snapshot() as tx:
            return tx.rows(ScheduleInfo, SQL.describe, name=None)

    def run(self, name: str) -> Job:
        """Run the schedule now, in addition to its set times. The result has "report", "verdict" and "flagged"."""
        return submit(self._service, "schedule.run", {"name": name})

    def remove(self, name: str) -> None:
        """Delete the schedule, and cancel its job if one is under way. Its evaluations and reports stay."""
        with self._service.db.transaction() as tx:
            find_schedule(tx, name)
            tx.run(SQL.remove, name=name)
        dispatch.clear_stopped(self._service.db)


def _check_together(tx: Transaction, space: str, index: str, rebuild: bool) -> None:
    SPACES.find(tx, space)
    if (built_on := tx.value(str, SQL.space_of_index, index=INDEXES.find(tx, index))) != space:
        raise InputError(f"index {index!r} is built on space {built_on!r}, not {space!r}; name that one, or no space")
    if not rebuild:
        raise InputError("a space and an index go together only to be rebuilt; add --rebuild, or name one of them")
