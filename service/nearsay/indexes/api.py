"""`client.indexes`."""

import builtins
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from nearsay.corpora.revisions import forget_removed_texts
from nearsay.indexes.retired import drop_retired_indexes
from nearsay.jobs.job import Job
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES, KEPT_VERSIONS

SQL = Statements(__file__)


@dataclass(frozen=True)
class IndexInfo:
    """One version of an index.

    `state` is "ready". Only a first build begun by an earlier release is "scanning", until its HNSW graph is built.
    `behind` counts the corpus's revisions that it has yet to apply, and `drift` is the share of its texts changed
    since its build. `coverage` is the share of its words that the space knows, and `composed` the share known only by
    their pieces. `passages` counts the passages and titles, if the texts are cut, and `title` is the titles' key.
    """

    name: str
    version: int
    current: bool
    state: str
    corpus: str
    space: str
    texts: int
    words: int
    coverage: float
    revision: int
    behind: int
    drift: float
    bytes: int
    created_at: datetime
    composed: float | None = None
    passages: int | None = None
    title: str | None = None


class Indexes:
    def __init__(self, service: Service) -> None:
        self._service = service

    def build(
        self,
        name: str,
        *,
        corpus: str | None = None,
        space: str | None = None,
        promote: bool = True,
        fit: bool = False,
        passages: bool | None = None,
        title: str | None = None,
        messages: bool | None = None,
        **fitting: object,
    ) -> Job:
        """Build a new version; with `promote`, it becomes current once complete.

        `space` defaults to "default". Without `corpus`, an existing index is rebuilt from its own sources, but
        one in the built-in space moves to that space's current version.

        With `passages`, long texts are found by their best passage. `title` is the metadata key of their titles.

        With `fit`, a space is first fitted to the corpus, with options such as `label`. docs/fitting.md lists them.

        `classify` and `topics` read e-mails without their signatures and quotes. If `messages` is True, searches do
        too. If it is False, nothing does.
        """
        from nearsay.jobs.submit import submit
        from nearsay.spaces.teachers import prepared

        fitting, upload = prepared(fitting)
        arguments = {"name": name, "corpus": corpus, "space": space, "promote": promote, "fit": fit or None, **fitting}
        arguments |= {"passages": passages, "title": title, "messages": messages}
        return submit(self._service, "index.build", arguments, upload=upload)

    def refresh(self, name: str) -> Job:
        """Apply the corpus's changes now. Each change to a corpus starts this by itself."""
        from nearsay.jobs.submit import submit

        return submit(self._service, "index.refresh", {"name": name})

    def list(self) -> builtins.list[IndexInfo]:
        """Every version of every index."""
        with self._service.db.snapshot() as tx:
            return tx.rows(IndexInfo, SQL.describe, index=None)

    def show(self, name: str) -> IndexInfo:
        with self._service.db.snapshot() as tx:
            return tx.rows(IndexInfo, SQL.describe, index=INDEXES.find(tx, name))[0]

    def promote(self, name: str) -> IndexInfo:
        """Make `name@3` current, or for a bare name the newest version. If it is behind, a refresh starts."""
        return self._switch(INDEXES.promote, name)

    def rollback(self, name: str) -> IndexInfo:
        return self._switch(INDEXES.rollback, name)

    def prune(self, name: str, keep: int = KEPT_VERSIONS) -> builtins.list[str]:
        """Delete old versions, and return their names."""
        with self._service.db.transaction() as tx:
            pruned = INDEXES.prune(tx, name, keep)
        drop_retired_indexes(self._service.db)
        return pruned

    def drop(self, name: str) -> None:
        with self._service.db.transaction() as tx:
            INDEXES.drop(tx, name)
            forget_removed_texts(tx)
        drop_retired_indexes(self._service.db)

    def _switch(self, choose: Callable[[Transaction, str], int], name: str) -> IndexInfo:
        with self._service.db.transaction() as tx:
            info = tx.rows(IndexInfo, SQL.describe, index=choose(tx, name))[0]
        if info.behind:
            self.refresh(info.name)
        return info
