"""The job that builds a new version of an index while the current one answers.

Chunks of texts are analysed side by side; one step then numbers their words and bags; and the tables and the cells are
filled side by side again. Between steps, the work so far lies in the job's scratch arrays.
"""

import shlex
from collections import defaultdict
from dataclasses import dataclass
from itertools import count

import numpy as np
from pydantic import Field

from nearsay import limits
from nearsay.algorithms.arrays import slices_within
from nearsay.algorithms.bags import Bags, Lexicon
from nearsay.algorithms.cells import Entries, cell_count
from nearsay.algorithms.measures import idf
from nearsay.algorithms.neighbours import COMMON_WORDS, neighbours
from nearsay.algorithms.postings import bag_ids
from nearsay.corpora.keys import label_key, texts_of
from nearsay.corpora.revisions import Chunk, Corpus, chunks, find_indexable_corpus, pin_corpus
from nearsay.errors import InputError
from nearsay.indexes import filing, labels, messages, refresh
from nearsay.indexes.dictionaries import foreign_share, prepare_corrections
from nearsay.indexes.index import Index, load_index
from nearsay.indexes.passages import passages_of, title_column
from nearsay.indexes.tables import LAYOUT, Tables
from nearsay.jobs.kinds import JobArguments, Name
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, Warnings, packed_words, unpacked_words
from nearsay.spaces.drafts import DEFAULT
from nearsay.spaces.space import load_space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES, SPACES

SQL = Statements(__file__)

# These two limit the work of one step.
_WORDS_PER_STEP = 40_000
_NEIGHBOURS_PER_STEP = 12_500
_BAGS_AT_ONCE = 5_000  # a memory budget
_TOKENS_PER_SEGMENT = 20_000_000  # a memory budget
_LONG_FROM_TEXTS = 20_000  # a build of more texts goes to the long queue
# A build warns if the space knows more than this share of the words only by their pieces. It was set by judgement.
_MOST_COMPOSED = 0.5
# A build suggests the multilingual space if this share of the texts are not in English. It too was set by judgement.
_MOST_FOREIGN = 0.2
# A build suggests passages if most of the words lie in texts that have more words than this.
_LONG_TEXT_WORDS = 120


@dataclass(frozen=True)
class Sources:
    corpus: str
    space: str
    passages: bool = False
    title: str | None = None
    messages: bool | None = None


@dataclass(frozen=True)
class Built:
    index: str
    space: str
    texts: int
    coverage: float
    composed: float | None
    warnings: list[str]


class Arguments(JobArguments):
    """Without `corpus`, an existing index is rebuilt from its own corpus and, unless given, its own settings."""

    name: Name
    corpus: str | None = None
    space: str | None = None
    promote: bool = True
    replaces: str | None = Field(
        None, description="A version such as tickets@3. Unless it is still current at the end, the build is dropped."
    )
    passages: bool | None = Field(None, description="Cut long texts into passages, and search by relevance.")
    title: str | None = Field(None, description="The metadata key of each text's title. It implies passages.")
    messages: bool | None = Field(
        None,
        description="Whether to read only e-mails' messages. By default, classify and topics do, and search does not.",
    )

    def check(self, tx: Transaction) -> None:
        self.check_texts(tx)
        SPACES.find(tx, self.sources(tx).space)

    def check_texts(self, tx: Transaction) -> None:
        if self.title is not None and self.passages is False:
            raise InputError("only an index with passages has titles; leave out --title or --no-passages")
        sources = self.sources(tx)
        corpus, longest = find_indexable_corpus(tx, sources.corpus), limits.TEXT_CHARACTERS
        if not sources.passages and (id := tx.optional(str, SQL.too_long, corpus=corpus.id, longest=longest)):
            raise InputError(
                f"text {id!r} is past the limit of {longest:,} characters; build the index with --passages"
            )

    def sources(self, tx: Transaction) -> Sources:
        if self.corpus is None:
            former = tx.row(Sources, SQL.sources, index=INDEXES.find(tx, self.name))
        else:
            former = Sources(self.corpus, "default")
        title = None if self.passages is False else former.title
        if self.title is not None:
            title, corpus = self.title, find_indexable_corpus(tx, former.corpus)
            if corpus.texts:
                title = label_key(tx, texts_of(corpus), title, f"corpus {corpus.name!r}", "title")
        passages = title is not None or (former.passages if self.passages is None else self.passages)
        if passages and self.messages:
            raise InputError("an index with passages reads whole texts; leave out --messages, or give --no-passages")
        reads_messages = None if passages else former.messages if self.messages is None else self.messages
        return Sources(former.corpus, self.space or former.space, passages, title, reads_messages)


