"""The first analysis: text to tokens, by frozen Unicode 14 tables. The SQL function `_tokens` follows the same steps.

Stored spaces and indexes depend on this result, so neither the steps nor the tables may change.
"""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

# Subword merging is quadratic in a word's length, so a longer run is cut into several words.
LONGEST_WORD = 64

# These three marks stay only inside a number (3.5, 1,000) and in n't.
STRAY_MARK = r"[.,'](?!(?<=[0-9][.,])[0-9]|(?<=n')t)"

Ranges = list[tuple[int, int]]


@dataclass(frozen=True)
class Characters:
    """Inclusive code point ranges. Whatever is in none of them separates words."""

    unassigned: Ranges
    ignored: Ranges  # soft hyphens, joiners and variation selectors
    single: Ranges  # Han and emoji: a token each
    joining: Ranges  # other letters, marks and digits
    fold_from: str
    fold_to: str


CHARACTERS = Characters(**json.loads(files(__package__).joinpath("unicode14.json").read_bytes()))
_FOLD = dict(zip(CHARACTERS.fold_from, CHARACTERS.fold_to, strict=True))
_STRAY_MARK = re.compile(STRAY_MARK)


def character_class(ranges: Ranges) -> str:
    """Write ranges as the inside of a character class, in a form that both Python and Postgres read."""
    return "".join(f"\\U{first:08x}-\\U{last:08x}" for first, last in ranges)


class Table(dict[int, str]):
    """A `str.translate` table that works out each character on first sight."""

    def __init__(self, replace: Callable[[str], str]) -> None:
        self._replace = replace

    def __missing__(self, point: int) -> str:
        self[point] = self._replace(chr(point))
        return self[point]


def _within(ranges: Ranges, character: str) -> bool:
    at = bisect_right(ranges, ord(character), key=lambda bounds: bounds[0])
    return at > 0 and ord(character) <= ranges[at - 1][1]


def spaced(character: str) -> str:
    character = _FOLD.get(character, character)
    if character in ".,'" or _within(CHARACTERS.joining, character):
        return character
    if _within(CHARACTERS.single, character):
        return f" {character} "
    return "" if _within(CHARACTERS.ignored, character) else " "


def assigned(character: str) -> str:
    return " " if _within(CHARACTERS.unassigned, character) else character


_ASSIGNED, _SPACED = Table(assigned), Table(spaced)
_CODE = re.compile(".[0-9]|[0-9].")


def tokens(text: str) -> list[str]:
    if not text.isascii():
        # Normalisation is stable between Unicode versions only for characters that both know.
        text = unicodedata.normalize("NFKC", text.translate(_ASSIGNED))
    return cut(_STRAY_MARK.sub(" ", text.translate(_SPACED)))


def cut(text: str) -> list[str]:
    """Split the text at its spaces, and cut any run that is longer than LONGEST_WORD."""
    found = text.split()
    if len(text) > LONGEST_WORD and max(map(len, found), default=0) > LONGEST_WORD:
        return [run[at : at + LONGEST_WORD] for run in found for at in range(0, len(run), LONGEST_WORD)]
    return found


def is_code(word: str) -> bool:
    """Whether the word is a code, which has two or more characters and a digit."""
    return _CODE.search(word) is not None
