"""Working out an index's languages, and storing their dictionaries so that SQL can tell a right word from a typo.

All indexes share the dictionaries. English is stored with the schema, and another language when a text first needs it.
"""

from collections import defaultdict
from collections.abc import Sequence

from nearsay.analysis.analyser import Analyser
from nearsay.analysis.languages import ENGLISH, dictionary_words, likely_languages
from nearsay.analysis.typos import is_spelled
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# Limits on the work of finding languages: about this many texts are read, and this many characters of each.
_SAMPLE_TEXTS = 2_000
_SAMPLE_CHARACTERS = 300
# A page of this many words is large enough for Postgres to compress, and small enough to search quickly.
_PAGE_WORDS = 300
_LAST_LATIN = "\u02ff"

# The rest were tuned on Banking77's train split, Abt's titles, Wikipedia sentences, AutoFJ's names, and the dev
# splits of xSID and the translated STS Benchmark.
# A text is foreign if the index's dictionaries lack this share of its words.
_FOREIGN_SHARE = 1 / 3
# A foreign text supports each language for which it has this probability or more. If most words are unknown, some
# language must be missing, so the lower bound applies. Otherwise the unknown words are often just names.
_LEAST_PROBABILITY = 0.6
_LEAST_PROBABILITY_IF_MOSTLY_UNKNOWN = 0.2
# A language must account for this share of the index's distinct words, of which at most this many are counted.
_NEEDED_SHARE = 0.01
_MOST_COUNTED_WORDS = 1_000
# It must also account for this share of the foreign words, since lists of names resemble every language a little.
_NEEDED_FOREIGN_SHARE = 0.05
# The foreign texts, or all the texts, are also judged as one text if they have this few words between them.
_FEW_WORDS = 30


def install_dictionaries(tx: Transaction) -> None:
    """Store English, and prepare the indexes that were built before there were dictionaries."""
    _store(tx, ENGLISH)
    for index in tx.column(int, SQL.unprepared):
        prepare_corrections(tx, index)


def prepare_corrections(tx: Transaction, index: int) -> None:
    """Give a newly filled index what correcting typos needs: a way to find words by their ends, and its languages."""
    tx.run(SQL.index_endings.format(i=f"i{index}"))
    tx.run(SQL.set_languages, index=index, languages=[ENGLISH])
    add_languages(tx, index, _sample(tx, index))


def foreign_share(tx: Transaction, index: int) -> float:
    """Estimate the share of an index's texts that are plainly not in English.

    Such a text is mostly in another script than the Latin one, or has many words that only the index's other
    dictionaries have. So names and codes, which no dictionary has, count for nothing.
    """
    others = [each for each in tx.optional(list[str], SQL.languages, index=index) or () if each != ENGLISH]
    sample = _sample(tx, index)
    texts = [Analyser(2).tokens(text) for text in sample if others or not text.isascii()]
    foreign: set[str] = set()
    if others:
        spelled = [*{word for words in texts for word in words if is_spelled(word)}]
        lacking = tx.column(str, SQL.unknown, words=spelled, languages=[ENGLISH])
        foreign = set(lacking) - set(tx.column(str, SQL.unknown, words=lacking, languages=others))

    def is_foreign(words: list[str]) -> bool:
        letters, long = [*filter(str.isalpha, "".join(words))], [*filter(is_spelled, words)]
        if 2 * sum(letter > _LAST_LATIN for letter in letters) > len(letters):
            return True
        return bool(long) and sum(word in foreign for word in long) >= _FOREIGN_SHARE * len(long)

    return sum(map(is_foreign, texts)) / max(len(sample), 1)


def _sample(tx: Transaction, index: int) -> list[str]:
    return tx.column(str, SQL.sample.format(i=f"i{index}"), index=index, texts=_SAMPLE_TEXTS, cut=_SAMPLE_CHARACTERS)


def add_languages(tx: Transaction, index: int, texts: Sequence[str]) -> None:
    """Find the languages of some of an index's texts, and add them to the index's list of languages.

    Each round adds the best supported language, and any with at least half its support. The words of their
    dictionaries then stop counting as foreign, so that Spanish texts do not bring in Galician too.
    """
    languages = tx.optional(list[str], SQL.languages, index=index) or [ENGLISH]
    needed = _NEEDED_SHARE * tx.value(int, SQL.count_words.format(i=f"i{index}"), most=_MOST_COUNTED_WORDS)
    starts = sorted({text[:_SAMPLE_CHARACTERS] for text in texts})
    # The second analysis leaves Chinese in single characters, which are too short to count as unknown words.
    words_of = {text: {*filter(is_spelled, Analyser(2).tokens(text))} for text in starts}
    every = set().union(*words_of.values())
    unknown, latest = every, languages
    while True:
        unknown = set(tx.column(str, SQL.unknown, words=[*unknown], languages=latest))
        foreign = {
            text: lacking
            for text, words in words_of.items()
            if (lacking := words & unknown) and len(lacking) >= _FOREIGN_SHARE * len(words)
        }
        unknown = set().union(*foreign.values())
        if not unknown or len(unknown) < needed:
            return
        for joined, size in ((" ".join(foreign), len(unknown)), (" ".join(starts), len(every))):
            if size <= _FEW_WORDS:
                foreign[joined] = unknown
        chance = _LEAST_PROBABILITY_IF_MOSTLY_UNKNOWN if 2 * len(unknown) > len(every) else _LEAST_PROBABILITY
        support = {each: words for each, words in _support(foreign, chance).items() if each not in languages}
        least = max(needed, _NEEDED_FOREIGN_SHARE * len(unknown), max(support.values(), default=0) / 2)
        if not (latest := sorted(language for language, words in support.items() if words >= least)):
            return
        for language in latest:
            _store(tx, language)
        languages = [*languages, *latest]
        tx.run(SQL.set_languages, index=index, languages=languages)


def _support(foreign: dict[str, set[str]], least_probability: float) -> dict[str, float]:
    """Return how many of the foreign texts' unknown words each language accounts for.

    A word counts once for a language, by the highest probability that a text with the word is in that language.
    """
    chances: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for text, words in foreign.items():
        for language, chance in likely_languages(text, least_probability).items():
            chances[language] |= {word: max(chance, chances[language].get(word, 0)) for word in words}
    return {language: sum(of_word.values()) for language, of_word in chances.items()}


def _store(tx: Transaction, language: str) -> None:
    if not tx.value(bool, SQL.is_stored, language=language):
        words = dictionary_words(language)
        pages = [" ".join(words[first : first + _PAGE_WORDS]) for first in range(0, len(words), _PAGE_WORDS)]
        tx.run(SQL.store, language=language, pages=pages)