def start(step: Step, arguments: Arguments) -> None:
    tx = step.tx
    sources = arguments.sources(tx)
    corpus = pin_corpus(tx, step.job, sources.corpus, to_index=True)
    space = load_space(step.db, tx, SPACES.pin(tx, step.job, sources.space))
    index = tx.value(
        int,
        SQL.create,
        layout=LAYOUT,
        job=step.job,
        name=arguments.name,
        corpus=corpus.id,
        space=space.id,
        revision=corpus.revision,
        passages=sources.passages,
        title=sources.title,
        messages=sources.messages,
    )
    Tables(tx, index, space.dimensions, has_passages=sources.passages).create()
    if sources.messages:
        step.then(learn_boilerplate(index), long=corpus.texts > _LONG_FROM_TEXTS)
    _plan_filling(step, index, corpus, arguments.promote, arguments.replaces)


def _plan_filling(step: Step, index: int, corpus: Corpus, promote: bool, replaces: str | None) -> None:
    parts = chunks(step.tx, corpus)
    long = corpus.texts > _LONG_FROM_TEXTS or len(parts) > 1
    if parts:
        step.then(*(analyse_texts(index, part, chunk) for part, chunk in enumerate(parts)), long=long)
        step.then(number_words(index, len(parts), promote, long, replaces), long=long)
    else:
        step.then(add_keys(index, "word"))
        step.then(add_keys(index, "bag"), add_keys(index, "text"))
        _plan_ending(step, index, promote, long, replaces)


@step_named("index.learn_boilerplate")
def learn_boilerplate(step: Step, index: int) -> None:
    messages.learn_boilerplate(load_index(step.db, step.tx, index))


@step_named("index.analyse_texts")
def analyse_texts(step: Step, index: int, part: int, chunk: Chunk) -> None:
    draft, texts = load_index(step.db, step.tx, index), chunk.texts(step.tx)
    cut = passages_of(draft, texts, chunk.read(step.tx, str, title_column(draft.row.title)) if draft.row.title else {})
    found = draft.space.analyse(step.tx, cut.read)
    words, bags, spans = found.words, found.bags, {} if cut.spans is None else {"spans": cut.spans}
    step.save(f"bags {part}", words=bags.words, lengths=bags.lengths, seqs=cut.seqs, **spans)
    step.save(
        f"summary {part}",
        words=packed_words(words),
        df=bags.document_frequencies(len(words)),
        occurrences=np.bincount(bags.words, minlength=len(words)),
        lengths=bags.lengths.astype(np.int32),
        fingerprints=cut.fingerprints(found),
        texts=np.array([len(texts)]),
        skipped=found.skipped.sum(keepdims=True),
    )


