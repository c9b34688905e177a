"""A comparison of two lists, or of one with itself. It is stored, so that new verdicts need no new one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearsay.algorithms.arrays import places_in
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.hashing import Hashes
from nearsay.algorithms.linkage.comparing import Compared, Pairs, Statistics
from nearsay.algorithms.linkage.model import Judged, Model, built_in
from nearsay.algorithms.linkage.reading import Read, read
from nearsay.algorithms.linkage.records import distinct_pairs, pair_keys
from nearsay.algorithms.linkage.rulings import Rulings
from nearsay.algorithms.linkage.words import Flags
from nearsay.algorithms.match_scores import word_vectors
from nearsay.matches.arguments import Arguments
from nearsay.matches.saving import Source, load
from nearsay.spaces.space import Space
from nearsay.store import binary
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.verdicts.stored import Verdict, rulings_of, verdicts_on

SQL = Statements(__file__)


@dataclass(frozen=True)
class Rows:
    """The records that were read: `lefts` of the corpus `left`, and then those of `right`, unless there is one list.

    `seqs` are their rows in their corpora, in order, and `revision` is that of the corpus `right`. `of_amounts` says of
    the text and of each field whether it holds amounts. The pairs are saved in a number of `parts`.
    """

    left: int
    right: int
    revision: int
    lefts: int
    seqs: Integers
    fingerprints: Hashes
    of_amounts: Flags
    parts: int

    def __len__(self) -> int:
        return len(self.seqs)

    @property
    def first_right(self) -> int:
        return self.lefts % len(self)


@dataclass(frozen=True)
class Stored:
    """A record as it is now. `values` are those of `Arguments.values`."""

    seq: int
    id: str
    text: str
    metadata: dict[str, object]
    values: list[str]


def read_values(tx: Transaction, space: Space, values: Sequence[Sequence[str]], of_amounts: Sequence[bool]) -> Read:
    """Analyse one or more records. `values` has the `Arguments.values` of each."""
    columns, fields = [*zip(*values, strict=True)], len(of_amounts)
    return read(space.analyser(tx).words, columns[:fields], of_amounts, columns[fields] if columns[fields:] else None)


@dataclass(frozen=True)
class Comparison:
    arguments: Arguments
    space: Space
    rows: Rows
    statistics: Statistics

    @classmethod
    def load(cls, source: Source, arguments: Arguments, space: Space) -> Self:
        return cls(arguments, space, load(source, "rows", Rows), load(source, "statistics", Statistics))

    def pairs(self, source: Source) -> Pairs:
        """Load the candidate pairs. In one list, two parts may both have found a pair."""
        pairs = Pairs.joined([load(source, f"pairs {part}", Pairs) for part in range(self.rows.parts)])
        return pairs if self.rows.first_right else pairs.take(np.unique(pairs.keys, return_index=True)[1])

    def of_values(self, tx: Transaction, values: Sequence[Sequence[str]]) -> Compared:
        """Prepare any records to be compared just as those of the lists were."""
        found = read_values(tx, self.space, values, self.rows.of_amounts.tolist())
        vectors = self.space.vectors(tx, found.tokens)
        return Compared.of(found, word_vectors(vectors.unit, vectors.length), self.statistics)

    def of_rows(self, tx: Transaction, rows: Integers) -> Compared:
        values: dict[int, list[str]] = {}
        for corpus, some in ((self.rows.left, rows < self.rows.lefts), (self.rows.right, rows >= self.rows.lefts)):
            seqs = binary.array(self.rows.seqs[rows[some]], ">i8")
            values |= tx.mapping(int, list[str], self.statement(SQL.values), corpus=corpus, seqs=seqs)
        return self.of_values(tx, [values[seq] for seq in self.rows.seqs[rows].tolist()])

    def records(self, tx: Transaction, corpus: int, seqs: Integers) -> dict[int, Stored]:
        """Read records by their seqs, leaving out any that have changed or been removed since."""
        found = tx.rows(Stored, self.statement(SQL.records), corpus=corpus, seqs=binary.array(seqs, ">i8"))
        return {record.seq: record for record in found}

    def statement(self, template: str) -> str:
        return template.replace("{values}", self.arguments.values.replace("%", "%%"))

    def including(self, tx: Transaction, pairs: Pairs, a: Integers, b: Integers) -> Pairs:
        """Return the `pairs`, followed by each pair of `a[i]` and `b[i]` that was not among them."""
        keys = pair_keys(a, b)
        a, b = distinct_pairs([keys[pairs.find(a, b) < 0]])
        if not len(a):
            return pairs
        rows, places = np.unique(np.concatenate([a, b]), return_inverse=True)
        return Pairs.joined([pairs, replace(self.of_rows(tx, rows).pairs(*places.reshape(2, -1)), left=a, right=b)])

    def rows_of(self, tx: Transaction, ids: Iterable[tuple[str, str]]) -> tuple[dict[str, int], dict[str, int]]:
        """Find the rows of some pairs of ids in the left list and in the right. One list gives one mapping twice."""
        rows, ids = self.rows, list(ids)

        def among(corpus: int, first: int, last: int, wanted: set[str]) -> dict[str, int]:
            found = tx.mapping(int, str, SQL.seqs, corpus=corpus, ids=list(wanted))
            places = places_in(rows.seqs[first:last], np.array([*found], np.int64)).tolist()
            return {id: first + place for id, place in zip(found.values(), places, strict=True) if place >= 0}

        ours, theirs = ({pair[side] for pair in ids} for side in (0, 1))
        if not rows.first_right:
            return (both := among(rows.left, 0, len(rows), ours | theirs)), both
        return among(rows.left, 0, rows.lefts, ours), among(rows.right, rows.lefts, len(rows), theirs)

    def verdicts(self, tx: Transaction) -> list[Verdict]:
        return verdicts_on(tx, self.rows.left, self.rows.right, self.arguments.fields)

    def rulings(self, tx: Transaction, verdicts: list[Verdict]) -> Rulings:
        if self.arguments.left == self.arguments.right:
            verdicts = [*verdicts, *(replace(each, id=each.match_id, match_id=each.id) for each in verdicts)]
        return rulings_of(verdicts, *self.rows_of(tx, ((v.id, v.match_id) for v in verdicts)), len(self.rows))

    def untaught(self, candidates: Pairs) -> Model:
        return built_in(self.rows.of_amounts.tolist(), not self.rows.first_right).adapted(candidates)

    def lesson(self, tx: Transaction, candidates: Pairs, rulings: Rulings) -> tuple[Pairs, Judged]:
        """Return the candidates with the judged pairs added, and the verdicts to learn."""
        a, b = np.minimum(rulings.left, rulings.right), np.maximum(rulings.left, rulings.right)
        is_listed = b < len(self.rows)
        pairs, teaches = self.including(tx, candidates, a[is_listed], b[is_listed]), is_listed & rulings.is_current
        return pairs, Judged(pairs.find(a[teaches], b[teaches]), rulings.same[teaches])
