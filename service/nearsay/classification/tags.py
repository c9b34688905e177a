"""Learning, storing and applying the regression of a key that holds lists of tags."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms import tagging, voting
from nearsay.algorithms.bags import Bags, Integers, Numbers
from nearsay.algorithms.tagging import Regression, Terms
from nearsay.classification import neighbourhood
from nearsay.indexes.index import Index
from nearsay.search.searched import IndexBags
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# These two limits bound the time that learning takes.
_MOST_TEXTS, _MOST_WORDS = 10_000, 250_000
_LEAST_TEXTS_A_TAG = 3
# A regression cannot judge the texts that it has learned. So they are cut into this many parts, and each part is judged
# by one that is learned without it.
FOLDS = 4


@dataclass(frozen=True)
class Learned:
    """`skill` goes from 0, for a micro-F1 no better than that of giving every text the same tags, to 1."""

    regression: Regression | None
    curves: Numbers
    skill: float


@dataclass(frozen=True)
class _Example:
    bag: int
    text: str
    tags: list[str]


@dataclass(frozen=True)
class _Weights:
    term: str
    weights: bytes


class _Lesson:
    """A sample of a key's texts, ready to be learned from."""

    def __init__(self, index: Index, key: str) -> None:
        self.drawn = drawn = index.tx.rows(
            _Example, index.sql(SQL.examples), key=key, texts=_MOST_TEXTS, words=_MOST_WORDS
        )
        counts = Counter(tag for each in drawn for tag in each.tags).most_common(tagging.MOST_TAGS)
        # A space of senses would have to ask its disambiguator about every text again.
        self.tags = [] if index.space.senses else sorted(tag for tag, texts in counts if texts >= _LEAST_TEXTS_A_TAG)
        self.bags = np.array([each.bag for each in drawn], np.int64)
        if self.tags:
            found = index.space.analyse(index.tx, index.as_held(each.text for each in drawn))
            unit = index.words(found.words).lexicon.unit
            self._terms = tagging.common_terms(found.words, unit, found.bags)
            self.values = self._terms.values(found.words, unit, found.bags)

    def regression(self, left_out: Integers) -> Regression | None:
        """Learn a regression from the sample, without the bags that are `left_out`."""
        if not self.tags:
            return None
        applies = np.array([[tag in each.tags for tag in self.tags] for each in self.drawn])
        chosen = np.flatnonzero(~np.isin(self.bags, left_out))
        return Regression(self.tags, self._terms, tagging.learned_weights(self.values, applies, chosen))


def without(index: Index, key: str, ids: list[str]) -> Regression | None:
    """Learn a regression that has seen neither these texts nor their copies."""
    return _Lesson(index, key).regression(index.bags_of(ids))


def held_out_odds(index: Index, key: str) -> dict[int, dict[str, float]]:
    """Return, for each bag of a sample, each tag's log odds by a regression that has not seen the bag."""
    lesson, found = _Lesson(index, key), dict[int, dict[str, float]]()
    for fold in range(FOLDS):
        if regression := lesson.regression(bags := lesson.bags[fold::FOLDS]):
            odds = lesson.values.times(regression.weights)[fold::FOLDS].tolist()
            found |= {
                bag: dict(zip(lesson.tags, row, strict=True)) for bag, row in zip(bags.tolist(), odds, strict=True)
            }
    return found


