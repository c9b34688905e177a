"""How the share of right answers rises as the least confident answers are refused."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Numbers


@dataclass(frozen=True)
class CurvePoint:
    """At this minimum confidence, the share of queries `answered`, and the share of answers that are `right`."""

    min_confidence: float
    answered: float
    right: float


def curve(confidence: Numbers, right: NDArray[np.bool_], queries: int) -> list[CurvePoint]:
    """Return a point for each distinct confidence, the highest first. `queries` also counts those with no answer."""
    order = np.argsort(-confidence, kind="stable")
    ends = np.flatnonzero(np.diff(confidence[order], append=-1))
    columns = confidence[order][ends], (ends + 1) / queries, np.cumsum(right[order])[ends] / (ends + 1)
    return [CurvePoint(*point) for point in np.column_stack(columns).round(6).tolist()]


def thinned(points: list[CurvePoint], steps: int) -> list[CurvePoint]:
    """Keep the first point at or past each of `steps` even steps in the share answered, and the last point."""
    places = np.searchsorted([point.answered for point in points], np.arange(1, steps + 1) / steps - 1e-9)
    return [points[at] for at in np.unique(np.minimum(places, len(points) - 1))] if points else []


def reaching(points: list[CurvePoint], share_right: float) -> CurvePoint | None:
    """Return the point that answers most queries while at least `share_right` of its answers are right."""
    return next((point for point in reversed(points) if point.right >= share_right), None)
