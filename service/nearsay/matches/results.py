"""What `match` returns."""

from dataclasses import dataclass

from nearsay.search.results import WordMatch


@dataclass(frozen=True)
class FieldShare:
    """One term of a pair's log odds: that of the text, a field, "(whole record)", "(rivals)" or "(base rate)"."""

    field: str
    share: float


@dataclass(frozen=True)
class Match:
    """A text of the left corpus and its match, if any. `margin` is how far its score is ahead of the next match's.

    `probability` is 1 only by a verdict, and is a guess unless it is `calibrated`. `explanation` splits the score among
    the words, and `fields` splits the model's log odds.
    """

    id: str
    text: str
    match_id: str | None
    match_text: str | None
    score: float | None
    margin: float | None
    rank: int
    metadata: dict[str, object]
    match_metadata: dict[str, object] | None
    explanation: list[WordMatch] | None
    probability: float | None = None
    calibrated: bool | None = None
    fields: list[FieldShare] | None = None


@dataclass(frozen=True)
class GroupMember:
    """A record of one list, and the probability of its likeliest pair in its group.

    An explained result names that pair's other record in `match_id`, and splits the pair's log odds in `fields`.
    """

    group: int
    id: str
    text: str
    probability: float
    metadata: dict[str, object]
    calibrated: bool
    match_id: str | None
    fields: list[FieldShare] | None


@dataclass(frozen=True)
class Question:
    """A pair with no verdict, which is worth a person's time. `fields` splits its log odds."""

    id: str
    match_id: str
    text: str
    match_text: str
    probability: float
    metadata: dict[str, object]
    match_metadata: dict[str, object]
    fields: list[FieldShare]
