"""Texts as a program gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol


class DataFrame(Protocol):
    """A pandas or Polars data frame, or an Arrow table. A protocol avoids importing those libraries."""

    @property
    def columns(self) -> object: ...


@dataclass(frozen=True)
class Record:
    """A text to add. Without an id, it gets one from its text and metadata."""

    text: str
    id: str | None = None
    metadata: Mapping[str, object] = field(default_factory=dict)
