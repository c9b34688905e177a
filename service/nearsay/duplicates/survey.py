"""Reads the texts in parts, to find which may be compared with each other, and which of their words to leave out."""

from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from nearsay.algorithms.bags import Bags, Integers, Lists
from nearsay.algorithms.passages import Counts, Flags, hashed, sequence_hashes, shingles, sums, widespread
from nearsay.analysis import unspaced
from nearsay.analysis.stop_words import ENGLISH
from nearsay.duplicates.boilerplate import BOILERPLATE_TEXTS
from nearsay.duplicates.items import Search, SurveyedTexts, joined
from nearsay.duplicates.numbers import numbers_in, without_numbers
from nearsay.duplicates.reading import ANALYSER, COURTESIES, has_markup
from nearsay.indexes.index import Index, load_index
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, packed_words
from nearsay.search.options import predicate_of
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# Memory budgets: the text that one step reads, and the shingles that are counted at once.
_PART_BYTES = 8_000_000
_BUDGET_SHINGLES = 8_000_000
# Texts that share boilerplate all score highly, so many such texts give too many pairs for the guards to check. A
# passage is therefore cut out before scoring if this many texts hold it and it has this many words. Both are set by
# judgement, and checked on the corpus with a footer in `benchmarks/duplicates.py`.
_WIDESPREAD_TEXTS = 30
_WIDESPREAD_WORDS = 12


@dataclass(frozen=True)
class Span:
    first: str
    last: str


@dataclass(frozen=True)
class Surveyed:
    id: str
    bag: int
    mark: int
    scope: int
    text: str


@dataclass(frozen=True)
class FetchedText:
    """A text, and its place among the texts that were asked for."""

    place: int
    text: str


def spans(index: Index) -> list[Span]:
    return index.tx.rows(Span, index.sql(SQL.spans), size=_PART_BYTES)


def unchanged_texts(index: Index, search: Search, texts: SurveyedTexts, rows: Integers) -> list[FetchedText]:
    """Fetch the surveyed texts at these rows as the guards are to read them, except any that has changed since."""
    ids, marks = [texts.ids[row] for row in rows.tolist()], binary.array(texts.marks[rows], ">i8")
    found = index.tx.rows(FetchedText, index.sql(SQL.stored), ids=ids, marks=marks, within=search.within)
    return [FetchedText(row.place, _as_read(search, row.text)) for row in found]


def _as_read(search: Search, text: str) -> str:
    """Remove the numbers if their guard is off, so that no other guard and no score sees them."""
    return text if search.applies("numbers") else without_numbers(text)


@step_named("duplicates.survey")
def survey(step: Step, search: Search, part: int, span: Span) -> None:
    index = load_index(step.db, step.tx, search.index)
    passes = (predicate_of(step.tx, search.where) or "true").replace("%", "%%")
    statement = index.sql(SQL.texts).format(passes=passes)
    rows = step.tx.rows(Surveyed, statement, **vars(span), within=search.within, read=not search.score_only)
    bags, marks, sets = np.array([(row.bag, row.mark, row.scope) for row in rows], np.int64).reshape(-1, 3).T
    kept = np.ones(len(rows), bool)
    wordings: Integers = bags
    if not search.score_only:
        words, found = ANALYSER.words([_as_read(search, row.text) for row in rows])
        numbers = [numbers_in(word) if search.applies("numbers") else [] for word in words]
        of_word = sums(Lists(hashed(n for each in numbers for n in each), np.array([*map(len, numbers)], np.int64)))
        sets = sets + sums(Lists(of_word[found.words], found.lengths))
        # Drop the texts that are all markup. An index with analysis 1 still finds words in those.
        kept = found.lengths > 0
        texts = Lists(hashed(words)[found.words], found.lengths)
        wordings = sequence_hashes(texts)
        step.save(f"shingles {part}", shingles=shingles(texts), lengths=found.lengths[kept])
    step.save(f"texts {part}", ids=packed_words([row.id for row in compress(rows, kept)]), marks=marks[kept])
    step.save(f"keys {part}", bags=bags[kept], marks=marks[kept], sets=sets[kept], wordings=wordings[kept])


