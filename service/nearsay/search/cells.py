"""The bags that an index's cells put forward for a query, found in this process, where it is quicker than in SQL."""

import numpy as np

from nearsay.algorithms.bags import Integers, Vectors
from nearsay.algorithms.probing import Effort, Words, bit_planes, likeliest, near_cells
from nearsay.indexes.cells import read_parts
from nearsay.indexes.index import Index


def shortlist(index: Index, probe: Vectors, wanted: int) -> Integers:
    """As `_shortlist` gives it in SQL, but sorted. It may hold bags that have been removed."""
    cells, effort = index.cells(), Effort.of(index.row.built_texts, index.row.cells, wanted)
    probe = probe.astype(np.float16).astype(np.float32)
    (near,), (cosines,) = near_cells(probe[None], cells.centres, effort.cells)
    parts = read_parts(index.tables, near)
    return best_of(index.entries(parts, parts.probed(near, cosines, effort.read)), cells.axes @ probe, effort)


def best_of(entries: list[Words], along_axes: Vectors, effort: Effort) -> Integers:
    if not entries:
        return np.zeros(0, np.int64)
    table = np.concatenate(entries, axis=1)
    return likeliest(table[0].view(np.int64), table[1:], bit_planes(along_axes), effort.kept)
