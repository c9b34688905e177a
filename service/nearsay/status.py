"""What is running and what is waiting. Asking starts nothing."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from nearsay.analysis.analyser import LATEST
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class Status:
    """`processes` and `home` are those of the embedded servers. `workers` are those that can run steps, anywhere.

    `workers_broken` maps each worker that is alive but can run nothing to the cause.
    `indexes_to_rebuild` maps each index with an old analysis to the commands that update it. `indexes_stuck` maps each
    index that is behind to the error of its last refresh. `failed_lately` counts the jobs that failed in the last hour.
    """

    processes: dict[str, int]
    home: str | None
    database: str | None = None
    workers: list[str] = field(default_factory=list)
    jobs: dict[str, int] = field(default_factory=dict)
    indexes_behind: list[str] = field(default_factory=list)
    following: list[dict[str, Any]] = field(default_factory=list)
    indexes_to_rebuild: dict[str, str] = field(default_factory=dict)
    beats: list[str] = field(default_factory=list)
    workers_by_queue: dict[str, int] = field(default_factory=dict)
    indexes_stuck: dict[str, str] = field(default_factory=dict)
    failed_lately: int = 0
    workers_broken: dict[str, str] = field(default_factory=dict)

    def problems(self, max_lag: float) -> list[str]:
        """Return a message for each problem that an operator should know of. `max_lag` is in seconds."""
        if self.database is None:
            return ["the database is not running; `nearsay up` starts it"]
        worker, beat = ("up", "up") if self.home else ("worker", "beat")
        found = [f"worker {name} is broken: {fault}; see its log" for name, fault in self.workers_broken.items()]
        found += [
            f"no worker serves the {queue} queue; check the broker, or run `nearsay {worker}`"
            for queue, workers in self.workers_by_queue.items()
            if not workers
        ]
        if self.home and not found:
            found += [
                f"{name} is not running; run `nearsay up`"
                for name in ("worker", "short-worker")
                if name not in self.processes
            ]
        if not self.beats:
            found += [f"no beat is alive to follow tables and fire schedules; run `nearsay {beat}`"]
        found += [f"index {name} cannot be refreshed: {error}" for name, error in self.indexes_stuck.items()]
        for follow in self.following:
            if follow["error"]:
                found += ["corpus {corpus} is not in step with {table}: {error}".format_map(follow)]
            elif follow["lag_seconds"] > max_lag:
                lag = "corpus {corpus} lags {lag_seconds:.1f} s behind {table}".format_map(follow)
                found += [f"{lag}, past the bound of {max_lag:g} s; see `nearsay jobs list`"]
        return found


def status(service: Service) -> Status:
    embedded = service.embedded
    processes, home = (embedded.processes(), str(service.settings.home)) if embedded else ({}, None)
    if embedded and "postgres" not in processes:
        return Status(processes, home)
    with service.db.snapshot() as tx:
        info = tx.connection.info
        # The embedded server's URL has no password, and is how one's own programs reach it.
        database = embedded.database_url if embedded else f"{info.user}@{info.host}:{info.port}/{info.dbname}"
        now = tx.value(dict[str, Any], f"SELECT to_json(activity) FROM ({SQL.activity}) activity", latest=LATEST)
    remedies = {old["index"]: _rebuilding(**old) for old in now.pop("outdated")}
    return Status(processes, home, database, indexes_to_rebuild=remedies, **now)


def _rebuilding(index: str, space: str, method: str, has_latest: object) -> str:
    index, space = shlex.quote(index), shlex.quote(space)
    build = f"nearsay index build {index} --space {space}"
    if has_latest:
        return build
    first = {"import": f"import {space} FILE", "default": "promote default"}.get(method, f"build {space}")
    return f"nearsay space {first} && {build}"
