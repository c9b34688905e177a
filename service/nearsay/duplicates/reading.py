"""A text as the guards read it. They use version 2 of the analysis, whichever version the index has."""

import re
from collections.abc import Container, Iterable
from functools import cached_property

import numpy as np

from nearsay.algorithms.bags import Integers, Lists
from nearsay.algorithms.passages import Flags, hashed, shingles
from nearsay.analysis.analyser import Analyser
from nearsay.analysis.markup import without_markup
from nearsay.analysis.stop_words import ENGLISH

# This version leaves Chinese in single characters, so that the guards find a numeral or a negation inside a word.
ANALYSER = Analyser(2)

_COURTESIES = (
    "hi hello hey dear please pls kindly thanks thank thx regards cheers sincerely best kind asap"
    " hallo bitte danke bonjour merci svp hola gracias ciao grazie привет здравствуйте пожалуйста спасибо 请 谢"
)
COURTESIES = frozenset(_COURTESIES.split())

_BLOCK_TAG = re.compile(r"(?=</?(?:p|div|br|hr|li|tr|td|h[1-6]|blockquote|footer|header)\b)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""[.!?:;]["'”’)]?\s|[\n\r|。！？；：]|\s(?:--+|—)\s""")
_NAME = r"((?:[A-Z]\w+ ?){1,2})"
_GREETED = re.compile(rf"\b(?i:hi|hello|hey|dear) {_NAME}[,!\r\n]")
_SIGNED = re.compile(rf"\b(?i:thanks|thank you|regards|cheers|sincerely|best)[,!]?\s+{_NAME}\.?(?:[\r\n]|$)")
_LETTERS = re.compile(r"\b[^\W\d_]+\b")
# A letter by itself, unless it is a word (a, I, u) or part of a contraction. A capital A counts within a sentence.
_LONE_LETTER = re.compile(r"(?<![\w'’])(?:[b-hj-tv-zB-HJ-Z]|(?<=[a-z,:] )A)(?![\w'’])")
# A limit on how many words one word may have been typed as: LX M4720 DW.
_MAX_PARTS = 3


class Reading:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def words(self) -> list[str]:
        return ANALYSER.tokens(self.text)

    @cached_property
    def has_markup(self) -> bool:
        return has_markup(self.text)

    @cached_property
    def plain(self) -> str:
        """The text without markup, with each block of the markup on a line of its own."""
        return without_markup(_BLOCK_TAG.sub("\n", self.text)) if self.has_markup else self.text

    @cached_property
    def labels(self) -> set[str]:
        """The lone letters, as in "plan B", and the stop words that are written in capitals, such as US and IT."""
        capitals = [] if self.plain.isupper() else [w for w in _LETTERS.findall(self.plain) if w.isupper() and w[1:]]
        return words_of(_LONE_LETTER.findall(self.plain)) | (words_of(capitals) & ENGLISH)

    @cached_property
    def compounds(self) -> set[str]:
        """Each run of a few words, written as one word."""
        return {
            "".join(self.words[at : at + n]) for n in range(2, _MAX_PARTS + 1) for at in range(len(self.words) - n + 1)
        }

    @cached_property
    def capitalised(self) -> set[str]:
        return words_of(word for word in _LETTERS.findall(self.plain) if word.istitle() and len(word) > 1)

    @cached_property
    def sentences(self) -> list[tuple[str, ...]]:
        """The words of each sentence. Together they are exactly `words`."""
        found = [tuple(words) for part in _SENTENCE_END.split(self.plain) if (words := ANALYSER.tokens(part))]
        return found if sum(map(len, found)) == len(self.words) else [tuple(self.words)]

    @cached_property
    def sentence_of(self) -> Integers:
        return np.repeat(np.arange(len(self.sentences)), [len(sentence) for sentence in self.sentences])

    @cached_property
    def shingles(self) -> Integers:
        return shingles(Lists(hashed(self.words), np.array([len(self.words)])))

    @cached_property
    def is_courtesy(self) -> Flags:
        """Which words are greetings or thanks, or the names that go with them."""
        names = words_of([*_GREETED.findall(self.plain), *_SIGNED.findall(self.plain)])
        return np.array([word in COURTESIES or word in names for word in self.words], bool)

    @cached_property
    def is_content(self) -> Flags:
        return np.asarray(~(np.array([word in ENGLISH for word in self.words], bool) | self.is_courtesy))


def has_markup(text: str) -> bool:
    return without_markup(text) != text


def words_of(spellings: Iterable[str]) -> set[str]:
    return set(ANALYSER.tokens(" ".join(spellings)))


def rejoined(words: list[str], known: Container[str]) -> list[str]:
    """Join the runs of words that are known as one word, so that "FS 10" becomes fs10 and "log in" becomes login."""
    joined, at = [], 0
    while at < len(words):
        size = next((n for n in range(_MAX_PARTS, 1, -1) if "".join(words[at : at + n]) in known), 1)
        joined.append("".join(words[at : at + size]))
        at += size
    return joined
