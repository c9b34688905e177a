"""What a step's function is given to work with."""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from nearsay.errors import UnavailableError
from nearsay.jobs.lease import Lease
from nearsay.store.database import Database
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

SQL = Statements(__file__)

# A memory budget. Saved arrays are cut into pieces, since Postgres needs several times a value's size to pass it.
_PIECE_BYTES = 32 * 2**20


class Postponed(UnavailableError):
    """Raise this to run the step again later, without counting a failure. Outside a job it is an ordinary error."""

    def __init__(self, seconds: float, reason: str) -> None:
        super().__init__(reason)
        self.seconds = seconds


@dataclass(frozen=True)
class Call:
    """A step to run later, as it is stored."""

    name: str
    arguments: dict[str, JsonValue]


@dataclass(frozen=True)
class Warnings:
    warnings: list[str]


class Step:
    """All that a step writes through `tx` commits at once when it returns, and only if its lease still holds."""

    def __init__(self, db: Database, lease: Lease, job: int, stage: int, stack: ExitStack) -> None:
        self.db = db
        self.job = job
        self.result: dict[str, JsonValue] = {}
        self._lease = lease
        self._stage = stage
        self._stack = stack

    @cached_property
    def tx(self) -> Transaction:
        """The step's transaction. It opens on first use, so that a long computation need not hold one."""
        return self._stack.enter_context(self._tagged(self.db.transaction()))

    def separate_transaction(self) -> AbstractContextManager[Transaction]:
        """Open a transaction for reading before `tx` is opened, or for filling a cache that survives a failure."""
        return self._tagged(self.db.transaction())

    def progress(self, fraction: float) -> None:
        """Report progress. This raises `LeaseLost` if the job was cancelled, which stops the step."""
        self._lease.report(fraction)

    def share(self, done: int, total: int) -> Callable[[float], None]:
        """Return the function that reports the progress of one of `total` equal pieces of work, after `done` others."""
        return lambda fraction: self.progress((done + fraction) / total)

    def report(self, result: "DataclassInstance") -> None:
        """Add the dataclass's fields to the job's result."""
        self.result.update(to_jsonable_python(result))

    def then(self, *calls: Call, long: bool = False, same_stage: bool = False, after_job: int | None = None) -> None:
        """Add a stage of steps that run side by side, after this step and after any stage that it has added so far.

        With `same_stage`, they join the stage added last. With `after_job`, they wait until that job ends in any way.
        Only a step that is alone in its job's last stage may add more.
        """
        self._stage += not same_stage
        self.tx.run(
            SQL.add_steps,
            job=self.job,
            stage=self._stage,
            calls=json.dumps([*map(vars, calls)]),
            queue="long" if long else "short",
            awaited=after_job,
        )

    def put_upload(self, part: int, data: bytes) -> None:
        self.tx.run(SQL.put_upload, job=self.job, part=part, data=data)

    def upload_parts(self) -> int:
        return self.tx.value(int, SQL.upload_parts, job=self.job)

    def uploads(self) -> Iterator[bytes]:
        parts = self.upload_parts()
        for part in range(parts):
            self.progress(part / parts)
            yield self.tx.value(bytes, SQL.upload, job=self.job, part=part)

    def save(self, name: str, **arrays: NDArray[Any]) -> None:
        """Keep arrays for later steps of this job, which may run on other machines."""
        data = memoryview(packed_arrays(arrays))
        for part, start in enumerate(range(0, len(data), _PIECE_BYTES)):
            self.tx.run(SQL.save, job=self.job, name=name, part=part, data=data[start : start + _PIECE_BYTES])

    def load(self, name: str) -> Mapping[str, NDArray[Any]]:
        pieces = []
        with self.separate_transaction() as tx:
            for part in count():
                if (piece := tx.optional(bytes, SQL.load, job=self.job, name=name, part=part)) is None:
                    break
                pieces.append(piece)
        # Scratch data vanishes only when the job has been stopped.
        self._lease.require(bool(pieces))
        return unpacked_arrays(b"".join(pieces))

    @contextmanager
    def _tagged(self, transaction: AbstractContextManager[Transaction]) -> Iterator[Transaction]:
        with transaction as tx:
            tx.run(SQL.tag, holder=self._lease.holder)
            yield tx


def packed_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpacked_arrays(data: bytes) -> Mapping[str, NDArray[Any]]:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)


def packed_words(words: list[str]) -> NDArray[np.uint8]:
    """Pack words into bytes, each ended by NUL, which Postgres text cannot contain."""
    return np.frombuffer("\0".join([*words, ""]).encode(), np.uint8)


def unpacked_words(packed: NDArray[Any]) -> list[str]:
    return packed.tobytes().decode().split("\0")[:-1]
