"""The page's routes: its files, the commands that it may call, and a stream that says when to look again."""

import asyncio
import json
import os
from collections.abc import AsyncIterator

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from orch_inbox import commands, jsontext
from orch_inbox.errors import OrchError, invalid
from orch_inbox.runtime import envelope, sessions
from orch_inbox.runtime.command import Command
from orch_inbox.text import MAX_TEXT
from orch_inbox.typing_lite import Data

OFFERED = (
    "run list",
    "status",
    "graph",
    "task show",
    "retry",
    "cancel",
    "question list",
    "question show",
    "question answer",
    "question force-resume",
    "agents",
    "audit",
)
_MAX_REQUEST = 2 * MAX_TEXT


class Changes:
    """Rung from any thread. Rings that come while a browser is busy count as one."""

    def __init__(self) -> None:
        self._listeners: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}
        self._over = False

    def ring(self) -> None:
        for event, loop in list(self._listeners.items()):
            loop.call_soon_threadsafe(event.set)

    def end(self) -> None:
        self._over = True
        self.ring()

    async def stream(self) -> AsyncIterator[str]:
        self._listeners[rung := asyncio.Event()] = asyncio.get_running_loop()
        try:
            while not self._over:
                rung.clear()
                yield "retry: 1000\ndata: changed\n\n"
                await rung.wait()
        finally:
            del self._listeners[rung]


def create(pool: sessions.Sessions, changes: Changes) -> Starlette:
    offered = {name.replace(" ", "/"): commands.find("orch", name) for name in OFFERED}

    def run(command: Command, arguments: Data) -> envelope.Envelope:
        if command.name == "question answer":
            arguments |= {"via": "page"}
        arguments.pop("wait", None)
        reply = sessions.call(ctx := pool.take(), command, arguments)
        pool.give_back(ctx)  # without its marks: what a person sees here has been shown to no agent
        return reply

    async def call(request: Request) -> Response:
        if not (command := offered.get(request.path_params["name"])):
            return Response(status_code=404)
        try:
            reply = await run_in_threadpool(run, command, await _arguments(request))
        except OrchError as error:
            reply, _ = envelope.failure(command.name, error)
        return Response(jsontext.dumps(reply), media_type="application/json")

    async def stream(request: Request) -> Response:
        return StreamingResponse(changes.stream(), media_type="text/event-stream")

    files = StaticFiles(directory=os.path.join(os.path.dirname(__file__), "static"), html=True)
    return Starlette(
        routes=[Route("/api/{name:path}", call, methods=["POST"]), Route("/changes", stream), Mount("/", files)]
    )


async def _arguments(request: Request) -> Data:
    body = bytearray()
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_REQUEST:
            raise OrchError("too_large", "the request is too large")
    try:
        return dict(json.loads(body))
    except (ValueError, TypeError, RecursionError):
        raise invalid("the request is not a JSON object") from None
