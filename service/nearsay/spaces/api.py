"""`client.spaces`."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pgvector import Vector

from nearsay.errors import ConflictError, InputError, NotFoundError
from nearsay.jobs.job import Job
from nearsay.limits import checked_count
from nearsay.readers.rows import NO_OPTIONS, FileOptions
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import KEPT_VERSIONS, SPACES

SQL = Statements(__file__)


@dataclass(frozen=True)
class SpaceInfo:
    """One version of a space. An imported or built-in space has no `corpus`, and so no corpus statistics."""

    name: str
    version: int
    current: bool
    method: str
    words: int
    dimensions: int
    weights: str
    unknown: str
    stop_words: int
    parameters: dict[str, Any]
    seed: int | None
    corpus: str | None
    corpus_revision: int | None
    created_at: datetime
    analysis: int = 1
    pairs: int = 0


@dataclass(frozen=True)
class Neighbour:
    word: str
    similarity: float


class Spaces:
    def __init__(self, service: Service) -> None:
        self._service = service

    def build(
        self, name: str, *, corpus: str | None = None, method: str | None = None, promote: bool = True, **options: Any
    ) -> Job:
        """Learn a new version from a corpus, by default with "ri". docs/spaces.md lists each method's options.

        With neither a corpus nor a base `space`, the space is built again as it was, except for what is given.
        """
        from nearsay.jobs.submit import submit
        from nearsay.spaces.teachers import prepared

        options, upload = prepared(options)
        arguments = {"name": name, "corpus": corpus, "method": method, "promote": promote, **options}
        return submit(self._service, "space.build", arguments, upload=upload)

    def import_file(
        self,
        name: str,
        path: str | Path,
        *,
        limit: int | None = None,
        normalise: bool = False,
        pairs: bool = False,
        weights: str | None = None,
        unknown: str = "hash",
        stop_words: str | Sequence[str] | None = None,
        options: FileOptions = NO_OPTIONS,
    ) -> Job:
        """Stream a word2vec, GloVe or fastText `.vec` file into a new version, or read a static model into one.

        `path` may be a Model2Vec or static sentence-transformers model's folder or hub name. Such a model has its own
        weights ("length") and keeps stop words, where a file gets "idf" and drops the "english" ones.
        With `pairs`, a key of two words is a word pair, as in the export of a fitted space.
        """
        from nearsay.jobs.submit import submit
        from nearsay.readers.vectors import read_vectors
        from nearsay.spaces.drafts import MULTILINGUAL
        from nearsay.spaces.importing import parts
        from nearsay.spaces.models import multilingual, static

        arguments = {
            "name": name,
            "source": Path(path).name.encode(errors="replace").decode(),
            "normalise": normalise,
            "pairs": pairs or None,
            "weights": weights or "idf",
            "unknown": unknown,
            "stop_words": "english" if stop_words is None else stop_words,
        }
        if not static.is_model(path):
            upload = parts(read_vectors(path, limit=limit, options=options))
        elif limit or normalise or pairs or unknown != "hash" or options != NO_OPTIONS:
            raise InputError(f"{path} is a model, which is imported as it is; only --weights and --stop-words apply")
        elif name == MULTILINGUAL and multilingual.is_its_model(path):
            return submit(self._service, "space.build", {"name": name}, upload=multilingual.naming(path))
        else:
            model = static.StaticModel(path)
            upload = model.parts()
            arguments |= {
                "source": arguments["source"] if Path(path).exists() else path,
                "weights": weights or "length",
                "stop_words": "none" if stop_words is None else stop_words,
                "splitting": model.vocabulary.splitting,
            }
        return submit(self._service, "space.import", arguments, upload=upload)

    def export(self, name: str, path: str | Path, *, format: str | None = None) -> SpaceInfo:
        """Write the words and vectors as "word2vec" text or, by default for a `.bin` file, "word2vec-binary"."""
        from nearsay.spaces.exporting import export
        from nearsay.spaces.space import find_space

        with self._service.db.snapshot() as tx:
            space = find_space(self._service.db, tx, name)
            export(tx, space, Path(path), format)
            return _describe(tx, space.id)

    def list(self) -> builtins.list[SpaceInfo]:
        """Return every version of every space."""
        with self._service.db.snapshot() as tx:
            return tx.rows(SpaceInfo, SQL.describe, space=None)

    def show(self, name: str) -> SpaceInfo:
        with self._service.db.snapshot() as tx:
            return _describe(tx, SPACES.find(tx, name))

    def neighbours(self, name: str, word: str, k: int = 10) -> builtins.list[Neighbour]:
        """Return the `k` words nearest to `word`, which the space must store or be able to compose."""
        from nearsay.spaces.space import find_space

        checked_count("k", k)
        db = self._service.db
        with db.snapshot() as tx:
            space = find_space(db, tx, name)
            reading = space.for_single_words
            tokens, terms = reading.analyser(tx).tokens(word), reading.analyse(tx, [word]).words
            if len(tokens) == len(terms) == 1 and (found := space.vectors(tx, terms)).known[0]:
                vector: Vector | None = Vector(found.unit[0])
                itself = terms[0]
            else:
                # Analysis never yields a stop word or a key such as `new york` or `dog.n.01`, so look it up as given.
                vector, itself = tx.optional(Vector, SQL.vector_of_key, space=space.id, word=word), word
            if vector is not None:
                return tx.rows(Neighbour, SQL.neighbours, space=space.id, vector=vector, itself=itself, k=k)
        if len(tokens) > 1:
            raise InputError(f"{word!r} is {len(tokens)} words; give one")
        raise NotFoundError(f"space {space.reference} has no vector for {word!r}; try a commoner word")

    def promote(self, name: str) -> SpaceInfo:
        """Make `name@3` current, or for a bare name the newest version."""
        with self._service.db.transaction() as tx:
            return _describe(tx, SPACES.promote(tx, name))

    def rollback(self, name: str) -> SpaceInfo:
        with self._service.db.transaction() as tx:
            return _describe(tx, SPACES.rollback(tx, name))

    def prune(self, name: str, keep: int = KEPT_VERSIONS) -> builtins.list[str]:
        """Delete old versions that nothing uses, and return their names."""
        with self._service.db.transaction() as tx:
            return SPACES.prune(tx, name, keep)

    def drop(self, name: str) -> None:
        if name.partition("@")[0] == "default":
            raise ConflictError("the space 'default' is built in and cannot be dropped")
        with self._service.db.transaction() as tx:
            SPACES.drop(tx, name)


def _describe(tx: Transaction, space: int) -> SpaceInfo:
    return tx.rows(SpaceInfo, SQL.describe, space=space)[0]
