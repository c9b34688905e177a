"""Marks, in each of two texts, the words that the other lacks."""

import unicodedata

from nearsay.analysis.written import stretches
from nearsay.http import bounds
from nearsay.search.highlights import Piece, with_whole_emoji
from nearsay.search.passages import passage

_SPELLING = str.maketrans("’", "'", "-/")


def differences(first: str, second: str) -> tuple[list[Piece], list[Piece]]:
    """Case, hyphens and the order of words make no difference. A long text is cut to where it differs most."""
    a, b = stretches(first, 2), stretches(second, 2)
    return _marked(a, b), _marked(b, a)


def _marked(ours: list[str], other: list[str]) -> list[Piece]:
    # The words are at the odd positions, and what separates them is at the even ones.
    shared = set(map(_plain, other[1::2]))
    pieces = [
        Piece(text, "differs", text, 1) if at % 2 and _plain(text) not in shared else Piece(text)
        for at, text in enumerate(ours)
    ]
    return passage(with_whole_emoji(pieces), bounds.PASSAGE_CHARACTERS)


def _plain(word: str) -> str:
    folded = unicodedata.normalize("NFKC", word).casefold()
    # In a word without letters, such as 10/100 or -5, a slash or hyphen is part of the number.
    return folded.translate(_SPELLING) if any(map(str.isalpha, folded)) else folded
