"""Laying an explanation over the text as it was written: its case, its punctuation and its inflections."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import count

from nearsay.search.results import WordMatch
from nearsay.spaces.space import Space, find_space
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction

# The least similarity for each strength of highlight. A word that reaches none of them is not highlighted. No tuning
# of these is recorded.
_STRENGTHS = {"same": 0.995, "close": 0.5, "related": 0.25}
# Several characters that are drawn as one emoji: a flag, or one with a skin tone, a keycap or others joined to it.
_EMOJI = re.compile("[\U0001f1e6-\U0001f1ff]{2}|.(?:[\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d.)+")


@dataclass(frozen=True)
class Piece:
    """A stretch of a text. A matched word has a `strength`, and says what it matched."""

    text: str
    strength: str | None = None
    match: str | None = None
    similarity: float = 0
    share: float = 0


def highlighted(tx: Transaction, space: Space, text: str, side: str, matches: Sequence[WordMatch]) -> list[Piece]:
    """Cut `text` into pieces, with its matched words marked. `side` says whether it is "a" or "b" in the matches."""
    # The pieces at odd positions are the words, and the others are what stands between them.
    pieces, by_word = [*map(Piece, space.analyser(tx).written(text))], _by_word(side, matches)
    for number, word in _words(tx, space, text, [piece.text for piece in pieces[1::2]]):
        if (match := by_word.get(word)) and (strength := _strength(match, space)):
            at = 2 * number + 1
            pieces[at] = Piece(pieces[at].text, strength, match.match, match.similarity, match.share)
    return with_whole_emoji(pieces)


def marked_texts(db: Database, space: str, texts: Sequence[tuple[str, str, list[WordMatch]]]) -> list[list[Piece]]:
    """Highlight several texts, each given with its side and its matches."""
    with db.snapshot() as tx:
        used = find_space(db, tx, space)
        return [highlighted(tx, used, text, side, matches) for text, side, matches in texts]


def with_whole_emoji(pieces: Sequence[Piece]) -> list[Piece]:
    """Join the pieces that make up one emoji, which would fall apart if marked one by one, and drop empty pieces."""
    text = "".join(piece.text for piece in pieces)
    inside = {at for found in _EMOJI.finditer(text) for at in range(found.start() + 1, found.end())}
    whole: list[Piece] = []
    start = 0
    for piece in pieces:
        joined = next(at for at in count() if start + at not in inside or at == len(piece.text))
        if joined:
            best = max(whole[-1], piece, key=lambda each: each.similarity)
            whole[-1] = replace(best, text=whole[-1].text + piece.text[:joined])
        if rest := piece.text[joined:]:
            whole.append(replace(piece, text=rest))
        start += len(piece.text)
    return whole


def without_words(db: Database, space: str, **texts: str) -> list[str]:
    """Return the names of the texts in which the space finds no words."""
    with db.snapshot() as tx:
        lengths = find_space(db, tx, space).analyse(tx, texts.values()).bags.lengths
    return [name for name, length in zip(texts, lengths, strict=True) if not length]


def _words(tx: Transaction, space: Space, text: str, written: list[str]) -> Iterator[tuple[int, str]]:
    """Yield the words that the space finds in the text, each after the number of the written word it came from."""
    owners, plain = _analysed(tx, space.for_single_words, written)
    if not space.senses:
        yield from zip(owners, plain, strict=True)
        return
    # A sense depends on the whole text, and can stand for several words. Where it is unclear which, none is marked.
    _, senses = _analysed(tx, space, [text])
    for _, start, end, first, last in SequenceMatcher(None, plain, senses).get_opcodes():
        if end - start == last - first:
            yield from zip(owners[start:end], senses[first:last], strict=True)
        elif last - first == 1:
            yield from ((owner, senses[first]) for owner in owners[start:end])


def _analysed(tx: Transaction, space: Space, texts: list[str]) -> tuple[list[int], list[str]]:
    found = space.analyse(tx, texts)
    return found.bags.owners.tolist(), [found.words[number] for number in found.bags.words]


def _by_word(side: str, matches: Sequence[WordMatch]) -> dict[str, WordMatch]:
    """Return the match of each word of one side.

    Some measures count only the other side's words. A word of this side then gets the closest word that matched it.
    """
    if counted := {match.word: match for match in matches if match.side == side}:
        return counted
    return {
        match.match: WordMatch(side, match.match, match.word, match.similarity, match.share)
        for match in sorted(matches, key=lambda match: match.similarity)
        if match.match
    }


def _strength(match: WordMatch, space: Space) -> str | None:
    strength = next((name for name, least in _STRENGTHS.items() if match.similarity >= least), None)
    # Nearly any two texts share "the" and "my", which would outshine the words that matter.
    if not space.stop_words and not space.says_little.isdisjoint((match.word, match.match)):
        return "common" if strength == "same" else None
    return strength
