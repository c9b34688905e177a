"""Whether two texts are alike only through a footer, a header or a template.

A passage that they share word for word is set aside, and what is left must be alike too. Two texts alone cannot show
whether that passage is boilerplate or their common message, so the test is strict only if a third text holds it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from nearsay.algorithms.bags import Integers
from nearsay.algorithms.passages import SHINGLE, Counts, Flags, covering, long_runs, near
from nearsay.duplicates.reading import Reading

# The numbers below are tuned, on the cases in the tests and the corpus with a footer in `benchmarks/duplicates.py`.

# A passage is boilerplate if this many different texts hold it, and it is whole sentences or has this many words.
BOILERPLATE_TEXTS = 3
_UNPUNCTUATED_WORDS = 16
# Two texts that share fewer words than this are not tested.
_LEAST_SHARED = 5
# A sentence with more words than this may be a message that runs into a footer. Only the words near a difference are
# then compared: a few on each side, and more in a second test if the texts share boilerplate.
_SENTENCE_WORDS = 16
_CONTEXT, _WIDE_CONTEXT = 4, 12
# How far below the threshold the differing sentences may score, where the shared ones may be the message.
_LENIENCE = 0.2


@dataclass(frozen=True)
class Remainders:
    """The words of two texts without what they share, and the least that they must score against each other."""

    a: list[str]
    b: list[str]
    least: float


def remainders(a: Reading, b: Reading, counts: Counts, threshold: float) -> Iterator[Remainders]:
    """Yield the pairs of remainders that must score highly for two texts to be alike in their own words."""
    if a.words == b.words:
        return
    first, second = _Side(a, b, counts), _Side(b, a, counts)
    tests = [(_CONTEXT, threshold - _LENIENCE)]
    if first.boilerplate.any() and second.boilerplate.any():
        if first.has_message() or second.has_message():
            yield Remainders(first.words(~first.boilerplate), second.words(~second.boilerplate), threshold)
            return
        is_rewording = first.is_reworded() or second.is_reworded()
        tests.append((_WIDE_CONTEXT, threshold - _LENIENCE / 2 if is_rewording else threshold))
    for context, least in tests:
        left, right = first.differing(context), second.differing(context)
        shared = min(np.count_nonzero(~left), np.count_nonzero(~right))
        if shared >= _LEAST_SHARED and a.is_content[left].any() and b.is_content[right].any():
            yield Remainders(first.words(left), second.words(right), least)


class _Side:
    """One text of a pair, with flags for the words that it shares with the other text."""

    def __init__(self, text: Reading, other: Reading, counts: Counts) -> None:
        self._text, self._other = text, other
        theirs, sentences = set(other.shingles.tolist()) - {0}, set(other.sentences)
        is_shared = np.array([shingle in theirs for shingle in text.shingles.tolist()], np.int64)
        self._is_shared = covering(is_shared) > 0
        self._in_same_sentence = np.array([each in sentences for each in text.sentences])[text.sentence_of]
        self._in_short_sentence = self._per_sentence(np.ones(len(text.words), bool)) <= _SENTENCE_WORDS
        self._holders = counts.of(text.shingles)
        common = covering(is_shared * self._holders) >= BOILERPLATE_TEXTS
        whole_sentences = self._per_sentence(~common) == 0
        self.boilerplate = long_runs(common, _UNPUNCTUATED_WORDS) | long_runs(whole_sentences, SHINGLE)

    def words(self, chosen: Flags) -> list[str]:
        return list(compress(self._text.words, chosen & ~self._text.is_courtesy))

    def differing(self, context: int) -> Flags:
        """Flag the sentences that the other text lacks. In a long one, flag only the words near a difference."""
        return np.asarray(~self._in_same_sentence & (self._in_short_sentence | near(~self._is_shared, context)))

    def is_reworded(self) -> bool:
        """Whether this text has the usual wording of a long, common sentence, and the other text rewords it."""
        is_usual = covering(self._holders) >= BOILERPLATE_TEXTS
        return bool((is_usual & ~self._is_shared & ~self._in_short_sentence).any())

    def has_message(self) -> bool:
        """Whether the text has a message besides the boilerplate, and does not only change a word or two in it."""
        text, theirs = self._text, set(compress(self._other.words, self._other.is_content))
        is_new = text.is_content & np.array([word not in theirs for word in text.words])
        breaks = np.diff(text.sentence_of, prepend=-1, append=-1) != 0
        for start, end in np.flatnonzero(np.diff(~self.boilerplate, prepend=False, append=False)).reshape(-1, 2):
            # A footer that follows without a full stop still starts with a capital.
            edges = sum(bool(breaks[at]) or text.words[at] in text.capitalised for at in (start, end))
            new, content = np.count_nonzero(is_new[start:end]), np.count_nonzero(text.is_content[start:end])
            if new + edges >= 3 or (edges == 2 and content >= 2):
                return True
        return False

    def _per_sentence(self, flags: Flags) -> Integers:
        """For each word, the number of flagged words in its sentence."""
        return np.bincount(self._text.sentence_of, flags).astype(np.int64)[self._text.sentence_of]
