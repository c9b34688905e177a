"""The steps of a build that file its bags in cells."""

import numpy as np

from nearsay.algorithms.bags import Integers, centroid_weights
from nearsay.algorithms.cells import Entries, WordCells, choose_cells
from nearsay.indexes.cells import create_cells, write_entries
from nearsay.indexes.index import load_index
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step

WORDS_PER_STEP = 20_000
# The entries of a run of chunks are sorted into parts by so many steps, each with its share of the cells.
SHARES = 4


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
