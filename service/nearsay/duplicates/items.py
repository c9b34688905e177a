"""What the job's steps pass on to each other.

An item stands for texts that are duplicates without being compared. These are exact copies, or texts that are the same
but for numbers if that guard is off, or texts with the same bag of words if all guards are off. A set holds the items
that may be compared with each other: those with the same value of `within` and the same numbers.

An item's body is its words without widespread boilerplate, and without numbers if that guard is off.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearsay.algorithms.bags import Bags, Integers, centroids
from nearsay.algorithms.retrieval import BLEND
from nearsay.indexes.bags import LiveBags, live_bags
from nearsay.indexes.index import Index
from nearsay.jobs.step import Step, unpacked_words

Guard = Literal["numbers", "negations", "variants", "order", "boilerplate"]


@dataclass(frozen=True)
class Search:
    """The job's arguments. `index` is the id of one version, whose texts are read in a number of `parts`."""

    index: int
    threshold: float
    where: dict[str, object] | None
    within: str | None
    score_only: bool
    parts: int
    ignore: tuple[Guard, ...] = ()

    def applies(self, guard: Guard) -> bool:
        return not self.score_only and guard not in self.ignore

    @property
    def least_cosine(self) -> float:
        """Return the cosine below which `blend` cannot reach the threshold."""
        return BLEND.least_cosine(self.threshold)


class Items:
    """All items, sorted by set. `firsts` has the place of each item's first text in `SurveyedTexts`."""

    def __init__(self, step: Step, search: Search, index: Index) -> None:
        saved = step.load("items")
        self.bags, self.sets, self.firsts = saved["bags"], saved["sets"], saved["firsts"]
        self._index = index
        parts = [step.load(f"bodies {part}") for part in range(search.parts if saved["has_bodies"] else 0)]
        items, words, lengths = (joined([part[key] for part in parts]) for key in ("items", "words", "lengths"))
        self._bodies = Bags(words, lengths)
        self.body_of = np.full(len(self.bags), -1)
        self.body_of[items] = np.arange(len(items))

    def __len__(self) -> int:
        return len(self.bags)

    def live(self, items: Integers) -> LiveBags:
        """The bags to compare the items by: the body of an item that has one, and otherwise its bag in the index."""
        whole, cut = np.flatnonzero(self.body_of[items] < 0), np.flatnonzero(self.body_of[items] >= 0)
        ids, bag_of = np.unique(self.bags[items[whole]], return_inverse=True)
        stored = live_bags(self._index, ids)
        found = np.isin(bag_of, stored.places)
        rows = np.searchsorted(stored.places, bag_of[found])
        if not len(cut):
            return LiveBags(whole[found], stored.vectors[rows], stored.bags.take(rows))
        bodies = self._bodies.take(self.body_of[items[cut]])
        words, numbers = np.unique(bodies.words, return_inverse=True)
        lexicon = self._index.lexicon(words).take(words)
        vectors, _ = centroids(Bags(numbers, bodies.lengths), lexicon, by_idf=self._index.space.weights == "idf")
        places = np.concatenate([whole[found], cut])
        order = np.argsort(places)
        bags = Bags.joined([stored.bags.take(rows), bodies])
        return LiveBags(places[order], np.concatenate([stored.vectors[rows], vectors])[order], bags.take(order))


class SurveyedTexts:
    """The ids of the texts that survey.py read, in order. A mark is a hash of a text and of its value of `within`."""

    def __init__(self, step: Step, parts: range) -> None:
        saved = [step.load(f"texts {part}") for part in parts]
        self.ids = [id for part in saved for id in unpacked_words(part["ids"])]
        self.marks = joined([part["marks"] for part in saved])


def joined(arrays: Sequence[Integers]) -> Integers:
    return np.concatenate(arrays) if arrays else np.zeros(0, np.int64)
