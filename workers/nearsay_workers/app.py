"""The Celery app: one task, which runs a step, and the tick in workers and beats."""

import os
import socket
from typing import Any

from celery import Celery, beat, bootsteps, signals

from nearsay.client import open_service
from nearsay.jobs.run import run_step
from nearsay.logs import log_as_json
from nearsay.settings import Settings
from nearsay.store import broker
from nearsay.tick import Tick

# Each forked child opens its own connections.
service = open_service(Settings.from_environment())

app = Celery("nearsay")
app.conf.update(
    broker.configuration(service.broker_url),
    # Postgres knows what is unfinished, so a message is acknowledged at once and never redelivered.
    task_acks_late=False,
    # A busy worker must not hold a message that an idle one could run.
    worker_prefetch_multiplier=1,
    worker_disable_prefetch=True,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
    # In kilobytes. A child that a large step has swollen is replaced once the step is done.
    worker_max_memory_per_child=1_500_000,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_scheduler=f"{__name__}:Beat",
)


def _run_step(step: int) -> None:
    run_step(service, int(step), f"{socket.gethostname()}:{os.getpid()}")


app.task(name=broker.RUN_STEP)(_run_step)


class WorkerTick(bootsteps.StartStopStep):  # type: ignore[misc]
    """Runs in the worker's main process, so it goes on while every child is busy."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None
    _tick: Tick | None = None

    def start(self, consumer: Any) -> None:
        queues = [queue for queue in broker.QUEUES if broker.queue_name(queue) in app.amqp.queues.consume_from]
        self._tick = self._tick or Tick(service, queues)
        self._timer = consumer.timer.call_after(self._tick.take(), self.start, (consumer,))

    def stop(self, consumer: Any) -> None:
        if self._timer and self._tick:
            self._timer.cancel()
            self._timer = None
            self._tick.leave()

    shutdown = stop


class Beat(beat.Scheduler):  # type: ignore[misc]
    """Schedules live in Postgres, so this keeps no entries and no file."""

    _tick = Tick(service)

    def setup_schedule(self) -> None:
        pass

    def tick(self, *_: Any, **__: Any) -> float:
        return self._tick.take()

    def close(self) -> None:
        self._tick.leave()


app.steps["consumer"].add(WorkerTick)
signals.setup_logging.connect(lambda **_: log_as_json(), weak=False)
