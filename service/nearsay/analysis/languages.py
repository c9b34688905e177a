"""The words that a language has, from simplemma's dictionaries."""

from itertools import groupby, islice

from nearsay.analysis.analyser import Analyser
from nearsay.analysis.tokens import Table
from nearsay.analysis.typos import SHORTEST_TYPO

ENGLISH = "en"

# simplemma's English lacks the negative contractions, each of which the analyser keeps as one word.
_BEFORE_NOT = "ai are ca could dare did do does had has have is might must need ought sha should was were wo would"
# A memory budget: how many entries of a dictionary are tokenised together.
_ENTRIES_AT_ONCE = 50_000
# What the analyser makes of each character inside a word. For millions of plain words, this is much the quicker way.
_ANALYSED = Table(lambda character: " ".join(Analyser().tokens(f"q{character}q"))[1:-1])


def dictionary_words(language: str) -> list[str]:
    """The language's words that are long enough to be taken for typos, as the analyser gives them, in sorted order."""
    from simplemma.strategies import DefaultDictionaryFactory

    entries = iter(DefaultDictionaryFactory(cache_max_size=0).get_dictionary(language))
    words = [f"{verb}n't" for verb in _BEFORE_NOT.split()] if language == ENGLISH else []
    while text := " ".join(islice(entries, _ENTRIES_AT_ONCE)):
        words += [word for word in text.translate(_ANALYSED).split() if len(word) >= SHORTEST_TYPO]
    return [word for word, _ in groupby(sorted(words))]
