"""A corpus as a fit sees it: every text's digest and label, and the words of the few that it samples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, count

import numpy as np

from nearsay import limits
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Bags, Integers, Vectors
from nearsay.algorithms.sampling import NO_LABEL
from nearsay.analysis.boilerplate import Reader
from nearsay.corpora.revisions import Corpus, chunks
from nearsay.jobs.step import Step, unpacked_words
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# A fit reads only the opening of each text, up to these limits. A teacher would read no more, and memory is bounded.
_MOST_CHARACTERS = 8_000
_MOST_WORDS = 200
_TEXTS_AT_ONCE = 1_000  # a memory budget


@dataclass(frozen=True)
class Census:
    """The `seq`, the hash and the label of every text. A label is a position in the sorted `names`, or NO_LABEL."""

    seqs: Integers
    digests: Integers
    labels: Integers
    names: list[str]


@dataclass(frozen=True)
class _Counted:
    seqs: list[int]
    digests: list[int]
    labels: list[str | None]


def census(tx: Transaction, corpus: Corpus, label: str | None) -> Census:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    parts = []
    for chunk in chunks(tx, corpus):
        found = tx.row(_Counted, SQL.census, label=label, **asdict(chunk))
        labels = [numbers[name] if name else NO_LABEL for name in found.labels]
        parts.append(np.array([found.seqs, found.digests, labels], np.int64))
    seqs, digests, numbered = np.hstack(parts)
    names = sorted(numbers)
    places = np.append(np.argsort([numbers[name] for name in names]), NO_LABEL).astype(np.int64)
    return Census(seqs, digests, places[numbered], names)


@dataclass(frozen=True)
class Openings:
    """The beginnings of a corpus's texts or, given a `reader`, of their messages."""

    corpus: int
    reader: Reader | None

    @staticmethod
    def of(step: Step, corpus: int, *, is_wrapped: bool) -> "Openings":
        """For a corpus of e-mails, this loads the boilerplate that the step `fit.choose_texts` saved."""
        passages = unpacked_words(step.load("boilerplate")["passages"]) if is_wrapped else []
        return Openings(corpus, Reader(frozenset(passages)) if is_wrapped else None)

    def read(self, tx: Transaction, seqs: Integers) -> list[str]:
        most = limits.TEXT_CHARACTERS if self.reader else _MOST_CHARACTERS
        found = tx.column(str, SQL.openings, corpus=self.corpus, seqs=seqs.tolist(), characters=most)
        return [self.reader(text).text[:_MOST_CHARACTERS] for text in found] if self.reader else found


def ids(tx: Transaction, corpus: int, seqs: Integers) -> list[str]:
    return tx.column(str, SQL.ids, corpus=corpus, seqs=seqs.tolist())


def words_of(
    tx: Transaction, space: Space, openings: Openings, seqs: Integers, more: Sequence[str] = ()
) -> tuple[list[str], Bags]:
    """Return a vocabulary, and the first words of each text, in order, as positions in it. `more` texts come last."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    parts = []
    for batch in chain((openings.read(tx, some) for some in batches(seqs)), [more] if more else []):
        found = space.analyse(tx, batch)
        bags = found.bags
        first = bags.values[bags.places < _MOST_WORDS]
        used, places = np.unique(first, return_inverse=True)
        renumbered = np.array([numbers[found.words[word]] for word in used], np.int32)
        parts.append(Bags(renumbered[places], np.minimum(bags.lengths, _MOST_WORDS)))
    return list(numbers), Bags.joined(parts)


def vectors_of(tx: Transaction, space: Space, words: Sequence[str]) -> Vectors:
    vectors = np.empty((len(words), space.dimensions), np.float32)
    for rows in slices(len(words), 20 * _TEXTS_AT_ONCE):
        found = space.vectors(tx, words[rows])
        vectors[rows] = found.unit * found.length[:, None]
    return vectors


def batches(rows: Integers) -> Iterator[Integers]:
    return (rows[run] for run in slices(len(rows), _TEXTS_AT_ONCE))
