"""The Celery app: one task, which runs a step, and the tick in workers and beats."""

import os
import socket
from typing import Any

from celery import Celery, beat, bootsteps, signals
from celery.worker.request import Request

from nearsay.client import open_service
from nearsay.jobs.run import run_step
from nearsay.logs import log_as_json
from nearsay.settings import Settings
from nearsay.store import broker
from nearsay.tick import Tick
from nearsay_workers.trial import START_SECONDS, Trial

# Each child opens its own connections.
service = open_service(Settings.from_environment())
trial = Trial()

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
    # A child that is spawned, as on macOS, and not forked, must import this module to have the task.
    imports=[__name__],
    worker_proc_alive_timeout=START_SECONDS,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_scheduler=f"{__name__}:Beat",
)


def _run_step(step: int) -> None:
    run_step(service, int(step), f"{socket.gethostname()}:{os.getpid()}")


class StepRequest(Request):  # type: ignore[misc]
    """A step records its own errors, so one that reaches the main process casts doubt on the worker."""

    def on_failure(self, *args: Any, **kwargs: Any) -> Any:
        trial.is_due = True
        return super().on_failure(*args, **kwargs)


app.task(name=broker.RUN_STEP, Request=StepRequest)(_run_step)


class WorkerTick(bootsteps.StartStopStep):  # type: ignore[misc]
    """Runs in the worker's main process, so it goes on while every child is busy."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None
    _tick: Tick | None = None
    _was_broken = False

    def start(self, consumer: Any) -> None:
        queues = [queue for queue in broker.QUEUES if broker.queue_name(queue) in app.amqp.queues.consume_from]
        self._tick = self._tick or Tick(service, queues)
        # The pool takes no task until the event loop runs, and it drops those that wait when the broker reconnects.
        trial.begin_again()
        self._timer = consumer.timer.call_after(0, self._take, (self._tick, consumer))

    def _take(self, tick: Tick, consumer: Any) -> None:
        self._timer = consumer.timer.call_after(tick.take(trial.fault), self._take, (tick, consumer))
        trial.advance(consumer.pool)
        # A broken worker would lose each message that it took, so it leaves them to the others.
        if trial.fault:
            consumer.task_consumer.cancel()
        elif self._was_broken:
            consumer.task_consumer.consume()
        self._was_broken = bool(trial.fault)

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
