"""Turns text into words: it finds tokens, replaces them by their lemmas, and drops stop words."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearsay.algorithms.bags import Bags, numbered
from nearsay.analysis import real_text
from nearsay.analysis.bulk import numbered_tokens
from nearsay.analysis.tokens import is_code, tokens
from nearsay.analysis.written import stretches

# The analysis that new spaces get. A space keeps its own for good.
LATEST = 3

# For fewer texts than this, the bulk tokeniser takes longer to set up than it saves.
_BULK_TEXTS = 200

# A function that maps tokens to their lemmas, leaving out the tokens that are their own lemma.
Lemmas = Callable[[Sequence[str]], Mapping[str, str]]


@dataclass(frozen=True)
class Analyser:
    """One version of the analysis. If `cuts` is false, a run of Thai, Japanese or Chinese is left as one word."""

    version: int = LATEST
    stop_words: frozenset[str] = frozenset()
    lemmas: Lemmas | None = None
    cuts: bool = True

    @property
    def knows_real_text(self) -> bool:
        """Whether this analysis keeps codes and signs, folds accents, drops markup and allows typo correction."""
        return self.version >= 2

    def tokens(self, text: str) -> list[str]:
        return self._tokens_of_cleaned(real_text.cleaned(text)) if self.knows_real_text else tokens(text)

    def token_of(self, spelling: str) -> str | None:
        """Return a dictionary entry's token, or None if no single token matches it, as with `-ing` or `ice cream`."""
        token, *more = self._whole.tokens(spelling) or [""]
        joints = spelling.strip("-/").count("-") + spelling.strip("-/").count("/") if is_code(token) else 0
        length = len(spelling if spelling.isascii() else unicodedata.normalize("NFKC", spelling))
        return token if token and not more and len(token) + joints >= length else None

    def codes(self, words: Sequence[str]) -> list[int]:
        """Return the positions of the codes: words whose spelling counts for more than their meaning."""
        return [at for at, word in enumerate(words) if is_code(word)] if self.knows_real_text else []

    def words(self, texts: Sequence[str]) -> tuple[list[str], Bags]:
        """Return the distinct words, and each text as a sequence of positions in that list."""
        if len(texts) < _BULK_TEXTS:
            return self.words_of_tokens(map(self.tokens, texts))
        if not self.knows_real_text:
            return self._reduced(*numbered_tokens(texts, tokens))
        cleaned = [*map(real_text.cleaned, texts)]
        return self._reduced(*numbered_tokens(cleaned, self._tokens_of_cleaned, real_text.MARKS))

    def words_of_tokens(self, texts: Iterable[Sequence[str]]) -> tuple[list[str], Bags]:
        return self._reduced(*numbered(texts))

    def written(self, text: str) -> list[str]:
        """Cut the text into stretches, of which those at odd positions are its words as they were written."""
        return stretches(text, self.version)

    @cached_property
    def _whole(self) -> "Analyser":
        return Analyser(self.version, cuts=False)

    def _tokens_of_cleaned(self, text: str) -> list[str]:
        return real_text.tokens_of_cleaned(text, self.version, cut_runs=self.cuts)

    def _reduced(self, forms: list[str], bags: Bags) -> tuple[list[str], Bags]:
        """Apply lemmas, once for each distinct token, and drop a token if it or its lemma is a stop word."""
        if not self.lemmas and not self.stop_words:
            return forms, bags
        lemmas = self.lemmas(forms) if self.lemmas else {}
        words = [lemmas.get(form, form) for form in forms]
        stop = self.stop_words
        return replaced(
            bags, [None if form in stop or word in stop else word for form, word in zip(forms, words, strict=True)]
        )


def replaced(bags: Bags, words: Sequence[str | None]) -> tuple[list[str], Bags]:
    """Word i of the bags becomes `words[i]`, or is dropped where that is None."""
    numbers: dict[str, int] = {}
    renumbering = [-1 if word is None else numbers.setdefault(word, len(numbers)) for word in words]
    return list(numbers), bags.renumbered(np.array(renumbering, np.int32))
