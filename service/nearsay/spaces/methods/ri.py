"""Random indexing over a window of words: section 2.1 of the paper that algorithms/random_indexing.py cites."""

from functools import reduce
from operator import add
from typing import Literal

from nearsay.algorithms import random_indexing as indexing
from nearsay.algorithms.bags import Numbers
from nearsay.algorithms.random_indexing import Shard
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.spaces.options import Request, Window, options_of, publish
from nearsay.spaces.shards import ContextOptions, each_part, load_contexts, plan_shards, write_shard
from nearsay.spaces.vocabulary import Build, load_part, load_vocabulary, pinned, plan_counting, ranks_of


class Options(ContextOptions):
    window: Window = 4
    weighting: Literal["none", "ppmi"] = "none"


def start(step: Step, request: Request, options: Options) -> None:
    plan_counting(step, request, options, pinned(step, request), choose_words)


@step_named("ri.choose_words")
def choose_words(step: Step, build: Build) -> None:
    shards = plan_windows(step, build)
    step.then(*(sum_contexts(build.draft, build.parts, shard) for shard in shards), long=build.large)
    step.then(publish(build.draft, build.promote))


def plan_windows(step: Step, build: Build) -> list[Shard]:
    """Add the steps that save what `semantic_vectors` reads, and return the shards."""
    shards = plan_shards(step, build)
    step.then(*(number_words(build.draft, part) for part in range(build.parts)), long=build.large, same_stage=True)
    return shards


@step_named("ri.number_words")
def number_words(step: Step, draft: int, part: int) -> None:
    options, ranks = options_of(step, draft, Options), ranks_of(load_vocabulary(step))
    bags = load_part(step, part, ranks)
    step.save(f"stream {part}", words=indexing.gapped(bags, len(ranks), options.window))
    if options.weighting == "ppmi":
        step.save(f"totals {part}", totals=indexing.window_totals(bags, len(ranks), options.window))


@step_named("ri.sum_contexts")
def sum_contexts(step: Step, draft: int, parts: int, shard: Shard) -> None:
    write_shard(step, draft, shard, semantic_vectors(step, draft, parts, shard))


def semantic_vectors(step: Step, draft: int, parts: int, shard: Shard) -> Numbers:
    options, contexts = options_of(step, draft, Options), load_contexts(step)
    streams = (saved["words"] for saved in each_part(step, "stream", parts))
    pairs = (some for stream in streams for some in indexing.window_pairs(stream, shard, options.window))
    counts = indexing.counted(pairs, shard)
    if options.weighting == "ppmi":
        totals = reduce(add, (step.load(f"totals {part}")["totals"] for part in range(parts)))
        return indexing.projected(indexing.ppmi(reduce(add, counts), shard, totals), contexts)
    return reduce(add, (indexing.projected(some, contexts) for some in counts))
