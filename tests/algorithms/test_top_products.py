import numpy as np
import pytest
from scipy import sparse

from nearsay.algorithms import top_products


@pytest.mark.parametrize("multiply", [top_products.top_products, top_products.in_scipy])
@pytest.mark.parametrize(("rows", "count", "threshold"), [(60, 3, None), (60, 4, 0.0), (60, 99, 0.5), (1, 1, 9.0)])
def test_each_row_keeps_its_largest_products_in_order(monkeypatch, multiply, rows, count, threshold):
    monkeypatch.setattr(top_products, "_ENTRIES_AT_ONCE", 100)
    rng = np.random.default_rng(0)
    left, right = (rng.normal(size=shape) * (rng.random(shape) < 0.1) for shape in ((rows, 20), (20, 50)))
    found = multiply(sparse.csr_matrix(left), sparse.csr_matrix(right), count, threshold)
    for number, row in enumerate(left @ right):
        best = [at for at in np.argsort(-row) if row[at] and (threshold is None or row[at] > threshold)][:count]
        stored = slice(*found.indptr[number : number + 2])
        assert found.indices[stored].tolist() == best
        assert found.data[stored] == pytest.approx(row[best])
