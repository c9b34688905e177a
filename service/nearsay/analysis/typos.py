"""The limits of typo correction, whose rule is in `routines/45_typos.sql`."""

import re
from collections import Counter

# Shorter words are never corrected, and words of this many letters or more may be two edits from their correction.
SHORTEST_TYPO = 4
TWO_EDITS_FROM = 9
# The limit on the typos of one query, since each costs a scan of the index's words of about its length.
MOST_TYPOS = 20
# Words with a digit or a sign are never corrected, and never the correction.
NOT_SPELLED = "[0-9+#]"
# Letters are sorted into this many classes, so that a mask with two bits for each fits in a bigint.
LETTER_CLASSES = 31

_NOT_SPELLED = re.compile(NOT_SPELLED)


def is_spelled(word: str, shortest: int = SHORTEST_TYPO) -> bool:
    """Whether the word is long enough, and made of letters alone."""
    return len(word) >= shortest and not _NOT_SPELLED.search(word)


def letter_mask(word: str) -> int:
    """Return a mask with a bit for each class of letter in the word, and a second bit if it has two or more of them.

    An edit sets at most one bit and clears at most one, so comparing masks rules out most words cheaply.
    """
    counts = Counter(ord(letter) % LETTER_CLASSES for letter in word)
    return sum((1 if times == 1 else 3) << 2 * letter for letter, times in counts.items())
