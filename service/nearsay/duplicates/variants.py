"""Whether texts name different things of one kind: sizes, colours, units, names, places or opposites.

A word is telling if it names something specific. Two texts are variants if each has a telling word for which the other
has no counterpart, or if they are the same but for one word and that word is telling in either. A text that only adds
words to another is not its variant.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import compress, pairwise
from weakref import WeakKeyDictionary

from nearsay.analysis.stop_words import ENGLISH
from nearsay.duplicates.contrasts import DEGREES, EDITIONS, SIDES, UNITS
from nearsay.duplicates.negation import is_negator
from nearsay.duplicates.numbers import is_number
from nearsay.duplicates.reading import Reading, rejoined
from nearsay.duplicates.words import Meanings, are_forms_of_one_word, is_english

# A text is prose, and not a long title, if it has this many words and this share of stop words. Both were chosen on
# the cases in the tests.
_PROSE_WORDS = 40
_PROSE_STOP_SHARE = 0.3

_Choices = dict[int | str, frozenset[object]]


@dataclass(frozen=True)
class _Word:
    """A word that is `literal`, such as a unit or the B of "plan B", has no synonyms."""

    spelling: str
    is_telling: bool
    is_literal: bool


@dataclass(frozen=True)
class _Profile:
    """The parts of a text that this guard compares. `choices` are the alternatives of contrasts.py that it uses.

    `gaps` pairs each word with a hash of the rest of the text, so two texts that differ in one word share a gap.
    """

    telling: list[_Word]
    gaps: list[tuple[int, _Word]]
    choices: _Choices
    is_prose: bool


# A text may be tried against many groups, so its profiles are cached, keyed by the compounds that were joined.
_PROFILES = WeakKeyDictionary[Reading, dict[frozenset[str], _Profile]]()


class Variants:
    """The texts admitted to one group, summed up so that a check takes no longer as the group grows.

    A slot is one thing that the texts name, and each telling word fills one. Of any two admitted texts, one fills every
    slot that the other fills, so there are no more distinct sets of slots than the longest text has words.
    """

    def __init__(self, meanings: Meanings, vocabulary: set[str]) -> None:
        self._meanings, self._vocabulary = meanings, vocabulary
        # Each slot lists the words that a new spelling must match to fill it.
        self._slots: list[list[_Word]] = []
        self._slots_by_spelling = defaultdict[str, set[int]](set)
        self._choices: defaultdict[int | str, set[frozenset[object]]] = defaultdict(set)
        # The words that have filled each gap, keyed by the gap and by whether they are telling.
        self._fillers: dict[tuple[int, bool], set[_Word]] = {}

    def allows(self, text: Reading) -> bool:
        profile, _, choices = self._read(text)
        if any(not (mine <= other or other <= mine) for kind, mine in choices.items() for other in self._choices[kind]):
            return False
        return all(
            self._match(word, other, profile.is_prose)
            for gap, word in profile.gaps
            for other in self._fillers.get((gap, not word.is_telling), ())
        )

    def add(self, text: Reading) -> None:
        profile, slots, choices = self._read(text)
        for kind, mine in choices.items():
            self._choices[kind].add(mine)
        for gap, word in profile.gaps:
            self._fillers.setdefault((gap, word.is_telling), set()).add(word)
        for slot, word in zip(slots, profile.telling, strict=True):
            self._fill(slot, word)

    def _read(self, text: Reading) -> tuple[_Profile, list[int], _Choices]:
        key = frozenset(text.compounds & self._vocabulary)
        profiles = _PROFILES.setdefault(text, {})
        profile = profiles.get(key) or profiles.setdefault(key, _profile(text, key, self._meanings))
        slots = self._slots_of(profile.telling, profile.is_prose)
        return profile, slots, profile.choices | {"slots": frozenset(slots)}

    def _slots_of(self, words: list[_Word], in_prose: bool) -> list[int]:
        """A word takes a slot that has its spelling, or else a matching slot that is left over, or else a new one."""
        free, found = dict(enumerate(self._slots)), dict[int, int]()
        for at, word in enumerate(words):
            for slot in self._slots_by_spelling.get(word.spelling, ()):
                if free.pop(slot, None):
                    found[at] = slot
                    break
        new = len(self._slots)
        for at, word in enumerate(words):
            if at not in found:
                fitting = (n for n, each in free.items() if all(self._match(word, a, in_prose) for a in each))
                found[at] = next(fitting, new)
                new += free.pop(found[at], None) is None
        return [found[at] for at in range(len(words))]

    def _fill(self, slot: int, word: _Word) -> None:
        if slot == len(self._slots):
            self._slots.append([word])
        elif slot not in self._slots_by_spelling[word.spelling] and is_english(word.spelling):
            # Two typos of a word need not resemble each other, so they are forgotten once a right word is known.
            self._slots[slot] = [*(each for each in self._slots[slot] if is_english(each.spelling)), word]
        self._slots_by_spelling[word.spelling].add(slot)

    def _match(self, a: _Word, b: _Word, in_prose: bool) -> bool:
        return are_forms_of_one_word(a.spelling, b.spelling) or (
            not (a.is_literal or b.is_literal)
            and self._meanings.are_synonyms(a.spelling, b.spelling, in_prose=in_prose)
        )


def _profile(text: Reading, compounds: frozenset[str], meanings: Meanings) -> _Profile:
    """Make the text's profile. Numbers and negations are left out, since they have their own guards."""
    spellings, words = rejoined([*compress(text.words, ~text.is_courtesy)], compounds), []
    for before, word in pairwise(["", *spellings]):
        if not is_number(word) and not is_negator(word):
            is_literal = word in text.labels or (is_number(before) and (word not in ENGLISH or word in UNITS))
            words.append(_Word(word, (is_literal and word != "in") or meanings.is_telling(word), is_literal))
    hashes = [hash((at, word.spelling)) for at, word in enumerate(words)]
    total = sum(hashes)
    return _Profile(
        [word for word in words if word.is_telling],
        [(total - own, word) for own, word in zip(hashes, words, strict=True)],
        _listed_choices([word.spelling for word in words]),
        len(words) >= _PROSE_WORDS and sum(word in ENGLISH for word in spellings) >= _PROSE_STOP_SHARE * len(words),
    )


def _listed_choices(words: list[str]) -> _Choices:
    """Return the text's words from each line of `SIDES`. Repeats count, as in "turn on alerts on my phone"."""
    chosen = defaultdict[int | str, set[object]](set)
    for (line, side), times in Counter(SIDES[word] for word in words if word in SIDES).items():
        chosen[line].update((side, time) for time in range(times))
    around = [*zip(["", *words], words, [*words[1:], ""], strict=False)]
    editions = {word for before, word, _ in around if word in EDITIONS and before not in ENGLISH}
    degrees = {
        DEGREES[word] for _, word, after in around if word in DEGREES and after in SIDES and after not in ENGLISH
    }
    # Choices agree if one set includes the other. Wrapped as a single value, editions agree only if they are equal.
    chosen["edition"] = {frozenset(editions | degrees)}
    return {kind: frozenset(values) for kind, values in chosen.items()}
