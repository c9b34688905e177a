"""The last step, which turns scored pairs into stored groups. A hub is an item with too many pairs to list."""

import numpy as np

from nearsay.algorithms.arrays import blocks, equal_runs, slices
from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.grouping import Groups
from nearsay.algorithms.passages import Counts
from nearsay.duplicates.bags import blend
from nearsay.duplicates.guards import Guards
from nearsay.duplicates.items import Items, Search, SurveyedTexts, joined
from nearsay.duplicates.storing import store
from nearsay.indexes.index import Index, load_index
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step

_LEADERS_PER_FETCH = 500


@step_named("duplicates.form_groups")
def form_groups(step: Step, search: Search, parts: int) -> None:
    """Form the groups. Hubs pick their members first, and then the other items, those with most pairs first."""
    index = load_index(step.db, step.tx, search.index)
    items, texts = Items(step, search, index), SurveyedTexts(step, range(search.parts))
    saved = [step.load(f"pairs {part}") for part in range(parts)]
    a, b, scores, hubs = (joined([part[key] for part in saved]) for key in ("a", "b", "scores", "hubs"))
    guards = None if search.score_only else Guards(index, search, items, texts, Counts(**step.load("shingles")))
    forming = _Forming(step, search, index, items, guards, a, b, scores)
    hubs = np.unique(hubs)
    for of_one_set in equal_runs(items.sets[hubs]):
        forming.gather_round_hubs(hubs[of_one_set])
    forming.gather_the_rest()
    store(step, search, index, items, texts, forming.groups)


class _Forming:
    def __init__(
        self, step: Step, search: Search, index: Index, items: Items, guards: Guards | None,
        a: Integers, b: Integers, scores: Numbers | Integers,
    ) -> None:  # fmt: skip
        self._step, self._search, self._index, self._items, self._guards = step, search, index, items, guards
        ends = np.concatenate([a, b])
        order = np.argsort(ends, kind="stable")
        self._partners = Lists(np.concatenate([b, a])[order], np.bincount(ends, minlength=len(items)))
        self._scores = np.tile(scores, 2)[order].astype(np.float64)
        self.groups = Groups(len(items))

    def gather_round_hubs(self, hubs: Integers) -> None:
        """Form groups round hubs. Pairs of two hubs are scored only here, and only while both are unclaimed."""
        live, groups, threshold = self._items.live(hubs), self.groups, self._search.threshold
        hubs = hubs[live.places]
        for block in blocks(len(hubs), len(hubs)):
            rows = block.start + np.flatnonzero(groups.is_free(hubs[block]))
            # An earlier hub has already claimed all that it could, so only the later ones are compared.
            for row, cosines in zip(rows, live.vectors[rows] @ live.vectors[block.start :].T, strict=True):
                if groups.is_free(hubs[row]):
                    self._step.progress(hubs[row] / len(self._items))
                    near = block.start + np.flatnonzero(cosines >= self._search.least_cosine)
                    near = near[groups.is_free(hubs[near]) & (near != row)]
                    blended = blend(self._index, live, np.full(len(near), row), near)
                    self._claim(int(hubs[row]), hubs[near[blended >= threshold]], blended[blended >= threshold])

    def gather_the_rest(self) -> None:
        partners, is_free = self._partners, self.groups.is_free
        leaders = np.argsort(-partners.lengths, kind="stable")[: np.count_nonzero(partners.lengths)]
        for run in slices(len(leaders), _LEADERS_PER_FETCH):
            self._step.progress(run.start / len(leaders))
            batch = leaders[run][is_free(leaders[run])]
            if self._guards:
                self._guards.expect(np.concatenate([batch, partners.take(batch).values]))
            for leader in batch.tolist():
                if is_free(leader):
                    self._claim(leader, np.zeros(0, np.int64), np.zeros(0))

    def _claim(self, leader: int, hubs: Integers, of_hubs: Numbers) -> None:
        span = slice(*self._partners.offsets[leader : leader + 2])
        items, first = np.unique(np.concatenate([self._partners.values[span], hubs]), return_index=True)
        free = self.groups.is_free(items)
        items, scores = items[free], np.concatenate([self._scores[span], of_hubs])[first[free]]
        if self._guards and len(items):
            items, scores = self._guards.admitted(leader, items, scores)
        self.groups.claim(leader, items, scores)
