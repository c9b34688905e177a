"""A search's two longest inner loops in Numba, beside NumPy, SimSIMD and faiss, on random data of a million's shape."""

from collections.abc import Callable

import faiss
import numpy as np
import simsimd

from harness import parser, row, sized
from nearsay.algorithms import compiled, kernels
from nearsay.algorithms.cells import PART_ENTRIES
from nearsay.algorithms.probing import KEPT, READ
from wire import best_of_three

TEXTS, QUERIES, DIMENSIONS = sized(1_000_000, 5_000), sized(200, 2), 256
SIGN_WORDS = DIMENSIONS // 64

Ways = dict[str, Callable[[], object]]


def own(work: Callable[[], object]) -> Ways:
    """Run one of nearsay's kernels in each of its forms."""

    def using(loops: object) -> object:
        kernels.COMPILED.loops = loops
        return work()

    return {"Numba": lambda: using(compiled), "NumPy": lambda: using(None)}


def hamming_scans(rng: np.random.Generator) -> Ways:
    """Each query reads scattered parts of the cells. The libraries get the entries laid out as suits them."""
    count, size = 5 * TEXTS // PART_ENTRIES, (SIGN_WORDS + 1) * PART_ENTRIES
    parts = rng.integers(2**50, size=(count, SIGN_WORDS + 1, PART_ENTRIES), dtype=np.uint64)
    signs = np.ascontiguousarray(parts[:, 1:].transpose(0, 2, 1)).view(np.uint8)
    read = rng.integers(count, size=(QUERIES, READ // PART_ENTRIES))
    planes = rng.integers(2**63, size=(QUERIES, 3, SIGN_WORDS), dtype=np.uint64)
    spans = kernels.Spans(parts.ravel(), read.ravel() * size, np.full(read.size, size))

    def by_faiss(asked: np.ndarray, entries: np.ndarray) -> np.ndarray:
        found = np.empty((3, len(entries)), np.int32)
        faiss.hammings(*map(faiss.swig_ptr, (asked, entries)), 3, len(entries), DIMENSIONS // 8, faiss.swig_ptr(found))
        return found

    def by_simsimd(asked: np.ndarray, entries: np.ndarray) -> np.ndarray:
        return np.asarray(simsimd.cdist(asked, entries, "hamming", dtype="bin8", out_dtype="float32"))

    def scan(distances: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        for asked, chosen in zip(planes.view(np.uint8), read, strict=True):
            high, middle, low = distances(asked, signs[chosen].reshape(-1, DIMENSIONS // 8))
            np.argpartition(4 * high + 2 * middle + low, KEPT)

    offsets = np.arange(QUERIES + 1) * read.shape[1]
    ways = own(lambda: kernels.nearest_entries(spans, offsets, planes, KEPT))
    return ways | {"SimSIMD": lambda: scan(by_simsimd), "faiss": lambda: scan(by_faiss)}


def cosines(rng: np.random.Generator) -> Ways:
    """Each query is compared with scattered centroids. faiss needs them in single precision, in twice the memory."""
    singles = rng.standard_normal((TEXTS, DIMENSIONS), np.float32)
    halves, probes, rows = singles.astype(np.float16), singles[:QUERIES], rng.integers(TEXTS, size=(QUERIES, KEPT))

    def by_faiss() -> None:
        found = np.empty(rows.shape, np.float32)
        faiss.fvec_inner_products_by_idx(*map(faiss.swig_ptr, (found, probes, singles, rows)), DIMENSIONS, *rows.shape)

    def by_simsimd() -> None:
        for probe, chosen in zip(halves, rows, strict=False):
            simsimd.cdist(probe[None], halves[chosen], "cosine")

    ways = own(lambda: kernels.cosines(halves, rows.ravel(), np.arange(QUERIES).repeat(KEPT), probes))
    return ways | {"SimSIMD": by_simsimd, "faiss": by_faiss}


def main() -> None:
    parser(__doc__).parse_args()
    faiss.omp_set_num_threads(1)
    row("Microseconds a query, on one core", "Numba", "NumPy", "SimSIMD", "faiss")
    for label, make in (("Hamming scan", hamming_scans), ("Cosines", cosines)):
        ways = make(np.random.default_rng(0)).values()
        row(label, *(f"{1e6 * best_of_three(work) / QUERIES:,.0f}" for work in ways))


if __name__ == "__main__":
    main()
