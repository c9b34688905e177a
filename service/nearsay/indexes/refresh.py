"""The job that applies a corpus's changes to an index, in time proportional to the change."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.arrays import slices_within
from nearsay.algorithms.cells import cell_count
from nearsay.algorithms.postings import bag_ids
from nearsay.corpora.revisions import CHUNK_BYTES, forget_removed_texts
from nearsay.errors import ConflictError
from nearsay.indexes import filing, labels, messages
from nearsay.indexes.cells import append_entries
from nearsay.indexes.dictionaries import add_languages
from nearsay.indexes.index import Index, find_index, index_row
from nearsay.indexes.passages import passages_of, title_column
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Postponed, Step
from nearsay.jobs.submit import submit_within
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)

# An index keeps the word statistics of its build, and *drift* is how far its texts have changed since. It is rebuilt
# once more than DRIFT_SHARE of its texts, and more than DRIFT_TEXTS, have changed. None of these three was tuned.
DRIFT_SHARE = 0.5
DRIFT_TEXTS = 1_000
# A small index is rebuilt sooner, once it has grown by more than DRIFT_SHARE and by more than this many texts.
GROWTH_TEXTS = 20

_TEXTS_AT_ONCE = 5_000  # a memory budget


class Arguments(JobArguments):
    name: str

    def check(self, tx: Transaction) -> None:
        INDEXES.find(tx, self.name)


@dataclass(frozen=True)
class CorpusState:
    revision: int
    forgotten_until: int


@dataclass(frozen=True)
class Totals:
    revision: int
    texts: int
    changes: int


@dataclass(frozen=True)
class Refreshed(Totals):
    index: str
    encoded: int
    removed: int
    relabelled: int


@dataclass(frozen=True)
class Rebuilding:
    rebuild: int


@dataclass(frozen=True)
class FirstIds:
    word: int
    bag: int


def start(step: Step, arguments: Arguments) -> None:
    index = _locked(step, arguments.name)
    if is_past_drift(index) and index.row.is_current:
        # The statistics would be too stale to keep, and a build runs on all the workers.
        rebuild = _rebuild(step, index, parent=step.job)
        step.then(apply(arguments.name, rebuild), after_job=rebuild, long=True)
    elif _pending(index) > _TEXTS_AT_ONCE:
        step.then(apply(arguments.name), long=True)
    else:
        apply.now(step, arguments.name)


@step_named("refresh.apply")
def apply(step: Step, name: str, rebuild: int | None = None) -> None:
    if step.tx.optional(bool, SQL.was_cancelled, job=rebuild):
        raise ConflictError(f"job {rebuild}, the rebuild that it waited for, was cancelled; refresh again")
    index = _locked(step, name)
    step.report(refreshed := apply_changes(step, index))
    is_outgrown = _is_drift(index, refreshed.changes) or _needs_cells(index) or messages.needs_companion(index)
    if rebuild is None and index.row.is_current and is_outgrown:
        step.report(Rebuilding(_rebuild(step, index, parent=None)))
    labels.calibrate_if_due(step, index)
    forget_removed_texts(step.tx)


def is_past_drift(index: Index) -> bool:
    """Whether the texts that wait to be encoded are, by themselves, reason to rebuild."""
    return _is_drift(index, _pending(index))


def apply_changes(step: Step, index: Index) -> Refreshed:
    """Bring a locked index to its corpus's present revision."""
    tx, row = index.tx, index.row
    corpus = tx.row(CorpusState, SQL.corpus, corpus=row.corpus_id)
    if row.companion is not None:
        apply_changes(step, index.of_messages())
    span = {"corpus": row.corpus_id, "since": row.revision, "until": corpus.revision}
    relabelled = tx.run(index.sql(SQL.relabel).format(title=_title(index, "t"), new_title=_title(index, "c")), **span)
    # A version that was not current was not refreshed, and the corpus may have deleted its record of removals since.
    removal = SQL.remove_logged if row.revision >= corpus.forgotten_until else SQL.remove_missing
    removed = tx.mapping(str, int, index.sql(removal), **span)
    left_bags = [*removed.values()]
    if row.has_passages:
        left_bags = tx.column(int, index.sql(SQL.remove_passages), ids=[*removed])
    sizes = tx.mapping(int, int, index.sql(SQL.new_texts), **span)
    seqs, passages = [*sizes], -len(left_bags)
    for run in slices_within(np.array([*sizes.values()], np.int64) + CHUNK_BYTES // _TEXTS_AT_ONCE, CHUNK_BYTES):
        step.progress(run.start / len(seqs))
        passages += _add_texts(index, seqs[run])
    tx.run(index.sql(SQL.remove_bags), bags=left_bags)
    if row.companion_of is None:
        labels.count_changes(index, len(removed))
    counts = {"added": len(seqs), "removed": len(removed), "passages": passages}
    totals = tx.row(Totals, SQL.advance, index=index.id, until=corpus.revision, **counts)
    return Refreshed(
        **vars(totals), index=index.reference, encoded=len(seqs), removed=len(removed), relabelled=relabelled
    )


def _title(index: Index, table: str) -> str:
    return title_column(index.row.title, table).replace("%", "%%")


def _add_texts(index: Index, seqs: list[int]) -> int:
    """Return the number of passages added."""
    tx, tables = index.tx, index.tables
    if tables.has_graph:
        tx.run(index.sql("SELECT _before_adding_to_graph('{i}_bag')"))

    def read(column: str) -> dict[int, str]:
        return tx.mapping(int, str, SQL.texts.format(column=column), corpus=index.row.corpus_id, seqs=seqs)

    texts = read("text")
    messages.count_added(index, [*texts.values()])
    cut = passages_of(index, texts, read(_title(index, "t")) if index.row.title else {})
    found = index.space.analyse(tx, cut.read)
    words = index.words(found.words, cached=False)
    prints, first, bag_of = np.unique(cut.fingerprints(found), return_index=True, return_inverse=True)
    ids = np.array(tx.column(int, index.sql(SQL.bags_with), prints=[each.tobytes().hex() for each in prints]), np.int64)
    new_words, new_bags = np.flatnonzero(words.ids < 0), np.flatnonzero(ids < 0)
    allotted = tx.row(FirstIds, SQL.allot, index=index.id, words=len(new_words), bags=len(new_bags))

    words.ids[new_words] = allotted.word + np.arange(len(new_words))
    spellings = [found.words[row] for row in new_words]
    tables.write_words(words.ids[new_words], spellings, np.zeros_like(new_words), words.lexicon.take(new_words))
    bags = found.bags.take(first[new_bags])
    ids[new_bags] = bag_ids(allotted.bag + np.arange(len(bags)), bags.lengths)
    pairs, lexicon = found.pairs and found.pairs.take(first[new_bags]), words.lexicon
    placed = index.cells().of_words(lexicon.unit) if index.row.cells and len(bags) else None
    if entries := filing.store_bags(index, ids[new_bags], prints[new_bags], bags, pairs, lexicon, words.ids, placed):
        append_entries(tables, entries)
    tables.append_postings(ids[new_bags])
    tables.write_texts(index.row.corpus_id, cut.seqs, ids[bag_of], cut.spans)
    if len(new_words) and index.space.analysis >= 2:
        add_languages(tx, index.id, cut.read)
    return len(cut.read)


def _locked(step: Step, name: str) -> Index:
    index = find_index(step.db, step.tx, name, lock=True)
    if index.row.draft_of is not None:
        raise Postponed(1, f"waiting for job {index.row.draft_of} to finish the index's graph")
    return index


def _pending(index: Index) -> int:
    span = {"corpus": index.row.corpus_id, "since": index.row.revision}
    return index.tx.value(int, index.sql(SQL.count_pending), **span)


def _is_drift(index: Index, changes: int) -> bool:
    built, texts = index.row.built_texts, index.tx.value(int, SQL.corpus_texts, corpus=index.row.corpus_id)
    has_grown = texts - built > (max(GROWTH_TEXTS, DRIFT_SHARE * built) if built else 0)
    return texts > 0 and (has_grown or changes > max(DRIFT_TEXTS, DRIFT_SHARE * built))


def _needs_cells(index: Index) -> bool:
    """Whether an index that had too few distinct bags for cells now needs them, as it can with little drift."""
    now = index_row(index.tx, index.id)
    would_have = cell_count(now.next_bag - now.built_passages, now.next_word, index.space.dimensions) > 0
    return would_have and not (now.cells or index.tables.has_graph)


def _rebuild(step: Step, index: Index, parent: int | None) -> int:
    under_way = step.tx.optional(int, SQL.build_under_way, name=index.row.name)
    # No user asked for this build, so it keeps the space's version, and is dropped if the index is rolled back.
    arguments = {"name": index.row.name, "space": index.space.reference, "replaces": index.reference}
    return under_way or submit_within(step.tx, "index.build", arguments, parent)
