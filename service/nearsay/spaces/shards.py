"""What the random-indexing methods share: context vectors, and a vocabulary split into shards, one for each step.

Each step reads the whole corpus as numbers, a chunk at a time, and finishes the vectors of its own words. So
nothing as large as the space passes between steps, and no result depends on which worker ran what.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from nearsay.algorithms.bags import Numbers, directions
from nearsay.algorithms.random_indexing import Shard, context_places, context_vectors
from nearsay.errors import InputError
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.spaces import drafts
from nearsay.spaces.options import CorpusOptions, Dimensions, options_of
from nearsay.spaces.vocabulary import Build, choose_vocabulary, load_vocabulary

_WORDS_PER_SHARD = 7_000  # a memory budget


class ContextOptions(CorpusOptions):
    dimensions: Dimensions = 500
    non_zeros: Annotated[int, Field(ge=2, le=100, multiple_of=2)] = 10

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.non_zeros > self.dimensions:
            raise InputError(f"{self.non_zeros} non-zeros do not fit in {self.dimensions} dimensions; give fewer")
        return self


def plan_shards(step: Step, build: Build) -> list[Shard]:
    """Choose the vocabulary, add a stage that gives it context vectors, and return the shards."""
    size = len(choose_vocabulary(step, build))
    step.then(draw_contexts(build.draft), long=build.large)
    shards = -(-size // _WORDS_PER_SHARD)
    return [Shard(number, shards, size) for number in range(shards)]


@step_named("space.draw_contexts")
def draw_contexts(step: Step, draft: int) -> None:
    options = options_of(step, draft, ContextOptions)
    places = context_places(load_vocabulary(step), options.seed, options.dimensions, options.non_zeros)
    step.save("contexts", places=places, dimensions=np.array(options.dimensions))


def load_contexts(step: Step) -> csr_array:
    saved = step.load("contexts")
    return context_vectors(saved["places"], int(saved["dimensions"]))


def each_part(step: Step, name: str, parts: int) -> Iterator[Mapping[str, NDArray[Any]]]:
    for part in range(parts):
        step.progress(part / parts)
        yield step.load(f"{name} {part}")


def write_shard(step: Step, draft: int, shard: Shard, vectors: Numbers) -> None:
    """Store the shard's vectors at unit length. A word that never had a neighbour has none, and stays unknown."""
    unit, lengths = directions(vectors)
    ranks, vocabulary = shard.words[lengths > 0], load_vocabulary(step)
    drafts.write_learned_words(step.tx, draft, [vocabulary[rank] for rank in ranks], unit[lengths > 0], ranks=ranks)
