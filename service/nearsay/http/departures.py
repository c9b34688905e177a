"""Cancelling a request's queries when its client leaves."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearsay.store.cancellation import CALLER, Cancellation

_PAUSE_SECONDS = 0.05


class Departures:
    """Middleware that reads requests on the application's behalf, since only reading shows that a client has left."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        caller, messages = Cancellation(), asyncio.Queue[Message | Exception](maxsize=2)

        async def watch() -> None:
            try:
                while (message := await receive())["type"] != "http.disconnect":
                    await messages.put(message)
            except Exception as error:
                await messages.put(error)
                return
            await messages.put(message)
            while True:
                await asyncio.sleep(_PAUSE_SECONDS)
                await asyncio.to_thread(caller.cancel)

        async def forwarded() -> Message:
            if isinstance(message := await messages.get(), Exception):
                raise message
            return message

        CALLER.set(caller)
        watcher = asyncio.create_task(watch())
        try:
            await self._app(scope, forwarded, send)
        finally:
            watcher.cancel()
