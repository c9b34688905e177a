"""Starting a Celery worker or beat in this process."""

import os
import socket
import time
import warnings
from collections.abc import Sequence
from itertools import count

from threadpoolctl import threadpool_limits

from nearsay.errors import UnavailableError
from nearsay.service import log
from nearsay.store.broker import queue_name, sender


def await_broker(url: str) -> None:
    """Wait until the broker can be reached, but fail at once if it is set up in a way that can never work."""
    for attempt in count():
        try:
            with sender(url) as broker:
                broker.refuse_cluster()
            return
        except UnavailableError as error:
            if not attempt:
                log.warning("%s. Still trying", error)
            time.sleep(1)


def run_worker(queues: Sequence[str], concurrency: int | None) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Steps run side by side, so each gets one BLAS thread. The variable covers libraries not yet loaded.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # for Apple's Accelerate
    threadpool_limits(int(os.environ["OPENBLAS_NUM_THREADS"]))
    # Celery's warning about root concerns pickled messages, which are not accepted.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    # Without this, Celery does not set up a child that was spawned. It does no harm to one that was forked.
    os.environ["FORKED_BY_MULTIPROCESSING"] = "1"
    from nearsay.jobs.kinds import KINDS, module_of
    from nearsay_workers.app import app

    # Import the jobs before the fork, so that children share the pages and their first steps start at once.
    for kind in KINDS:
        module_of(kind)
    worker = app.Worker(
        hostname=f"nearsay-{os.getpid()}@{socket.gethostname()}",
        queues=[queue_name(queue) for queue in queues],
        concurrency=concurrency or min(cores, 8),
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)


def run_beat() -> None:
    from nearsay_workers.app import app

    app.Beat(quiet=True, redirect_stdouts=False).run()
