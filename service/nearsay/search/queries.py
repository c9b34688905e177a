"""Texts as an index sees them when they are queries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearsay import limits
from nearsay.algorithms.bags import Bags, Integers, Vectors, centroids
from nearsay.algorithms.retrieval import Centroid
from nearsay.algorithms.scoring import Asked
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.search.candidates import Block
from nearsay.search.typos import corrections_of
from nearsay.spaces.space import Coverage

_UNDERSTOOD = """
    SELECT u.* FROM index_version i, unnest(%(texts)b::text[]) WITH ORDINALITY t (query, place),
                    _understood(i, query, %(syntax)s, %(prefix)s, %(predicate)s) u
    WHERE i.id = %(index)s ORDER BY place
"""


@dataclass(frozen=True)
class _Understood:
    scored: str
    condition: str | None


class QueryError(InputError):
    """One text of many cannot be a query. The caller can use `place` to name the row that it came from."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(f"text {place + 1}: {cause}")
        self.place, self.cause = place, cause


class Queries:
    """Some texts of a batch, analysed. `places` has their places in it, and `corrections` their corrected typos."""

    def __init__(
        self,
        index: Index,
        given: Sequence[str],
        corrections: Mapping[int, dict[str, str]],
        read: Mapping[int, str] | None = None,
        split: tuple[list[str], Bags] | None = None,
    ) -> None:
        """Analyse the texts of `given` whose places are the keys of `corrections`.

        `read` has the part of each given text that counts, if that is not the whole.
        `split` has the words of the texts at those places, if the caller has found them already.
        """
        self.index, self.places, self.corrections = index, [*corrections], [*corrections.values()]
        self.texts = [given[place] for place in self.places]
        corrected = {typo: word for each in self.corrections for typo, word in each.items()}
        counted = [(read or given)[place] for place in self.places]
        self._found = index.space.analyse(index.tx, counted, lambda _: corrected, split)
        self.bags = bags = self._found.bags
        self.spellings, self.words = self._found.words, index.words(self._found.words)
        # The rows of the texts that have any words.
        self.worded: Integers = np.flatnonzero(bags.lengths)

    def checked(self) -> "Queries":
        """Refuse a text that has more distinct words than a query may have."""
        bags = self._found.bags
        for row in np.flatnonzero(bags.lengths > limits.QUERY_DISTINCT_WORDS):
            try:
                limits.check_distinct_words(len(np.unique(bags.take(np.array([row])).words)))
            except InputError as error:
                raise QueryError(self.places[row], str(error)) from None
        return self

    def block(self, run: slice, columns: Collection[Centroid]) -> Block:
        """Return some of the texts that have words, in the form that the engine takes."""
        rows = self.worded[run]
        bags, words, pairs = self._found.bags.take(rows), self.words, self._found.pairs
        asked = Asked.of(bags, words.lexicon, columns, pairs.take(rows).sums() if pairs else None)
        return Block(asked, words.ids[asked.rows], words.df[asked.rows])

    def centroid(self, column: Centroid) -> Vectors | None:
        """Return the first text's unit centroid, or None if it has no words or their vectors cancel out."""
        found = self._found
        unit, length = centroids(
            found.bags, self.words.lexicon, by_idf=column == "idf_centroid", pairs=found.pair_sums()
        )
        return unit[0] if length[0] else None

    def are_stop_words(self, rows: Integers) -> NDArray[np.bool_]:
        """Return whether `sts-query` and `relevance` leave out each of these rows of `words`."""
        stop_words = {*self.index.space.query_stop_words}
        return np.array([self._found.words[row] in stop_words for row in rows.tolist()], bool)

    def coverage(self) -> list[Coverage]:
        space, found = self.index.space, self._found
        held = found.bags.total(self.index.look_up(found.words)[2][found.bags.words].astype(float))
        counts = [*zip(held.tolist(), found.bags.lengths.tolist(), found.skipped.tolist(), strict=True)]
        shares = {each: space.coverage(*each) for each in set(counts)}
        return [shares[each] for each in counts]


def understood(
    index: Index, texts: Sequence[str], predicate: str | None, *, syntax: bool, prefix: bool
) -> tuple[Sequence[str], list[str | None]]:
    """Return the text to score for each query as it was typed, and the condition that its hits must meet."""
    if not (syntax or prefix):
        return texts, [predicate] * len(texts)
    _check_lengths(texts, range(len(texts)))
    typed = [as_storable(text) for text in texts]
    rows = index.tx.rows(
        _Understood, _UNDERSTOOD, index=index.id, texts=typed, syntax=syntax, prefix=prefix, predicate=predicate
    )
    return [row.scored for row in rows], [row.condition for row in rows]


def as_storable(text: str) -> str:
    """Replace the characters that Postgres cannot hold."""
    return text.encode(errors="replace").decode().replace("\0", " ")


def analysed(
    index: Index,
    texts: Sequence[str],
    places: Sequence[int] | None = None,
    *,
    correct: bool = True,
    whole: bool = False,
) -> Iterator[Queries]:
    """Return the texts at `places`, or all of them, in groups.

    There is only one group, unless some texts have more than `MOST_TYPOS` typos. If the index holds only the messages
    of e-mails, each query is cut down to its message too, unless `whole` is set.
    """
    places = range(len(texts)) if places is None else places
    _check_lengths(texts, places)
    chosen = [texts[place] for place in places]
    chosen = chosen if whole else index.as_held(chosen)
    read = dict(zip(places, chosen, strict=True))
    if not correct:
        return iter([Queries(index, texts, {place: {} for place in places}, read).checked()] if places else [])
    split = index.space.analyser(index.tx).words(chosen)
    groups = [{places[at]: each[at] for at in each} for each in corrections_of(index, *split) if each]
    return (Queries(index, texts, each, read, split if len(groups) == 1 else None).checked() for each in groups)


def _check_lengths(texts: Sequence[str], places: Sequence[int]) -> None:
    for place in places:
        try:
            limits.checked_text(texts[place], limits.QUERY_CHARACTERS)
        except InputError as error:
            raise QueryError(place, str(error)) from None
