"""`client.datasets`, and how jobs find, pin and read a version."""

import builtins
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nearsay.corpora.record import DataFrame
from nearsay.errors import ConflictError, NotFoundError
from nearsay.evaluation import upload
from nearsay.evaluation.judgements import given_queries, read_queries
from nearsay.evaluation.upload import Item
from nearsay.jobs.job import Job
from nearsay.readers.pairs import read_dataset
from nearsay.readers.rows import NO_OPTIONS, FileOptions
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

BUILT_IN = "lee"


@dataclass(frozen=True)
class DatasetInfo:
    """A version of a dataset. `kind` is "pairs" or "queries". `size` counts them, and `subsets` does so by subset."""

    name: str
    version: int
    current: bool
    kind: str
    size: int
    unscored: int
    subsets: dict[str, int]
    digest: str
    created_at: datetime


@dataclass(frozen=True)
class Dataset:
    id: int
    reference: str
    kind: str
    digest: str
    size: int

    def items(self, tx: Transaction) -> list[Item]:
        return tx.rows(Item, SQL.items, id=self.id)


@dataclass(frozen=True)
class _Version:
    id: int
    is_current: bool
    chosen: bool


def find_dataset(tx: Transaction, reference: str) -> Dataset:
    if dataset := tx.first(Dataset, SQL.find, reference=reference):
        return dataset
    choices = tx.optional(str, SQL.choices, reference=reference)
    raise NotFoundError(f"there is no dataset named {reference!r}; choose from {choices}, or use `nearsay dataset add`")


def pin_dataset(tx: Transaction, job: int, reference: str) -> Dataset:
    """Keep a version from being dropped until the job ends."""
    tx.run(SQL.lock, reference=reference)
    dataset = find_dataset(tx, reference)
    tx.run(SQL.pin, job=job, id=dataset.id)
    return dataset


class Datasets:
    """Versioned datasets. Adding content that a name has had before makes that version current again."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def add(self, name: str, pairs: Iterable[Sequence[object] | Mapping[str, object]] | DataFrame) -> Job:
        """Each pair is (text_a, text_b, score) and perhaps a subset, a mapping with those keys, or a frame's row."""
        return self._add(name, upload.pair_items(pairs))

    def add_queries(self, name: str, queries: Mapping[str, str | Sequence[str]] | DataFrame) -> Job:
        """Add queries, each with the ids or the labels of the texts that a search for it should find."""
        return self._add(name, upload.query_items(given_queries(queries)))

    def add_files(
        self,
        name: str,
        *paths: str | Path,
        queries: bool = False,
        columns: Sequence[str] = (),
        options: FileOptions = NO_OPTIONS,
    ) -> Job:
        """Add files or folders of scored pairs or, with `queries`, files of queries and relevant ids."""
        # The order in which files are named is no part of their content.
        ordered = sorted(paths, key=lambda path: Path(path).name)
        if queries:
            return self._add(name, upload.query_items(read_queries(ordered, columns, options)))
        return self._add(name, upload.pair_items(read_dataset(ordered, columns=columns, options=options)))

    def list(self) -> builtins.list[DatasetInfo]:
        """Every version of every dataset."""
        with self._service.db.snapshot() as tx:
            return tx.rows(DatasetInfo, SQL.describe, id=None)

    def show(self, name: str) -> DatasetInfo:
        with self._service.db.snapshot() as tx:
            return tx.row(DatasetInfo, SQL.describe, id=find_dataset(tx, name).id)

    def drop(self, name: str) -> None:
        """Delete one version, or all versions if `name` has no @. Runs keep their figures and scores."""
        if name in (BUILT_IN, f"{BUILT_IN}@1"):
            raise ConflictError(f"the dataset {BUILT_IN!r} is built in and cannot be dropped")
        with self._service.db.transaction() as tx:
            tx.run(SQL.lock, reference=name)
            find_dataset(tx, name)
            versions = tx.rows(_Version, SQL.versions, reference=name)
            ids = [version.id for version in versions if version.chosen]
            if len(ids) < len(versions) and any(version.chosen and version.is_current for version in versions):
                raise ConflictError(f"{name} is current; add another version's content, or drop the dataset whole")
            if users := tx.column(str, SQL.users, ids=ids):
                raise ConflictError(f"dataset {name!r} is used by {', '.join(users)}; remove or cancel that first")
            tx.run(SQL.drop, ids=ids)

    def _add(self, name: str, items: Iterable[Item]) -> Job:
        from nearsay.jobs.submit import submit

        return submit(self._service, "dataset.add", {"name": name}, upload=upload.parts(items))
