"""The passage of a long text that best shows why it matched."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from nearsay.algorithms.measures import Saturation
from nearsay.search.highlights import Piece, highlighted
from nearsay.search.pairs import PairScorer
from nearsay.search.results import SearchResult
from nearsay.spaces.space import find_space
from nearsay.store.database import Database

_SENTENCE_END = re.compile(r"[.!?][\"”’)]?\s+|[。！？\n]\s*")
_SPACE = re.compile(r"\s+")
# A limit on the time: only this many of a query word's closest matches in the text are considered.
_PLACES_OF_A_WORD = 20


def with_passages(db: Database, result: SearchResult, length: int) -> SearchResult:
    """Replace the text of each hit that is longer than `length` by its best passage."""
    hits = list(result.hits)
    if not (long := [at for at, hit in enumerate(hits) if len(hit.text) > length]):
        return result
    with db.snapshot() as tx:
        space = find_space(db, tx, result.space)
        query = " ".join([result.query, *result.corrections.values()])
        scorer = PairScorer(tx, space, [(query, hits[at].text) for at in long])
        for pair, at in enumerate(long):
            pieces = highlighted(tx, space, hits[at].text, "b", scorer.explain(pair, "align", Saturation()))
            hits[at] = replace(hits[at], text="".join(piece.text for piece in passage(pieces, length)))
    return replace(result, hits=hits)


def passage(pieces: Sequence[Piece], length: int) -> list[Piece]:
    """Return the best matching stretch of at most `length` characters, with … wherever the text goes on."""
    text = "".join(piece.text for piece in pieces)
    if len(text) <= length:
        return list(pieces)
    starts = [0, *accumulate(len(piece.text) for piece in pieces)]
    first, last = _best_span(pieces, starts, length * 3 // 4)
    start = _opening(text, max(last - length * 7 // 8, 0), first)
    end = min(start + length, len(text))
    if end < len(text):
        end = max((gap.start() for gap in _SPACE.finditer(text, last, end + 1)), default=end)
    kept = [
        replace(piece, text=text[max(at, start) : min(at + len(piece.text), end)])
        for piece, at in zip(pieces, starts, strict=False)
        if at < end and at + len(piece.text) > start
    ]
    return [Piece("… ")] * (start > 0) + kept + [Piece("\u00a0…")] * (end < len(text))


def _best_span(pieces: Sequence[Piece], starts: Sequence[int], length: int) -> tuple[int, int]:
    """Return the start and the end of the best span, which begins and ends with a marked word.

    Each word of the other text counts once, by its closest match in the span.
    """
    places: dict[str | None, list[int]] = defaultdict(list)
    for at in sorted(range(len(pieces)), key=lambda at: -pieces[at].similarity):
        if pieces[at].strength not in (None, "common"):
            places[pieces[at].match].append(at)
    marked = sorted(at for found in places.values() for at in found[:_PLACES_OF_A_WORD])
    best, span = 0.0, (0, 0)
    for number, first in enumerate(marked):
        within = [at for at in marked[number : number + length] if starts[at + 1] - starts[first] <= length]
        closest = {pieces[at].match: at for at in sorted(within, key=lambda at: (pieces[at].similarity, -at))}
        if (worth := sum(pieces[at].similarity ** 3 for at in closest.values())) > best:
            best, span = worth, (starts[min(closest.values())], starts[max(closest.values()) + 1])
    return span


def _opening(text: str, earliest: int, latest: int) -> int:
    """Return where to begin a passage, between two positions: at the last sentence's start, or else at a word's."""
    if sentences := [found.end() for found in _SENTENCE_END.finditer(text, earliest, latest)]:
        return sentences[-1]
    if earliest == 0:
        return 0
    middle = (earliest + latest) // 2
    return gap.end() if (gap := _SPACE.search(text, middle, latest)) else middle
