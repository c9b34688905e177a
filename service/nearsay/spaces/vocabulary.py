"""The first half of learning from a corpus: analysing its chunks side by side, and choosing the vocabulary."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice

import numpy as np

from nearsay.algorithms.bags import Bags, Integers
from nearsay.analysis.analyser import Analyser
from nearsay.analysis.lemmas import lemma_table
from nearsay.corpora.revisions import Chunk, Corpus, chunks, pin_corpus
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Call, Step, Warnings, packed_words, unpacked_words
from nearsay.spaces import drafts
from nearsay.spaces.options import CorpusOptions, Request, options_of
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_LONG_QUEUE_FROM_TEXTS = 5_000
# Adding up the word counts is split between at most this many steps.
_MAX_SHARES = 4
_TEXTS_AT_ONCE = 20_000  # a memory budget
_LEMMAS_AT_ONCE = 200_000  # a memory budget


@dataclass(frozen=True)
class Build:
    """The argument of a method's planning step. Later steps refer to chunk i of the corpus as part i."""

    draft: int
    chunks: list[Chunk]
    large: bool
    promote: bool

    @property
    def shares(self) -> int:
        return min(len(self.chunks), _MAX_SHARES)

    @property
    def parts(self) -> int:
        return len(self.chunks)


def pinned(step: Step, request: Request) -> Corpus:
    return pin_corpus(step.tx, step.job, str(request.corpus))


def plan_counting(
    step: Step, request: Request, options: CorpusOptions, corpus: Corpus, then: Callable[[Build], Call]
) -> None:
    """Create the draft and add the steps that count words. `then` follows, to choose the words and plan the rest."""
    draft = drafts.create_draft(
        step.tx,
        step.job,
        request.name,
        method=request.method,
        parameters=options.model_dump(mode="json", exclude={"seed"}),
        stop_words=drafts.stop_list(options.stop_words),
        unknown=options.unknown,
        seed=options.seed,
        corpus=corpus,
    )
    runs = chunks(step.tx, corpus)
    build = Build(draft, runs, corpus.texts > _LONG_QUEUE_FROM_TEXTS or len(runs) > 1, request.promote)
    step.then(*(count_words(draft, part, chunk) for part, chunk in enumerate(runs)), long=build.large)
    if options.lemmas:
        step.then(store_lemmas(draft, options.lemmas), long=build.large, same_stage=True)
    shares = (add_up_counts(draft, build.parts, share, build.shares) for share in range(build.shares))
    step.then(*shares, long=build.large)
    step.then(then(build))


def analyser_of(step: Step, draft: int) -> Analyser:
    """Return the analyser that the finished space will have."""
    options = options_of(step, draft, CorpusOptions)
    with step.separate_transaction() as tx:
        analysis = drafts.analysis_of(tx, draft)
    lemmas = lemma_table(options.lemmas, analysis) if options.lemmas else {}
    return Analyser(analysis, drafts.stop_list(options.stop_words, analysis), (lambda _: lemmas) if lemmas else None)


@step_named("space.count_words")
def count_words(step: Step, draft: int, part: int, chunk: Chunk) -> None:
    with step.separate_transaction() as tx:
        texts = chunk.texts(tx)
    words, bags = analyser_of(step, draft).words([*texts.values()])
    step.save(f"bags {part}", words=bags.words, lengths=bags.lengths.astype(np.int32))
    step.save(
        f"counts {part}",
        words=packed_words(words),
        lengths=np.fromiter(map(len, words), np.uint8, len(words)),
        occurrences=np.bincount(bags.words, minlength=len(words)).astype(np.int32),
        df=bags.document_frequencies(len(words)).astype(np.int32),
        texts=np.array(len(bags)),
    )


@step_named("space.store_lemmas")
def store_lemmas(step: Step, draft: int, language: str) -> None:
    """Store all the language's lemmas, since a query may use inflections that the corpus never showed."""
    entries = iter(lemma_table(language, drafts.analysis_of(step.tx, draft)).items())
    while batch := dict(islice(entries, _LEMMAS_AT_ONCE)):
        drafts.write_lemmas(step.tx, draft, batch)