def count_shingles(step: Step, search: Search, wordings: Integers) -> bool:
    """Save the shingles (runs of words) that enough texts hold to be boilerplate. Return whether any is widespread.

    Texts with the same words in the same order count once. Nothing is counted if the guard on boilerplate is off.
    """
    is_counted = np.zeros(len(wordings), bool)
    is_counted[np.unique(wordings, return_index=True)[1]] = search.applies("boilerplate")
    passes = 1 + search.parts * _PART_BYTES // 8 // _BUDGET_SHINGLES
    common, counts = [], []
    for turn in range(passes):
        step.progress(turn / passes)
        found, end = [], 0
        for part in range(search.parts):
            saved = step.load(f"shingles {part}")
            start, end = end, end + len(saved["lengths"])
            each = saved["shingles"][np.repeat(is_counted[start:end], saved["lengths"])]
            found.append(each[(each != 0) & ((each >> 32) % passes == turn)])
        distinct, times = np.unique(joined(found), return_counts=True)
        common.append(distinct[times >= BOILERPLATE_TEXTS])
        counts.append(times[times >= BOILERPLATE_TEXTS].astype(np.int32))
    order = np.argsort(joined(common))
    step.save("shingles", shingles=joined(common)[order], counts=joined(counts)[order])
    return bool(joined(counts).max(initial=0) >= _WIDESPREAD_TEXTS)


@step_named("duplicates.find_bodies")
def find_bodies(step: Step, search: Search, part: int, start: int) -> None:
    """Save a body for each item that has words to leave out: widespread boilerplate, markup, or ignored numbers.

    `start` is the place of the part's first text.
    """
    index, texts = load_index(step.db, step.tx, search.index), SurveyedTexts(step, range(part, part + 1))
    saved = step.load("items")
    rows = saved["firsts"] - start
    items = np.flatnonzero((rows >= 0) & (rows < len(texts.ids)) & (np.bincount(saved["sets"])[saved["sets"]] > 1))
    stored = unchanged_texts(index, search, texts, rows[items])
    words, found = ANALYSER.words([row.text for row in stored])
    in_body = _in_body(words, found, Counts(**step.load("shingles")))
    is_cut = (found.total(~in_body * 1.0) > 0) | (not search.applies("numbers"))
    if search.applies("boilerplate") and not index.space.analyser(step.tx).knows_real_text:
        is_cut |= np.array([has_markup(row.text) for row in stored], bool)
    bodies = Bags(found.words[in_body], found.total(in_body * 1.0).astype(np.int64)).take(np.flatnonzero(is_cut))
    bodies = _in_index(index, words, bodies)
    items = items[[row.place for row in compress(stored, is_cut)]]
    worded = bodies.lengths > 0
    step.save(f"bodies {part}", items=items[worded], words=bodies.words, lengths=bodies.lengths[worded])


def _in_body(words: list[str], found: Bags, counts: Counts) -> Flags:
    """Flag the words that lie outside widespread passages.

    If nearly nothing would be left of a text, its message is itself widespread. That text is tried again, and a passage
    is then cut out only if eight times as many texts hold it.
    """
    texts = Lists(hashed(words)[found.words], found.lengths)
    is_content = np.array([word not in ENGLISH and word not in COURTESIES for word in words], bool)[found.words]
    in_body, undecided = np.ones(len(found.words), bool), np.ones(len(found), bool)
    least = _WIDESPREAD_TEXTS
    while undecided.any() and least <= counts.counts.max(initial=0):
        particular = ~widespread(texts, counts, least, _WIDESPREAD_WORDS)
        content = found.total((particular & is_content) * 1.0)
        has_own_end = np.zeros(len(found), bool)
        for ends in (found.offsets[:-1], found.offsets[1:] - 1):
            has_own_end |= particular[ends]
        decided = undecided & (content + has_own_end >= 2)
        in_body[decided[found.owners]] = particular[decided[found.owners]]
        undecided &= ~decided
        least *= 8
    return in_body


def _in_index(index: Index, words: list[str], bags: Bags) -> Bags:
    """Turn the bags' words into the index's word ids. The index's analysis may drop, split or join words."""
    spelled = np.array(words, object)[bags.words]
    texts = (unspaced.rejoined(spelled[start:end]) for start, end in pairwise(bags.offsets.tolist()))
    analysed = index.space.without_senses.analyse(index.tx, texts)
    ids = index.tx.mapping(str, int, index.sql(SQL.word_ids), words=analysed.words)
    return analysed.bags.renumbered(np.array([ids.get(word, -1) for word in analysed.words], np.int32))
