"""Whether texts have the same words in swapped roles, as "Leeds to Bristol" and "Bristol to Leeds" have.

A relation is a first term, a later word that is the link, and the term right after that, such as (leeds, to, bristol).
Two texts disagree if one has a relation that the other has only in reverse.
"""

import re
from functools import lru_cache

from nearsay.analysis.stop_words import ENGLISH
from nearsay.duplicates.numbers import is_number
from nearsay.duplicates.reading import ANALYSER, COURTESIES, Reading, words_of
from nearsay.duplicates.words import FUNCTION_WORDS, is_english, stem

# How many words before a link may be its first term. Chosen on the cases in the tests.
_REACH_WORDS = 6

# These may stand between a link and its second term.
_SKIPPED = COURTESIES | words_of(("a an the my your our their his her its", "der die das dem den le la les el"))
# The order of the words on either side of these means nothing. "A" may be a link, as it is in French and Spanish.
_NOT_LINKS = (_SKIPPED - {"a"}) | words_of(("and or nor vs versus und oder et ou y o e и или 和 或 与 と",))
_PARTICIPLE_ENDINGS = ("d", "n", "t")
# "B from A" says what "A to B" says.
_CONVERSES = {"from": "to", "von": "nach", "из": "в", "从": "到"}
_SAME_LINKS = {"into": "to", "onto": "to"}
# An arrow, or a dash between two names as in London-Paris, is read as "to".
_ARROW = re.compile("-+>|=>|[→⇒➔➜]|(?<=[a-z])[-–](?=[A-Z][a-z])")
_BREAK = re.compile(r"[,;()\[\]|/&+，、]|\s[-–—]+\s")
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。！？]")

_Relation = tuple[str, str, str]


class Roles:
    """The relations of the texts admitted to one group."""

    def __init__(self) -> None:
        self._relations: set[_Relation] = set()

    def allows(self, text: Reading) -> bool:
        return not any((b, link, a) in self._relations for a, link, b in _relations(text))

    def add(self, text: Reading) -> None:
        self._relations |= _relations(text)


@lru_cache(1)
def _relations(text: Reading) -> set[_Relation]:
    """Return the text's relations, leaving out those that it also has in reverse."""
    found = set()
    for sentence in _SENTENCE_END.split(_ARROW.sub(" to ", text.plain)):
        earlier: list[str] = []
        # A link and its second term may not be parted by a comma or the like, so a title's parts may come in any order.
        for field in _BREAK.split(sentence):
            words = ANALYSER.tokens(field)
            terms = [_term(word, text) for word in words]
            for at, link in enumerate(words):
                rest = (n for n in range(at + 1, len(words)) if terms[n] or words[n] not in _SKIPPED)
                after = next(rest, None)
                if is_passive := bool(after and words[after] == "by" and link.endswith(_PARTICIPLE_ENDINGS)):
                    after = next(rest, None)
                if after and terms[after] and link not in _NOT_LINKS:
                    name, is_converse = _SAME_LINKS.get(link, link), is_passive or link in _CONVERSES
                    name, second = _CONVERSES.get(name, name), terms[after]
                    for first in filter(None, (earlier + terms[max(at - _REACH_WORDS, 0) : at])[-_REACH_WORDS:]):
                        found.add((second, name, first) if is_converse else (first, name, second))
            earlier = (earlier + terms)[-_REACH_WORDS:]
    return {(a, link, b) for a, link, b in found if (b, link, a) not in found}


def _term(word: str, text: Reading) -> str:
    """Return the word as a term, or "" if it cannot be one. Foreign endings are dropped, as they vary with the role."""
    is_name = word in text.labels or (word in text.capitalised and word not in ENGLISH)
    if is_number(word) or ((word in FUNCTION_WORDS or word in _SKIPPED) and not is_name):
        return ""
    return word if is_english(word) else stem(word)
