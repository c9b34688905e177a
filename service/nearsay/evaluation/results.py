"""What evaluations return."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from nearsay.search.results import WordMatch


@dataclass(frozen=True)
class Run:
    """One evaluation. A figure is None where it is undefined, or belongs to another `kind` of run.

    For "pairs", `pearson` (SemEval's ALL) and `spearman` are pooled over all pairs, while `mean` averages the
    subsets' Pearson by their sizes. For "search", the figures are at k, and `recall` is against exact search.
    For "classification", `accuracy` is the share of queries answered rightly or, where the index lacks their label,
    refused, and `auc` says how well the confidence tells known labels from others. `classification` has the rest.
    For "match", `precision`, `recall` and `f1` are at a probability of 0.5, and `matching` has the rest.
    `intervals` holds each figure's 95% bootstrap interval.
    """

    run: int
    space: str
    dataset: str | None
    measure: str
    pearson: float | None
    spearman: float | None
    all_nrm: float | None
    mean: float | None
    subsets: dict[str, dict[str, Any]]
    kind: str
    index: str | None
    auc: float | None
    precision: float | None
    mrr: float | None
    ndcg: float | None
    top_hit: float | None
    recall: float | None
    intervals: dict[str, list[float] | None]
    scored: int
    skipped: int
    coverage: float
    warnings: list[str]
    parameters: dict[str, Any]
    provenance: dict[str, Any]
    code_version: str
    job: int
    created_at: datetime
    accuracy: float | None = None
    classification: dict[str, Any] | None = None
    f1: float | None = None
    matching: dict[str, Any] | None = None

    @property
    def metric(self) -> str:
        """The figure that decides comparisons."""
        return {"pairs": "pearson", "search": "ndcg", "classification": "accuracy", "match": "f1"}[self.kind]

    @property
    def subject(self) -> str:
        """What was evaluated: the lists of a match, or else the index's version, or else the space's."""
        if self.matching:
            return f"match of {' and '.join(self.parameters['match'])}"
        return self.index or self.space

    @property
    def data(self) -> str:
        """A description of the data on which the run was evaluated."""
        if corpus := self.parameters.get("held_out_of"):
            return f"held-out texts of {corpus} by {self.parameters['label']}"
        if self.matching:
            return self.dataset or "its verdicts"
        return self.dataset or f"own texts by {self.parameters['label']}"


@dataclass(frozen=True)
class RunScore:
    """A pair and its score, or a query (in `text_a`) and its nDCG or success. Deleted texts are None."""

    position: int
    subset: str | None
    text_id: str | None
    text_a: str | None
    text_b: str | None
    gold: float | None
    score: float | None


@dataclass(frozen=True)
class Move:
    position: int
    text_a: str | None
    text_b: str | None
    gold: float | None
    before: float
    after: float


@dataclass(frozen=True)
class RunDiff:
    """A comparison of two runs on the `shared` items that both scored. `metric` is that of the runs."""

    runs: tuple[int, int]
    metric: str
    shared: int
    before: float
    after: float
    difference: float
    interval: tuple[float, float] | None
    p_value: float
    significant: bool
    moved: list[Move]
    warnings: list[str]


@dataclass(frozen=True)
class GridPoint:
    k1: float
    b: float
    value: float | None


@dataclass(frozen=True)
class Miss:
    """A pair whose score is far from the human one, or a query and the wrong text that it ranked highest.

    Where hits are judged by a label, `labels` has the query's and the wrong text's.
    """

    text_a: str
    text_b: str | None
    gold: float | None
    score: float | None
    alignment: list[WordMatch]
    labels: list[str] | None = None

    @classmethod
    def abridged(
        cls, text_a: str, text_b: str | None, gold: float | None, score: float | None, alignment: list[WordMatch]
    ) -> "Miss":
        sides = ([match for match in alignment if match.side == side][:10] for side in "ab")
        return cls(shortened(text_a), text_b and shortened(text_b), gold, score, [m for side in sides for m in side])

    def labelled(self, wanted: Iterable[str], found: str | None) -> "Miss":
        return replace(self, labels=[shortened(label, 80) for label in ("; ".join(sorted(wanted)), found or "")])


def shortened(text: str, longest: int = 400) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
