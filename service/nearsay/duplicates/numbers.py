"""Whether texts differ in a number or a code.

Texts are compared only if `numbers_in` finds the same numbers in them. `Figures` catches the remaining differences:
codes that differ in a letter, numbers that have changed places, and numbers that count different things.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nearsay.duplicates.contrasts import DATES, UNITS
from nearsay.duplicates.reading import Reading, rejoined

# Each list starts at two, because in most languages "one" is also an article or a pronoun.
_CARDINALS = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen"
    " nineteen twenty",
    "zwei drei vier funf sechs sieben acht neun zehn",
    "deux trois quatre cinq six sept huit neuf dix",
    "dos tres cuatro cinco seis siete ocho nueve diez",
    "два три четыре пять шесть семь восемь девять десять",
    "二 三 四 五 六 七 八 九 十",
    "ii iii iv",
)
_TENS = "thirty forty fifty sixty seventy eighty ninety hundred"
_ORDINALS = "fourth fifth sixth seventh eighth ninth tenth"
_SPELLED = {
    **{word: str(n) for words in _CARDINALS for n, word in enumerate(words.split(), 2)},
    **{word: str(10 * n) for n, word in enumerate(_TENS.split(), 3)},
    **{word: f"{n}th" for n, word in enumerate(_ORDINALS.split(), 4)},
    "first": "1st", "second": "2nd", "third": "3rd", "zero": "0", "twice": "2", "dozen": "12", "half": "0.5",
    "thousand": "1000", "million": "1000000", "billion": "1000000000", "vi": "6", "vii": "7", "viii": "8",
    "две": "2", "两": "2", "百": "100", "千": "1000", "万": "10000",
}  # fmt: skip

_CURRENCIES = {"$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr", "₽": "rub", "%": "%"}
_LENGTH_MARKS = {'"': "in", "″": "in", "'": "ft", "′": "ft"}

_LENGTH_MARK = re.compile(rf"(?<=\d)[{''.join(_LENGTH_MARKS)}](?!\w)")
_NUMBER = re.compile(r"^-?\d+(?:[.,]\d+)*|\d+(?:[.,]\d+)*|^.+[+#]$")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")
_JOINT = re.compile(r"(?<=\d)[-/:](?=\d)")
_DIGITS = re.compile(r"\d+")
# A run of Latin letters and digits that has a digit, with the short parts of a UUID that happen to have none.
_CODE = r"(?<![a-z\d])[a-z]*+\d[a-z\d]*+(?:-[a-f]{4}\b)*"
_DATE = rf"\b(?:{'|'.join(DATES)})\b[.,]?[ /-]{{1,2}}"
_ANY_NUMBER = re.compile(
    rf"(?:{_DATE}){{0,2}}{_CODE}(?: [ap]\.?m\b)?|\b(?:{'|'.join(_SPELLED)})\b|(?<=\d )(?:{'|'.join(DATES)})\b",
    re.IGNORECASE,
)


def numbers_in(word: str) -> list[str]:
    """The numbers in a word, in digits. Names such as `c++` and `c#` count as numbers too."""
    return _NUMBER.findall(_in_digits(word))


def is_number(word: str) -> bool:
    """Whether the word has a digit or spells a number."""
    return word in _SPELLED or _DIGITS.search(word) is not None


def without_numbers(text: str) -> str:
    """The text without markup, numbers, codes, dates and times. A text that has nothing else is left as it is."""
    rest = _ANY_NUMBER.sub(" ", Reading(text).plain)
    return rest if any(map(str.isalpha, rest)) else text


@dataclass(frozen=True)
class Figures:
    """A text's numbers and codes, and the words beside them.

    `places` maps each context to the numbers found in it. A context is the word before or after a number, with the
    number's digits written as 0, such as "0 adults". `labels` are the text's currencies, units, days and months.
    `mentioned` also has the other texts' labels that occur anywhere in this one.
    """

    codes: tuple[str, ...]
    places: frozenset[tuple[tuple[str, str, str], tuple[str, ...]]]
    labels: frozenset[str]
    mentioned: frozenset[str]

    def differ(self, other: "Figures") -> bool:
        theirs = dict(other.places)
        swapped = any(len(theirs.get(at, ())) == len(held) and theirs[at] != held for at, held in self.places)
        relabelled = bool(self.labels - other.mentioned and other.labels - self.mentioned)
        return self.codes != other.codes or swapped or relabelled


def figures(texts: Sequence[Reading]) -> list[Figures]:
    """Return the figures of texts that may form one group. Each text's depend on how the others spell codes."""
    words = [_with_digits(text.words) for text in texts]
    codes = {word for each in words for word in each if _DIGITS.search(word)}
    words = [rejoined(each, codes) for each in words] if codes else words
    labels = [_labels(text, each) for text, each in zip(texts, words, strict=True)]
    every_label = {label for each in labels for label in each if len(label) > 1}
    found = []
    for each, its_labels in zip(words, labels, strict=True):
        mentioned = its_labels | every_label.intersection(each)
        found.append(
            Figures(tuple(sorted(filter(codes.__contains__, each))), _places(each, codes), its_labels, mentioned)
        )
    return found


def _in_digits(word: str) -> str:
    word = _SPELLED.get(word, word)
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), word) if "," in word else word


def _with_digits(words: list[str]) -> list[str]:
    """Put numbers in digits, and split dates and times into their parts. "One" counts only as in "twenty one"."""
    parts = [part for word in words for part in _JOINT.split(_in_digits(word))]
    return ["1" if part == "one" and before.isdigit() else part for before, part in pairwise(["", *parts])]


def _places(words: list[str], codes: set[str]) -> frozenset[tuple[tuple[str, str, str], tuple[str, ...]]]:
    shapes = ["", *(_DIGITS.sub("0", word) if word in codes else word for word in words), ""]
    held = defaultdict(list)
    for word, before, shape, after in zip(words, shapes, shapes[1:], shapes[2:], strict=False):
        if word in codes:
            if before:
                held[before, shape, ""].append(word)
            if after:
                held["", shape, after].append(word)
    return frozenset((place, tuple(numbers)) for place, numbers in held.items())


def _labels(text: Reading, words: list[str]) -> frozenset[str]:
    """The currencies, units, days and months that a text names."""
    dated = {
        DATES[word]
        for at, word in enumerate(words)
        # May, sat and sun are dates only beside a number.
        if word in DATES and (len(word) > 3 or _DIGITS.search("".join(words[max(at - 2, 0) : at + 2])))
    }
    units = {UNITS[word] for before, word in pairwise(words) if word in UNITS and word != "in" and is_number(before)}
    units |= {_LENGTH_MARKS[mark] for mark in _LENGTH_MARK.findall(text.plain)}
    return frozenset(dated | units | {name for sign, name in _CURRENCIES.items() if sign in text.plain})
