"""Random indexing over syntactic dependencies: section 2.3 of the paper that algorithms/random_indexing.py cites."""

from functools import reduce
from itertools import chain
from operator import add

import numpy as np

from nearsay.algorithms.bags import Lists, Numbers
from nearsay.algorithms.random_indexing import Shard, counted, dependency_vectors, projected
from nearsay.corpora.revisions import Chunk
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.spaces.options import Request, publish
from nearsay.spaces.parsing import plan_parsing
from nearsay.spaces.shards import ContextOptions, each_part, load_contexts, plan_shards, write_shard
from nearsay.spaces.vocabulary import Build, analyser_of, load_vocabulary, pinned, plan_counting, ranks_of, within


class Options(ContextOptions):
    pass


def start(step: Step, request: Request, options: Options) -> None:
    corpus = pinned(step, request)
    plan_parsing(step, corpus)
    plan_counting(step, request, options, corpus, choose_words)


@step_named("dep-ri.choose_words")
def choose_words(step: Step, build: Build) -> None:
    shards = plan_shards(step, build)
    listings = (list_dependencies(build.draft, part, chunk) for part, chunk in enumerate(build.chunks))
    step.then(*listings, long=build.large, same_stage=True)
    step.then(*(sum_contexts(build.draft, build.parts, shard) for shard in shards), long=build.large)
    step.then(publish(build.draft, build.promote))


@step_named("dep-ri.list_dependencies")
def list_dependencies(step: Step, draft: int, part: int, chunk: Chunk) -> None:
    """Save the chunk's dependencies whose head and dependent are both in the vocabulary."""
    with step.separate_transaction() as tx:
        spellings = chunk.read(tx, list[str], "parse -> 'words'").values()
        heads = chunk.read(tx, list[int], "parse -> 'heads'").values()
    ranks = ranks_of(load_vocabulary(step))
    bags = within(ranks, *analyser_of(step, draft).words(list(chain.from_iterable(spellings))))
    # One word of the parser's may be several tokens, as in `e-mail`. The last token then represents it.
    words = np.full(len(bags), -1, np.int32)
    words[bags.lengths > 0] = bags.words[bags.offsets[1:][bags.lengths > 0] - 1]
    trees = Lists(np.fromiter(chain.from_iterable(heads), np.int64), np.fromiter(map(len, heads), np.int64))
    head_words = np.where(trees.values > 0, words[trees.offsets[trees.owners] + trees.values - 1], -1)
    linked = (words >= 0) & (head_words >= 0)
    step.save(f"dependencies {part}", heads=head_words[linked], dependents=words[linked])


@step_named("dep-ri.sum_contexts")
def sum_contexts(step: Step, draft: int, parts: int, shard: Shard) -> None:
    contexts = load_contexts(step)

    def summed(word: str, other: str) -> Numbers:
        links = ((saved, shard.places(saved[word])) for saved in each_part(step, "dependencies", parts))
        pairs = (shard.pairs(saved[word][places], saved[other][places]) for saved, places in links)
        return reduce(add, (projected(counts, contexts) for counts in counted(pairs, shard)))

    dependents, heads = summed("heads", "dependents"), summed("dependents", "heads")
    write_shard(step, draft, shard, dependency_vectors(contexts[shard.words].toarray(), dependents, heads))
