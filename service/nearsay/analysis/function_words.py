"""The articles, pronouns and the like of many languages, as tokens, from the Stopwords ISO lists."""

from collections.abc import Iterable
from functools import cache

from nearsay.analysis import languages, stop_words
from nearsay.analysis.real_text import folded

# The languages that py3langid and the lists name differently.
_LIST_NAMES = {"nb": "no", "nn": "no", "bs": "hr", "sr": "hr"}
# Shorter entries of the English dictionary are mostly abbreviations.
_SHORTEST_ENGLISH = 3


@cache
def of_language(language: str) -> frozenset[str]:
    """Return a language's function words. The list for English is nearsay's own, since the other has many nouns."""
    import stopwordsiso

    if language == languages.ENGLISH:
        return stop_words.ENGLISH
    return frozenset(folded(word).strip() for word in stopwordsiso.stopwords(_LIST_NAMES.get(language, language)))


@cache
def listed() -> frozenset[str]:
    """Return the function words of all the languages together."""
    import stopwordsiso

    return frozenset().union(*map(of_language, stopwordsiso.langs()))


def in_any_language(words: Iterable[str]) -> frozenset[str]:
    """Return the English function words, and those of `words` that are another language's but not English words too.

    So `car` and `war` are left out, though they say little in French and in German.
    """
    from simplemma import is_known

    foreign = listed().intersection(words)
    return stop_words.ENGLISH | {w for w in foreign if len(w) < _SHORTEST_ENGLISH or not is_known(w, languages.ENGLISH)}
