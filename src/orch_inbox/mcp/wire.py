"""Lines in and out, and the moment at which a reply counts as shown.

A client that cancels a call drops its reply, even one that is already on its way. So what a reply showed is
marked only once it is written and the client has gone on without cancelling.
"""

import asyncio
import json
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

_TIME_TO_CANCEL = 0.1


class Wire:
    def __init__(self) -> None:
        self._unwritten: dict[Any, Callable[[], None]] = {}
        self._written: dict[Any, Callable[[], None]] = {}
        self._marking = asyncio.Lock()
        self._timers: set[asyncio.Task[None]] = set()

    def once_shown(self, request_id: Any, mark: Callable[[], None]) -> None:
        self._unwritten[request_id] = mark

    async def mark_written(self) -> None:
        async with self._marking:
            while self._written:
                await asyncio.to_thread(self._written.popitem()[1])

    async def __aiter__(self) -> AsyncIterator[str]:
        lines, loop = asyncio.Queue[bytes](), asyncio.get_running_loop()
        source = open(os.dup(0), "rb")  # noqa: SIM115 - read until the process ends
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # an argument of `-` must not eat the protocol

        def read() -> None:
            for line in source:
                loop.call_soon_threadsafe(lines.put_nowait, line)
            loop.call_soon_threadsafe(lines.put_nowait, b"")

        threading.Thread(target=read, daemon=True).start()
        while line := await lines.get():
            if b"cancelled" in line:
                self._forget_if_cancelled(line)
            yield line.decode(errors="replace")

    async def write(self, line: str) -> None:
        sys.stdout.buffer.write(line.encode())
        sys.stdout.buffer.flush()
        if (
            self._unwritten
            and (mark := self._unwritten.pop(request_id := (reply := json.loads(line)).get("id"), None))
            and "result" in reply
        ):
            self._written[request_id] = mark
            self._timers.add(timer := asyncio.create_task(self._mark_soon(request_id)))
            timer.add_done_callback(self._timers.discard)

    async def flush(self) -> None:
        pass

    async def _mark_soon(self, request_id: Any) -> None:
        await asyncio.sleep(_TIME_TO_CANCEL)
        if request_id in self._written:
            await self.mark_written()

    def _forget_if_cancelled(self, line: bytes) -> None:
        try:
            if (message := json.loads(line))["method"] == "notifications/cancelled":
                for marks in (self._unwritten, self._written):
                    marks.pop(message["params"]["requestId"], None)
        except (ValueError, KeyError, TypeError):
            pass  # the SDK answers what is malformed
