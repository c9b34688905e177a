"""Texts for the large benchmarks, from Wikipedia articles as WikiExtractor writes them."""

import lzma
import random
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from nearsay.analysis.stop_words import ENGLISH

# A sentence ends at a stop that follows a small letter, a digit, a bracket or a quote, and comes before a capital.
_BREAK = re.compile(r'([a-z0-9)"][.!?]) +(?=[A-Z])')


def _lines(data: Path) -> Iterator[str]:
    for path in sorted((data / "wikipedia").glob("*.xz")):
        with lzma.open(path, "rt", encoding="utf-8") as file:
            yield from map(str.strip, file)


def _sampled(texts: list[str], count: int) -> list[str]:
    """Shuffle the texts, so that the first part of the result is a fair sample too."""
    if len(texts) < count:
        raise SystemExit(f"the articles give {len(texts):,} texts, not {count:,}")
    random.Random(0).shuffle(texts)
    return texts[:count]


def sentences(data: Path, count: int) -> list[str]:
    """Sample distinct, whole sentences of 5 to 30 words.

    If the articles have too few, more are made by joining the first half of one to the second half of another.
    """
    pieces = chain.from_iterable(_BREAK.sub("\\1\n", line).split("\n") for line in _lines(data))
    firsts: dict[str, str] = {}
    for piece in pieces:
        if piece[-1:] == "." and "<" not in piece and 5 <= len(words := piece.split()) <= 30:
            firsts.setdefault(piece.lower(), " ".join(words))
    real, rng = [*firsts.values()], random.Random(0)
    while len(firsts) < count:
        head, tail = (text.split() for text in rng.sample(real, 2))
        spliced = " ".join(head[: len(head) // 2] + tail[len(tail) // 2 :])
        firsts.setdefault(spliced.lower(), spliced)
    return _sampled([*firsts.values()], count)


def paragraphs(data: Path, count: int) -> list[str]:
    """Sample paragraphs of 30 to 300 words."""
    fitting = (" ".join(words) for words in map(str.split, _lines(data)) if 30 <= len(words) <= 300)
    return _sampled([*islice(fitting, 2 * count)], count)


def keywords(text: str, rng: random.Random) -> str:
    """Make a short query: a run of two to four of the text's words, leaving out stop words."""
    words = [word for word in text.split() if word.lower() not in ENGLISH] or text.split()
    size = min(rng.randint(2, 4), len(words))
    start = rng.randrange(len(words) - size + 1)
    return " ".join(words[start : start + size])
