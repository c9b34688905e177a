"""The companion of an index of e-mails, which holds each text's message without its wrapping.

A search should find a name in a signature, while `classify` and `topics` should not be swayed by it. So a build that
finds its texts wrapped goes on to fill a second, hidden version. That is refreshed and dropped with the first.
"""

from nearsay.analysis.mail import message_of
from nearsay.corpora.wrapping import WRAPPED_SHARE, count_wrapped, survey
from nearsay.indexes.index import Index
from nearsay.indexes.tables import Tables
from nearsay.store.statements import Statements

SQL = Statements(__file__)


def learn_boilerplate(index: Index) -> None:
    """Learn and store the corpus's boilerplate, for a new version that is built with `--messages`."""
    _store(index, index.id, survey(index.tx, index.row.corpus_id, index.row.revision).reader.boilerplate)


def new_companion(index: Index) -> int | None:
    """Create the empty companion of a new version, if its texts need one, and return its id."""
    wrapping = survey(index.tx, index.row.corpus_id, index.row.revision)
    if not wrapping.is_usual:
        return None
    companion = index.tx.value(int, SQL.create, index=index.id)
    Tables(index.tx, companion, index.space.dimensions).create()
    _store(index, companion, wrapping.reader.boilerplate)
    return companion


def count_added(index: Index, texts: list[str]) -> None:
    if index.row.messages is None and index.row.companion is None and not index.row.has_passages:
        index.tx.run(SQL.count_added, index=index.id, wrapped=count_wrapped(texts, map(message_of, texts)))


def needs_companion(index: Index) -> bool:
    """Whether an index without a companion has gained so many e-mails that a rebuild is sure to give it one."""
    return index.tx.value(bool, SQL.has_many_wrapped, index=index.id, share=2 * WRAPPED_SHARE)


def _store(index: Index, holder: int, boilerplate: frozenset[str]) -> None:
    index.tx.run(SQL.store, index=holder, passages=sorted(boilerplate))
