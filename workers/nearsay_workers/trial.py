"""Whether a worker's processes can run a step. The main process sends heartbeats, and may live on when they cannot."""

import logging
import time
from typing import Any

from celery.app.trace import fast_trace_task
from celery.worker import state

from nearsay.logs import scrubbed
from nearsay.store.broker import RUN_STEP

log = logging.getLogger("nearsay.worker")

# A limit. A spawned process imports everything afresh, which is slow on a busy machine.
START_SECONDS = 60
_NO_STEP = 0


class Trial:
    """Sends a step that does not exist down the path that real ones take: at the start, and after any task fails."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self.is_due = True
        self._sent_at: float | None = None

    def begin_again(self) -> None:
        self.is_due, self._sent_at = True, None

    def advance(self, pool: Any) -> None:
        """Start a trial if one is due. Its outcome arrives later, in `fault`."""
        if self._sent_at is not None:
            if state.active_requests:
                self._sent_at = time.monotonic()
            elif time.monotonic() - self._sent_at > START_SECONDS:
                self._conclude("its processes do not start or do not answer")
        elif self.is_due or self.fault:
            self.is_due, self._sent_at = False, time.monotonic()
            request = {"id": "trial", "task": RUN_STEP}
            pool.apply_async(
                fast_trace_task,
                args=(RUN_STEP, "trial", request, ((_NO_STEP,), {}, None), None, None),
                callback=lambda outcome: self._failed(outcome[1]) if outcome[0] else self._conclude(None),
                error_callback=self._failed,
            )

    def _failed(self, info: Any) -> None:
        error = getattr(info.exception, "exc", info.exception)
        self._conclude(scrubbed(" ".join(f"{type(error).__name__}: {error}".split()))[:500])

    def _conclude(self, fault: str | None) -> None:
        if fault and fault != self.fault:
            log.error("this worker can run nothing: %s", fault)
        self.fault, self._sent_at = fault, None
