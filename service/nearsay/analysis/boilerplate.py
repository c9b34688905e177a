"""A corpus's own boilerplate: the footers and stock sentences that many of its messages have word for word.

It is learned as a set of *passages*. Each is a run of SHINGLE words from a long footer, or a whole sentence followed by
" .". Its words are what stands between spaces, in lower case, and every word with a digit or an @ in it is "0". The SQL
function `_without_boilerplate` applies them as `without_boilerplate` does.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice

import numpy as np

from nearsay.algorithms.bags import Integers, Lists
from nearsay.algorithms.passages import SHINGLE, Counts, covering, hashed, long_runs, shingles, widespread
from nearsay.analysis.mail import Message, message_of
from nearsay.analysis.pleasantries import ascii_lower

PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?[\\]^_`{|}~"
VARIABLE = "[0-9@]"
LONGEST_PASSAGE = 400  # a limit, in characters

# The rest were set by judgement, and checked on `DEV` in benchmarks/wrappings.py.
# A footer has at least this many words, as in `duplicates`. A shorter passage must be a whole sentence.
_FOOTER_WORDS = 12
# At least this many different messages hold a footer, or a stock sentence. In a large corpus, more must.
_FOOTER_TEXTS, _SENTENCE_TEXTS = 3, 5
# A sentence is no boilerplate if it goes with one subject: if the share of its messages that have some other word, or
# some label, is this much above that share in all messages.
_TELLING_EXCESS = 0.4
# A passage is no boilerplate if this share of the messages that hold it say almost nothing but common passages.
_MOST_ALONE = 0.1
# Such a message does not count against a footer that is this many times as common as the message's rarest passage.
_FOOTER_RATIO = 4

_VARIABLE = re.compile(VARIABLE)

Sentences = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Reader:
    """Finds the messages of one corpus's texts."""

    boilerplate: frozenset[str] = frozenset()

    def __call__(self, text: str) -> Message:
        return without_boilerplate(message_of(text), self.boilerplate)


def without_boilerplate(message: Message, passages: Collection[str]) -> Message:
    """Remove the `passages` from a message. A message that is nothing but boilerplate is left as it is."""
    if not passages:
        return message
    written = [sentence.split(" ") for sentence in message.sentences]
    sentences = [[*map(_key, words)] for words in written]
    is_kept = [*chain.from_iterable([_passage(keys) not in passages] * len(keys) for keys in sentences)]
    words = [*chain.from_iterable(sentences)]
    for at in range(len(words) - SHINGLE + 1):
        if " ".join(words[at : at + SHINGLE]) in passages:
            is_kept[at : at + SHINGLE] = [False] * SHINGLE
    if all(is_kept) or not any(compress(words, is_kept)):
        return message
    flags = iter(is_kept)
    left = (" ".join(compress(words, [*islice(flags, len(words))])) for words in written)
    return Message("\n".join(filter(None, left)), is_cut=True)


def learned(messages: Sequence[Message], labels: Sequence[Collection[str]]) -> frozenset[str]:
    """Return the boilerplate of a sample of messages, each of which may have some `labels`. Copies count once."""
    texts: dict[Sentences, Collection[str]] = {
        tuple(tuple(map(_key, sentence.split(" "))) for sentence in message.sentences): its
        for message, its in zip(messages, labels, strict=True)
    }
    texts.pop((), None)
    least = round(len(texts) ** 0.5 / 5)
    stock = _stock_sentences(texts, max(_SENTENCE_TEXTS, least))
    words = [[*chain.from_iterable(text)] for text in texts]
    held, alone = Counter[str](), Counter[str]()
    for text, own, counts in zip(texts, words, _footer_counts(words, max(_FOOTER_TEXTS, least)), strict=True):
        footer = {
            " ".join(own[at : at + SHINGLE]): counts[at : at + SHINGLE].min()
            for at in np.flatnonzero(counts[: max(len(own) - SHINGLE + 1, 0)]).tolist()
        }
        footer = {passage: count for passage, count in footer.items() if count}
        common = {_passage(sentence) for sentence in text} & stock.keys()
        held.update([*footer, *common])
        commonness = np.maximum(counts, np.repeat([stock.get(_passage(each), 0) for each in text], [*map(len, text)]))
        if (footer or common) and np.count_nonzero(commonness == 0) < 2:
            rarest = commonness[commonness > 0].min()
            alone.update([*common, *(passage for passage, count in footer.items() if count < _FOOTER_RATIO * rarest)])
    return frozenset(
        passage
        for passage, count in held.items()
        if count >= max(_FOOTER_TEXTS, least) and alone[passage] < _MOST_ALONE * count
        if len(passage) <= LONGEST_PASSAGE
    )


def _footer_counts(texts: list[list[str]], least: int) -> list[Integers]:
    """Return, for each word of each text, how many texts hold the footer that it is in, or 0 if it is in none."""
    # Each text ends in a word of its own, so that no run goes on into the next text.
    ended = [[*text, f" {number}"] for number, text in enumerate(texts)]
    words = Lists(hashed(chain.from_iterable(ended)), np.array([*map(len, ended)], np.int64))
    each = shingles(words)
    once_a_text = np.unique(np.column_stack([each, words.owners])[each != 0], axis=0)[:, 0]
    counts = Counts(*np.unique(once_a_text, return_counts=True))
    is_footer = long_runs(widespread(words, counts, least, _FOOTER_WORDS), _FOOTER_WORDS)
    return [found[:-1] for found in np.split(covering(counts.of(each)) * is_footer, words.offsets[1:])[:-1]]


def _stock_sentences(texts: dict[Sentences, Collection[str]], least: int) -> dict[str, int]:
    """Return the sentences that enough texts hold and that go with any subject, and how many texts hold each."""
    counts = Counter(sentence for text in texts for sentence in set(text))
    overall: Counter[str] = Counter()
    company: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for text, labels in texts.items():
        own = {*labels, *(word for sentence in text if counts[sentence] < least for word in sentence)}
        overall.update(own)
        for sentence in set(text):
            if counts[sentence] >= least:
                company[sentence].update(own)
    return {
        _passage(sentence): counts[sentence]
        for sentence, beside in company.items()
        if all(n / counts[sentence] - overall[word] / len(texts) < _TELLING_EXCESS for word, n in beside.items())
    }


def _key(word: str) -> str:
    return "0" if _VARIABLE.search(word) else ascii_lower(word).strip(PUNCTUATION)


def _passage(sentence: Sequence[str]) -> str:
    return " ".join([*sentence, "."])
