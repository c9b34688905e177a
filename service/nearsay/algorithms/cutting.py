"""Cutting a long text into passages, at headings and sentences where it can."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

# A long section is cut into passages of at most this many bytes of UTF-8, which is about 190 words in English and about
# as much meaning in other scripts. On the dev halves in benchmarks/articles.py, 1,000 to 1,400 did equally well, and
# overlaps added nothing. Sections of up to `WHOLE_BYTES`, such as abstracts, did better uncut.
PASSAGE_BYTES, WHOLE_BYTES = 1_200, 2_000
# A section that is shorter than this, such as a heading just above another, joins the next.
_SECTION_BYTES = 80

# Markup is replaced by this character, which no stored text holds. It takes no room in a passage, and is never cut.
_HIDDEN = "\0"
_HEADING = re.compile(r"^(?:#{1,6}[ \t]+\S|\S[^\n]{0,200}\n[=-]{3,}[ \t\r]*$)|<[hH][1-6][ >]", re.MULTILINE)
# A stretch is cut at the ends of sentences and paragraphs. What is still too long is cut at lines, and then at words.
_BREAKS = (
    re.compile(r"[.!?][\"”’)\]]?[\s\0]+|[。！？]\s*|\n\s*\n"),
    re.compile(r"\n|\0+"),
    re.compile(r"\s+"),
)

Span = tuple[int, int]


def passages(text: str, markup: str) -> list[Span]:
    """Return where each passage starts and ends, in characters. Every text has one. Only white space is left out.

    `markup` is a pattern for the stretches that are not read, such as HTML's tags.
    """
    seen = re.sub(markup, lambda found: _HIDDEN * len(found[0]), text) if "<" in text else text
    if _size(seen, 0, len(text)) <= PASSAGE_BYTES:
        return [_trimmed(text, 0, len(text))]
    starts = [0]
    for at in (heading.start() for heading in _HEADING.finditer(text)):
        is_in_markup = seen[at] == _HIDDEN and text[at] != "<"
        if not is_in_markup and _size(seen, starts[-1], at) >= _SECTION_BYTES:
            starts.append(at)
    spans = (span for section in pairwise([*starts, len(text)]) for span in _cut(seen, *section))
    return [span for span in (_trimmed(text, *span) for span in spans) if span[0] < span[1]] or [(0, 0)]


def _cut(text: str, start: int, end: int) -> Iterable[Span]:
    return [(start, end)] if _size(text, start, end) <= WHOLE_BYTES else _packed(text, [*_pieces(text, start, end)])


def _pieces(text: str, start: int, end: int, level: int = 0) -> Iterator[Span]:
    """Cut a stretch into sentences, and any that is too long for a passage into smaller pieces."""
    if level < len(_BREAKS):
        ends = [found.end() for found in _BREAKS[level].finditer(text, start, end) if found.end() < end]
    else:
        ends = [at for at in range(start, end, PASSAGE_BYTES // 8) if text[at] != _HIDDEN][1:]
    for piece in pairwise([start, *ends, end]):
        yield from [piece] if _size(text, *piece) <= PASSAGE_BYTES else _pieces(text, *piece, level + 1)


def _packed(text: str, pieces: list[Span]) -> Iterator[Span]:
    """Join runs of pieces into passages of about equal size, so that the last one is not a stub."""
    ends, first = [0, *accumulate(_size(text, *piece) for piece in pieces)], 0
    while first < len(pieces):
        left, last = ends[-1] - ends[first], first + 1
        even_share = left / (1 + (left - 1) // PASSAGE_BYTES) if left > PASSAGE_BYTES else PASSAGE_BYTES + 1
        while last < len(pieces) and ends[last] - ends[first] < even_share:
            if ends[last + 1] - ends[first] > PASSAGE_BYTES:
                break
            last += 1
        yield pieces[first][0], pieces[last - 1][1]
        first = last


def _size(text: str, start: int, end: int) -> int:
    return len(text[start:end].encode(errors="replace")) - text.count(_HIDDEN, start, end)


def _trimmed(text: str, start: int, end: int) -> Span:
    stretch = text[start:end].lstrip()
    return end - len(stretch), end - len(stretch) + len(stretch.rstrip())
