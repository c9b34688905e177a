"""The model's inputs for a pair of records: the same few features for each field, and for the whole record."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from nearsay.algorithms.arrays import slices_within
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.linkage.alignment import Side, aligned
from nearsay.algorithms.linkage.records import Frequencies, Records

Features = NDArray[np.float16]

# Each is zero where either record lacks the field, so a missing value counts neither for nor against a pair.
FEATURES = (
    "present",  # 1 if both records have the field
    "equal",  # whether the values are the same, but for spacing, word order and the way that they are written
    "spelling",  # the share of their letters that the values have in common; for amounts, how near they are
    "less_covered",  # the idf-weighted share of a record's words that the other matches; the lower of the two
    "more_covered",  # the higher of those two shares
    "rarity",  # the rarity of the shared words, capped by that of the whole values
    "shared",  # the square root of the total rarity of the words that they share
    "unshared",  # the square root of the total rarity of a record's unmatched words; the lower of the two
    "conflict",  # the rarity of a record's rarest unmatched word; the lower of the two
    "surplus",  # the higher of those two rarities
    "other_word",  # how much two words that are a letter apart look like different words
    "other_number",  # whether each has a number that the other lacks
    "other_code",  # whether each has a model number that the other lacks
    "same_code",  # the rarity of the rarest model number that they share
    "second_conflict",  # for a field, its conflict times the text's: one may be a slip, but two seldom are
    "score",  # for the text, `match`'s score
)
_SPELLING, _CONFLICT, _OTHER_WORD, _SECOND, _SCORE = map(
    FEATURES.index, ("spelling", "conflict", "other_word", "second_conflict", "score")
)
# A second conflict is rare but strong evidence. It is scaled up by this, so that the penalty on weights shrinks it
# less. No tuning of the factor is recorded, and weights.json must be learned again if it changes.
_EMPHASIS = 3
# A word with a lower likeness than this counts as missing from the other record.
_LACKING = 0.5
# A limit on a sum of rarities, so that the length of a description cannot decide a pair.
_MOST_RARITY = 9
# A memory budget.
_WORDS_AT_ONCE = 200_000


def parts_of(fields: int) -> int:
    """Count the parts that have features: each field, and then the whole record if there are several."""
    return fields + (fields > 1)


class Comparer:
    def __init__(self, records: Records, frequencies: Frequencies) -> None:
        self._records, self._frequencies = records, frequencies
        self._counts = frequencies.count(records.vocabulary.hashes)
        self._rarity = frequencies.rarity(records.vocabulary.hashes)
        self._value_rarity = frequencies.rarity(records.values)

    def features(
        self, a: Integers, b: Integers, scores: Numbers, progress: Callable[[float], None] = lambda _: None
    ) -> Features:
        """Return the features of the pairs, indexed by pair, part and feature. Swapping the sides changes nothing."""
        lengths = self._records.whole.lengths
        found = np.empty((len(a), parts_of(self._records.fields), len(FEATURES)), np.float16)
        for run in slices_within(lengths[a] + lengths[b] + self._records.fields, _WORDS_AT_ONCE):
            progress(run.start / len(a))
            found[run] = self._features(a[run], b[run], scores[run])
        return found

    def _features(self, a: Integers, b: Integers, scores: Numbers) -> Numbers:
        records = self._records
        present = records.is_filled[a] & records.is_filled[b]
        ours, theirs = (self._totals(side, present) for side in aligned(records, a, b, self._counts))
        rarest = np.minimum(self._value_rarity[a], self._value_rarity[b])
        found = _compared(ours, theirs, rarest)
        found[_SPELLING] = self._spelling(a, b)
        if (is_amount := present & ~np.isnan(records.amounts[a])).any():
            found[:, is_amount] = _of_amounts(
                records.amounts[a][is_amount], records.amounts[b][is_amount], rarest[is_amount]
            )
        found[_SCORE, :, 0] = scores
        found[_SECOND, :, 1:] = found[_CONFLICT, :, 1:] * np.maximum(found[_CONFLICT], found[_OTHER_WORD] > 1)[:, :1]
        found[_SECOND] *= _EMPHASIS
        found *= present
        if records.fields > 1:
            our_all, their_all = (
                np.concatenate([t[:2].sum(axis=2), t[2:].max(axis=2)])[..., None] for t in (ours, theirs)
            )
            whole = _compared(our_all, their_all, np.ones((len(a), 1)))
            whole[FEATURES.index("rarity")] = np.sqrt(found[FEATURES.index("rarity")].sum(axis=1, keepdims=True))
            found = np.concatenate([found, whole], axis=2)
        return np.moveaxis(found, 0, 2)

    def _totals(self, side: Side, present: NDArray[np.bool_]) -> Numbers:
        """Return seven figures for each cell, which `_compared` takes by their numbers.

        They are (0) the total rarity of its words, (1) that of its matched words, (2) the rarity of its rarest
        unmatched word, (3) its highest `other_word`, whether it has (4) an unmatched number or (5) an unmatched model
        number, and (6) the rarity of its rarest matched model number.
        """
        vocabulary, rarity, likeness = self._records.vocabulary, self._rarity[side.word], side.likeness
        is_lacking, is_code = likeness < _LACKING, vocabulary.is_code[side.word]
        totals = np.zeros((7, present.size), np.float32)
        totals[0], totals[1] = (np.bincount(side.cell, each, present.size) for each in (rarity, rarity * likeness))
        np.maximum.at(totals[2], side.cell, rarity * (1 - likeness))
        np.maximum.at(totals[3], side.cell, side.other_word)
        totals[4, side.cell[is_lacking & vocabulary.has_digit[side.word] & ~is_code]] = 1
        totals[5, side.cell[is_lacking & is_code]] = 1
        np.maximum.at(totals[6], side.cell[is_code], (rarity * likeness * ~is_lacking)[is_code])
        return np.asarray(totals.reshape(7, *present.shape) * present)

    def _spelling(self, a: Integers, b: Integers) -> Numbers:
        ours, theirs = (self._records.beginnings[rows].ravel() for rows in (a, b))
        return np.asarray(cpdist(ours, theirs, scorer=Indel.normalized_similarity).reshape(len(a), -1))


def _compared(ours: Numbers, theirs: Numbers, rarest: Numbers) -> Numbers:
    """Turn two sides' `_totals` into `FEATURES`. "rarity" is capped by `rarest`, that of the commoner whole value."""
    covered = [side[1] / np.maximum(side[0], 1e-6) for side in (ours, theirs)]
    less, more = np.minimum(ours, theirs), np.maximum(ours, theirs)
    none = np.zeros_like(less[0])
    equal = (more[2] == 0) & (less[0] > 0)
    shares = np.minimum(*covered), np.maximum(*covered)
    rarity = np.minimum(less[1], rarest * shares[1])
    unshared = np.maximum(np.minimum(ours[0] - ours[1], theirs[0] - theirs[1]), 0)
    totals = np.sqrt(np.minimum([less[1], unshared], _MOST_RARITY))
    return np.array(
        [none + 1, equal, none, *shares, rarity, *totals, less[2], more[2], *less[3:6], more[6], none, none]
    )


def _of_amounts(ours: Numbers, theirs: Numbers, rarest: Numbers) -> Numbers:
    """Return the features of amounts. "spelling" falls from 1 for equal amounts to 0 at a ratio of about 50."""
    small, large = np.minimum(abs(ours), abs(theirs)), np.maximum(abs(ours), abs(theirs))
    ratio = np.where(ours * theirs > 0, small / np.maximum(large, 1e-300), ours == theirs)
    found = np.zeros((len(FEATURES), len(ours)), np.float32)
    found[0], found[FEATURES.index("equal")] = 1, ours == theirs
    found[_SPELLING] = np.maximum(1 - np.sqrt(-np.log(np.maximum(ratio, 1e-9))) / 2, 0)
    found[FEATURES.index("rarity")] = rarest * (ours == theirs)
    return found