def learn(index: Index, key: str, testable: Integers, progress: Callable[[float], None]) -> Learned:
    """Learn from a sample of the texts. Some of the `testable` bags are held out at first, to calibrate the result."""
    lesson = _Lesson(index, key)
    drawn, bags = lesson.drawn, lesson.bags
    held_out = np.flatnonzero(np.isin(bags, testable))[: len(bags) // FOLDS]
    held_out = held_out[np.argsort(bags[held_out])]
    tried = lesson.regression(bags[held_out])
    odds = lesson.values.times(tried.weights) if tried else np.zeros((len(drawn), 0))
    progress(0)
    regression = lesson.regression(bags[:0])
    if not len(held_out):
        return Learned(regression, tagging.USUAL_CURVES, 0)
    searched = IndexBags(index, (voters := neighbourhood.Voters.now(index, key)).condition)
    blocks = neighbourhood.own_bags(searched, bags[held_out])
    near = neighbourhood.nearest(searched, blocks, len(held_out), bags[held_out], progress)
    labels, trials = neighbourhood.Labels(searched, voters, near.bags), [np.zeros((0, 4))]
    for votes, signs in neighbourhood.scored(searched, blocks, len(held_out), near, labels.tag_votes):
        own = held_out[votes.queries]
        given = zip(own[votes.labels.owners].tolist(), votes.labels.values.tolist(), strict=True)
        is_right = [labels.tags[tag] in drawn[row].tags for row, tag in given]
        trials.append(np.column_stack([signs, _of_tallies(odds[own], lesson.tags, votes, labels.tags), is_right]))
    signs, learned, right = np.vstack(trials)[:, :2], *np.vstack(trials).T[2:]
    curves = tagging.fitted_curves(signs, learned, right)
    answers = tagging.chances(signs, learned, curves) >= tagging.LEAST_CONFIDENCE
    wanted = np.cumsum(
        [texts for _, texts in Counter(tag for row in held_out for tag in drawn[row].tags).most_common()]
    )
    f1 = 2 * right[answers].sum() / (answers.sum() + wanted[-1])
    constant = (2 * wanted / (len(held_out) * np.arange(1, len(wanted) + 1) + wanted[-1])).max()
    return Learned(regression, curves, float((f1 - constant) / (1 - constant)) if constant < 1 else 0)


def learned_odds(
    regression: Regression | None, words: list[str], unit: Numbers, texts: Bags, votes: voting.Votes, tags: list[str]
) -> Numbers:
    """Return the regression's log odds for each tally of a vote on some `texts`, or NaN if it lacks that tag."""
    if regression is None:
        return np.full(len(votes.strengths), np.nan)
    odds = regression.terms.values(words, unit.astype(np.float32), texts).times(regression.weights)
    return _of_tallies(odds, regression.tags, votes, tags)


def _of_tallies(odds: Numbers, columns: list[str], votes: voting.Votes, tags: list[str]) -> Numbers:
    column = {tag: at for at, tag in enumerate(columns)}
    places = np.array([column.get(tag, -1) for tag in tags])
    return np.asarray(
        np.column_stack([odds, np.full(len(odds), np.nan)])[votes.labels.owners, places[votes.labels.values]]
    )


def store(tx: Transaction, index: int, key: str, regression: Regression | None) -> None:
    """Replace a key's stored regression. The caller must have locked the key's row of `calibration`."""
    tx.run(SQL.forget, index=index, key=key)
    if regression:
        terms = [*regression.terms.words, *regression.terms.pairs, ""]
        weights = [f"{{{','.join(map(repr, row))}}}" for row in regression.weights.astype(float).round(5).tolist()]
        tx.run(SQL.store, index=index, key=key, terms=terms, weights=weights)


def stored(index: Index, key: str, tags: list[str], stamp: tuple[float, ...]) -> Regression:
    """Read a key's regression, which a process keeps for as long as `stamp` stays the same."""

    def read() -> Regression:
        rows = index.tx.rows(_Weights, SQL.weights, index=index.id, key=key)
        weights = np.frombuffer(b"".join(row.weights for row in rows), ">f4").reshape(len(rows), -1)[:, 1:]
        return restored(index, tags, [row.term for row in rows[:-1]], weights.astype(np.float32))

    return index.db.cached((index.row.token, "tags", key, *tags, *stamp), read)


def restored(index: Index, tags: list[str], terms: list[str], weights: np.ndarray) -> Regression:
    words = [term for term in terms if " " not in term]
    return Regression(tags, Terms(words, index.of_messages().words(words).lexicon.unit, terms[len(words) :]), weights)
