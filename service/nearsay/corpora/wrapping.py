"""Surveying a corpus for e-mails, and for boilerplate of its own.

A text's *wrapping* is what surrounds its message: greetings, signatures, quoted mail and repeated footers.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from nearsay.analysis.boilerplate import Reader, learned, without_boilerplate
from nearsay.analysis.mail import Message, message_of
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# A corpus is wrapped if this share of its texts are. It was set by judgement.
WRAPPED_SHARE = 0.01
# A text is wrapped if its message lacks this many of its words. "Hi," before a question does not count.
_WRAPPING_WORDS = 5
# These limits bound the time and the memory of a survey.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 5_000, 4_000_000


@dataclass(frozen=True)
class Wrapping:
    """`reader` finds the message of each text. `is_usual` says whether enough texts are wrapped to read them so."""

    reader: Reader
    is_usual: bool


@dataclass(frozen=True)
class _Sampled:
    text: str
    labels: list[str]


def survey(tx: Transaction, corpus: int, revision: int) -> Wrapping:
    """Learn the boilerplate, and how common wrapping is, from a sample of a revision that the caller has pinned."""
    rows = tx.rows(
        _Sampled, SQL.sample, corpus=corpus, revision=revision, texts=_SAMPLE_TEXTS, characters=_SAMPLE_CHARACTERS
    )
    messages = [message_of(row.text) for row in rows]
    boilerplate = learned(messages, [row.labels for row in rows])
    wrapped = count_wrapped((row.text for row in rows), (without_boilerplate(each, boilerplate) for each in messages))
    return Wrapping(Reader(boilerplate), wrapped > WRAPPED_SHARE * len(rows))


def count_wrapped(texts: Iterable[str], messages: Iterable[Message]) -> int:
    return sum(
        message.is_cut and len(text.split()) - len(message.text.split()) >= _WRAPPING_WORDS
        for text, message in zip(texts, messages, strict=True)
    )
