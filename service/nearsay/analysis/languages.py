"""The words that a language has, from simplemma's dictionaries, and the language that a text is in, from py3langid."""

from collections.abc import Callable
from functools import cache
from itertools import groupby, islice

from nearsay.analysis import lemmas
from nearsay.analysis.analyser import Analyser
from nearsay.analysis.tokens import Table
from nearsay.analysis.typos import SHORTEST_TYPO

ENGLISH = "en"

# simplemma's English lacks the negative contractions, each of which the analyser keeps as one word.
_BEFORE_NOT = "ai are ca could dare did do does had has have is might must need ought sha should was were wo would"
# The languages that simplemma and py3langid name differently.
_DICTIONARY_NAMES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}
# A few words cannot tell Spanish from Galician, so the odds of the commonest languages are multiplied by this factor.
# No tuning of it is recorded.
_WIDESPREAD = frozenset({ENGLISH, "de", "es", "fr", "it", "pt", "ru"})
_WIDESPREAD_ODDS = 10
# A memory budget: how many entries of a dictionary are tokenised together.
_ENTRIES_AT_ONCE = 50_000
# Maps each character to what the analyser makes of it inside a word, which is much quicker for millions of words.
_ANALYSED = Table(lambda character: " ".join(Analyser(2).tokens(f"q{character}q"))[1:-1])


def dictionary_words(language: str) -> list[str]:
    """Return the language's words that are long enough to be taken for typos, as sorted tokens."""
    from simplemma.strategies import DefaultDictionaryFactory

    entries = iter(DefaultDictionaryFactory(cache_max_size=0).get_dictionary(language))
    words = [f"{verb}n't" for verb in _BEFORE_NOT.split()] if language == ENGLISH else []
    while text := " ".join(islice(entries, _ENTRIES_AT_ONCE)):
        words += [word for word in text.translate(_ANALYSED).split() if len(word) >= SHORTEST_TYPO]
    return [word for word, _ in groupby(sorted(words))]


def likely_languages(text: str, least: float) -> dict[str, float]:
    """Return the probability of each language that has a dictionary and a probability of at least `least`."""
    odds = _odds(text)
    total = sum(odds.values())
    likely = {_DICTIONARY_NAMES.get(name, name): each / total for name, each in odds.items() if each >= least * total}
    return {language: likely[language] for language in likely.keys() & lemmas.languages()}


def likeliest_language(text: str) -> str:
    odds = _odds(text)
    return max(odds, key=odds.__getitem__)


def _odds(text: str) -> dict[str, float]:
    return {name: chance * (_WIDESPREAD_ODDS if name in _WIDESPREAD else 1) for name, chance in _ranker()(text)}


@cache
def _ranker() -> Callable[[str], list[tuple[str, float]]]:
    """The model takes a second or two to load, so a process loads it only when it first meets a foreign text."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    rank: Callable[[str], list[tuple[str, float]]] = LanguageIdentifier.from_model_file(
        MODEL_FILE, norm_probs=True
    ).rank
    return rank
