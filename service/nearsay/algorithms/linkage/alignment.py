"""Scores each word of two records by how well the other record matches it.

A word is matched by the same word, by a run of words that spells it or has it as initials, by the same quantity in
another unit, by an abbreviation either way, or by a typo. Many pairs of records are aligned at once.
"""

import operator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import OSA, LCSseq, Prefix
from rapidfuzz.process import cpdist

from nearsay.algorithms.arrays import places_in
from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.hashing import BASE, Hashes, mixed
from nearsay.algorithms.linkage.records import Records
from nearsay.algorithms.linkage.words import Flags, Vocabulary

# The likeness, from 0 to 1, that each kind of match gives a word. These are set by judgement, and are not tuned.
_ABBREVIATION = 0.9
_INITIAL = 0.8
_PART_OF_WORD = 0.8
_LONG_BEGINNING = 0.6
_TYPO = 0.85
_TYPO_IN_NUMBER = 0.4
# `other_word` has this value for names such as Maria and Mario, or Jan and Jon, and is 1 for other doubtful typos.
_OTHER_NAME = 6

# Limits on the work for one field of a pair: the words in a run, the words of a value that can have an acronym, and the
# pairs of words that are compared letter by letter.
_LONGEST_RUN = 5
_LONGEST_NAME = 12
_MOST_WORD_PAIRS = 400

_SCORERS = (OSA.distance, Prefix.similarity, LCSseq.similarity)
_VOWELS = frozenset("aeiou")
_VOWEL_POINTS = [*map(ord, _VOWELS)]


