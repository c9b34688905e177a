"""Vectors for the words that a space does not store. The SQL function `_word_vector` gives the same ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from pgvector import Vector

from nearsay.algorithms import subwords
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Vectors, numbered, weighted_sums
from nearsay.algorithms.subwords import WORD_START
from nearsay.analysis.analyser import Analyser
from nearsay.analysis.languages import ENGLISH
from nearsay.analysis.tokens import is_code
from nearsay.analysis.unspaced import is_unspaced
from nearsay.spaces.row import SpaceRow
from nearsay.store import binary
from nearsay.store.database import Database
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.store.vectors import matrix_of

SQL = Statements(__file__)

# For more words than this, reading and caching a whole table is quicker than looking up what each of them needs.
_MOST_LOOKED_UP = 1_000
_WORDS_AT_ONCE = 10_000  # a memory budget


@dataclass(frozen=True)
class _Scores:
    pieces: str
    scores: bytes


@dataclass(frozen=True)
class Composer:
    db: Database
    tx: Transaction
    space: SpaceRow

    def vectors(self, words: Sequence[str]) -> Vectors:
        """Return each word's vector: the sum of its subword pieces or, if it has none, a vector made from a hash."""
        return np.concatenate([self._vectors(words[run]) for run in slices(len(words), _WORDS_AT_ONCE)])

    def has_pieces_for(self, words: Sequence[str]) -> list[bool]:
        return [bool(vector.any()) for vector in self._sums(words)]

    def _vectors(self, words: Sequence[str]) -> Vectors:
        space = self.space
        made = self._sums(words) if space.has_pieces else np.zeros((len(words), space.dimensions), np.float32)
        is_composed, is_coded = made.any(axis=1), np.zeros(len(words), bool)
        is_coded[Analyser(space.analysis).codes(words)] = True

        def chosen(flags: np.ndarray) -> list[str]:
            return [words[at] for at in np.flatnonzero(flags).tolist()]

        length = np.float32(space.median_length)
        if (rows := is_composed & is_coded).any():
            made[rows] = subwords.told_apart(chosen(rows), made[rows])
        if (rows := ~is_composed & is_coded).any():
            made[rows] = subwords.spelled(chosen(rows), space.dimensions) * length
        if (rows := ~is_composed & ~is_coded).any():
            made[rows] = subwords.hashed(chosen(rows), space.dimensions) * length
        if space.spelling and (rows := is_composed & self._are_foreign(words)).any():
            made[rows] = subwords.with_spelling(chosen(rows), made[rows], space.spelling)
        return made

    def _are_foreign(self, words: Sequence[str]) -> np.ndarray:
        """Return which words are neither codes nor English, and are long enough to have a spelling of note."""
        long = [w for w in words if (len(w) >= subwords.SHORTEST_SPELLED or is_unspaced(w)) and not is_code(w)]
        if len(long) <= _MOST_LOOKED_UP:
            foreign = set(self.tx.column(str, SQL.foreign, words=long, language=ENGLISH) if long else ())
        else:
            english = self.db.cached(
                (self.space.token, "english"),
                lambda: frozenset(self.tx.value(str, SQL.dictionary, language=ENGLISH).split()),
            )
            foreign = set(long) - english
        return np.array([word in foreign for word in words], bool)

    def _sums(self, words: Sequence[str]) -> Vectors:
        spellings = self._pieces(words)
        wanted = set(chain.from_iterable(spellings))
        found = self._piece_vectors(wanted)
        # A character with no piece of its own is spelled in bytes, if the space has pieces for those.
        if in_bytes := {piece: subwords.byte_pieces(piece) for piece in wanted - found.keys()}:
            found |= self._piece_vectors(set(chain(*in_bytes.values())))
            spellings = [
                [part for piece in word for part in in_bytes.get(piece, (piece,)) if part in found]
                for word in spellings
            ]
        pieces, bags = numbered(spellings)
        table = matrix_of(map(found.__getitem__, pieces), self.space.dimensions)
        return weighted_sums(bags, table, np.ones(len(pieces), np.float32))

    def _piece_vectors(self, pieces: set[str]) -> dict[str, Vector]:
        return self.tx.mapping(str, Vector, SQL.pieces, space=self.space.id, pieces=[*pieces])

    def _pieces(self, words: Sequence[str]) -> list[list[str]]:
        splitting = self.space.splitting
        # WORD_START stands for a space. In a script without spaces, the model has mostly met its words without it.
        marks_all = self.space.analysis < 3 or splitting == "wordpiece"
        starts = [WORD_START if marks_all or not is_unspaced(word) else "" for word in words]
        if splitting in ("byte-pair", "byte-level"):
            ranks = self.db.cached((self.space.token, "merges"), self._merges)
            letters = map(subwords.in_bytes, words) if splitting == "byte-level" else words
            return [subwords.pieces(word, ranks, start) for word, start in zip(letters, starts, strict=True)]
        texts = [start + word for word, start in zip(words, starts, strict=True)]
        scores = self._scores(texts)
        split = subwords.likeliest_pieces if splitting == "unigram" else subwords.longest_pieces
        return [split(text, scores) for text in texts]

    def _merges(self) -> dict[str, int]:
        return dict(zip((self.tx.optional(str, SQL.merges, space=self.space.id) or "").split("\n"), count()))

    def _scores(self, texts: Sequence[str]) -> Mapping[str, int]:
        def every() -> dict[str, int]:
            packed = self.tx.row(_Scores, SQL.every_score, space=self.space.id)
            return dict(zip(packed.pieces.split(" "), binary.read_array(packed.scores, ">i4").tolist(), strict=True))

        if len(texts) > _MOST_LOOKED_UP:
            return self.db.cached((self.space.token, "scores"), every)
        wanted = {piece for text in texts for piece in subwords.substrings(text)}
        return self.tx.mapping(str, int, SQL.scores, space=self.space.id, pieces=[*wanted])
