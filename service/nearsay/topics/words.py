"""Choosing the words that describe each topic: content words of any language, spelled as its texts spell them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from nearsay.algorithms.bags import Integers
from nearsay.algorithms.topics import distinguishing_words
from nearsay.analysis.function_words import says_little
from nearsay.analysis.markup import without_markup
from nearsay.analysis.unspaced import is_unspaced
from nearsay.indexes.index import Index
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_WORDS_PER_TOPIC = 8
# This many of a topic's best words are tried, since most of them may be function words.
_CANDIDATES = 60
# Limits on time: the texts read for all topics together, the fewest and most for one topic, and the characters of each.
_READ_TEXTS = 20_000
_TEXTS_A_TOPIC = (20, 300)
_READ_CHARACTERS = 2_000
# The language of a word is told from this many characters on each side of it, in this many of its uses.
_CONTEXT_CHARACTERS = 80
_CONTEXT_USES = 10
_SENTENCE_END = re.compile(r"[.!?:\n]")


class _Usage:
    """How some texts write each of the space's words, and what stands around it."""

    def __init__(self, index: Index, texts: list[str]) -> None:
        space = index.space.for_single_words
        self._texts = [*map(space.analyser(index.tx).written, texts)]
        self._places: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, stretches in enumerate(self._texts):
            for at in range(1, len(stretches), 2):
                self._places[stretches[at]].append((number, at))
        forms = [*self._places]
        analysed = space.analyse(index.tx, forms)
        self._forms: defaultdict[str, list[str]] = defaultdict(list)
        # A form such as 32GB or hard-drive has several words, and is the spelling of none.
        for at in np.flatnonzero(analysed.bags.lengths == 1).tolist():
            self._forms[analysed.words[analysed.bags.words[analysed.bags.offsets[at]]]].append(forms[at])

    def spelling(self, word: str) -> str:
        """Return the commonest form of the word. One that starts a sentence counts only if there is no other."""
        inside = Counter(
            form
            for form in self._forms[word]
            for number, at in self._places[form]
            if at > 1 and not _SENTENCE_END.search(self._texts[number][at - 1])
        )
        best = max(
            self._forms[word], key=lambda form: (inside[form], form.islower(), len(self._places[form])), default=word
        )
        return without_markup(best).strip()

    def context(self, word: str) -> str:
        uses = islice((place for form in self._forms[word] for place in self._places[form]), _CONTEXT_USES)
        return " ".join(
            "".join(self._texts[number][:at])[-_CONTEXT_CHARACTERS:]
            + "".join(self._texts[number][at:])[:_CONTEXT_CHARACTERS]
            for number, at in uses
        )


def topic_words(
    index: Index, uses: csr_array, bags: Integers, topics: Integers, passes: str, progress: Callable[[float], None]
) -> list[list[str]]:
    """Return each topic's words. `uses` counts the bags by topic and word, and `topics` has each bag's, from 1."""
    tx, count = index.tx, uses.shape[0]
    left_out = tx.column(int, index.sql(SQL.word_ids), words=sorted(index.space.says_little))
    sizes = np.maximum(np.bincount(topics, minlength=count + 1)[1:], 1)
    ranked = distinguishing_words(uses, sizes, ~np.isin(np.arange(uses.shape[1]), left_out), _CANDIDATES)
    spelled = tx.mapping(int, str, index.sql(SQL.spellings), ids=binary.array(np.concatenate(ranked), ">i4"))
    query = index.sql(SQL.texts).format(passes=passes.replace("%", "%%"))
    read, found = int(np.clip(_READ_TEXTS // count, *_TEXTS_A_TOPIC)), []
    for topic, candidates in enumerate(ranked, 1):
        progress(topic / count / 2)
        sample = np.random.default_rng(0).permutation(bags[topics == topic])[:read]
        usage = _Usage(index, tx.column(str, query, bags=binary.array(sample, ">i8"), cut=_READ_CHARACTERS))
        words = [spelled[word] for word in candidates.tolist() if word in spelled]
        found.append([*islice(_content_words(words, usage, index.space.analysis), _WORDS_PER_TOPIC)])
    return found


def _content_words(words: list[str], usage: _Usage, analysis: int) -> Iterator[str]:
    """Yield the content words as spelled. A lone Chinese character counts only before version 3 of the analysis."""
    for word in words:
        is_fragment = analysis >= 3 and len(word) == 1 and is_unspaced(word)
        if not is_fragment and not says_little(word, usage.context(word)):
            yield usage.spelling(word)
