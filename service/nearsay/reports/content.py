"""All that a report shows, as it is stored."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from nearsay.evaluation.results import GridPoint, Miss, Run, RunDiff


@dataclass(frozen=True)
class Report:
    """`verdict` is one line. `flagged` means a significant drop, or that a schedule could not do its work."""

    id: int
    title: str
    verdict: str
    flagged: bool
    created_at: datetime
    schedule: str | None


@dataclass(frozen=True)
class Change:
    """A comparison of two versions, by one method on one dataset. `cause` explains a flagged drop in search."""

    before: str
    after: str
    data: str
    method: str
    diff: RunDiff
    flagged: bool
    cause: str | None = None
    # Whether the figures cover only the pairs or queries that both runs have, and so differ from the runs' own.
    narrowed: bool = False


@dataclass(frozen=True)
class TrendPoint:
    version: str
    run: int
    value: float | None
    interval: list[float] | None
    # Whether it is the figure recorded when a schedule accepted the version.
    accepted: bool = False


@dataclass(frozen=True)
class Trend:
    """The latest run of each version on each revision of its corpus, oldest first."""

    title: str
    metric: str
    points: list[TrendPoint]


@dataclass(frozen=True)
class Scatter:
    """A run's pairs, or an even sample of them."""

    run: int
    gold: list[float]
    scores: list[float]


@dataclass(frozen=True)
class Tuning:
    title: str
    grid: list[GridPoint]
    k1: float
    b: float
    test_data: str
    test: RunDiff


@dataclass(frozen=True)
class Worst:
    run: int
    misses: list[Miss]


@dataclass(frozen=True)
class Content:
    """`notes` say what was done about the verdict, and what a reader can do."""

    notes: list[str]
    changes: list[Change]
    runs: list[Run]
    trends: list[Trend]
    scatters: list[Scatter]
    tunings: list[Tuning]
    worst: list[Worst]


CONTENT = TypeAdapter(Content)
