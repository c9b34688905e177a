"""Checks a dataset's pairs or queries in the client, and cuts them into parts of JSON for the job in adding.py."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, cast

from nearsay.corpora.record import DataFrame
from nearsay.errors import InputError
from nearsay.evaluation.judgements import Judgement
from nearsay.limits import DATASET_ROWS, QUERY_CHARACTERS, SUBSETS
from nearsay.readers.pair_files import checked_pair, pairs_of, score_of
from nearsay.readers.rows import Pair, unstorable
from nearsay.readers.tables import frame_table
from nearsay.readers.values import as_json, as_text

_PART_CHARACTERS = 4_000_000


class Item(NamedTuple):
    """A row of `dataset_row`."""

    subset: str
    text_a: str
    text_b: str | None = None
    score: float | None = None
    relevant: list[str] | None = None


def text_pairs(pairs: Iterable[tuple[str, str]] | DataFrame) -> Iterable[tuple[str, str]]:
    if table := frame_table(pairs):
        return ((pair.a, pair.b) for pair in pairs_of(table, (), scored=False))
    return cast(Iterable[tuple[str, str]], pairs)


def pair_items(pairs: Iterable[object] | DataFrame) -> Iterator[Item]:
    table = frame_table(pairs)
    for number, given in enumerate(pairs_of(table, (), scored=True) if table else cast(Iterable[object], pairs), 1):
        pair = given if isinstance(given, Pair) else _pair(given, f"item {number}")
        # Adding zero turns -0.0 into 0.0, which is the same content.
        yield Item(pair.subset or "all", pair.a, pair.b, None if pair.score is None else pair.score + 0.0)


def _pair(given: object, where: str) -> Pair:
    if isinstance(given, Mapping):
        given = [given.get(key) for key in ("text_a", "text_b", "score", "subset")]
    values = [] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if len(values) not in (3, 4) or not all(isinstance(text, str) for text in values[:2]):
        raise InputError(f"{where} is not a scored pair; give text_a, text_b, score and perhaps subset")
    a, b, score, subset = values if len(values) == 4 else [*values, ""]
    return checked_pair(where, a.strip(), b.strip(), score_of(score, where), as_text(subset, "subset", where))


def query_items(rows: Iterable[Judgement]) -> Iterator[Item]:
    """Make an item for each distinct query. Its rows are merged, so each relevant id may have a row of its own."""
    merged: dict[str, set[str]] = {}
    for where, given, relevant in rows:
        query, values = as_text(given, "query", where), _values(relevant, where)
        if not query:
            raise InputError(f"{where}: the query is blank; fill it in or remove the row")
        if len(query) > QUERY_CHARACTERS:
            raise InputError(f"{where}: the query is over the limit of {QUERY_CHARACTERS:,} characters")
        if fault := unstorable(query + "".join(values)):
            raise InputError(f"{where}: the row holds {fault}; remove it")
        merged.setdefault(query, set()).update(values)
        if len(merged) > DATASET_ROWS:
            raise _too_large()
    for query, found in merged.items():
        yield Item("all", query, relevant=sorted(found))


def _values(relevant: object, where: str) -> list[str]:
    if isinstance(relevant, str) and re.fullmatch(r"\[.*\]", relevant, re.DOTALL):
        # A list in a CSV cell, as JSON or as pandas writes it.
        with suppress(ValueError, RecursionError):
            relevant = json.loads(relevant if '"' in relevant else relevant.replace("'", '"'))
    relevant = as_json(relevant)
    listed = relevant if isinstance(relevant, list | set | frozenset) else [relevant]
    return [text for value in listed if (text := as_text(value, "relevant", where))]


def parts(items: Iterable[Item]) -> Iterator[bytes]:
    batch: list[str] = []
    subsets: set[str] = set()
    size = judged = 0
    for count, item in enumerate(items, 1):
        judged += item.score is not None or bool(item.relevant)
        subsets.add(item.subset)
        if count > DATASET_ROWS:
            raise _too_large()
        if len(subsets) > SUBSETS:
            raise InputError(f"the dataset has more than {SUBSETS} subsets, which is the limit; merge some")
        batch.append(json.dumps(item))
        size += len(batch[-1])
        if size > _PART_CHARACTERS:
            yield f"[{','.join(batch)}]".encode()
            batch, size = [], 0
    if not judged:
        raise InputError("the input holds no scored pair, and no query with a relevant id; nothing was added")
    yield f"[{','.join(batch)}]".encode()


def _too_large() -> InputError:
    return InputError(f"the dataset has more than {DATASET_ROWS:,} rows, which is the limit; take a sample")
