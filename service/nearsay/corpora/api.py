"""`client.corpora`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nearsay.corpora import follow
from nearsay.corpora.record import DataFrame, Record
from nearsay.corpora.revisions import find_corpus
from nearsay.corpora.upload import parts, rows_of
from nearsay.errors import ConflictError, InputError
from nearsay.jobs.dispatch import wake
from nearsay.jobs.job import Job
from nearsay.readers.rows import NO_OPTIONS, FileOptions, Row, Skipped
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class CorpusInfo:
    name: str
    texts: int
    revision: int
    indexes: list[str]
    follows: str | None
    changed_at: datetime


class Corpora:
    def __init__(self, service: Service) -> None:
        self._service = service

    def add(
        self,
        name: str,
        texts: Iterable[str | Record | Mapping[str, object]] | DataFrame,
        *,
        text_column: str | Sequence[str] = (),
        id_column: str | None = None,
    ) -> Job:
        """Add or change texts by id, making the corpus if need be. Its indexes follow.

        A mapping has `text`, perhaps `id`, and either `metadata` or any other keys, which become metadata.
        A DataFrame's columns are chosen as a file's are.
        """
        if isinstance(texts, str | bytes | Mapping):
            raise InputError("texts must be an iterable of texts or records; put a single one in a list")
        return self._add(name, rows_of(texts, _listed(text_column), id_column))

    def add_files(
        self,
        name: str,
        *paths: str | Path,
        text_column: str | Sequence[str] = (),
        id_column: str | None = None,
        options: FileOptions = NO_OPTIONS,
    ) -> Job:
        """Stream files, folders or zip archives, or standard input as "-", into a corpus."""
        from nearsay.readers.texts import read_texts

        rows = read_texts(paths, text_columns=_listed(text_column), id_column=id_column, options=options)
        return self._add(name, rows)

    def add_query(
        self, name: str, url: str, query: str, *, text_column: str | Sequence[str] = (), id_column: str | None = None
    ) -> Job:
        """Stream the rows of a query on another database, given by its SQLAlchemy URL, into a corpus."""
        from nearsay.corpora.other_database import read_query

        return self._add(name, read_query(url, query, _listed(text_column), id_column))

    def follow(
        self,
        name: str,
        table: str,
        *,
        text_column: str | Sequence[str] = (),
        id_column: str | None = None,
        metadata_column: str | Sequence[str] = (),
        replace: bool = False,
    ) -> Job:
        """Keep a corpus and its indexes in step with a table of this database. The job reads it the first time.

        The id defaults to the primary key. `replace` allows a corpus that already has texts, which are then removed.
        """
        from nearsay.jobs.submit import submit_within

        with self._service.db.transaction() as tx:
            follow.follow(tx, name, table, id_column, _listed(text_column), _listed(metadata_column), replace)
            job = submit_within(tx, "corpus.sync", {"name": name})
        wake(self._service)
        return Job(self._service, job)

    def unfollow(self, name: str) -> None:
        """Remove the triggers from the table. The corpus keeps its texts."""
        with self._service.db.transaction() as tx:
            if not follow.unfollow(tx, find_corpus(tx, name, lock=True).id):
                raise ConflictError(f"corpus {name!r} follows no table")

    def remove(self, name: str, ids: Iterable[str]) -> Job:
        from nearsay.jobs.submit import submit

        return submit(self._service, "corpus.remove", {"name": name, "ids": _listed(ids)})

    def export(self, name: str, path: str | Path) -> int:
        """Write its texts in the format that the extension names, or else as JSON Lines. Returns their number."""
        from nearsay.corpora.exporting import export
        from nearsay.writers.output import Output

        output = Output(path, json=True)
        with self._service.db.snapshot() as tx:
            return export(tx, find_corpus(tx, name).id, output)

    def show(self, name: str) -> CorpusInfo:
        with self._service.db.snapshot() as tx:
            return tx.rows(CorpusInfo, SQL.describe, corpus=find_corpus(tx, name).id)[0]

    def drop(self, name: str) -> None:
        with self._service.db.transaction() as tx:
            corpus = find_corpus(tx, name, lock=True)
            if users := tx.column(str, SQL.users, corpus=corpus.id, name=name):
                raise ConflictError(f"corpus {name!r} is used by {', '.join(users)}; drop or cancel that first")
            follow.unfollow(tx, corpus.id)
            tx.run(SQL.drop, corpus=corpus.id)

    def _add(self, name: str, rows: Iterable[Row | Skipped]) -> Job:
        from nearsay.jobs.submit import submit

        return submit(self._service, "corpus.add", {"name": name}, upload=parts(rows))

    def list(self) -> list[CorpusInfo]:
        with self._service.db.snapshot() as tx:
            return tx.rows(CorpusInfo, SQL.describe, corpus=None)


def _listed(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
