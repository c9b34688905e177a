"""A language's lemmas as a table from token to token, taken from simplemma's dictionaries.

SQL can store and apply a table, whereas it cannot run simplemma's rules for words outside its dictionaries.
"""

from collections.abc import Mapping
from functools import lru_cache

from nearsay.analysis.analyser import Analyser


def languages() -> list[str]:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return sorted(SUPPORTED_LANGUAGES)


@lru_cache(maxsize=1)
def lemma_table(language: str, analysis: int) -> Mapping[str, str]:
    """Map the forms that differ from their lemma. If two entries give one token, the lower-case entry wins."""
    from simplemma.strategies import DefaultDictionaryFactory

    dictionary = DefaultDictionaryFactory(cache_max_size=0).get_dictionary(language)
    token_of = Analyser(analysis).token_of
    table: dict[str, str] = {}
    lemmas: dict[str, str | None] = {}
    for spelling, lemma in dictionary.items():
        if spelling == lemma or not (form := token_of(spelling)) or (form != spelling and form in dictionary):
            continue
        if lemma not in lemmas:
            lemmas[lemma] = token_of(lemma)
        if (target := lemmas[lemma]) and target != form:
            table.setdefault(form, target)
    return table
