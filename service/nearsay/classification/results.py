"""What classifying returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Alternative:
    label: str
    confidence: float


@dataclass(frozen=True)
class Evidence:
    """A text of the index that speaks for `label`, and its `blend` score against the query.

    `message` is the part of it that was read, if that is not the whole.
    """

    id: str
    text: str
    score: float
    message: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class _Answer:
    query: str
    label: str | None
    confidence: float
    alternatives: list[Alternative]
    evidence: list[Evidence]
    index: str
    calibrated: bool


@dataclass(frozen=True)
class Classification(_Answer):
    """`confidence` is the chance that the best label is right, and `alternatives` are the runners-up.

    A refusal has no `label`, and the best one leads its alternatives. A query with no words is always refused.
    Unless `calibrated`, too few of the index's texts could be held out, and the confidence follows a built-in curve.
    `corrections` maps each typo in the query to the word that it was read as.
    `message` is the part of the query that was read, if that is not the whole. `unmatched` has its important words
    that resemble no word of the neighbours with the best label.
    If the key holds lists, `tags` has each tag that applies, the surest first, and `label` is the surest.
    """

    corrections: dict[str, str] = field(default_factory=dict)
    message: str | None = None
    unmatched: list[str] = field(default_factory=list)
    tags: list[Alternative] | None = None


@dataclass(frozen=True)
class _Origin(_Answer):
    """A class of its own, so that in `ClassifiedText` these fields come before any that `Classification` gains."""

    query_id: str | None = None
    metadata: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class ClassifiedText(Classification, _Origin):
    """An answer, with the id and the other columns that its text came with."""
