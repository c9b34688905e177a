"""Whether texts differ in how many negations they have, or in which words they negate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from nearsay.analysis.stop_words import ENGLISH
from nearsay.duplicates.reading import Reading, words_of

_NEGATORS = words_of(
    (
        "not no never cannot without none nothing nobody nowhere neither nor non un dis unable hardly",
        "dont doesnt didnt isnt arent wasnt werent cant couldnt wont wouldnt shouldnt hasnt havent hadnt aint mustnt",
        "nicht nichts nie niemals ohne kein keine keinen keinem keiner keines niemand",
        "pas jamais sans aucun aucune rien",
        "nunca jamás sin ningún ninguna ninguno nada nadie tampoco não sem nenhum nenhuma",
        "mai senza nessun nessuno nessuna niente",
        "niet geen nooit zonder inte ikke ingen utan uden bez değil yok tidak bukan",
        "не нет ни без никогда нельзя ні немає δεν όχι",
        "不 没 沒 无 無 未 非 别 別 勿 안 못",
        "لا لم لن ليس ليست غير بدون לא אין ללא בלי नहीं बिना",
    )
)
# Japanese and Korean join a negation to its word.
_NEGATED_WORD = re.compile("n't$|ない|なかっ|なく|ません|않|없|못[하해했합]|아니")
_PREFIX = re.compile("(?:un|non|dis|не)(.{3,})|(?:in|im|il|ir|de|des)(.{4,})|(.{3,})less(?:ly)?")
_ENDING = re.compile("(?<=.{3})(?:ing|ed|es|e|s|ful)$")
# These words may stand between a negation and the word that it denies.
_PASSED_OVER = ENGLISH | {"yet", "still", "even", "ever", "really", "currently", "longer", "able", "seem", "seems"}
_NOT = "not"


@dataclass(frozen=True)
class Polarity:
    """The words that a text denies, and the words that it affirms but another text of the group denies.

    The pairs hold each such word with the word before it. That tells "export is not working, import is working" from
    "import is not working, export is working".
    """

    negations: int
    denied: frozenset[str]
    denied_pairs: frozenset[tuple[str, str]]
    affirmed: frozenset[str]
    affirmed_pairs: frozenset[tuple[str, str]]

    def differ(self, other: "Polarity") -> bool:
        return bool(
            self.negations != other.negations
            or (self.denied & other.affirmed and other.denied & self.affirmed)
            or self.denied_pairs & other.affirmed_pairs
            or other.denied_pairs & self.affirmed_pairs
        )


def polarities(texts: Sequence[Reading]) -> list[Polarity]:
    """Return the polarities of texts that may form one group. Each text's depends on the others' words."""
    vocabulary = {word for text in texts for word in text.words}
    stems = set(map(_stem, vocabulary))
    # A prefix is a negation only if these texts also have the word without it, so "invoice" and "discount" are safe.
    opposites = {word: stem for word in vocabulary for stem in _opposites(word) if stem in stems}
    whole = [_polarity(_statement(text.words, opposites)) for text in texts]
    denied = {word for each in whole for word in each.denied}
    pairs = {pair for each in whole for pair in each.denied_pairs}
    return [
        Polarity(each.negations, each.denied, each.denied_pairs, each.affirmed & denied, each.affirmed_pairs & pairs)
        for each in whole
    ]


def _statement(words: list[str], opposites: dict[str, str]) -> list[str]:
    """The stems of the words that matter, with every negation written as `not`."""
    found = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if (word == "no" and after.isdigit()) or (after == "t" and word.endswith("n")):
            continue
        # The last two tests match what is left of "isn't" and "w/o" when punctuation has become spaces.
        if is_negator(word) or (word == "t" and before.endswith("n")) or (before, word) == ("w", "o"):
            found.append(_NOT)
        elif word in opposites:
            found += [_NOT, opposites[word]]
        elif word not in _PASSED_OVER:
            found.append(_stem(word))
    return found


def _polarity(statement: list[str]) -> Polarity:
    denied, affirmed = set[str](), set[str]()
    denied_pairs, affirmed_pairs = set[tuple[str, str]](), set[tuple[str, str]]()
    last, is_denied = "", False
    for word in statement:
        if word == _NOT:
            is_denied = True
            continue
        (denied if is_denied else affirmed).add(word)
        if last:
            (denied_pairs if is_denied else affirmed_pairs).add((last, word))
        last, is_denied = word, False
    # A negation at the end denies the word before it, as in "but the import is not".
    if is_denied:
        denied.add(last)
    return Polarity(
        statement.count(_NOT),
        frozenset(denied),
        frozenset(denied_pairs),
        frozenset(affirmed - denied),
        frozenset(affirmed_pairs - denied_pairs),
    )


@lru_cache(100_000)
def is_negator(word: str) -> bool:
    return word in _NEGATORS or _NEGATED_WORD.search(word) is not None


@lru_cache(100_000)
def _stem(word: str) -> str:
    # The word "note" must not become "not".
    return word if (stem := _ENDING.sub("", word)) == _NOT else stem


def denies(word: str, other: str) -> bool:
    """Whether the word may be the other with a negating prefix or ending."""
    return _stem(other) in _opposites(word)


def _opposites(word: str) -> list[str]:
    """The stems that this word may deny: paid for unpaid, and enable for disable."""
    if not (parts := _PREFIX.fullmatch(word)):
        return []
    root = parts[1] or parts[2] or parts[3]
    return [_stem(root), _stem(f"en{root}")]
