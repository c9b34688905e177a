"""Finds where a text's words begin and end as it was written. The analyser says which word each one is."""

import re
from functools import cache

from nearsay.analysis import markup
from nearsay.analysis.tokens import CHARACTERS, character_class


def stretches(text: str, *, real_text: bool) -> list[str]:
    """Cut the text into stretches that join up to it again. Those at odd positions are words."""
    edges = [at for found in _pattern(real_text).finditer(text) if found["word"] for at in found.span()]
    return [text[start:end] for start, end in zip([0, *edges], [*edges, len(text)], strict=True)]


@cache
def _pattern(real_text: bool) -> re.Pattern[str]:
    single, letters = character_class(CHARACTERS.single), character_class(CHARACTERS.joining + CHARACTERS.ignored)
    part = f"[{letters}]|(?<=[0-9])[.,](?=[0-9])|(?<=[nN])['’](?=[tT])"
    if not real_text:
        return re.compile(f"(?P<word>[{single}]|(?:{part})+)")
    accent = (
        "&(?:[a-zA-Z](?:acute|grave|circ|tilde|uml|cedil|ring|slash)|szlig);|(?<=[nN])&(?:apos|rsquo|#0?39);(?=[tT])"
    )
    word = f"(?:{part}|{accent}|(?<=[0-9]):(?=[0-9]))+"
    code = rf"(?:(?<![^\s(])-)?(?=[\w/-]{{0,64}}[0-9]){word}(?:[/-]{word})*"
    sign = r"(?:\+\+|\+(?!\w)|(?<=\b[a-zA-Z])#)?"
    return re.compile(f"{markup.TAG}|(?P<word>[{single}]|(?:{code}|{word}){sign})|{markup.ENTITY}")
