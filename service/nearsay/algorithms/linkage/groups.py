"""Groups the records of one list, so that one stray pair seldom joins two groups, and people's verdicts hold."""

from collections import defaultdict

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.linkage.rulings import Rulings


def grouped(left: Integers, right: Integers, probability: Numbers, least: float, rulings: Rulings) -> Integers:
    """Return a group's number for each record. No pair may be given twice.

    The pairs that were called the same are joined first. Then groups grow from the likeliest pair down: two are joined
    if the mean probability of the pairs between them is at least `least`, and none of those pairs was called different.
    """
    size, same, different = rulings.size, rulings.called(True), rulings.called(False)
    parent = list(range(size))

    def root(record: int) -> int:
        while parent[record] != record:
            parent[record] = parent[parent[record]]
            record = parent[record]
        return record

    is_likely = probability >= least
    may_join = np.zeros(size, bool)
    may_join[np.concatenate([left[is_likely], right[is_likely], np.array(same, np.int64).ravel()])] = True
    kept = may_join[left] & may_join[right]
    # `surplus[a][b]` sums `probability - least` over the pairs between two groups. It is -∞ if one was judged
    # different.
    surplus: defaultdict[int, dict[int, float]] = defaultdict(dict)
    above = (probability[kept] - least).tolist()
    for a, b, value in zip(left[kept].tolist(), right[kept].tolist(), above, strict=True):
        surplus[a][b] = surplus[b][a] = value
    for a, b in different:
        surplus[a][b] = surplus[b][a] = -np.inf

    def join(a: int, b: int) -> None:
        if len(surplus[a]) < len(surplus[b]):
            a, b = b, a
        parent[b] = a
        for other, value in surplus.pop(b).items():
            del surplus[other][b]
            if other != a:
                surplus[a][other] = surplus[other][a] = surplus[a].get(other, 0) + value

    for a, b in same:
        if root(a) != root(b):
            join(root(a), root(b))
    order = np.flatnonzero(is_likely)[np.argsort(-probability[is_likely], kind="stable")]
    for a, b in zip(map(root, left[order].tolist()), map(root, right[order].tolist()), strict=True):
        if a != b and surplus[a][b] >= 0:
            join(a, b)
    return np.array([*map(root, range(size))], np.int64)
