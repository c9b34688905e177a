"""The worker's half of `--teacher-vectors`: matching embeddings to the corpus by id, and keeping those sampled."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Protocol

import numpy as np
import psycopg
from numpy.typing import NDArray

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.corpora.revisions import Corpus, chunks
from nearsay.errors import InputError
from nearsay.fitting.lessons import Lessons
from nearsay.fitting.texts import Census
from nearsay.jobs.step import Step, unpacked_arrays, unpacked_words
from nearsay.readers.embeddings import Given, unit_vectors
from nearsay.store.transaction import first_line

_VECTORS_AT_ONCE = 500  # a memory budget
# The parent job's upload is deleted too, since `index build --fit` holds a copy.
_DISCARD = "DELETE FROM job_upload WHERE job_id IN (%(job)s, (SELECT parent_id FROM job WHERE id = %(job)s))"


class Source(Protocol):
    def ids(self) -> Iterator[str]: ...

    def vectors(self, wanted: Collection[str]) -> Iterator[tuple[str, Numbers]]: ...


class Uploaded:
    def __init__(self, step: Step) -> None:
        self._step = step

    def ids(self) -> Iterator[str]:
        for part in map(unpacked_arrays, self._step.uploads()):
            yield from unpacked_words(part["ids"])

    def vectors(self, wanted: Collection[str]) -> Iterator[tuple[str, Numbers]]:
        for part in map(unpacked_arrays, self._step.uploads()):
            rows = zip(unpacked_words(part["ids"]), part["vectors"], strict=True)
            yield from ((text_id, vector.copy()) for text_id, vector in rows if text_id in wanted)


def discard_upload(step: Step) -> None:
    """Delete vectors that do not suit the corpus. They are of no use to a retry, and may take gigabytes."""
    with step.separate_transaction() as tx:
        tx.run(_DISCARD, job=step.job)


class Queried:
    """Vectors from a read-only query on nearsay's own database, whose first two columns are the id and the vector."""

    def __init__(self, step: Step, query: str) -> None:
        self._step = step
        query = query.strip().rstrip(";").replace("%", "%%")
        self._rows = f"FROM ({query}\n) given (_id, _vector) WHERE _vector IS NOT NULL AND _id IS NOT NULL"

    def ids(self) -> Iterator[str]:
        with self._run(f"SELECT _id::text {self._rows}") as rows:
            yield from (text_id for (text_id,) in rows)

    def vectors(self, wanted: Collection[str]) -> Iterator[tuple[str, Numbers]]:
        with self._run(f"SELECT _id::text, _vector::text {self._rows} AND _id::text = ANY (%s)", [*wanted]) as rows:
            yield from unit_vectors(Given("the query", *row) for row in rows)

    @contextmanager
    def _run(self, statement: str, *parameters: object) -> Iterator[Iterator[tuple[str, ...]]]:
        with self._step.db.snapshot() as tx, tx.connection.cursor("teacher_vectors") as cursor:
            # The default search path finds tables as the user's own session would.
            tx.run("SET LOCAL search_path TO DEFAULT")
            try:
                yield iter(cursor.execute(statement, parameters))
            except (psycopg.ProgrammingError, psycopg.DataError, psycopg.InternalError) as error:
                raise InputError(
                    f"the query of --teacher-vectors failed ({first_line(error)}); "
                    "give one SELECT of the id, then the vector"
                ) from None


class Matched:
    """The user's own vectors, matched to a corpus by id. `teachable` flags the texts of the census that have one."""

    def __init__(self, step: Step, corpus: Corpus, census: Census, source: Source, described: str) -> None:
        self._census, self._source = census, source
        self._ids = [*chain.from_iterable(part.read(step.tx, str, "id").values() for part in chunks(step.tx, corpus))]
        given = set(source.ids())
        self.teachable: NDArray[np.bool_] = np.array([text_id in given for text_id in self._ids], bool)
        if not self.teachable.any():
            theirs = f"its ids are like {min(given)[:60]!r}" if given else "it gives no vectors"
            raise InputError(
                f"{described} has none of the ids of corpus {corpus.name!r}, such as {self._ids[0][:60]!r}: {theirs}; "
                "give the vectors under the corpus's ids"
            )
        strangers = given.difference(self._ids)
        unused = f"{len(strangers):,} ids of {described} are not in the corpus, such as {min(strangers or [''])[:60]!r}"
        self.warnings = [unused] if strangers else []

    def keep(self, step: Step, lessons: Lessons, rows: Integers) -> None:
        digests = {self._ids[row]: self._census.digests[row] for row in rows}
        vectors = self._source.vectors(digests)
        while batch := dict(islice(vectors, _VECTORS_AT_ONCE)):
            lessons.keep(step.tx, np.array([digests[text_id] for text_id in batch]), np.array([*batch.values()]))
