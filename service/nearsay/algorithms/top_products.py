"""The largest entries in each row of a product of sparse matrices."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from nearsay.algorithms.arrays import slices_within

_ENTRIES_AT_ONCE = 4_000_000  # a memory budget


def top_products(left: csr_matrix, right: csr_matrix, count: int, threshold: float | None = None) -> csr_matrix:
    """Return `left @ right` with only each row's `count` largest entries above `threshold`, stored largest first."""
    try:
        from sparse_dot_topn import sp_matmul_topn
    except ImportError:
        # It has no wheel for Linux on Arm.
        return in_scipy(left, right, count, threshold)
    return sp_matmul_topn(left, right, count, threshold=threshold, sort=True)


def in_scipy(left: csr_matrix, right: csr_matrix, count: int, threshold: float | None) -> csr_matrix:
    touched = np.concatenate([[0], np.cumsum(np.diff(right.indptr)[left.indices])])
    sizes = np.diff(touched[left.indptr]).clip(max=right.shape[1])
    columns, values = [np.zeros(0, right.indices.dtype)], [np.zeros(0, left.dtype)]
    for rows in slices_within(sizes, _ENTRIES_AT_ONCE):
        product = left[rows] @ right
        for start, end in pairwise(product.indptr.tolist()):
            row = product.data[start:end]
            best = np.argpartition(row, -count)[-count:] if count < len(row) else np.arange(len(row))
            best = best[np.argsort(-row[best], kind="stable")]
            best = best if threshold is None else best[row[best] > threshold]
            columns.append(product.indices[start + best])
            values.append(row[best])
    offsets = np.cumsum([len(row) for row in values])
    return csr_matrix((np.concatenate(values), np.concatenate(columns), offsets), (left.shape[0], right.shape[1]))
