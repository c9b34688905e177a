"""English sentences that are only polite, such as "I hope you are well" and "Any help would be appreciated".

They can be phrased in endless ways, so they are recognised by their words. SQL has functions of the same names.
"""

import re

from nearsay.analysis.stop_words import ENGLISH

_GROUPS = (
    "hi hello hey dear please pls kindly thanks thank thx cheers regards best kind wishes sincerely many much lot",
    "hope hoping trust well finds find good great nice lovely wonderful happy day week weekend morning afternoon going",
    "monday friday sorry apologies apologise apologize bother bothering trouble late slow",
    "help helping assist assistance advise advice support appreciate appreciated grateful greatly really advance",
    "look looking forward hear hearing reply replying response respond answer get getting back let know",
    "soon possible asap earliest convenience prompt quick quickly urgent urgently time attention patience",
    "consideration question query matter issue wonder wondering writing write reaching reach out following follow up",
    "fyi see below above forwarding forwarded email mail message last previous take sort deal handle news update",
    "feel free hesitate need anything else further information details not don t team one someone able",
)
# These stop words show that a sentence asks for something, as in "I need help with my email".
_ASKING = {"my", "our", "what", "how", "where", "when", "why", "which", "who"}
WORDS = sorted((ENGLISH - _ASKING).union(*(group.split() for group in _GROUPS)))
# A pleasantry must also have one of these words. Otherwise it may be a request, as "I need an update" is.
POLITE = sorted({
    "hi", "hello", "hey", "dear", "thanks", "thank", "thx", "cheers", "regards", "wishes", "sincerely", "hope",
    "hoping", "trust", "lovely", "wonderful", "great", "nice", "happy", "sorry", "apologies", "apologise", "apologize",
    "help", "assist", "assistance", "advise", "advice", "appreciate", "appreciated", "grateful", "forward", "let",
    "asap", "possible", "convenience", "question", "following", "fyi", "below", "forwarding", "hesitate", "feel",
    "look", "sort", "deal", "handle", "back", "any",
})  # fmt: skip
# Words are split at ASCII's spaces and punctuation, and at typographic apostrophes and dashes.
SEPARATOR = r"[ -/:-@\[-`{-~’–—]+"

VAGUE = sorted({*WORDS, *_ASKING})
# A sentence that starts with one of these is a statement. Questions and commands start otherwise.
SUBJECTS = ["i", "we", "my", "our", "it", "this", "that", "the", "a", "there", "he", "she", "they"]

_WORDS, _POLITE, _VAGUE = frozenset(WORDS), frozenset(POLITE), frozenset(VAGUE)


def is_pleasantry(sentence: str) -> bool:
    """Whether the sentence is only polite. A line with no words, such as a row of dashes, counts as such too."""
    words = {*_words(sentence)}
    return words <= _WORDS and (not words or not words.isdisjoint(_POLITE))


def is_vague(sentence: str) -> bool:
    """Whether the sentence names no subject, as "What is going on?" does not."""
    return _VAGUE.issuperset(_words(sentence))


def is_statement(sentence: str) -> bool:
    return any(word in SUBJECTS for word in _words(sentence)[:1])


def _words(sentence: str) -> list[str]:
    return [*filter(None, re.split(SEPARATOR, ascii_lower(sentence)))]


def ascii_lower(text: str) -> str:
    """Lower the case as Postgres does under the C collation, which is the same in every version."""
    return text.lower() if text.isascii() else text.encode(errors="replace").lower().decode()