@step_named("index.number_words")
def number_words(step: Step, index: int, parts: int, promote: bool, large: bool, replaces: str | None = None) -> None:
    """Give every word and every distinct bag its id, and freeze the statistics."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    summaries = []
    for part in range(parts):
        summary = dict(step.load(f"summary {part}"))
        summary["words"] = np.array([numbers[word] for word in unpacked_words(summary["words"])], np.int32)
        # A build that an earlier release began has no count of texts, and no passages.
        summaries.append({"texts": np.array([len(summary["lengths"])])} | summary)
    merged = {key: np.concatenate([summary[key] for summary in summaries]) for key in summaries[0]}
    df = np.bincount(merged["words"], merged["df"], len(numbers)).astype(np.int64)
    occurrences = np.bincount(merged["words"], merged["occurrences"], len(numbers))
    # Ties go by spelling, so that the numbering does not depend on the order of the texts.
    words = list(numbers)
    order = np.array(sorted(range(len(words)), key=words.__getitem__), np.int64)
    order = order[np.argsort(-df[order], kind="stable")]
    word_ids = np.argsort(order).astype(np.int32)

    lengths = merged["lengths"]
    _, first, bag_of = np.unique(merged["fingerprints"], return_index=True, return_inverse=True)
    # A bag's serial number is the position of the first text that has it.
    serials = first[bag_of]
    ids, is_first = bag_ids(serials, lengths), serials == np.arange(len(lengths))
    end = 0
    for part, summary in enumerate(summaries):
        begin, end = end, end + len(summary["lengths"])
        step.save(
            f"ids {part}",
            words=word_ids[summary["words"]],
            bags=ids[begin:end],
            is_first=is_first[begin:end],
            fingerprints=summary["fingerprints"],
        )
    word_steps = range(0, len(words), _WORDS_PER_STEP)
    for begin in word_steps:
        rows = order[begin : begin + _WORDS_PER_STEP]
        shares = occurrences[rows] / (lengths.sum() + merged["skipped"].sum())
        step.save(f"words {begin}", words=packed_words([words[row] for row in rows]), df=df[rows], shares=shares)
    common = min(len(words), COMMON_WORDS)
    tables = load_index(step.db, step.tx, index).tables
    cells = 0 if tables.has_graph else cell_count(len(first), common, tables.dimensions)
    step.tx.run(
        SQL.freeze,
        index=index,
        texts=int(merged["texts"].sum()),
        passages=len(lengths),
        avgtl=float(lengths.mean()),
        words=len(words),
        common=common,
        cells=cells,
    )

    tokens = np.array([summary["lengths"].sum() for summary in summaries])
    groups = [[*range(parts)][run] for run in slices_within(tokens, _TOKENS_PER_SEGMENT)]
    step.then(*(store_words(index, first) for first in word_steps), long=large)
    step.then(*(store_postings(index, group) for group in groups), long=large, same_stage=True)
    step.then(add_keys(index, "word"), long=large)
    listing = [list_neighbours(index, first) for first in range(0, common, _NEIGHBOURS_PER_STEP)]
    storing = [store_vectors(index, part) for part in range(parts)]
    if cells:
        step.then(filing.choose_centres(index), *listing, long=large)
        step.then(*(filing.place_words(index, at) for at in range(0, len(words), filing.WORDS_PER_STEP)), long=large)
    step.then(*storing, *([] if cells else listing), long=large)
    sorting = (filing.store_cells(index, group, share) for group in groups for share in range(filing.SHARES) if cells)
    step.then(add_keys(index, "bag"), add_keys(index, "text"), *sorting, long=large)
    _plan_ending(step, index, promote, large, replaces)


def _plan_ending(step: Step, index: int, promote: bool, large: bool, replaces: str | None) -> None:
    draft = load_index(step.db, step.tx, index)
    if draft.row.messages is None and not draft.row.has_passages and not draft.tables.has_graph:
        step.then(add_companion(index, promote, large, replaces), long=large)
    else:
        _plan_publishing(step, draft.row.companion_of or index, promote, large, replaces)


@step_named("index.add_companion")
def add_companion(step: Step, index: int, promote: bool, large: bool, replaces: str | None) -> None:
    """If the texts are e-mails, go through the build's steps again, for a companion that holds their messages."""
    draft = load_index(step.db, step.tx, index)
    if (companion := messages.new_companion(draft)) is None:
        _plan_publishing(step, index, promote, large, replaces)
        return
    step.tx.run(SQL.clear_scratch, job=step.job)
    row = draft.row
    _plan_filling(step, companion, Corpus(row.corpus_id, "", row.revision, row.texts, 0), promote, replaces)


def _plan_publishing(step: Step, index: int, promote: bool, large: bool, replaces: str | None) -> None:
    # Only a build that an earlier release began still makes a graph.
    graph = [build_graph(index)] if load_index(step.db, step.tx, index).tables.has_graph else []
    if graph and replaces is None:
        step.then(open_first_version(index))
    step.then(*graph, labels.calibration(index), long=large)
    step.then(publish(index, promote, replaces), long=large)


@step_named("index.store_words")
def store_words(step: Step, index: int, first: int) -> None:
    saved = step.load(f"words {first}")
    words, df = unpacked_words(saved["words"]), saved["df"]
    draft = load_index(step.db, step.tx, index)
    found = draft.space.vectors(step.tx, words)
    lexicon = Lexicon(found.unit, found.length, idf(draft.row.built_passages, df))
    draft.tables.write_words(first + np.arange(len(words)), words, df, lexicon)
    known, composed = (float(saved["shares"][rows].sum()) for rows in (found.known, found.known & ~found.held))
    step.tx.run(SQL.add_coverage, index=index, known=known, composed=composed)


@step_named("index.store_postings")
def store_postings(step: Step, index: int, parts: list[int]) -> None:
    groups, ids = [], []
    for part in parts:
        saved, numbers = step.load(f"bags {part}"), step.load(f"ids {part}")
        firsts = np.flatnonzero(numbers["is_first"])
        groups.append(Bags(numbers["words"][saved["words"]], saved["lengths"]).take(firsts))
        ids.append(numbers["bags"][firsts])
    load_index(step.db, step.tx, index).tables.write_postings(-1 - parts[0], Bags.joined(groups), np.concatenate(ids))


