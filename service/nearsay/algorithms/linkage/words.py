"""The words of records, spelled so that two ways of writing one name come out alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from nearsay.algorithms.bags import Bags, Integers, Numbers, numbered
from nearsay.algorithms.hashing import Hashes, hashed

Flags = NDArray[np.bool_]

# How many letters of a word's beginning, and of its end, make a key. A typo usually leaves one of the two intact.
AFFIX = 4

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth fortieth fiftieth sixtieth seventieth "
    "eightieth ninetieth"
)
_VALUES = [*map(str, (*range(20), *range(20, 100, 10)))]
_IN_DIGITS = {word: n for words in (_CARDINALS, _ORDINALS) for word, n in zip(words.split(), _VALUES, strict=True)}
_TENS, _UNITS = _CARDINALS.split()[20:], [*_CARDINALS.split()[1:10], *_ORDINALS.split()[1:10]]
_IN_DIGITS |= {"ii": "2", "iii": "3", "iv": "4", "vii": "7", "viii": "8"}
_NUMBER_THEN_LETTERS = re.compile(r"([0-9]+(?:[.,][0-9]+)*)([a-z]+)")
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")
# The analysis has already turned ü into u, so ue must become u as well.
_SPELLED_UMLAUT = re.compile(r"(?<=[aou])e(?=[a-z])")
_BETWEEN_NUMBERS = re.compile("[-/:]")
_NOT_ALPHANUMERIC = re.compile("[^a-z0-9]")
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?")


def plain(word: str) -> list[str]:
    """Return the words that one token stands for: 500ml is two, and 3rd and third are both 3."""
    if word == "and":
        # The analysis drops &, so "and" is dropped too, and "A & B" equals "A and B".
        return []
    if word.isalpha():
        return [_IN_DIGITS.get(word) or _SPELLED_UMLAUT.sub("", word)]
    if len(parts := _BETWEEN_NUMBERS.split(word)) > 1:
        return [each for part in parts if part for each in plain(part)]
    if found := _NUMBER_THEN_LETTERS.fullmatch(word):
        return [*plain(found[1])] + ([] if found[2] in _ORDINAL_ENDINGS else plain(found[2]))
    return [word.replace(",", "") if _THOUSANDS.fullmatch(word) else word]


def respelled(tokens: Sequence[str], bags: Bags) -> tuple[list[str], Bags]:
    """Turn texts of an analyser's tokens into texts of `plain` words."""
    tokens, bags = _joined(tokens, bags)
    words, of_token = numbered(map(plain, tokens))
    found = of_token.take(bags.words)
    return words, Bags(found.words, np.diff(found.offsets[bags.offsets]))


def _joined(tokens: Sequence[str], bags: Bags) -> tuple[list[str], Bags]:
    """Make one token of three or more single letters, as in K.L.P., and of a number such as twenty-first."""
    kinds = np.array(
        [(len(t) == 1 and "a" <= t <= "z") or 2 * (t in _TENS) or 4 * (t in _UNITS) for t in tokens], np.int8
    )
    kind, goes_on = kinds[bags.words], np.diff(bags.owners, append=-1) == 0
    following = np.roll(kind, -1) * goes_on
    joins = (kind == 1) & (following == 1)
    joins &= np.roll(joins, 1) | np.roll(joins, -1)
    joins |= (kind == 2) & (following == 4)
    words, tokens = bags.words.copy(), list(tokens)
    for start, last in np.flatnonzero(np.diff(joins, prepend=False, append=False)).reshape(-1, 2).tolist():
        parts = [tokens[word] for word in words[start : last + 1]]
        words[start] = len(tokens)
        tokens.append("".join(parts) if kind[start] == 1 else str(sum(int(_IN_DIGITS[part]) for part in parts)))
    kept = ~np.roll(joins, 1)
    return tokens, Bags(words[kept], np.bincount(bags.owners[kept], minlength=len(bags)))


