"""Filing bags in cells, and the steps of a build that prepare the cells."""

import numpy as np

from nearsay.algorithms.arrays import Array
from nearsay.algorithms.bags import Bags, Integers, Lexicon, centroid_weights
from nearsay.algorithms.cells import Entries, WordCells, choose_cells, filing_weights
from nearsay.algorithms.retrieval import main_centroid
from nearsay.algorithms.word_pairs import WordPairs
from nearsay.indexes.cells import create_cells, write_entries
from nearsay.indexes.index import Index, load_index
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step

WORDS_PER_STEP = 20_000  # a limit on the work of one step
# The cells are divided into this many shares, whose entries separate steps sort and store side by side.
SHARES = 4


def store_bags(
    index: Index, ids: Integers, fingerprints: Array, bags: Bags, pairs: WordPairs | None,
    lexicon: Lexicon, word_ids: Integers, placed: WordCells | None,
) -> Entries | None:  # fmt: skip
    """Write new bags, and return their entries for the cells if their words are `placed` in any.

    `lexicon`, `word_ids` and `placed` each have a row for each word, and `bags` name their words by those rows.
    """
    centroids = index.tables.write_bags(ids, fingerprints, bags, lexicon, word_ids, pairs)
    if placed is None:
        return None
    weights = filing_weights(lexicon, by_idf=index.space.weights == "idf")
    return index.cells().entries(ids, bags, centroids[main_centroid(index.space.weights)], placed, weights)


@step_named("index.choose_centres")
def choose_centres(step: Step, index: int) -> None:
    draft = load_index(step.db, step.tx, index)
    common = draft.row.common_words
    words = draft.tables.read_words(np.arange(common))
    df = step.tx.column(int, draft.sql("SELECT df FROM {i}_word WHERE id < %(common)s ORDER BY id"), common=common)
    weights = centroid_weights(words, by_idf=draft.space.weights == "idf")
    create_cells(draft.tables, choose_cells(words.unit, weights, np.array(df), draft.row.cells))


@step_named("index.place_words")
def place_words(step: Step, index: int, first: int) -> None:
    draft = load_index(step.db, step.tx, index)
    words = draft.tables.read_words(np.arange(first, min(first + WORDS_PER_STEP, draft.row.next_word)))
    step.save(f"word cells {first}", **vars(draft.cells().of_words(words.unit)))


def placed_words(step: Step, ids: Integers) -> WordCells:
    found = WordCells(np.empty((len(ids), 2), np.int32), np.empty((len(ids), 2), np.float32))
    for first in (np.unique(ids // WORDS_PER_STEP) * WORDS_PER_STEP).tolist():
        rows = np.flatnonzero((ids >= first) & (ids < first + WORDS_PER_STEP))
        saved = WordCells(**step.load(f"word cells {first}")).take(ids[rows] - first)
        found.cells[rows], found.cosines[rows] = saved.cells, saved.cosines
    return found


def save_entries(step: Step, part: int, entries: Entries) -> None:
    for share in range(SHARES):
        step.save(f"entries {part} {share}", **vars(entries.take(np.flatnonzero(entries.cells % SHARES == share))))


@step_named("index.store_cells")
def store_cells(step: Step, index: int, parts: list[int], share: int) -> None:
    entries = Entries.joined([Entries(**step.load(f"entries {part} {share}")) for part in parts])
    write_entries(load_index(step.db, step.tx, index).tables, entries)
