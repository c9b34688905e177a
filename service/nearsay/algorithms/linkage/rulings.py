"""People's verdicts as pairs of rows, and what follows from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nearsay.algorithms.bags import Integers, Numbers


@dataclass(frozen=True)
class Rulings:
    """Verdicts on pairs of `size` records. `is_current` is false where a record has changed since its verdict."""

    size: int
    left: Integers
    right: Integers
    same: NDArray[np.bool_]
    is_current: NDArray[np.bool_]

    def called(self, same: bool) -> list[tuple[int, int]]:
        return [*zip(self.left[self.same == same].tolist(), self.right[self.same == same].tolist(), strict=True)]

    def on(self, a: Integers, b: Integers) -> Numbers:
        """Return 1 for each pair that the verdicts imply is the same, 0 if they imply it is different, and else NaN."""
        if not len(self.same):
            return np.full(len(a), np.nan)
        apart = self._of_things(self.left[~self.same], self.right[~self.same])
        are_apart = np.isin(self._of_things(a, b), apart)
        return np.where(self._things[a] == self._things[b], 1, np.where(are_apart, 0, np.nan))

    @cached_property
    def _things(self) -> Integers:
        """Number the records, so that those judged the same, directly or through others, share a number."""
        graph = coo_array((self.same[self.same], (self.left[self.same], self.right[self.same])), (self.size, self.size))
        return np.asarray(connected_components(graph, directed=False)[1], np.int64)

    def _of_things(self, a: Integers, b: Integers) -> Integers:
        x, y = self._things[a], self._things[b]
        return np.asarray(np.minimum(x, y) << 32 | np.maximum(x, y))
