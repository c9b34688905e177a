"""Converting pgvector-python's values to NumPy's matrices."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector, Vector


def matrix_of(vectors: Iterable[Vector | HalfVector], dimensions: int) -> NDArray[np.float32]:
    return np.array([vector.to_numpy() for vector in vectors], np.float32).reshape(-1, dimensions)
