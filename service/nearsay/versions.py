"""Immutable versions and the pointer to the current one, for spaces and indexes alike."""

from dataclasses import dataclass

from nearsay.errors import ConflictError, InputError
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# Publishing a version prunes all but this many of the newest.
KEPT_VERSIONS = 3


@dataclass(frozen=True)
class Version:
    """One version of a space or an index. `users` are the jobs and indexes that keep it from being deleted."""

    id: int
    version: int
    is_current: bool
    was_current: bool
    users: list[str]


@dataclass(frozen=True)
class Versions:
    """A reference is `news@3`, or `news` for the current version. Methods return versions' ids."""

    noun: str
    # A query for what else, besides jobs, depends on the version `v`.
    dependants: str

    def find(self, tx: Transaction, reference: str) -> int:
        return tx.value(int, "SELECT _version_id(%(noun)s, %(reference)s)", noun=self.noun, reference=reference)

    def pin(self, tx: Transaction, job: int, reference: str) -> int:
        """Keep a version from being pruned or dropped until the job ends."""
        self._lock(tx, reference)
        version = self.find(tx, reference)
        tx.run(self._sql(SQL.pin), job=job, id=version)
        return version

    def publish(self, tx: Transaction, version: int, *, current: bool, finished: bool = True) -> str:
        """Number a draft and return its reference. Unless `finished`, it is deleted if its job does not succeed."""
        name = tx.value(str, self._sql("SELECT name FROM {noun}_version WHERE id = %(id)s"), id=version)
        self._lock(tx, name)
        reference = tx.value(str, self._sql(SQL.publish), id=version, finished=finished)
        if current:
            self._switch(tx, name, version)
        self._prune(tx, name, KEPT_VERSIONS)
        return reference

    def is_current(self, tx: Transaction, reference: str) -> bool:
        """Return whether the version is current, and lock the name so that the answer holds until the commit."""
        self._lock(tx, reference)
        return tx.value(bool, self._sql(SQL.is_current), reference=reference)

    def promote(self, tx: Transaction, reference: str) -> int:
        """Make a version current. A name without @ means its newest version here."""
        name, history = self._history(tx, reference)
        version = self.find(tx, reference) if "@" in reference else history[0].id
        self._switch(tx, name, version)
        return version

    def rollback(self, tx: Transaction, reference: str) -> int:
        """Return to the newest earlier version that has been current, so never to one that was held back."""
        if "@" in reference:
            return self.promote(tx, reference)
        name, history = self._history(tx, reference)
        current = next(old.version for old in history if old.is_current)
        for old in history:
            if old.version < current and old.was_current:
                self._switch(tx, name, old.id)
                return old.id
        raise ConflictError(f"{self.noun} {name!r} keeps no earlier version to return to; build one instead")

    def prune(self, tx: Transaction, reference: str, keep: int) -> list[str]:
        """Delete all but the newest `keep` versions, the current one and those in use."""
        if keep < 1:
            raise InputError(f"keep is {keep}; give 1 or more, or drop the {self.noun}")
        return self._prune(tx, self._history(tx, reference)[0], keep)

    def drop(self, tx: Transaction, reference: str) -> None:
        """Delete a version, or all the versions of a name without @."""
        name, history = self._history(tx, reference)
        if "@" in reference:
            chosen = self.find(tx, reference)
            if any(old.id == chosen and old.is_current for old in history) and len(history) > 1:
                raise ConflictError(f"{reference} is current; promote another version, or drop {name!r} whole")
            history = [old for old in history if old.id == chosen]
        if users := sorted({user for old in history for user in old.users}):
            raise ConflictError(f"{self.noun} {reference!r} is used by {', '.join(users)}; drop or cancel that first")
        tx.run(self._sql(SQL.delete), ids=[old.id for old in history])

    def _prune(self, tx: Transaction, name: str, keep: int) -> list[str]:
        history = tx.rows(Version, self._sql(SQL.history), name=name)
        spare = [old for old in history[keep:] if not old.is_current and not old.users]
        tx.run(self._sql(SQL.delete), ids=[old.id for old in spare])
        return [f"{name}@{old.version}" for old in spare]

    def _history(self, tx: Transaction, reference: str) -> tuple[str, list[Version]]:
        name = self._lock(tx, reference)
        self.find(tx, reference)
        return name, tx.rows(Version, self._sql(SQL.history), name=name)

    def _switch(self, tx: Transaction, name: str, version: int) -> None:
        # Two statements, because a unique index checks each row as it changes.
        tx.run(self._sql(SQL.unset_current), name=name)
        tx.run(self._sql(SQL.set_current), id=version)

    def _lock(self, tx: Transaction, reference: str) -> str:
        name = reference.partition("@")[0]
        tx.run("SELECT pg_advisory_xact_lock(hashtextextended(%(key)s, 0))", key=f"nearsay {self.noun} {name}")
        return name

    def _sql(self, statement: str) -> str:
        return statement.format(noun=self.noun, dependants=self.dependants)


SPACES = Versions("space", SQL.indexes_on_space)
INDEXES = Versions("index", SQL.nothing)
