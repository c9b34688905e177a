"""Checking that some texts have a metadata key.

In these functions `texts` is a table, or a query in brackets, with a column `metadata`. `owner` is how a message
names them, such as "index 'tickets'".
"""

from collections.abc import Iterable

from nearsay.corpora.revisions import Corpus
from nearsay.errors import InputError
from nearsay.store.transaction import Transaction


def texts_of(corpus: Corpus) -> str:
    return f"(SELECT * FROM corpus_text WHERE corpus_id = {corpus.id} AND removed IS NULL)"


def require_key(tx: Transaction, texts: str, key: str, owner: str) -> None:
    if not tx.value(bool, f"SELECT EXISTS (SELECT FROM {texts} t WHERE metadata ->> %(key)s IS NOT NULL)", key=key):
        raise InputError(f"no text of {owner} has the metadata key {key!r}; {_named_keys(tx, texts)}")


def require_passing(tx: Transaction, texts: str, keys: Iterable[str], predicate: str | None, owner: str) -> None:
    """Refuse a filter that no text passes. `predicate` is its SQL, and `keys` are the metadata keys that it names."""
    if predicate and not tx.value(bool, f"SELECT EXISTS (SELECT FROM {texts} t WHERE {predicate})"):
        named = ", ".join(repr(key[:40]) for key in keys)
        raise InputError(f"no text of {owner} passes the filter on {named}; {_named_keys(tx, texts)}")


def label_key(tx: Transaction, texts: str, key: str, owner: str, noun: str = "label") -> str:
    """Return the key as the texts spell it, which may be in another letter case. Some text must have a label there."""
    if tx.value(bool, f"SELECT EXISTS (SELECT FROM {texts} t WHERE _label(metadata, %(key)s) IS NOT NULL)", key=key):
        return key
    keys = tx.column(str, f"SELECT DISTINCT key FROM {texts} t, _labels(metadata) ORDER BY key LIMIT 1000")
    if alike := [known for known in keys if known.casefold() == key.strip().casefold()]:
        return alike[0]
    remedy = f"choose from {', '.join(keys)[:300]}" if keys else f"add the texts with a column of {noun}s"
    raise InputError(f"no text of {owner} has a {noun} under the metadata key {key[:100]!r}; {remedy}")


def _named_keys(tx: Transaction, texts: str) -> str:
    """Return the end of an error message, which lists the keys that the texts do have."""
    sample = f"(SELECT metadata FROM {texts} t LIMIT 10000) t"
    keys = tx.column(str, f"SELECT DISTINCT key FROM {sample}, jsonb_object_keys(metadata) key ORDER BY 1 LIMIT 30")
    return f"its keys are {', '.join(repr(key[:40]) for key in keys)}" if keys else "add the texts with more columns"
