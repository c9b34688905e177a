"""Naming the teacher of a fitted space, and checking that the caller may use it.

A teacher's name makes a worker read a folder or download a model. A user of the Python client could do that anyway, so
the client repeats the name in the job's upload as proof. Jobs from SQL and HTTP have no upload, and may name only the
teachers on the operator's list.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import numpy as np

from nearsay.corpora.other_database import queried
from nearsay.errors import InputError
from nearsay.jobs.step import packed_arrays, packed_words
from nearsay.readers.embeddings import Given, embeddings_in, read_embeddings, unit_vectors
from nearsay.readers.tables import frame_table
from nearsay.settings import variable

DEFAULT = "Xenova/all-MiniLM-L6-v2"
# The model of the space `multilingual`, and the usual teacher of a fit that starts from it.
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NONE = "none"
# Anyone can propose a revision of a model on the hub, so naming one is like naming another model.
NO_REVISION = "teacher_revision is not allowed in jobs from SQL or HTTP; use the command line or Python"

_VECTORS_PER_PART = 1_000  # a memory budget
is_query = re.compile(r"\s*(select|with|table)\s", re.IGNORECASE).match


def check_allowed(teacher: str) -> None:
    listed = (variable("TEACHERS") or "").split(",")
    allowed = dict.fromkeys([DEFAULT, MULTILINGUAL_MODEL, NONE, *filter(None, map(str.strip, listed))])
    if teacher not in allowed:
        raise InputError(
            f"the teacher {teacher[:200]!r} is not allowed in jobs from SQL or HTTP; "
            f"choose from {', '.join(allowed)}, or have the operator add it to NEARSAY_TEACHERS"
        )


def prepared(options: Mapping[str, object]) -> tuple[dict[str, object], Iterable[bytes]]:
    """Split a build's options into those that the job stores and the parts of its upload. This runs in the client."""
    stored = dict(options)
    teacher, vectors, url = stored.get("teacher"), stored.get("teacher_vectors"), stored.pop("from_url", None)
    queries = isinstance(vectors, str) and is_query(vectors) and not os.access(vectors, os.F_OK)
    if url is not None and not queries:
        raise InputError("--from-url says where to run a query; give that query as --teacher-vectors")
    if vectors is not None and (url or not queries):
        stored["teacher_vectors"], rows = _source(vectors, url)
        return stored, _parts(rows, str(stored["teacher_vectors"]))
    if not isinstance(teacher, str | Path) or not str(teacher).strip():
        return stored, _proof(DEFAULT) if stored.get("teacher_revision") else ()
    # A folder's path is made absolute, since the worker has a different working directory.
    folder = os.path.expanduser(teacher)  # noqa: PTH111 (pathlib's raises for an unknown user)
    is_folder = os.path.isdir(folder) and str(teacher).lower() != NONE  # noqa: PTH112 (and for a long name)
    stored["teacher"] = name = str(Path(folder).absolute() if is_folder else teacher)
    return stored, _proof(name)


def _proof(teacher: str) -> list[bytes]:
    return [packed_arrays({"teacher": packed_words([teacher.encode(errors="replace").decode()])})]


def _source(vectors: object, url: object) -> tuple[str, Iterable[Given]]:
    """Return a description of the vectors' origin, and the vectors. The description must not look like SQL."""
    if url:
        return "a query on another database", _from_database(str(url), str(vectors))
    if isinstance(vectors, str | Path):
        return f"the file {Path(vectors).name.encode(errors='replace').decode()}", read_embeddings(vectors)
    if isinstance(vectors, Mapping):
        return "a mapping", (Given("teacher_vectors", *item) for item in vectors.items())
    if table := frame_table(vectors):
        return "a DataFrame", embeddings_in(table)
    raise InputError(
        f"teacher_vectors is a {type(vectors).__name__}; give a file, a query, a DataFrame, or a dict of id to vector"
    )


def _from_database(url: str, query: str) -> Iterator[Given]:
    with queried(url, query) as table:
        if len(table.columns) < 2:
            raise table.unclear("gives one column", "select the id, then the vector")
        for where, record in table.records:
            yield Given(where, *map(record.get, table.columns[:2]))


def _parts(rows: Iterable[Given], source: str) -> Iterator[bytes]:
    vectors = unit_vectors(rows)
    if (first := next(vectors, None)) is None:
        raise InputError(f"{source} holds no vectors; give rows of an id and a vector")
    vectors = chain([first], vectors)
    while batch := dict(islice(vectors, _VECTORS_PER_PART)):
        yield packed_arrays({"ids": packed_words([*batch]), "vectors": np.array([*batch.values()], np.float16)})
