"""Whether a space knows enough of a text's words for its scores to say anything of their meaning."""

from dataclasses import dataclass

from nearsay.analysis.languages import ENGLISH
from nearsay.analysis.typos import is_spelled
from nearsay.spaces.composing import Composer
from nearsay.spaces.drafts import DEFAULT, MULTILINGUAL
from nearsay.spaces.space import Space, find_space
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction

# A text is unfamiliar from this share of unknown words, which was chosen on the translations of STS Benchmark dev.
_UNKNOWN_SHARE = 0.6


@dataclass(frozen=True)
class Unfamiliar:
    """The unknown `words`, and the space to suggest instead, which is None if the space is multilingual already."""

    words: list[str]
    better_space: str | None


def unfamiliar_words(db: Database, space: str, *texts: str) -> Unfamiliar | None:
    """Return the unknown words of each text that has too many. Codes and very short words are not counted."""
    with db.snapshot() as tx:
        used, found = find_space(db, tx, space), []
        origin = used.origin(tx)
        for text in texts:
            words = [word for word in used.analyse(tx, [text]).words if is_spelled(word) or not _is_plain(word)]
            if words and len(unknown := _unknown(tx, used, origin, words)) >= _UNKNOWN_SHARE * len(words):
                found += unknown
    return Unfamiliar([*dict.fromkeys(found)], None if origin == MULTILINGUAL else MULTILINGUAL) if found else None


def _is_plain(word: str) -> bool:
    return word.isascii() or any(map(str.isdigit, word))


def _unknown(tx: Transaction, space: Space, origin: str, words: list[str]) -> list[str]:
    if origin != DEFAULT:
        known = space.holds(tx, words)
        if space.has_pieces:
            known = known | Composer(space.db, tx, space).has_pieces_for(words)
        return [word for word, is_known in zip(words, known, strict=True) if not is_known]
    # The default space composes a vector for any word, but only an English word's says much.
    lacking = tx.column(
        str, "SELECT * FROM _not_in_dictionaries(%(words)b::text[], %(known)s::text[])", words=words, known=[ENGLISH]
    )
    return [word for word in words if word in lacking]
