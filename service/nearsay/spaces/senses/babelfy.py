"""The Babelfy disambiguator, for a base space that holds NASARI's vectors. Postgres keeps every reply."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, replace
from itertools import compress

from psycopg.types.json import Jsonb

from nearsay.algorithms.senses import Fragment, without_overlaps
from nearsay.errors import InputError
from nearsay.jobs.step import Step
from nearsay.spaces.senses.babelfy_service import Babelfy, Refused
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# A cached reply lists the start, end, sense and score of each fragment.
Reply = list[tuple[int, int, str, float]]

# A text is sent in pieces of up to 3,000 characters, cut at white space where there is any.
_PIECE = re.compile(r".{1,3000}\Z|.{1,2999}\s|.{3000}", re.DOTALL)
# Babelfy may count a character above U+FFFF as two, which would shift its offsets. These and NUL are sent as spaces.
_ASTRAL = re.compile("[\0\U00010000-\U0010ffff]")


def add_senses(step: Step, draft: int, base: Space) -> None:
    """Make the BabelNet keys that were copied from the base, such as bn:00000013n, usable as senses."""
    if not step.tx.run(SQL.adopt_senses, draft=draft):
        raise InputError(
            f"space {base.reference} has no BabelNet keys such as bn:00000013n; "
            "import NASARI's embedded vectors with `nearsay space import`, and start from those"
        )


def disambiguate(space: Space, tx: Transaction, texts: Sequence[str]) -> Iterator[list[str]]:
    """Yield each text's tokens, with a fragment replaced by its sense wherever that sense has a vector."""
    fragments, tokens = _fragments(space, tx, texts), space.analyser(tx).tokens
    names = sorted({fragment.sense for found in fragments for fragment in found})
    usable, stop_words = set(compress(names, space.knows(tx, names))), set(space.stop_words)
    for text, found in zip(texts, fragments, strict=True):
        read, done = [], 0
        wanted = (f for f in found if f.sense in usable and not stop_words.issuperset(tokens(text[f.start : f.end])))
        for fragment in without_overlaps(wanted):
            read += [*tokens(text[done : fragment.start]), fragment.sense]
            done = fragment.end
        yield read + tokens(text[done:])


def _fragments(space: Space, tx: Transaction, texts: Sequence[str]) -> list[list[Fragment]]:
    """Return each text's fragments. Replies are cached in autocommit, since the caller may be read-only or fail."""
    language, tokens = (space.senses or {})["language"], space.analyser(tx).tokens
    pieces = [[piece for piece in _PIECE.finditer(_ASTRAL.sub(" ", text)) if tokens(piece[0])] for text in texts]
    keys = {
        piece[0]: hashlib.sha256(f"{language} {piece[0]}".encode()).digest() for of_text in pieces for piece in of_text
    }
    with space.db.autocommit() as cache, closing(Babelfy(language)) as service:
        replies = cache.mapping(bytes, Reply, SQL.replies, requests=list(keys.values()))
        for piece, key in keys.items():
            # Another worker may have asked since.
            if key not in replies:
                replies.update(cache.mapping(bytes, Reply, SQL.replies, requests=[key]))
            if key not in replies:
                replies[key] = [astuple(fragment) for fragment in _ask(service, cache, piece)]
                cache.run(SQL.keep, request=key, reply=Jsonb(replies[key]))
    return [
        [
            replace(fragment, start=piece.start() + fragment.start, end=piece.start() + fragment.end)
            for piece in of_text
            for fragment in (Fragment(*fields) for fields in replies[keys[piece[0]]])
        ]
        for of_text in pieces
    ]


def _ask(service: Babelfy, cache: Transaction, text: str) -> list[Fragment]:
    """Ask Babelfy, and raise InputError for a refusal that points to a wrong key or has lasted over a day."""
    try:
        return service.disambiguate(text)
    except Refused as refusal:
        if refusal.may_be_the_key and not cache.value(bool, SQL.has_answered):
            history = "has never answered"
        elif cache.value(bool, SQL.note_refusal):
            history = "has refused for over a day"
        else:
            raise
        raise InputError(
            f"Babelfy {history} ({refusal.said}); check NEARSAY_BABELFY_KEY, or try again when its quota is renewed"
        ) from None
