"""The options of a search, and its metadata filter."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nearsay import limits
from nearsay.algorithms.measures import Saturation, measure_name
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.search.results import Hit
from nearsay.store.transaction import Transaction

Filter = Mapping[str, object]

_ABOUT_KEYS = (
    "SELECT _about_keys(i, %(filter)s::jsonb, %(hits)b::jsonb[], NULL) FROM index_version i WHERE id = %(index)s"
)


@dataclass(frozen=True)
class SearchOptions:
    k: int = 10
    measure: str | None = None
    where: Filter | None = None
    min_score: float | None = None
    candidates: int | None = None
    exact: bool = False
    explain: bool = False
    constants: Saturation = Saturation()  # noqa: RUF009 (frozen)
    correct: bool = True
    syntax: bool = False
    prefix: bool = False
    offset: int = 0
    passages: int = 1

    def __post_init__(self) -> None:
        if self.measure is not None:
            object.__setattr__(self, "measure", measure_name(self.measure, for_search=True))
        limits.checked_count("k", self.k)
        if self.candidates is not None:
            limits.checked_count("candidates", self.candidates)
        if not 0 <= self.offset <= limits.K - self.k:
            raise InputError(f"offset is {self.offset}; give a number from 0 to {limits.K - self.k:,}")
        if not 1 <= self.passages <= limits.PASSAGES_A_HIT:
            raise InputError(f"passages is {self.passages}; give a number from 1 to {limits.PASSAGES_A_HIT}")

    def measure_in(self, index: Index) -> str:
        return self.measure or index.usual_measure

    def wanted(self, usual: int, k: int) -> int:
        """Return how many candidates to retrieve for the k best."""
        return max(k, self.candidates or max(usual, 2 * k))


def predicate_of(tx: Transaction, where: Filter | None, layout: int = 1) -> str | None:
    """Return a filter as an SQL condition on an index's texts `t`, or None if it lets all of them pass."""
    if where is None:
        return None
    return tx.optional(str, "SELECT _predicate(%(filter)s::jsonb, %(layout)s)", filter=_json(where), layout=layout)


def about_keys(index: Index, where: Filter | None, hits: Sequence[Hit]) -> list[str]:
    """Return a warning if the filter names a key that no text has. A key that some hit has needs no scan."""
    if not where:
        return []
    warning = index.tx.optional(
        str, _ABOUT_KEYS, index=index.id, filter=_json(where), hits=[hit.metadata for hit in hits[:10]]
    )
    return [warning] if warning else []


def _json(where: Filter) -> str:
    """Dates and decimals go as their ISO and plain spellings, which is how the filter reads stored ones."""
    try:
        return json.dumps(where, allow_nan=False, default=lambda v: dict(v) if isinstance(v, Mapping) else str(v))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the filter is not JSON ({error}); give one such as {{'lang': 'en'}}") from None
