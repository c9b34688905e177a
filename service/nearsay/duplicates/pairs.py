"""Finds the pairs of items that reach the threshold. items.py says what items and sets are.

`blend` can reach the threshold only where the centroids' cosine is high enough, so matrix products find the pairs worth
scoring. Items are compared within cells. Small sets are packed whole into cells, and each item of a large set is put in
its nearest few cells of a k-means partition.
"""

import numpy as np

from nearsay.algorithms.bags import Integers
from nearsay.algorithms.grouping import first_shared_cell, near_pairs
from nearsay.algorithms.k_means import k_means, nearest_centres
from nearsay.algorithms.retrieval import PAIRED_TEXTS
from nearsay.duplicates.bags import blend
from nearsay.duplicates.items import Items, Search
from nearsay.indexes.index import load_index
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step

# The first four are limits on work, which trade recall in a large set for time. No tuning of them is recorded.
_ITEMS_PER_CELL = 1_000
_CELLS_PER_ITEM = 4
_SAMPLE_PER_CELL = 50
_K_MEANS_ROUNDS = 8
# Memory budgets: an item with more near items than this is a hub, whose pairs are not all saved; and a step's items.
_HUB_PARTNERS = 64
_ITEMS_PER_STEP = 100_000


def add_steps(step: Step, search: Search, sets: Integers, *, long: bool) -> int:
    """Add the steps that find the pairs, and return the number of parts in which they will save them."""
    sizes = np.bincount(sets)
    large = np.flatnonzero(sizes[sets] > PAIRED_TEXTS)
    centres = len(large) // _ITEMS_PER_CELL
    small_sizes = np.where((sizes > 1) & (sizes <= PAIRED_TEXTS), sizes, 0)
    packs = (np.cumsum(small_sizes) - small_sizes) // _ITEMS_PER_CELL
    small = np.flatnonzero(small_sizes[sets])
    used, pack_of = np.unique(packs[sets[small]], return_inverse=True)
    step.save("cells", large=large, small=small, of_small=centres + pack_of)
    if centres:
        step.then(partition(search, centres), long=long)
        step.then(*(assign_cells(search, first) for first in range(0, len(large), _ITEMS_PER_STEP)), long=long)
    cells = centres + len(used)
    parts = min(cells, 2 + 2 * ((len(large) + len(small)) // _ITEMS_PER_STEP))
    if parts:
        step.then(*(score_pairs(search, part, parts, cells) for part in range(parts)), long=long)
    return parts


@step_named("duplicates.partition")
def partition(step: Step, search: Search, cells: int) -> None:
    items = Items(step, search, load_index(step.db, step.tx, search.index))
    sample = np.sort(np.random.default_rng(0).choice(step.load("cells")["large"], cells * _SAMPLE_PER_CELL, False))
    points = items.live(sample).vectors
    seeds = points[np.linspace(0, len(points) - 1, cells).astype(int)]
    step.save("centres", centres=k_means(points, seeds, _K_MEANS_ROUNDS)[0])


@step_named("duplicates.assign_cells")
def assign_cells(step: Step, search: Search, first: int) -> None:
    chosen = step.load("cells")["large"][first : first + _ITEMS_PER_STEP]
    live = Items(step, search, load_index(step.db, step.tx, search.index)).live(chosen)
    cells = np.full((len(chosen), _CELLS_PER_ITEM), -1, np.int32)
    cells[live.places] = nearest_centres(live.vectors, step.load("centres")["centres"], _CELLS_PER_ITEM)[0]
    step.save(f"cells {first}", cells=cells)


@step_named("duplicates.score_pairs")
def score_pairs(step: Step, search: Search, part: int, parts: int, cells: int) -> None:
    index = load_index(step.db, step.tx, search.index)
    items = Items(step, search, index)
    cells_of = _cells_of(step, len(items))
    found = []
    for cell in range(part, cells, parts):
        step.progress(cell / cells)
        members = np.unique(np.flatnonzero(cells_of.ravel() == cell) // _CELLS_PER_ITEM)
        live = items.live(members)
        members = members[live.places]
        a, b, hubs = near_pairs(live.vectors, search.least_cosine, _HUB_PARTNERS, items.sets[members])
        here = first_shared_cell(cells_of[members[a]], cells_of[members[b]]) == cell
        a, b = a[here], b[here]
        scores = blend(index, live, a, b)
        kept = scores >= search.threshold
        found.append((members[a[kept]], members[b[kept]], scores[kept], members[hubs]))
    a, b, scores, hubs = map(np.concatenate, zip(*found, strict=True))
    step.save(f"pairs {part}", a=a, b=b, scores=scores, hubs=hubs)


def _cells_of(step: Step, items: int) -> Integers:
    saved, cells = step.load("cells"), np.full((items, _CELLS_PER_ITEM), -1, np.int32)
    cells[saved["small"]] = saved["of_small"][:, None]
    for first in range(0, len(saved["large"]), _ITEMS_PER_STEP):
        cells[saved["large"][first : first + _ITEMS_PER_STEP]] = step.load(f"cells {first}")["cells"]
    return cells
