"""The search tools that nearsay is compared with, each set up as its own documentation advises."""

import logging
from collections.abc import Sequence
from pathlib import Path

import bm25s
import numpy as np
import psycopg
import Stemmer
from numpy.typing import NDArray
from pgvector import HalfVector
from pgvector.psycopg import register_vector

from harness import measured
from nearsay.analysis.stop_words import ENGLISH_IN_QUERIES


class Bm25:
    """bm25s in memory, on its Numba backend, with stemming and the stop list of `sts-query`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._stemmer, self._stop_words = Stemmer.Stemmer("english"), sorted(ENGLISH_IN_QUERIES)
        self._index = bm25s.BM25(backend="numba")
        self._index.index(self._tokens(texts), show_progress=False)

    def search(self, queries: Sequence[str], k: int = 10) -> NDArray[np.integer]:
        return self._index.retrieve(self._tokens(queries), k=k, show_progress=False).documents

    def _tokens(self, texts: Sequence[str]) -> object:
        return bm25s.tokenize([*texts], stopwords=self._stop_words, stemmer=self._stemmer, show_progress=False)


class FullText:
    """Postgres full-text search, as an OR query ordered by `ts_rank`."""

    _QUERY = """
        SELECT id FROM full_text, CAST(replace(plainto_tsquery('english', %s)::text, '&', '|') AS tsquery) query
        WHERE words @@ query ORDER BY ts_rank(words, query, 1) DESC LIMIT 10"""

    def __init__(self, sql: psycopg.Connection, texts: Sequence[str]) -> None:
        """A text's id is its place in `texts`. The rank is divided by the logarithm of the text's length."""
        self._sql = sql
        sql.execute("DROP TABLE IF EXISTS full_text; CREATE TABLE full_text (id bigint, words tsvector)")
        numbered = "unnest(%b::text[]) WITH ORDINALITY t (text, n)"
        sql.execute(f"INSERT INTO full_text SELECT n - 1, to_tsvector('english', text) FROM {numbered}", ([*texts],))
        sql.execute("CREATE INDEX ON full_text USING gin (words)")
        sql.execute("VACUUM ANALYZE full_text")

    def search(self, text: str) -> list[int]:
        return [id for (id,) in self._sql.execute(self._QUERY, (text,), prepare=False)]


class Plain:
    """WordLlama's own vectors in one pgvector table, under an HNSW graph that is searched at `ef_search` 400."""

    def __init__(self, sql: psycopg.Connection) -> None:
        import wordllama

        # Importing wordllama turns on INFO logging for every library.
        logging.disable(logging.INFO)

        self._model = wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True)
        self._sql = sql
        register_vector(sql)
        sql.execute("SET hnsw.ef_search = 400")

    def build(self, file: Path) -> tuple[float, float]:
        """Return the seconds taken to fill the table, and those taken to build its graph on all the cores."""
        self._sql.execute("DROP TABLE IF EXISTS plain, full_text")
        self._sql.execute("CREATE TABLE plain (id integer, text text, embedding halfvec(256))")
        with measured() as loading, self._sql.cursor().copy("COPY plain FROM STDIN (FORMAT BINARY)") as rows:
            rows.set_types(["integer", "text", "halfvec"])
            texts = file.read_text(encoding="utf-8").splitlines()
            for start in range(0, len(texts), 10_000):
                some = texts[start : start + 10_000]
                for at, (text, vector) in enumerate(zip(some, self._model.embed(some, norm=True), strict=True), start):
                    rows.write_row((at, text, HalfVector(vector)))
        with measured() as graph:
            self._sql.execute("CREATE INDEX ON plain USING hnsw (embedding halfvec_ip_ops); ANALYZE plain")
        return loading.seconds, graph.seconds

    def embed(self, text: str) -> HalfVector:
        return HalfVector(self._model.embed([text], norm=True)[0])

    def nearest(self, vector: HalfVector) -> list[object]:
        return self._sql.execute("SELECT id, text FROM plain ORDER BY embedding <#> %b LIMIT 10", (vector,)).fetchall()
