"""Whether a space knows enough of a text's words for its scores to say anything of their meaning."""

from nearsay.analysis.languages import ENGLISH
from nearsay.analysis.typos import is_spelled
from nearsay.spaces.space import Space, find_space
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction

# A text is unfamiliar from this share of unknown words, which was chosen on the translations of STS Benchmark dev.
_UNKNOWN_SHARE = 0.6


def unfamiliar_words(db: Database, space: str, *texts: str) -> list[str]:
    """Return the unknown words of each text that has too many. Codes and very short words are not counted."""
    with db.snapshot() as tx:
        used, found = find_space(db, tx, space), []
        for text in texts:
            words = [word for word in used.analyse(tx, [text]).words if is_spelled(word) or not _is_plain(word)]
            if len(unknown := _unknown(tx, used, words)) >= _UNKNOWN_SHARE * len(words):
                found += unknown
    return [*dict.fromkeys(found)]


def _is_plain(word: str) -> bool:
    return word.isascii() or any(map(str.isdigit, word))


def _unknown(tx: Transaction, space: Space, words: list[str]) -> list[str]:
    if not space.has_pieces:
        return [word for word, is_known in zip(words, space.knows(tx, words), strict=True) if not is_known]
    # The default space composes a vector for any word, but only an English word's says much.
    lacking = tx.column(
        str, "SELECT * FROM _not_in_dictionaries(%(words)b::text[], %(known)s::text[])", words=words, known=[ENGLISH]
    )
    return [word for word in words if word in lacking]
