"""What searches and comparisons return."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class WordMatch:
    """A distinct word of one text, and its best match in the other, if any.

    `side` is "a" for the query or first text, and "b" for the hit or second. The shares add up to the score.
    In a fitted space a `word` may be two adjacent ones, where ^ is the text's start and $ its end.
    """

    side: str
    word: str
    match: str | None
    similarity: float
    share: float


@dataclass(frozen=True)
class Passage:
    """A stretch of a hit's text, which begins `start` characters into it.

    With `by_title`, the score is that of the text's title alone, and this is the text's first passage.
    """

    text: str
    start: int
    score: float
    by_title: bool = False


@dataclass(frozen=True)
class Hit:
    """A text that was found. In an index with passages, `passages` has its best ones, and `passage` the very best."""

    id: str
    text: str
    score: float
    metadata: dict[str, Any]
    explanation: list[WordMatch] | None = None
    passage: str | None = None
    passages: list[Passage] | None = None


@dataclass(frozen=True)
class SearchResult:
    """A query with no words has no hits. `corrections` maps each typo to the word that was searched for.

    `coverage` is the share of its words that the space knows, and `composed` the share known only by their pieces.
    """

    query: str
    index: str
    measure: str
    hits: list[Hit]
    space: str
    coverage: float
    stats: str = "index"
    composed: float = 0.0
    corrections: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    """`stats` says whose N, df and avgtl were used: the "texts" being scored, the "index" or the "space"."""

    scores: dict[str, float]
    space: str
    stats: str
    coverage: float
    index: str | None = None
    explanations: dict[str, list[WordMatch]] | None = None
    composed: float = 0.0
