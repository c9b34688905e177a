"""Turns the values of records' fields into `Records`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Bags
from nearsay.algorithms.hashing import hashed, mixed
from nearsay.algorithms.linkage.amounts import amounts
from nearsay.algorithms.linkage.records import Records
from nearsay.algorithms.linkage.words import Vocabulary, respelled

# Gives the distinct tokens of some texts, and each text as numbers into them.
Tokeniser = Callable[[Sequence[str]], tuple[list[str], Bags]]

# What people type in a field for which they have no value.
_BLANKS = frozenset(("n/a", "null", "none", "nan", "unknown", "#n/a", "\\n"))
# A memory budget for the tokeniser.
_VALUES_AT_ONCE = 250_000


@dataclass(frozen=True)
class Read:
    """Some records, and their `texts` as numbers into `tokens`, which are not respelled. Texts are scored by those."""

    records: Records
    tokens: list[str]
    texts: Bags


def read(
    tokenise: Tokeniser, columns: Sequence[Sequence[str]], of_amounts: Sequence[bool], groups: Sequence[str] | None
) -> Read:
    """The first of the `columns` is the text. `groups` are the records' values of `within`."""
    size, numbers, parts = len(columns[0]), dict[str, int](), list[Bags]()
    found = np.full((size, len(columns)), np.nan)
    for field, values in enumerate(columns):
        if of_amounts[field]:
            found[:, field], values = amounts(values), [""] * size
        elif field:
            values = ["" if value.strip().lower() in _BLANKS else value for value in values]
        for start in range(0, max(size, 1), _VALUES_AT_ONCE):
            tokens, bags = tokenise(values[start : start + _VALUES_AT_ONCE])
            parts.append(bags.renumbered(np.array([numbers.setdefault(t, len(numbers)) for t in tokens], np.int32)))
        if not field:
            texts = list(numbers), Bags.joined(parts)
    by_record = np.arange(size * len(columns)).reshape(len(columns), size).T.ravel()
    words, cells = respelled(list(numbers), Bags.joined(parts).take(by_record))
    return Read(Records(Vocabulary(words), cells, found, _group_hashes(groups, size)), *texts)


def _group_hashes(groups: Sequence[str] | None, size: int) -> np.ndarray:
    if groups is None:
        return np.ones(size, np.uint64)
    return np.where(np.fromiter(map(bool, groups), bool, size), mixed(hashed(groups)[0]), np.uint64(0))