@dataclass(frozen=True)
class Side:
    """The words of the left or of the right record of many pairs, in one array. A cell is one field of one pair.

    Field f of pair p is `cell` p · fields + f, and `lengths` counts each cell's words. `likeness` runs from 0 to 1.
    `other_word` is above zero where a word's closest match looks like a typo but may be a different word.
    """

    word: Integers
    pair: Integers
    cell: Integers
    lengths: Integers
    likeness: Numbers
    other_word: Numbers

    @classmethod
    def of(cls, records: Records, rows: Integers) -> "Side":
        words = records.whole.take(rows).words
        lengths = records.cells.lengths.reshape(-1, records.fields)[rows].ravel()
        cell = np.repeat(np.arange(len(lengths)), lengths)
        likeness, other_word = np.zeros((2, len(words)), np.float32)
        return cls(words, cell // records.fields, cell, lengths, likeness, other_word)

    def unmatched(self) -> Integers:
        return np.flatnonzero(self.likeness < 1)

    def credit(self, places: Integers, likeness: Numbers | float) -> None:
        np.maximum.at(self.likeness, places, np.asarray(likeness, np.float32))


def aligned(records: Records, a: Integers, b: Integers, counts: Numbers) -> tuple[Side, Side]:
    """Align the records `a` with the records `b`. `counts` says how many records have each word."""
    vocabulary, sides = records.vocabulary, (Side.of(records, a), Side.of(records, b))
    _same_words(vocabulary, *sides, records.fields)
    _same_runs(vocabulary, *sides, len(a))
    _similar_words(vocabulary, *sides, counts)
    _parts_of_words(records, sides[0], b)
    _parts_of_words(records, sides[1], a)
    return sides


def _among(keys: Integers | Hashes, others: Integers | Hashes) -> Flags:
    """`np.isin`, but several times faster on keys that are nearly in order."""
    return places_in(np.sort(others), keys) >= 0


def _same_words(vocabulary: Vocabulary, a: Side, b: Side, fields: int) -> None:
    """Match equal words. One in another field counts too, unless it is so short that it may be there by chance."""
    for ours, theirs in ((a, b), (b, a)):
        ours.likeness[_among(ours.cell << 32 | ours.word, theirs.cell << 32 | theirs.word)] = 1
        if fields > 1:
            rest = np.flatnonzero((ours.likeness < 1) & (vocabulary.lengths >= 3 + vocabulary.has_digit)[ours.word])
            ours.likeness[rest[_among(ours.pair[rest] << 32 | ours.word[rest], theirs.pair << 32 | theirs.word)]] = 1


@dataclass(frozen=True)
class _Runs:
    """Runs of `size` words that begin at the places `start`. Equal runs within one pair have the same `key`."""

    start: Integers
    size: int
    key: Hashes


def _same_runs(vocabulary: Vocabulary, a: Side, b: Side, pairs: int) -> None:
    """Match runs of words that have the same letters, such as Wal Mart and Walmart, and acronyms with their words."""
    has_foreign = [np.bincount(side.pair[vocabulary.is_foreign[side.word]], minlength=pairs) > 0 for side in (a, b)]
    # Many Chinese characters share one Latin spelling, so two records that both have some are not transliterated.
    (ours, our_initials), (theirs, their_initials) = (
        _runs(vocabulary, side, has_foreign[0] & has_foreign[1]) for side in (a, b)
    )
    for one, own, other, others, likeness in (
        (a, ours, b, theirs, 1.0),
        (a, ours, b, their_initials, _ABBREVIATION),
        (a, our_initials, b, theirs, _ABBREVIATION),
    ):
        shared = _shared(*(np.concatenate([runs.key for runs in each]) for each in (own, others)))
        for side, each in ((one, own), (other, others)):
            for runs in each:
                side.credit((runs.start[_among(runs.key, shared), None] + np.arange(runs.size)).ravel(), likeness)


def _shared(ours: Hashes, theirs: Hashes) -> Hashes:
    ours = np.sort(ours)
    return ours[_among(ours, theirs)]


def _runs(vocabulary: Vocabulary, side: Side, keeps_script: Flags) -> tuple[list[_Runs], list[_Runs]]:
    """Return the runs of unmatched words twice: keyed by their letters or quantity, and by their initials."""
    hashes, factors = vocabulary.latin_hashes

    def spelling(start: Integers, word: Integers) -> Hashes:
        as_written = keeps_script[side.pair[start]] & vocabulary.is_foreign[word]
        return np.where(as_written, vocabulary.hashes[word], hashes[word])

    start = side.unmatched()
    word = side.word[start]
    spelled = spelling(start, word)
    initials, letters, is_number = vocabulary.initials[word], vocabulary.lengths[word], ~np.isnan(vocabulary.numbers)
    all_numbers, any_digit = is_number[word], vocabulary.has_digit[word] | keeps_script[side.pair[start]]
    # Short runs are found by chance in other fields, so they must be in the same one.
    of_pair, of_cell = mixed(side.pair[start]), mixed(~side.cell[start])
    by_spelling = [_Runs(start, 1, spelled + np.where(letters >= 5, of_pair, of_cell)), *_quantities(vocabulary, side)]
    by_initials = [_Runs(start[:0], 1, initials[:0])]
    goes_on = np.append((side.cell[1:] == side.cell[:-1]) & (side.likeness[1:] < 1), False)
    for size in range(2, _LONGEST_RUN + 1):
        kept = goes_on[start + size - 2]
        start, of_pair, of_cell = start[kept], of_pair[kept], of_cell[kept]
        word = side.word[start + size - 1]
        spelled = spelled[kept] * factors[word] + spelling(start, word)
        initials = initials[kept] * BASE + vocabulary.initials[word]
        letters = letters[kept] + vocabulary.lengths[word]
        all_numbers, any_digit = all_numbers[kept] & is_number[word], any_digit[kept] | vocabulary.has_digit[word]
        # Flat 1, 23 Mill Road is not 123 Mill Road, but a phone number can be spaced in any way.
        joins = ~all_numbers | (letters >= 5)
        by_spelling.append(_Runs(start[joins], size, (spelled + np.where(letters >= 5, of_pair, of_cell))[joins]))
        is_name = ~any_digit & (side.lengths[side.cell[start]] <= _LONGEST_NAME)
        by_initials.append(_Runs(start[is_name], size, (initials + of_cell)[is_name]))
    return by_spelling, by_initials


def _quantities(vocabulary: Vocabulary, side: Side) -> list[_Runs]:
    """Key each number by its value, so that 1.0 is 1, and each with a unit by its size in base units, to 3 digits."""
    start = np.flatnonzero(~np.isnan(vocabulary.numbers[side.word]))
    values = vocabulary.numbers[side.word[start]]
    bare = _Runs(start, 1, mixed(values.view(np.uint64)) + mixed(side.cell[start]))
    following = np.minimum(start + 1, len(side.word) - 1)
    dimensions, sizes = (column[side.word[following]] for column in vocabulary.units)
    kept = (dimensions > 0) & (side.cell[following] == side.cell[start]) & (values > 0)
    start, measured = start[kept], values[kept] * sizes[kept]
    exponents = np.floor(np.log10(measured * 1.0005))
    digits = np.rint(measured / 10**exponents * 100) + exponents * 1000
    return [bare, _Runs(start, 2, mixed(digits.astype(np.int64) * 16 + dimensions[kept]) + mixed(side.pair[start]))]


def _similar_words(vocabulary: Vocabulary, a: Side, b: Side, counts: Numbers) -> None:
    """Compare each unmatched word with the unmatched words of the same field, letter by letter."""
    ours, theirs = a.unmatched(), b.unmatched()
    our_sizes, their_sizes = (np.bincount(s.cell[at], minlength=len(s.lengths)) for s, at in ((a, ours), (b, theirs)))
    ours = ours[(our_sizes * their_sizes <= _MOST_WORD_PAIRS)[a.cell[ours]]]
    facing = Lists(theirs, their_sizes).take(a.cell[ours])
    ours, theirs = np.repeat(ours, facing.lengths), facing.values
    x, y = a.word[ours], b.word[theirs]
    may_be_alike = vocabulary.initials[x] == vocabulary.initials[y]
    may_be_alike |= np.bitwise_count(vocabulary.letter_sets[x] ^ vocabulary.letter_sets[y]) <= 3
    ours, theirs = ours[may_be_alike], theirs[may_be_alike]
    likeness, other_word = word_likeness(vocabulary, x[may_be_alike], y[may_be_alike], counts)
    for side, places in ((a, ours), (b, theirs)):
        side.credit(places, likeness)
        np.maximum.at(side.other_word, places, other_word * (side.likeness[places] == likeness))


def word_likeness(vocabulary: Vocabulary, x: Integers, y: Integers, counts: Numbers) -> tuple[Numbers, Numbers]:
    """Return the likeness of the words `x[i]` and `y[i]`, which differ, and their `Side.other_word`."""
    is_shorter = vocabulary.lengths[x] <= vocabulary.lengths[y]
    x, y = np.where(is_shorter, x, y), np.where(is_shorter, y, x)
    short, long = vocabulary.latin[x], vocabulary.latin[y]
    least, most = vocabulary.lengths[x], vocabulary.lengths[y]
    edits, start, common = (cpdist(short, long, scorer=s, dtype=np.int32) for s in _SCORERS)
    has_digit = vocabulary.has_digit[x] | vocabulary.has_digit[y]

    is_typo = (edits <= np.maximum(most // 4, 1)) & (most >= 3 + has_digit)
    likeness = is_typo * np.where(has_digit, _TYPO_IN_NUMBER, _TYPO * (1 - edits / most) ** np.where(most > 3, 1, 2))
    # A change in a final vowel often makes another name, as in Maria and Mario, or Daniel and Daniela.
    in_ending = (edits == 1) & (start == most - 1) & np.isin(vocabulary.finals[y], _VOWEL_POINTS)
    in_ending &= (least < most) | np.isin(vocabulary.finals[x], _VOWEL_POINTS)
    rarer, commoner = np.minimum(counts[x], counts[y]), np.maximum(counts[x], counts[y])
    is_short = (least == 3) & (most == 3) & (common == 2) & (start > 0) & (commoner < 10 * rarer)
    other_word = np.where(in_ending | is_short, _OTHER_NAME, (most <= 3) | (rarer >= 2 + commoner / 20))
    other_word = other_word * (is_typo & ~has_digit & (edits > 0))

    shortens = (common == least) & (start > 0) & ~has_digit & ((most - least >= 2) | (least == 1))
    unsure = np.flatnonzero(shortens & (start < least))
    shortens[unsure] = [*map(_has_only_consonants_left, short[unsure], long[unsure])]
    is_plural = (start == least) & (most == least + 1) & (vocabulary.finals[y] == ord("s")) & (least >= 3)
    likeness[shortens | is_plural] = np.where(least == 1, _INITIAL, _ABBREVIATION)[shortens | is_plural]
    # Jackson begins Jacksonville, but is too long to be sure that it is short for it.
    likeness[shortens & (least >= 6)] = _LONG_BEGINNING
    likeness[(start == least) & (least >= 4) & vocabulary.is_code[y]] = _PART_OF_WORD
    # Two Chinese characters that sound alike are different words.
    likeness[vocabulary.is_foreign[x] & vocabulary.is_foreign[y] & vocabulary.is_one_character[y]] = 0
    return likeness.astype(np.float32), (other_word * ~(shortens | is_plural)).astype(np.float32)


def _has_only_consonants_left(short: str, long: str) -> bool:
    """Dept and blvd abbreviate their words, but main is not short for mountain."""
    return _VOWELS.isdisjoint(short[Prefix.similarity(short, long) :])


def _parts_of_words(records: Records, side: Side, others: Integers) -> None:
    """Credit a long word, or a model number, that lies anywhere in the other record once its spaces are gone."""
    vocabulary = records.vocabulary
    is_long = (vocabulary.lengths >= np.where(vocabulary.is_code, 4, 5)) & ~vocabulary.is_foreign
    places = np.flatnonzero((side.likeness < _TYPO_IN_NUMBER + 0.01) & is_long[side.word])
    found = map(operator.contains, records.letters[others[side.pair[places]]], vocabulary.latin[side.word[places]])
    side.credit(places[np.fromiter(found, bool, len(places))], _PART_OF_WORD)
