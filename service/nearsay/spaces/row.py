"""What the database records about one version of a space."""

from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class SpaceRow:
    """A row of the table `space_version`, whose definition describes the columns."""

    id: int
    token: UUID
    name: str
    version: int
    dimensions: int
    median_length: float
    weights: str
    unknown: str
    stop_words: list[str]
    query_stop_words: list[str]
    has_lemmas: bool
    has_pieces: bool
    analysis: int
    pairs: int
    senses: dict[str, str] | None
    texts: int | None
    avgtl: float | None
    method: str
    splitting: str
    spelling: float
    function_words: list[str] | None
