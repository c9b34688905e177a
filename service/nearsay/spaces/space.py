"""One version of a space: turning texts into its words, and words into vectors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import compress
from types import ModuleType
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from pgvector import Vector

from nearsay.algorithms.bags import Bags, Integers, Numbers, Vectors, directions
from nearsay.algorithms.word_pairs import WordPairs, names_in, pairs_among
from nearsay.analysis.analyser import Analyser, replaced
from nearsay.analysis.stop_words import ENGLISH
from nearsay.spaces.composing import Composer
from nearsay.spaces.row import SpaceRow
from nearsay.store.database import Database
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.store.vectors import matrix_of
from nearsay.versions import SPACES

SQL = Statements(__file__)

# Texts with more words than this read and cache all of the space's word pairs, which is faster than looking some up.
_PAIR_LOOKUP_MAX_WORDS = 2_000

# A function that takes the distinct words of some texts, and maps each misspelled one to its replacement.
Corrections = Callable[[Sequence[str]], Mapping[str, str]]


@dataclass(frozen=True)
class Analysed:
    """Each bag lists a text's words as indexes into `words`. Only a fitted space has `pairs`.

    `skipped` counts, for each text, the unknown words that a space with `unknown = skip` dropped.
    """

    words: list[str]
    bags: Bags
    skipped: Integers
    pairs: WordPairs | None

    def pair_sums(self) -> Vectors | None:
        return self.pairs.sums() if self.pairs else None


@dataclass(frozen=True)
class WordVectors:
    """A word is `held` if the space stores it, and `known` if it is held or can be composed from subword pieces."""

    unit: Vectors
    length: Numbers
    held: NDArray[np.bool_]
    known: NDArray[np.bool_]


@dataclass(frozen=True)
class Coverage:
    """The fraction of the words that the space knows, and the fraction that it must compose from subword pieces."""

    known: float
    composed: float


@dataclass(frozen=True)
class Space(SpaceRow):
    # Babelfy's replies are cached on another connection, since the caller's transaction may be read-only.
    db: Database = field(repr=False, compare=False)
    cuts: bool = True

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def without_senses(self) -> "Space":
        return replace(self, senses=None)

    @property
    def for_single_words(self) -> "Space":
        """The space as it reads words one by one: with no senses, and without cutting Thai or Chinese any further."""
        return replace(self, senses=None, cuts=False)

    @cached_property
    def says_little(self) -> frozenset[str]:
        """The space's articles, pronouns and the like."""
        return ENGLISH if self.function_words is None else frozenset(self.function_words)

    def origin(self, tx: Transaction) -> str:
        """Return the name of the space that this one was first fitted or copied from, or else its own name."""
        return tx.optional(str, SQL.origin, space=self.id) or self.name

    def analyser(self, tx: Transaction) -> Analyser:
        def lemmas(forms: Sequence[str]) -> dict[str, str]:
            return tx.mapping(str, str, SQL.lemmas, space=self.id, forms=list(forms))

        return Analyser(self.analysis, frozenset(self.stop_words), lemmas if self.has_lemmas else None, self.cuts)

    def analyse(
        self,
        tx: Transaction,
        texts: Iterable[str],
        corrections: Corrections | None = None,
        split: tuple[list[str], Bags] | None = None,
    ) -> Analysed:
        """Turn texts into bags of words. `split` is the result of `Analyser.words`, if the caller has it already."""
        texts, analyser = list(texts), self.analyser(tx)
        if self.senses:
            senses = disambiguator(self.senses["disambiguator"]).disambiguate(self, tx, texts)
            words, bags = analyser.words_of_tokens(senses)
        else:
            words, bags = split or analyser.words(texts)
        if corrections and (corrected := corrections(words)):
            words, bags = replaced(bags, [corrected.get(word, word) for word in words])
        lengths = bags.lengths
        if self.unknown == "skip":
            known = self.knows(tx, words)
            words, bags = replaced(bags, [word if known[at] else None for at, word in enumerate(words)])
        return Analysed(words, bags, lengths - bags.lengths, self.word_pairs(tx, words, bags))

    def word_pairs(self, tx: Transaction, words: Sequence[str], bags: Bags) -> WordPairs | None:
        """Return the pairs of adjacent words that the space has vectors for. The bags must be in text order."""

        def read(statement: str, **parameters: object) -> tuple[list[str], Vectors]:
            found = tx.mapping(str, Vector, statement, space=self.id, **parameters)
            return list(found), matrix_of(found.values(), self.dimensions)

        if not self.pairs:
            return None
        if len(bags.words) <= _PAIR_LOOKUP_MAX_WORDS:
            return pairs_among(*read(SQL.vectors, terms=names_in(words, bags)), words, bags)
        return pairs_among(*self.db.cached((self.token, "pairs"), lambda: read(SQL.pairs)), words, bags)

    def holds(self, tx: Transaction, words: Sequence[str]) -> NDArray[np.bool_]:
        held = set(tx.column(str, SQL.held, space=self.id, terms=list(words)))
        return np.array([word in held for word in words], bool)

    def knows(self, tx: Transaction, words: Sequence[str]) -> NDArray[np.bool_]:
        """Return whether each word is stored or can be composed from subword pieces."""
        return np.ones(len(words), bool) if self.has_pieces else self.holds(tx, words)

    def coverage(self, held: float, words: float, skipped: float = 0) -> Coverage:
        """Return the coverage of a text that kept `words` words, `held` of them stored, and lost `skipped` more."""
        composed, total = (words - held) * self.has_pieces, max(words + skipped, 1)
        return Coverage(round((held + composed) / total, 4), round(composed / total, 4))

    def vectors(self, tx: Transaction, words: Sequence[str]) -> WordVectors:
        found = tx.mapping(str, Vector, SQL.vectors, space=self.id, terms=list(words))
        held = np.array([word in found for word in words], bool)
        matrix = np.empty((len(words), self.dimensions), np.float32)
        matrix[held] = matrix_of(map(found.__getitem__, compress(words, held)), self.dimensions)
        if not held.all():
            matrix[~held] = Composer(self.db, tx, self).vectors([*compress(words, ~held)])
        return WordVectors(*directions(matrix), held, held | self.has_pieces)

    def document_frequencies(self, tx: Transaction, words: Sequence[str]) -> Integers:
        """Return each word's document frequency in the corpus that the space was built from."""
        found = tx.mapping(str, int, SQL.document_frequencies, space=self.id, terms=list(words))
        return np.array([found.get(word, 0) for word in words], np.int64)


def disambiguator(name: str) -> ModuleType:
    """Return the module that has `add_senses` and `disambiguate`. Only sense spaces pay for its import."""
    return import_module(f"nearsay.spaces.senses.{name}")


def load_space(db: Database, tx: Transaction, space_id: int) -> Space:
    token = tx.value(UUID, "SELECT token FROM space_version WHERE id = %(space)s", space=space_id)
    return db.cached(token, lambda: Space(**vars(tx.row(SpaceRow, SQL.load, space=space_id)), db=db))


def find_space(db: Database, tx: Transaction, reference: str) -> Space:
    return load_space(db, tx, SPACES.find(tx, reference))
