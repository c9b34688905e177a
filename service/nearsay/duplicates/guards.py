"""The guards: checks that keep a text out of a group although it scores highly against the group's representative."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice, repeat

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.measures import DECIMALS
from nearsay.algorithms.passages import Counts, Flags
from nearsay.analysis import unspaced
from nearsay.duplicates.bags import blend_of_texts
from nearsay.duplicates.boilerplate import Remainders, remainders
from nearsay.duplicates.items import Guard, Items, Search, SurveyedTexts
from nearsay.duplicates.negation import Polarity, polarities
from nearsay.duplicates.numbers import Figures, figures
from nearsay.duplicates.reading import Reading
from nearsay.duplicates.roles import Roles
from nearsay.duplicates.survey import unchanged_texts
from nearsay.duplicates.variants import Variants
from nearsay.duplicates.words import Meanings
from nearsay.indexes.index import Index
from nearsay.spaces.drafts import DEFAULT
from nearsay.spaces.space import find_space

# Memory budgets: the pairs of texts that are fetched or scored at once, and the texts that are kept between groups.
_BUDGET_PAIRS = 2_000
_BUDGET_READINGS = 20_000
# A limit on time. A representative tries its candidates closest first, and gives up once this many in a row are its
# variants. Otherwise each of thousands of variants of one text would try all the others.
_MAX_VARIANTS_IN_A_ROW = 50

_Terms = tuple[Figures | None, Polarity | None]


def agreeing(texts: Sequence[Reading], ignore: Collection[Guard], meanings: Meanings) -> list[int]:
    """Return the positions of the texts to keep: the first, and each that disagrees with none kept before it."""
    numbers = repeat(None) if "numbers" in ignore else figures(texts)
    negations = repeat(None) if "negations" in ignore else polarities(texts)
    variants, roles = Variants(meanings, {word for text in texts for word in text.words}), Roles()
    checks = [check for guard, check in (("variants", variants), ("order", roles)) if guard not in ignore]
    # Most texts of a large group have the same numbers and negations, so each distinct combination is compared once.
    accepted: set[_Terms] = set()
    kept = []
    for place, (text, mine) in enumerate(zip(texts, zip(numbers, negations, strict=False), strict=False)):
        if mine not in accepted and any(_differ(mine, other) for other in accepted):
            continue
        if all(check.allows(text) for check in checks):
            for check in checks:
                check.add(text)
            accepted.add(mine)
            kept.append(place)
    return kept


def _differ(a: _Terms, b: _Terms) -> bool:
    return bool((a[0] and b[0] and a[0].differ(b[0])) or (a[1] and b[1] and a[1].differ(b[1])))


class Guards:
    """Applies the guards that a search has not turned off to one group after another."""

    def __init__(self, index: Index, search: Search, items: Items, texts: SurveyedTexts, counts: Counts) -> None:
        self._index, self._search, self._items, self._texts, self._counts = index, search, items, texts, counts
        self._drops_markup = index.space.analyser(index.tx).knows_real_text
        self._meanings = Meanings(partial(find_space(index.space.db, index.tx, DEFAULT).vectors, index.tx))
        # None stands for a text that has been changed or removed since the survey.
        self._readings: dict[int, Reading | None] = {}

    def expect(self, items: Integers) -> None:
        """Fetch in one query the texts that are about to be asked for."""
        if len(self._readings) > _BUDGET_READINGS:
            self._readings.clear()
        if new := sorted(set(items.tolist()) - self._readings.keys()):
            rows = unchanged_texts(self._index, self._search, self._texts, self._items.firsts[new])
            found = {new[row.place]: Reading(row.text) for row in rows}
            self._readings.update(dict.fromkeys(new) | found)
            if self._search.applies("variants"):
                self._meanings.learn(word for text in found.values() for word in text.words)

    def admitted(self, leader: int, items: Integers, scores: Numbers) -> tuple[Integers, Numbers]:
        """Return the items that may join the leader, and their scores. Of two that disagree, the closer one joins."""
        self.expect(np.array([leader]))
        if (first := self._readings[leader]) is None:
            return items[:0], scores[:0]
        order = np.argsort(-scores, kind="stable")
        texts = self._candidates(first, items[order])
        items, scores, others = items[order[[*texts]]], scores[order[[*texts]]], [*texts.values()]
        # An item with a body was scored by that alone (see items.py), so its pair is scored again as whole texts.
        body_of, is_twin = self._items.body_of, self._items.bags[items] == self._items.bags[leader]
        cut = np.flatnonzero(((body_of[items] >= 0) | (body_of[leader] >= 0)) & ~is_twin)
        scores[cut] = self._scores((first.text, others[at].text) for at in cut)
        scores[is_twin] = 1
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= self._search.threshold)]
        if self._search.applies("boilerplate"):
            order = order[self._alike_in_their_own_words(first, [others[at] for at in order])]
        kept = agreeing([first, *(others[at] for at in order)], self._search.ignore, self._meanings)
        order = order[[place - 1 for place in kept[1:]]]
        return items[order], scores[order]

    def _candidates(self, first: Reading, items: Integers) -> dict[int, Reading]:
        """Return the items' texts by position, leaving out those that are gone or are variants of the first text."""
        found, in_a_row = {}, 0
        # For a few texts, this early check would save nothing.
        is_crowd = len(items) > _MAX_VARIANTS_IN_A_ROW and self._search.applies("variants")
        variants = Variants(self._meanings, set(first.words))
        if is_crowd:
            variants.add(first)
        for place, item in enumerate(items.tolist()):
            if item not in self._readings:
                self.expect(items[place : place + _BUDGET_PAIRS])
            if (text := self._readings[item]) is None:
                continue
            # If the text writes some words of the first as one word, the decision is left to `agreeing`.
            if is_crowd and first.compounds.isdisjoint(text.words) and not variants.allows(text):
                if (in_a_row := in_a_row + 1) == _MAX_VARIANTS_IN_A_ROW:
                    break
            else:
                found[place], in_a_row = text, 0
        return found

    def _alike_in_their_own_words(self, first: Reading, others: list[Reading]) -> Flags:
        tests = [
            (at, test) for at, other in enumerate(others) for test in self._tests(first, other) if test.a != test.b
        ]
        scores = self._scores((unspaced.rejoined(test.a), unspaced.rejoined(test.b)) for _, test in tests)
        failed = [at for (at, test), score in zip(tests, scores, strict=True) if score < test.least]
        return ~np.isin(np.arange(len(others)), failed)

    def _tests(self, a: Reading, b: Reading) -> list[Remainders]:
        tests = list(remainders(a, b, self._counts, self._search.threshold))
        if not self._drops_markup and (a.has_markup or b.has_markup):
            tests.append(Remainders(a.words, b.words, self._search.threshold))
        return tests

    def _scores(self, pairs: Iterator[tuple[str, str]]) -> list[float]:
        scores: list[float] = []
        while batch := list(islice(pairs, _BUDGET_PAIRS)):
            scores += blend_of_texts(self._index, [a for a, _ in batch], [b for _, b in batch]).round(DECIMALS).tolist()
        return scores