@dataclass(frozen=True)
class Vocabulary:
    """Some `plain` words, and what comparing them needs to know of each."""

    words: list[str]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def latin(self) -> NDArray[np.object_]:
        """Each word in the Latin script."""
        return np.array([word if word.isascii() else _transliterated(word) for word in self.words], object)

    @cached_property
    def is_foreign(self) -> Flags:
        return ~np.fromiter(map(str.isascii, self.words), bool, len(self))

    @cached_property
    def is_one_character(self) -> Flags:
        return np.asarray(np.fromiter(map(len, self.words), np.int32, len(self)) == 1)

    @cached_property
    def lengths(self) -> Integers:
        return np.fromiter(map(len, self.latin), np.int32, len(self))

    @cached_property
    def hashes(self) -> Hashes:
        return hashed(self.words)[0]

    @cached_property
    def latin_hashes(self) -> tuple[Hashes, Hashes]:
        return hashed(self.latin.tolist())

    @cached_property
    def affixes(self) -> tuple[Hashes, Hashes]:
        """A hash of each word's beginning, and one of its end."""
        latin = self.latin.tolist()
        return hashed([word[:AFFIX] for word in latin])[0], hashed([word[-AFFIX:] for word in latin])[0]

    @cached_property
    def initials(self) -> Hashes:
        return self._points[self._starts]

    @cached_property
    def finals(self) -> Hashes:
        return self._points[self._starts + self.lengths - 1]

    @cached_property
    def letter_sets(self) -> Hashes:
        """A bit for each character that the word has. Two words whose bits differ much cannot be one typo apart."""
        return np.asarray(np.bitwise_or.reduceat(np.uint64(1) << self._points % np.uint64(64), self._starts))

    @cached_property
    def has_digit(self) -> Flags:
        return np.asarray(np.logical_or.reduceat((self._points >= 48) & (self._points <= 57), self._starts))

    @cached_property
    def numbers(self) -> Numbers:
        """The value of each word that is a number, and NaN for the others."""
        values = np.full(len(self), np.nan)
        for at in np.flatnonzero(self.has_digit).tolist():
            # A float cannot tell longer numbers apart.
            if len(word := self.words[at]) <= 15 and _NUMBER.fullmatch(word):
                values[at] = float(word.replace(",", "."))
        return values

    @cached_property
    def is_code(self) -> Flags:
        """Whether the word is like a model number or a postcode."""
        return np.asarray(self.has_digit & np.isnan(self.numbers) & (self.lengths >= 3))

    @cached_property
    def units(self) -> tuple[Integers, Numbers]:
        """For each unit, what it measures (1 is length, 2 is mass, and so on) and its size. Other words get 0."""
        known, none = _units(), (0, 0.0)
        found = np.array([known.get(word, none) for word in self.words]).reshape(-1, 2)
        return found[:, 0].astype(np.int64), found[:, 1]

    @cached_property
    def _points(self) -> Hashes:
        return np.frombuffer("".join(self.latin).encode("utf-32-le"), np.uint32).astype(np.uint64)

    @cached_property
    def _starts(self) -> Integers:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)


def _transliterated(word: str) -> str:
    return _SPELLED_UMLAUT.sub("", _NOT_ALPHANUMERIC.sub("", anyascii(word).lower())) or word


@cache
def _units() -> dict[str, tuple[int, float]]:
    """Metric units with their prefixes, and the customary ones that labels print beside them."""
    from scipy import constants as c

    prefixes = {"m milli": c.milli, "c centi": c.centi, "d deci": c.deci, "k kilo": c.kilo}
    large = {"k kilo": c.kilo, "m mega": c.mega, "g giga": c.giga, "t tera": c.tera}
    metric = [
        ("m", "meter metre", 1, prefixes, {"in inch inches": c.inch, "ft foot feet": c.foot, "yd yard": c.yard}),
        ("g", "gram gramme", c.gram, prefixes, {"oz ounce": c.ounce, "lb pound": c.pound, "kilo": 1}),
        ("l", "liter litre ltr", c.liter, prefixes, {"gal gallon": c.gallon, "cc": c.milli * c.liter}),
        ("w", "watt", 1, {"k kilo": c.kilo}, {}),
        ("hz", "hertz", 1, large, {}),
        ("b", "byte", 1, large, {}),
    ]
    sizes: dict[str, tuple[int, float]] = {}
    for dimension, (symbol, names, size, scales, others) in enumerate(metric, 1):
        for prefix, scale in {" ": 1, **scales}.items():
            short, long = prefix.split(" ")
            spelled = [long + name + plural for name in names.split() for plural in ("", "s")]
            sizes |= dict.fromkeys([short + symbol, *spelled], (dimension, scale * size))
        for spellings, other in others.items():
            sizes |= {name + plural: (dimension, other) for name in spellings.split() for plural in ("", "s")}
    return sizes
