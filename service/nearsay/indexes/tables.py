"""Creating and filling the tables of one index version. Builds and refreshes both write through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from psycopg import sql

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Bags, Integers, Lexicon, Vectors, centroids
from nearsay.algorithms.postings import inverted
from nearsay.algorithms.retrieval import Centroid, main_centroid
from nearsay.algorithms.word_pairs import WordPairs
from nearsay.analysis import typos
from nearsay.store import binary
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# The layout of the tables that a build makes. Each version records its own, and earlier ones must stay readable. Layout
# 2 added the table of spellings and the index of odd numbers. Layout 3 replaced the HNSW graph with cells.
LAYOUT = 3

# ODD_NUMBERS finds the metadata keys whose number is not spelled the shortest way, such as "007", "+7" or "7.0".
_ODD_SPELLING = "^([+]|-?[.]|-?0[0-9]|-0$|-?[0-9]+([.][0-9]*0$|[.]$|[.]?[0-9]*[eE][-+0-9]))"
ODD_NUMBERS = f'$.keyvalue() ? (@.value like_regex "{_ODD_SPELLING}").key'

# With passages, this takes the place of the table of texts wherever a bag leads to its texts.
BAGGED = (
    "(SELECT p.bag, p.place, p.start, p.stop, t.seq, t.id, t.text, t.metadata"
    " FROM {i}_passage p JOIN {i}_text t USING (id))"
)
NO_PASSAGES = "index '%s' has no passages; build it with --passages"

_WORDS_AT_ONCE = 2_000  # a memory budget
_WORD_COLUMNS = {
    "id": "integer",
    "df": "integer",
    "idf": "float8",
    "length": "float8",
    "unit": "vector",
    "word": "text",
}


@dataclass(frozen=True)
class Tables:
    tx: Transaction
    index: int
    dimensions: int
    layout: int = LAYOUT
    has_passages: bool = False

    @property
    def has_graph(self) -> bool:
        return self.layout < 3

    def sql(self, statement: str) -> str:
        """Fill in the tables' prefix for `{i}`, and for `{bagged}` a table with a row for each bag of each text."""
        return statement.replace("{bagged}", BAGGED if self.has_passages else "{i}_text").replace(
            "{i}", f"i{self.index}"
        )

    def create(self) -> None:
        self.tx.run(self.sql(SQL.create).format(dimensions=self.dimensions))
        self.tx.run(self.sql(SQL.create_spelling))
        if self.has_passages:
            self.tx.run(self.sql(SQL.create_passage))

    def add_keys(self, table: str) -> None:
        """Index a table after it is loaded, which is several times faster than maintaining indexes during the load."""
        self.tx.run(self.sql(getattr(SQL, f"keys_of_{table}")).replace("{odd_numbers}", sql.quote(ODD_NUMBERS)))
        if table == "text" and self.has_passages:
            self.tx.run(self.sql(SQL.keys_of_passage))

    def add_graph(self, weights: str) -> None:
        self.tx.run(self.sql(SQL.graph).format(column=main_centroid(weights)))

    def read_words(self, ids: Integers) -> Lexicon:
        """Read the words with these ids, in the same order."""
        lexicon = Lexicon.blank(len(ids), self.dimensions)
        shape = np.dtype([("length", ">f8"), ("idf", ">f8"), ("header", ">i4"), ("unit", ">f4", (self.dimensions,))])
        for rows in slices(len(ids), _WORDS_AT_ONCE):
            packed = self.tx.value(bytes, self.sql(SQL.read_words), ids=binary.array(ids[rows], ">i4"))
            read = np.frombuffer(packed, shape)
            lexicon.unit[rows], lexicon.length[rows], lexicon.idf[rows] = read["unit"], read["length"], read["idf"]
        return lexicon

    def write_words(self, ids: Integers, words: Sequence[str], df: Integers, lexicon: Lexicon) -> None:
        numbers = (column.tolist() for column in (ids, df, lexicon.idf, lexicon.length))
        self.tx.copy(self.sql("{i}_word"), _WORD_COLUMNS, zip(*numbers, lexicon.unit, words, strict=True))
        if self.layout >= 2:
            spellings = sorted(
                (len(word), typos.letter_mask(word), number, word)
                for number, word in zip(ids.tolist(), words, strict=True)
                if typos.is_spelled(word, typos.SHORTEST_TYPO - 1)
            )
            columns = {"length": "integer", "mask": "bigint", "id": "integer", "word": "text"}
            self.tx.copy(self.sql("{i}_spelling"), columns, spellings)

    def write_bags(
        self,
        ids: Integers,
        fingerprints: binary.Array,
        bags: Bags,
        lexicon: Lexicon,
        word_ids: Integers,
        pairs: WordPairs | None,
    ) -> dict[Centroid, Vectors]:
        """Write bags and return their centroids. `bags` points into `lexicon`, whose rows are the words `word_ids`."""
        plain = centroids(bags, lexicon, by_idf=False, pairs=pairs.sums() if pairs else None)[0]
        by_idf = centroids(bags, lexicon, by_idf=True)[0]
        binary.copy(
            self.tx,
            self.sql("{i}_bag"),
            id=binary.numbers(ids, ">i8"),
            fingerprint=binary.uuids(fingerprints),
            centroid=binary.half_vectors(plain),
            idf_centroid=binary.half_vectors(by_idf),
            words=binary.arrays(word_ids[bags.words], bags.offsets, ">i4"),
        )
        return {"centroid": plain, "idf_centroid": by_idf}

    def write_texts(self, corpus: int, seqs: Integers, bag_ids: Integers, spans: Integers | None) -> None:
        """Copy texts from the corpus into the index, without their leaving the server.

        With passages, the arguments have a row for each, as in `Passages`.
        """
        rows = {"seqs": binary.array(seqs, ">i8"), "bags": binary.array(bag_ids, ">i8")}
        if spans is not None:
            places, starts, stops = (binary.array(column, ">i4") for column in spans.T)
            self.tx.run(self.sql(SQL.write_passages), corpus=corpus, places=places, starts=starts, stops=stops, **rows)
            firsts = spans[:, 0] == 1
            rows = {"seqs": binary.array(seqs[firsts], ">i8"), "bags": binary.array(bag_ids[firsts], ">i8")}
        self.tx.run(self.sql(SQL.write_texts), corpus=corpus, **rows)

    def write_postings(self, segment: int, bags: Bags, ids: Integers) -> None:
        """Write one of a build's segments, with a row for each word. `bags` holds the index's word ids."""
        words, lists = inverted(bags, ids, repeats=self.has_passages)
        binary.copy(
            self.tx,
            self.sql("{i}_posting"),
            word=binary.numbers(words, ">i4"),
            segment=binary.numbers(np.full(len(words), segment), ">i8"),
            bags=binary.arrays(lists.values, lists.offsets, ">i8"),
        )

    def append_postings(self, bag_ids: Integers) -> None:
        """Add the postings of bags that a refresh has written."""
        self.tx.run(
            self.sql(SQL.append_postings).format(once="" if self.has_passages else "DISTINCT"),
            bags=binary.array(bag_ids, ">i8"),
        )
