"""Running the parts of a batch in threads, which share one transaction."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from psycopg.errors import InFailedSqlTransaction
from threadpoolctl import threadpool_limits

S = TypeVar("S")
T = TypeVar("T")

# A limit. Threads share the transaction's connection and the GIL, so more than these gain little.
_MOST_THREADS = 4


class _OneBlasThread:
    """Limits BLAS to one thread while any batch runs. Its threads spin between products, and cost a third more."""

    def __init__(self) -> None:
        self._batches, self._lock, self._limit = 0, threading.Lock(), ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._batches:
                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._batches += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._batches -= 1
            if not self._batches:
                self._limit.close()


_ONE_BLAS_THREAD = _OneBlasThread()


def side_by_side(work: Callable[[S], T], parts: Sequence[S]) -> Iterator[T]:
    """Yield what `work` makes of each part, in order."""
    if len(parts) <= 1:
        yield from map(work, parts)
        return
    # One thread more than there are cores keeps them busy while a thread waits for Postgres.
    threads_wanted = min((os.cpu_count() or 1) + 1, _MOST_THREADS)
    with _ONE_BLAS_THREAD, ThreadPoolExecutor(threads_wanted) as threads:
        futures = [threads.submit(work, part) for part in parts]
        try:
            for future in futures:
                yield future.result()
        except InFailedSqlTransaction as error:
            # A statement of another thread failed first, as by a timeout, and has the error worth raising.
            errors = (future.exception() for future in futures)
            raise next((e for e in errors if e and not isinstance(e, InFailedSqlTransaction)), error) from None
        finally:
            threads.shutdown(cancel_futures=True)
