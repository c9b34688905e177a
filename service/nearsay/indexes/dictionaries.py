"""Working out an index's languages, and storing their dictionaries so that SQL can tell a right word from a typo.

All indexes share the dictionaries. English is stored with the schema, and another language when a text first needs it.
"""

from nearsay.analysis.languages import ENGLISH, dictionary_words
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# A page of this many words is large enough for Postgres to compress, and small enough to search quickly.
_PAGE_WORDS = 300


def install_dictionaries(tx: Transaction) -> None:
    """Store English, and prepare the indexes that were built before there were dictionaries."""
    _store(tx, ENGLISH)
    for index in tx.column(int, SQL.unprepared):
        prepare_corrections(tx, index)


def prepare_corrections(tx: Transaction, index: int) -> None:
    """Give a newly filled index what correcting typos needs: a way to find words by their ends, and its languages."""
    tx.run(SQL.index_endings.format(i=f"i{index}"))
    tx.run(SQL.set_languages, index=index, languages=[ENGLISH])


def _store(tx: Transaction, language: str) -> None:
    if not tx.value(bool, SQL.is_stored, language=language):
        words = dictionary_words(language)
        pages = [" ".join(words[first : first + _PAGE_WORDS]) for first in range(0, len(words), _PAGE_WORDS)]
        tx.run(SQL.store, language=language, pages=pages)
