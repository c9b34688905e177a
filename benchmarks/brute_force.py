"""True top scores over a whole index held in memory, with no candidates and no postings."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import nearsay
from nearsay.algorithms.bags import Bags
from nearsay.algorithms.postings import bag_lengths
from nearsay.indexes.index import find_index
from nearsay.search.query import Query
from nearsay.store import binary

_LOAD = """
    SELECT array_send(array_agg(id)), string_agg(substring(array_send(words) FROM 21), '')
    FROM (SELECT b.id, b.words FROM {i}_text t JOIN {i}_bag b ON b.id = t.bag WHERE b.words <> '{}') texts
"""


class BruteForce:
    """For an index in the default space, whose weights are the vectors' lengths."""

    def __init__(self, client: nearsay.Client, name: str) -> None:
        self._db, self._name = client._service.db, name
        with self._db.snapshot() as tx:
            index = find_index(self._db, tx, name)
            ids, words = tx.connection.execute(index.sql(_LOAD), binary=True).fetchone()
            self.ids = binary.read_array(ids, ">i8")
            self.texts = Bags(binary.read_elements(words, ">i4"), bag_lengths(self.ids))
            self._lexicon = index.tables.read_words(np.arange(client.indexes.show(name).words))
            self._row, self._stop = index.row, index.space.query_stop_words
        g = self._lexicon.length.astype(np.float32)
        self._weighted = csr_array((g[self.texts.words], self.texts.words, self.texts.offsets), (len(self.ids), len(g)))
        self._total = self._weighted @ np.ones(len(g), np.float32)
        self.centroids = self._weighted @ self._lexicon.unit
        self.centroids /= np.sqrt(np.einsum("ij,ij->i", self.centroids, self.centroids))[:, None]

    def aligned(self, text: str, k: int = 10) -> dict[str, NDArray]:
        """The best k scores by `blend` and by `align`."""
        query = self._query(text)
        weights = query.words.lexicon.length * query.repeats
        cosines = np.maximum(query.words.lexicon.unit @ self._lexicon.unit.T, 0)
        recall = self._weighted @ cosines.max(0) / self._total
        centroid = self.centroids @ query.centroid("centroid")

        def align(rows: NDArray) -> NDArray:
            some = self.texts.take(rows)
            sem = [np.maximum.reduceat(row[some.words], some.offsets[:-1]) for row in cosines]
            precision = weights @ np.array(sem) / weights.sum()
            return 2 * precision * recall[rows] / np.maximum(precision + recall[rows], 1e-9)

        best = {}
        for measure, part in (("align", 0), ("blend", 0.5)):
            # Precision is at most 1, which bounds the score. Only texts whose bound is high enough need it.
            bound = (1 - part) * 2 * recall / (1 + recall) + part * centroid
            rows = np.argpartition(-bound, 2000)[:2000]
            floor = np.sort((1 - part) * align(rows) + part * centroid[rows])[-k]
            rows = np.flatnonzero(bound >= floor - 1e-6)
            best[measure] = -np.sort(-((1 - part) * align(rows) + part * centroid[rows]))[:k]
        return best

    def sts_query(self, text: str, k: int = 10) -> NDArray:
        query, scores = self._query(text), np.zeros(len(self.ids))
        norm = 1.2 * (0.25 + 0.75 * self.texts.lengths / self._row.avgtl)
        for at, word in enumerate(query.found.words):
            if word not in self._stop:
                own, sem = query.words.ids[at], np.zeros(len(self._lexicon.idf), np.float32)
                cosines = self._lexicon.unit[: self._row.common_words] @ query.words.lexicon.unit[at]
                near = [other for other in np.argsort(-cosines.round(4), kind="stable")[:33] if other != own][:32]
                sem[near] = np.where(cosines[near] >= 0.4, cosines[near], 0)
                if own >= 0:
                    sem[own] = 1
                best = np.maximum.reduceat(sem[self.texts.words], self.texts.offsets[:-1])
                scores += query.repeats[at] * query.words.lexicon.idf[at] * best * 2.2 / (best + norm)
        return -np.sort(np.partition(-scores, k)[:k])

    def _query(self, text: str) -> Query:
        with self._db.snapshot() as tx:
            return Query(find_index(self._db, tx, self._name), text)