@step_named("space.add_up_counts")
def add_up_counts(step: Step, draft: int, parts: int, share: int, of: int) -> None:
    """Sum the chunks' counts for the words whose length is `share` modulo `of`."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    totals, texts, tokens = np.zeros((2, 0), np.int64), 0, 0
    for part in range(parts):
        step.progress(part / parts)
        counts = step.load(f"counts {part}")
        in_share = counts["lengths"] % of == share
        words = compress(unpacked_words(counts["words"]), in_share.tolist())
        rows = np.fromiter(map(numbers.__getitem__, words), np.int64)
        if len(numbers) > totals.shape[1]:
            totals = np.pad(totals, ((0, 0), (0, len(numbers))))
        totals[0, rows] += counts["occurrences"][in_share]
        totals[1, rows] += counts["df"][in_share]
        texts += int(counts["texts"])
        tokens += int(counts["occurrences"].sum())
    occurrences, df = totals[:, : len(numbers)]
    step.save(f"occurrences {share}", words=packed_words(list(numbers)), occurrences=occurrences)
    # Every share writes the same number of texts and the same average text length.
    drafts.write_statistics(step.tx, draft, list(numbers), df, texts, tokens / texts)


def choose_vocabulary(step: Step, build: Build) -> list[str]:
    """Save and return the most frequent words plus those that the user asked to include, most frequent first."""
    options = options_of(step, build.draft, CorpusOptions)
    shares = [step.load(f"occurrences {share}") for share in range(build.shares)]
    words = [word for share in shares for word in unpacked_words(share["words"])]
    occurrences = np.concatenate([share["occurrences"] for share in shares])

    def ranked(rows: Iterable[int]) -> Integers:
        # Ties go by spelling, so that the order of the texts does not matter.
        order = np.array(sorted(rows, key=words.__getitem__), np.int64)
        return order[np.argsort(-occurrences[order], kind="stable")]

    least = np.sort(occurrences)[-options.vocabulary] if len(words) > options.vocabulary else 1
    chosen = ranked(np.flatnonzero(occurrences >= max(least, options.min_count)).tolist())[: options.vocabulary]
    if forced := _forced_words(step, build.draft, options):
        seen = list(compress(count(), map(forced.__contains__, words)))
        chosen = ranked({*chosen.tolist(), *seen})
        if unseen := len(forced) - len(seen):
            step.report(Warnings([f"{unseen:,} of the {len(forced):,} words to include are not in the corpus"]))
    if not len(chosen):
        raise drafts.no_words()
    vocabulary = [words[row] for row in chosen.tolist()]
    step.save("vocabulary", words=packed_words(vocabulary), occurrences=occurrences[chosen])
    return vocabulary


def load_vocabulary(step: Step) -> list[str]:
    return unpacked_words(step.load("vocabulary")["words"])


def ranks_of(vocabulary: Sequence[str]) -> dict[str, int]:
    return dict(zip(vocabulary, count()))


def within(ranks: Mapping[str, int], words: Sequence[str], bags: Bags) -> Bags:
    """Renumber the bags' words by their rank in the vocabulary, and drop the words that are not in it."""
    return bags.renumbered(np.array([ranks.get(word, -1) for word in words], np.int32))


def load_part(step: Step, part: int, ranks: Mapping[str, int]) -> Bags:
    saved = step.load(f"bags {part}")
    return within(ranks, unpacked_words(step.load(f"counts {part}")["words"]), Bags(saved["words"], saved["lengths"]))


def _forced_words(step: Step, draft: int, options: CorpusOptions) -> set[str]:
    texts = list(options.include_words)
    if options.include_datasets:
        texts += step.tx.column(str, SQL.dataset_texts, datasets=options.include_datasets)
    batches = (texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE))
    analyser = analyser_of(step, draft)
    return {word for batch in batches for word in analyser.words(batch)[0]}
