"""Whether a word is telling (it names something specific), and whether two words are the same word to a reader.

Meanings come from the built-in space, whichever space the index has. Most opposites, and most words of one kind such
as colours, have low cosines there, whereas a space that is built from contexts puts them side by side.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import simplemma
from rapidfuzz.distance import OSA, Postfix

from nearsay.algorithms.bags import Vectors
from nearsay.analysis.stop_words import ENGLISH
from nearsay.analysis.typos import SHORTEST_TYPO, TWO_EDITS_FROM
from nearsay.duplicates.contrasts import SIDES, usual_spelling
from nearsay.duplicates.negation import denies
from nearsay.duplicates.reading import words_of
from nearsay.spaces.space import WordVectors

# Tuned on Banking77's train questions and on the cases in the tests. The space gives short vectors to words that say
# little, such as `get`, `want` and `really`.
_TELLING_LENGTH = 8.2
_SYNONYM_COSINE = 0.55
# In running text, two verbs in the past tense may be looser synonyms, as in "I ordered" and "I bought".
_NARRATING_COSINE = 0.2

# A vector's length means little outside English, so the commonest articles and pronouns of other languages are listed.
FUNCTION_WORDS = ENGLISH | words_of(
    (
        "der die das den dem des ein eine einen einem einer ich mir mich wir uns mein meine meinen meinem meiner",
        "le la les l un une du de je j nous mon ma mes ce cet cette el los las una del yo mi mis il lo gli mio mia",
        "o os um uma meu minha het een ik mijn я мне мой моя мою мои моей это 的 了 我 吗 呢 吧 啊 是",
    )
)
# In Japanese, a run of hiragana is nearly always a particle or an ending.
_HIRAGANA = re.compile("[ぁ-ゟ]+")
_ABBREVIATION = re.compile("[b-df-hj-np-tv-xz]+")
_ENDING = re.compile("(?<=.{3})(?:[aeiou]{1,2}[nsrmt]?|[ns]|[аеиоуыэюяьй]{1,2}(?:[мхвт][иуоь]?)?)$")
# These lengths, in letters, were chosen on the cases in the tests. In a foreign word shorter than the last, replacing a
# letter is likely to give another right word, as with Schuhe and Schule.
_SHARED_ROOT_LETTERS = 4
_LONGEST_ABBREVIATION = 3
_SHORTEST_RESPELLED = 7


class Meanings:
    """The English words met so far, with their lemmas' vectors. An English word that has no vector is not telling."""

    def __init__(self, vectors_of: Callable[[Sequence[str]], WordVectors]) -> None:
        self._vectors_of = vectors_of
        self._unit: dict[str, Vectors] = {}
        self._length: dict[str, float] = {}

    def learn(self, words: Iterable[str]) -> None:
        if new := [word for word in set(words) - self._unit.keys() if is_english(word)]:
            found = self._vectors_of([_lemma(word).lower() for word in new])
            self._unit.update(zip(new, found.unit, strict=True))
            self._length.update(zip(new, found.length.tolist(), strict=True))

    def is_telling(self, word: str) -> bool:
        if word in FUNCTION_WORDS or _HIRAGANA.fullmatch(word):
            return False
        return not is_english(word) or self._length.get(word, 0) >= _TELLING_LENGTH

    def are_synonyms(self, a: str, b: str, *, in_prose: bool) -> bool:
        if a not in self._unit or b not in self._unit or _lemma(a).istitle() or _lemma(b).istitle():
            return False
        # The cosine is high for two abbreviations (mg, mcg) and for two compounds of one root (inbound, outbound).
        root = Postfix.similarity(_lemma(a), _lemma(b))
        if max(len(a), len(b)) <= _LONGEST_ABBREVIATION or root >= _SHARED_ROOT_LETTERS:
            return False
        narrate = in_prose and _is_past(a) and _is_past(b)
        return bool(self._unit[a] @ self._unit[b] >= (_NARRATING_COSINE if narrate else _SYNONYM_COSINE))


@lru_cache(100_000)
def are_forms_of_one_word(a: str, b: str) -> bool:
    """Whether two words differ only by inflection, spelling, a typo, or a negation, which has its own guard."""
    if usual_spelling(a) == usual_spelling(b) or SIDES.get(a, a) == SIDES.get(b, b) or denies(a, b) or denies(b, a):
        return True
    # Two neighbouring letters have changed places.
    if len(a) > 2 and OSA.distance(a, b) == 1 and sorted(a) == sorted(b):
        return True
    if is_english(a) and is_english(b):
        return _lemma(a) == _lemma(b)
    return stem(a) == stem(b) or _is_typo(a, b)


@lru_cache(100_000)
def is_english(word: str) -> bool:
    return word.isascii() and simplemma.is_known(word, "en")


@lru_cache(100_000)
def stem(word: str) -> str:
    """The word without an ending of the kind that European languages have."""
    return _ENDING.sub("", word, count=1)


@lru_cache(100_000)
def _lemma(word: str) -> str:
    """Return the word's lemma, which has a capital if the word is a name."""
    return simplemma.lemmatize(word, "en")


def _is_past(word: str) -> bool:
    return word != _lemma(word) and word.endswith(("d", "t")) and not word.endswith("est")


def _is_typo(a: str, b: str) -> bool:
    """Whether one word is a typo of the other. At most one is English; if neither is, the test is stricter."""
    length, edits = max(len(a), len(b)), OSA.distance(a, b)
    # Abbreviations such as Kbps and Mbps differ by a letter on purpose.
    if _ABBREVIATION.fullmatch(a) and _ABBREVIATION.fullmatch(b):
        return False
    # A change at the start often makes an opposite, as in anmelden and abmelden.
    same_start = a[:2] == b[:2]
    if is_english(a) or is_english(b):
        return length >= SHORTEST_TYPO and edits <= (2 if same_start and length >= TWO_EDITS_FROM else 1)
    return same_start and edits == 1 and length >= (_SHORTEST_RESPELLED if len(a) == len(b) else SHORTEST_TYPO)