@step_named("index.store_vectors")
def store_vectors(step: Step, index: int, part: int) -> None:
    saved, numbers = step.load(f"bags {part}"), step.load(f"ids {part}")
    draft = load_index(step.db, step.tx, index)
    tables, word_ids = draft.tables, numbers["words"]
    firsts = np.flatnonzero(numbers["is_first"])
    bags, ids, prints = Bags(saved["words"], saved["lengths"]).take(firsts), numbers["bags"], numbers["fingerprints"]
    words = unpacked_words(step.load(f"summary {part}")["words"]) if draft.space.pairs else []
    pairs, lexicon = draft.space.word_pairs(step.tx, words, bags), tables.read_words(word_ids)
    placed = filing.placed_words(step, word_ids) if draft.row.cells else None
    entries = []
    for rows in np.array_split(np.arange(len(bags)), 1 + len(bags) // _BAGS_AT_ONCE):
        texts, some, their_pairs = firsts[rows], bags.take(rows), pairs and pairs.take(rows)
        if filed := filing.store_bags(draft, ids[texts], prints[texts], some, their_pairs, lexicon, word_ids, placed):
            entries.append(filed)
    if entries:
        filing.save_entries(step, part, Entries.joined(entries))
    tables.write_texts(draft.row.corpus_id, saved["seqs"], ids, saved.get("spans"))


@step_named("index.list_neighbours")
def list_neighbours(step: Step, index: int, first: int) -> None:
    draft = load_index(step.db, step.tx, index)
    common = draft.tables.read_words(np.arange(draft.row.common_words)).unit
    ids = np.arange(first, min(first + _NEIGHBOURS_PER_STEP, len(common)))
    lists = zip(ids.tolist(), neighbours(common[ids], ids, common), strict=True)
    step.tx.copy(
        draft.sql("{i}_neighbour"),
        {"word": "integer", "words": "integer[]", "cosines": "real[]"},
        ((word, near.tolist(), cosines.tolist()) for word, (near, cosines) in lists),
    )


@step_named("index.add_keys")
def add_keys(step: Step, index: int, table: str) -> None:
    load_index(step.db, step.tx, index).tables.add_keys(table)


@step_named("index.open_first_version")
def open_first_version(step: Step, index: int) -> None:
    """If the index has no current version, publish this one early, to answer by exact scan while its graph is built."""
    if not step.tx.value(bool, SQL.has_current, index=index):
        INDEXES.publish(step.tx, index, current=True, finished=False)


@step_named("index.build_graph")
def build_graph(step: Step, index: int) -> None:
    draft = load_index(step.db, step.tx, index)
    draft.tables.add_graph(draft.space.weights)


@step_named("index.publish")
def publish(step: Step, index: int, promote: bool, replaces: str | None = None) -> None:
    built = load_index(step.db, step.tx, index, lock=True)
    if built.space.analysis >= 2:
        for version in filter(None, (index, built.row.companion)):
            prepare_corrections(step.tx, version)
    # The current version was refreshed during the build, so this one must catch up before it takes over.
    is_replacement = built.row.version is None and step.tx.value(bool, SQL.has_current, index=index)
    if is_replacement and not refresh.is_past_drift(built):
        refresh.apply_changes(step, built)
    if replaces is not None and not INDEXES.is_current(step.tx, replaces):
        step.report(Warnings([f"{replaces} is no longer current, so the build that was to replace it is dropped"]))
        return
    # A first version becomes current even without `promote`, as a space's does, or the bare name would find nothing.
    is_first = not step.tx.value(bool, SQL.has_current, index=index)
    reference = INDEXES.publish(step.tx, index, current=promote or is_first)
    step.tx.run("SELECT _refresh_indexes(%(corpus)s, %(job)s)", corpus=built.row.corpus_id, job=step.job)
    row = load_index(step.db, step.tx, index).row
    composed, warnings = row.composed and round(row.composed, 4), []
    if advice := _advice(built, composed or 0):
        warnings.append(advice)
    may_be_long = not row.has_passages and row.avgtl > _LONG_TEXT_WORDS / 8
    if may_be_long and step.tx.value(float, built.sql(SQL.share_in_long_texts), words=_LONG_TEXT_WORDS) > 0.5:
        warnings.append(
            "these texts are long, and a search finds them better and sooner by their passages; "
            f"run `nearsay index build {shlex.quote(row.name)} --passages`"
        )
    warnings += labels.spelling_warnings(built)
    step.report(Built(reference, built.space.reference, row.texts, round(row.coverage, 4), composed, warnings))


def _advice(index: Index, composed: float) -> str | None:
    """Return a warning if the space is `default`, or is made from it, and does not suit the texts' language."""
    space = index.space
    if space.origin(index.tx) != DEFAULT:
        return None
    if space.method == "default" and (foreign := foreign_share(index.tx, index.id)) >= _MOST_FOREIGN:
        return (
            f"about {foreign:.0%} of these texts are not in English, for which space {space.reference} is made; "
            "--space multilingual knows their words, and matches them across languages"
        )
    if composed > _MOST_COMPOSED:
        return (
            f"space {space.reference} only composes {composed:.0%} of these words from pieces, so it knows "
            "little of their meaning; that suits codes, but for another language use --space multilingual"
        )
    return None
