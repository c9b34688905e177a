"""Latent semantic analysis of the random-indexing matrix: section 2.2 of the paper in algorithms/random_indexing.py."""

from typing import Annotated

import numpy as np
from pydantic import Field

from nearsay.algorithms.bags import directions
from nearsay.algorithms.random_indexing import Shard, gram, lsa_transform, lsa_vectors
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, Warnings
from nearsay.spaces import drafts
from nearsay.spaces.methods import ri
from nearsay.spaces.options import Request, options_of, publish
from nearsay.spaces.shards import write_shard
from nearsay.spaces.vocabulary import Build, pinned, plan_counting


class Options(ri.Options):
    power: Annotated[float, Field(ge=0, le=2)] = 0


def start(step: Step, request: Request, options: Options) -> None:
    plan_counting(step, request, options, pinned(step, request), choose_words)


@step_named("lsa-ri.choose_words")
def choose_words(step: Step, build: Build) -> None:
    shards = ri.plan_windows(step, build)
    step.then(*(sum_contexts(build.draft, build.parts, shard) for shard in shards), long=build.large)
    step.then(decompose(build.draft, len(shards)))
    step.then(*(rotate(build.draft, shard) for shard in shards), long=build.large)
    step.then(publish(build.draft, build.promote))


@step_named("lsa-ri.sum_contexts")
def sum_contexts(step: Step, draft: int, parts: int, shard: Shard) -> None:
    rows, lengths = directions(ri.semantic_vectors(step, draft, parts, shard))
    step.save(f"rows {shard.number}", rows=rows)
    step.save(f"gram {shard.number}", gram=gram(rows), words=np.array(np.count_nonzero(lengths)))


@step_named("lsa-ri.decompose")
def decompose(step: Step, draft: int, shards: int) -> None:
    options = options_of(step, draft, Options)
    total, words = np.zeros((options.dimensions, options.dimensions)), 0
    for number in range(shards):
        saved = step.load(f"gram {number}")
        total += saved["gram"]
        words += int(saved["words"])
    if not words:
        raise drafts.no_words()
    transform = lsa_transform(total, options.power)
    step.save("transform", transform=transform)
    if options.power == 0 and words == transform.shape[1]:
        # The words' vectors are the rows of U in the SVD. U is square here, so those rows are all orthogonal.
        warning = (
            f"with only {words:,} words in {options.dimensions} dimensions, no two words are similar at all; "
            "give it more text, fewer --dimensions or --power 1"
        )
        step.report(Warnings([warning]))


@step_named("lsa-ri.rotate")
def rotate(step: Step, draft: int, shard: Shard) -> None:
    rows, transform = step.load(f"rows {shard.number}")["rows"], step.load("transform")["transform"]
    write_shard(step, draft, shard, lsa_vectors(rows, transform))
