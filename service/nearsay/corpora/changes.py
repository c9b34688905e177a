"""Making a corpus's next revision. Importing, removing and following a table all come through here."""

from dataclasses import dataclass

from nearsay import limits
from nearsay.corpora.revisions import find_corpus, forget_removed_texts
from nearsay.jobs.step import Step
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class Skips:
    count: int
    examples: list[str]


@dataclass(frozen=True)
class Revised:
    name: str
    revision: int
    texts: int
    added: int
    changed: int
    unchanged: int
    removed: int
    skipped: int
    warnings: list[str]


class Changes:
    """Stage rows and remove ids, then `apply`. It all happens in the step's transaction."""

    def __init__(self, step: Step, name: str) -> None:
        self._step = step
        self._tx = step.tx
        self._tx.run(SQL.create, name=name)
        self.corpus = find_corpus(self._tx, name, lock=True)
        self._key = {"corpus": self.corpus.id, "revision": self.corpus.revision + 1}
        self._staged = f"staged_{step.job}"
        self._removed = 0
        # If the corpus has an index without passages, texts that are too long for that index are skipped.
        self._whole_index = self._tx.optional(str, SQL.whole_index, corpus=self.corpus.id)
        self._tx.run(self._sql(SQL.create_staging))

    def stage(self, part: bytes) -> None:
        """Stage one part made by `upload.parts`. If several rows have the same id, the last one wins."""
        longest = limits.STORED_CHARACTERS if self._whole_index is None else limits.TEXT_CHARACTERS
        self._tx.run(self._sql(SQL.stage), part=part, index=self._whole_index, longest=longest)

    def remove(self, ids: list[str]) -> None:
        self._removed += self._tx.run(SQL.remove, ids=ids, **self._key)

    def remove_unstaged(self, among: list[str] | None) -> None:
        """Remove the texts that have no staged row, either among the given ids or in the whole corpus."""
        if among is None:
            self._removed += self._tx.run(self._sql(SQL.remove_unstaged), **self._key)
        else:
            self.remove(self._tx.column(str, self._sql(SQL.unstaged), ids=among))

    def apply(self) -> Revised:
        tx = self._tx
        tx.run(self._sql(SQL.prepare))
        skipped = tx.row(Skips, self._sql(SQL.skip))
        changed = tx.run(self._sql(SQL.end_changed), **self._key)
        written = tx.run(self._sql(SQL.insert), **self._key)
        staged = tx.value(int, self._sql("SELECT count(*) FROM {staged}"))
        tx.run(self._sql("DROP TABLE {staged}"))
        if written > 5000:
            tx.run("ANALYZE (SKIP_LOCKED) corpus_text (corpus_id, seq, added, removed)")
        revision, texts = self.corpus.revision, self.corpus.texts + written - changed - self._removed
        if written or self._removed:
            revision += 1
            tx.run(SQL.advance, texts=texts, **self._key)
            tx.run(SQL.refresh_indexes, corpus=self.corpus.id, job=self._step.job)
            forget_removed_texts(tx)
        revised = Revised(
            name=self.corpus.name,
            revision=revision,
            texts=texts,
            added=written - changed,
            changed=changed,
            unchanged=staged - written,
            removed=self._removed,
            skipped=skipped.count,
            warnings=skipped.examples,
        )
        self._step.report(revised)
        return revised

    def _sql(self, statement: str) -> str:
        return statement.replace("{staged}", self._staged)
