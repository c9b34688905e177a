"""Finds where a text's words begin and end as it was written. The analyser says which word each one is."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise

from nearsay.analysis import markup, real_text, unspaced
from nearsay.analysis.tokens import CHARACTERS, character_class


def stretches(text: str, version: int) -> list[str]:
    """Cut the text into stretches that join up to it again. Those at odd positions are words."""
    words = (found for found in _pattern(version).finditer(text) if found["word"])
    edges = [at for found in words for span in _spans(found, version) for at in span]
    return [text[start:end] for start, end in zip([0, *edges], [*edges, len(text)], strict=True)]


def _spans(found: re.Match[str], version: int) -> Iterator[tuple[int, int]]:
    """Return the span of a word, or those of the words in a run that has no spaces."""
    ends = [found.end()]
    if version >= 3 and not found[0].isascii() and _is_unspaced(found[0]):
        # Normalising may join a character to the one before, as it does a voicing mark, so both forms are measured.
        normal, ends, at = _normal(found[0]), [], 0
        for length in accumulate(map(len, unspaced.with_spaces(normal).split())):
            at = length if normal == found[0] else _end_of(found[0], at, length)
            ends.append(found.start() + at)
    return pairwise([found.start(), *ends])


def _is_unspaced(written: str) -> bool:
    return unspaced.is_unspaced(_normal(written[:1]))


def _normal(written: str) -> str:
    return unicodedata.normalize("NFKC", written).replace(*real_text.THAI_AM)


def _end_of(written: str, at: int, length: int) -> int:
    """Return the last position, from `at` on, before which the normalised text has no more than this length."""
    while at < len(written) and len(_normal(written[: at + 1])) <= length:
        at += 1
    return at


@cache
def _pattern(version: int) -> re.Pattern[str]:
    single, letters = character_class(CHARACTERS.single), character_class(CHARACTERS.joining + CHARACTERS.ignored)
    part = f"[{letters}]|(?<=[0-9])[.,](?=[0-9])|(?<=[nN])['’](?=[tT])"
    if version == 1:
        return re.compile(f"(?P<word>[{single}]|(?:{part})+)")
    whole = ""
    if version >= 3:
        # Half-width katakana become the usual ones when they are normalised.
        thai, others = unspaced.THAI, f"{unspaced.KANA}{unspaced.HAN}\uff66-\uff9f"
        initials = r"(?<!\w)[^\W\d](?:\.[^\W\d](?![\w'’]))+\.?"
        whole = f"[{thai}]{{1,200}}|[{others}]{{1,200}}|{initials}|"
        part = f"(?![{thai}{others}])(?:{part})"
    accent = (
        "&(?:[a-zA-Z](?:acute|grave|circ|tilde|uml|cedil|ring|slash)|szlig);|(?<=[nN])&(?:apos|rsquo|#0?39);(?=[tT])"
    )
    word = f"(?:{part}|{accent}|(?<=[0-9]):(?=[0-9]))+"
    code = rf"(?:(?<![^\s(])-)?(?=[\w/-]{{0,64}}[0-9]){word}(?:[/-]{word})*"
    sign = r"(?:\+\+|\+(?!\w)|(?<=\b[a-zA-Z])#)?"
    return re.compile(f"{markup.TAG}|(?P<word>{whole}[{single}]|(?:{code}|{word}){sign})|{markup.ENTITY}")
