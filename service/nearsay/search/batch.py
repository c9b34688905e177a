"""Cutting many queries, from a program or a file, into batches that each see one version of the index."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, islice
from typing import TypeVar

from nearsay import limits
from nearsay.corpora.upload import parts
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.readers.rows import Row
from nearsay.readers.values import as_json
from nearsay.search import engine, ranking
from nearsay.search.api import reading
from nearsay.search.options import SearchOptions
from nearsay.search.queries import QueryError
from nearsay.search.results import SearchResult
from nearsay.store.database import Database

T = TypeVar("T")

_HITS_AT_ONCE = 200_000  # a memory budget


def listed(texts: Iterable[str | None]) -> Iterator[str]:
    """Check and yield the texts that a program gave. A missing value, as in a DataFrame, becomes an empty text."""
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise InputError(f"many texts are wanted, not a {type(texts).__name__}; give a list of strings, or one column")
    for number, given in enumerate(texts, 1):
        if not isinstance(text := given if type(given) is str else as_json(given), str | None):
            raise InputError(f"text {number} is a {type(given).__name__}; give strings")
        yield text or ""


def batch_size(options: SearchOptions) -> int:
    return min(engine.QUERIES, _HITS_AT_ONCE // (options.k + options.offset))


def search_many(db: Database, index: str, texts: Iterable[str], options: SearchOptions) -> Iterator[SearchResult]:
    size = batch_size(options)
    return in_batches(db, index, texts, size, lambda opened, batch: ranking.search_all(opened, batch, options))


def in_batches(
    db: Database, index: str, texts: Iterable[str], size: int, answer: Callable[[Index, list[str]], list[T]]
) -> Iterator[T]:
    """Yield the answers batch by batch. If a text is refused, the texts before it are answered before the error."""

    def answered(batch: list[str], first: int) -> Iterator[T]:
        try:
            yield from reading(db, index, lambda opened: answer(opened, batch))
        except QueryError as error:
            yield from answered(batch[: error.place], first)
            raise QueryError(first + error.place, error.cause) from None

    remaining = iter(texts)
    for first in count(0, size):
        # Even with no texts, a wrong index or filter is an error.
        yield from answered(batch := [*islice(remaining, size)], first)
        if len(batch) < size:
            return


def uploaded(rows: Iterable[Row], verb: str, read: Callable[[str], str] = str) -> Iterator[bytes]:
    """Cut the texts of a job into parts, each of which is one step's work.

    `read` returns the part of a text that the job will use. Only that part has to be within the limit on a query.
    """
    remaining = iter(rows)
    for number in count():
        batch = [*islice(remaining, engine.QUERIES)]
        if not batch and not number:
            raise InputError(f"there are no texts to {verb}; give at least one")
        if not batch:
            return
        for row in batch:
            try:
                is_long = limits.QUERY_CHARACTERS < len(row.text) <= limits.TEXT_CHARACTERS
                limits.checked_text(
                    read(limits.checked_text(row.text)) if is_long else row.text, limits.QUERY_CHARACTERS
                )
            except InputError as error:
                raise InputError(f"{row.where}: {error}") from None
        yield from parts(batch)
