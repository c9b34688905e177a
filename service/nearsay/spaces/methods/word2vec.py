"""gensim's word2vec, streamed from the corpus. Training is one step, on one worker."""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from nearsay.algorithms.bags import directions
from nearsay.errors import InputError
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.spaces import drafts
from nearsay.spaces.options import CorpusOptions, Dimensions, Request, Window, options_of, publish
from nearsay.spaces.vocabulary import (
    Build,
    choose_vocabulary,
    load_part,
    load_vocabulary,
    pinned,
    plan_counting,
    ranks_of,
)

# gensim ignores the rest of a text after this many words, so longer texts are split.
_GENSIM_MAX_WORDS = 10_000


class Options(CorpusOptions):
    architecture: Literal["cbow", "skip-gram"] = "cbow"
    dimensions: Dimensions = 300
    window: Window = 5
    epochs: Annotated[int, Field(ge=1, le=1_000)] = 5
    threads: Annotated[int, Field(ge=1, le=64)] = 1


def start(step: Step, request: Request, options: Options) -> None:
    if find_spec("gensim") is None:
        raise InputError("word2vec needs gensim, which has no wheel for Python 3.14; run the workers on 3.13")
    plan_counting(step, request, options, pinned(step, request), choose_words)


@step_named("word2vec.choose_words")
def choose_words(step: Step, build: Build) -> None:
    choose_vocabulary(step, build)
    step.then(train(build.draft, build.parts), long=True)
    step.then(publish(build.draft, build.promote))


@step_named("word2vec.train")
def train(step: Step, draft: int, parts: int) -> None:
    from gensim.models import Word2Vec

    options, vocabulary = options_of(step, draft, Options), load_vocabulary(step)
    occurrences = step.load("vocabulary")["occurrences"]
    model = Word2Vec(
        vector_size=options.dimensions,
        window=options.window,
        sg=options.architecture == "skip-gram",
        min_count=1,
        seed=options.seed,
        workers=options.threads,
    )
    model.build_vocab_from_freq(dict(zip(vocabulary, occurrences.tolist(), strict=True)))
    texts = _Sentences(step, vocabulary, parts, options.epochs)
    model.train(texts, total_words=int(occurrences.sum()), epochs=options.epochs)
    if texts.failure:
        raise texts.failure
    drafts.write_learned_words(step.tx, draft, vocabulary, directions(model.wv[vocabulary])[0])


class _Sentences:
    """The corpus as lists of words, which gensim reads once for each epoch.

    gensim reads in a thread, and would hang if that raised. So an error ends the loop, and is kept in `failure`.
    """

    def __init__(self, step: Step, vocabulary: list[str], parts: int, epochs: int) -> None:
        self.failure: Exception | None = None
        self._step, self._parts, self._reads, self._done = step, parts, parts * epochs, 0
        self._ranks, self._words = ranks_of(vocabulary), np.array(vocabulary, object)

    def __iter__(self) -> Iterator[list[str]]:
        try:
            for part in range(0 if self.failure else self._parts):
                self._step.progress(self._done / self._reads)
                self._done += 1
                bags = load_part(self._step, part, self._ranks)
                words = self._words[bags.words].tolist()
                for first, end in pairwise(bags.offsets.tolist()):
                    for at in range(first, end, _GENSIM_MAX_WORDS):
                        yield words[at : min(at + _GENSIM_MAX_WORDS, end)]
        except Exception as error:
            self.failure = error
