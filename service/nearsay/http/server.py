"""`nearsay serve`."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from anyio import to_thread
from fastapi import FastAPI
from prometheus_client import CollectorRegistry
from threadpoolctl import threadpool_limits

from nearsay.errors import UnavailableError
from nearsay.http import bounds
from nearsay.http.departures import Departures
from nearsay.http.gate import Gate
from nearsay.http.metrics import Meter, metrics_route
from nearsay.http.pages import page_routes
from nearsay.http.refusals import HANDLERS
from nearsay.http.routes import api_routes, health_route
from nearsay.http.tokens import Tokens
from nearsay.logs import log_as_json
from nearsay.service import Service

log = logging.getLogger("nearsay.http")

_SAFE_TOKEN_CHARACTERS = 16


def run_server(service: Service, host: str, port: int) -> None:
    """Print the address on standard output, and serve until stopped. The log goes to standard error."""
    tokens = Tokens.from_environment(may_invent=service.embedded is not None)
    with _listener(host, port) as listener:
        service.connect()
        service.start_workers()
        service.stays_down = True
        log_as_json(tokens.secrets)
        if min(map(len, tokens.grants)) < _SAFE_TOKEN_CHARACTERS:
            log.warning(
                "a token has under %s characters, so it may be guessed; choose a longer one", _SAFE_TOKEN_CHARACTERS
            )
        config = uvicorn.Config(
            application(service, tokens),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            http="h11",
            h11_max_incomplete_event_size=bounds.HEAD_BYTES,
            # Longer than a proxy's usual 60 s, so that it never sends on a connection that is closing.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=8,
        )
        # Requests run side by side, so each gets one BLAS thread.
        threadpool_limits(1)
        log.info("listening on %s port %s", *listener.getsockname()[:2])
        print(_link(listener, tokens), flush=True)
        uvicorn.Server(config).run([listener])


def application(service: Service, tokens: Tokens) -> FastAPI:
    app = FastAPI(
        title="nearsay",
        summary="Find similar short texts inside Postgres.",
        version=version("nearsay"),
        # FastAPI's own documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=HANDLERS,
        lifespan=_bounded_threads,
    )
    app.add_middleware(Departures)
    registry = CollectorRegistry()
    app.add_middleware(Gate, tokens=tokens)
    app.add_middleware(Meter, registry=registry)
    app.include_router(metrics_route(service, registry), include_in_schema=False)
    app.include_router(health_route(service))
    app.include_router(api_routes(service))
    app.include_router(page_routes(service, tokens), include_in_schema=False)
    return app


@asynccontextmanager
async def _bounded_threads(_: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = bounds.THREADS
    yield


def _listener(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UnavailableError(f"cannot listen on {host} port {port} ({cause}); change --host or --port") from None
    # asyncio sets this only on sockets of its own making. Without it each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _link(listener: socket.socket, tokens: Tokens) -> str:
    """Return the address to print. It holds only an invented token, since a container logs its standard output."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    link = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    return f"{link}?token={tokens.made}" if tokens.made else link
