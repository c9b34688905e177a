"""The Celery broker. It carries only the ids of steps, so losing it loses nothing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from celery import Celery
from kombu.exceptions import ChannelError, KombuError
from redis import RedisError, ResponseError

from nearsay.errors import InputError, UnavailableError
from nearsay.forks import run_after_fork
from nearsay.store.broker_url import for_kombu

RUN_STEP = "nearsay.run_step"
QUEUES = ("short", "long")

_CLUSTER = "the broker is in cluster mode, which Celery cannot use; give NEARSAY_BROKER_URL a Redis with that mode off"


def configuration(url: str) -> dict[str, Any]:
    url, options = for_kombu(url)
    return {
        # CELERY_BROKER_URL may be set for another program. It overrides `broker_url`, but not the other two.
        **dict.fromkeys(("broker_url", "broker_read_url", "broker_write_url"), url),
        "broker_transport_options": {"socket_connect_timeout": 2, "socket_timeout": 5, **options},
        "accept_content": ["json"],
        "task_ignore_result": True,
        "task_default_queue": queue_name("short"),
    }


def queue_name(queue: str) -> str:
    return f"nearsay.{queue}"


class Sender:
    def __init__(self, app: Celery, connection: Any) -> None:
        self._app = app
        self._connection = connection

    def send(self, step: int, queue: str) -> None:
        self._app.send_task(RUN_STEP, (step,), queue=queue_name(queue), connection=self._connection, retry=False)

    def refuse_cluster(self) -> None:
        # A managed Redis may not allow INFO.
        with suppress(ResponseError):
            if self._connection.default_channel.client.info("cluster").get("cluster_enabled"):
                raise InputError(_CLUSTER)

    def length(self, queue: str) -> int:
        try:
            return int(self._connection.default_channel.queue_declare(queue_name(queue), passive=True).message_count)
        except ChannelError:
            # Redis deletes an empty list, so an empty queue looks like a missing one.
            return 0


@contextmanager
def sender(url: str) -> Iterator[Sender]:
    app = _app(url)
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            yield Sender(app, connection)
    except (KombuError, RedisError, OSError) as error:
        if "cluster mode" in str(error) or "CLUSTERDOWN" in str(error) or "Hash slot" in str(error):
            raise InputError(_CLUSTER) from None
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise InputError(
                f"the broker's certificate is not trusted ({error}); in NEARSAY_BROKER_URL, name its authority with "
                "?ssl_ca_certs=FILE, or do without the check by ?ssl_cert_reqs=none"
            ) from None
        raise UnavailableError(f"cannot reach the broker ({error}); check NEARSAY_BROKER_URL") from None


@cache
def _app(url: str) -> Celery:
    app = Celery("nearsay", set_as_current=False)
    app.conf.update(configuration(url))
    try:
        app.connection_for_write()
    except TypeError:
        raise InputError("NEARSAY_BROKER_URL has an option that kombu does not know; remove it") from None
    return app


# A Celery app holds locks and pooled connections, so a forked child must make its own.
run_after_fork(_app.cache_clear)
