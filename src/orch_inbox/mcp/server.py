"""Each call runs in a thread and on a connection of its own, so that a wait holds up nothing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from orch_inbox import __version__, jsontext
from orch_inbox.errors import did_you_mean, invalid
from orch_inbox.mcp import tools
from orch_inbox.mcp.wire import Wire
from orch_inbox.runtime import envelope, sessions
from orch_inbox.runtime.context import Context, Mark

_AT_ONCE = 256


class ToolServer:
    def __init__(self, ctx: Context, program: str) -> None:
        self._ctx = ctx
        self._program = program
        self._commands = tools.commands(program)
        self._pool = sessions.Sessions(ctx)
        self._wire = Wire()

    async def run(self) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_AT_ONCE))
        about = tools.INSTRUCTIONS[self._program]
        server = Server(
            self._program, version=__version__, instructions=about, on_list_tools=self._list, on_call_tool=self._call
        )
        try:
            async with stdio_server(self._wire, self._wire) as (incoming, outgoing):  # type: ignore[arg-type]
                await server.run(incoming, outgoing, server.create_initialization_options())
            await self._wire.mark_written()
        finally:
            self._pool.close()

    async def _list(self, request: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[tools.describe(name, command, self._ctx.caller.env) for name, command in self._commands.items()]
        )

    async def _call(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (command := self._commands.get(params.name)):
            unknown = invalid(f"there is no tool {params.name!r}.{did_you_mean(params.name, tuple(self._commands))}")
            return _result(envelope.failure(params.name, unknown)[0])
        await self._wire.mark_written()
        ctx = self._pool.take()

        def run() -> tuple[envelope.Envelope, list[Mark]]:
            try:
                return sessions.call(ctx, command, params.arguments or {}), ctx.take_marks()
            finally:
                if ctx.connection.cancelled:
                    ctx.close()

        try:
            reply, marks = await asyncio.get_running_loop().run_in_executor(None, run)
        except asyncio.CancelledError:
            ctx.connection.cancel()
            raise
        self._pool.give_back(ctx)
        if marks:
            self._wire.once_shown(request.request_id, lambda: self._mark(marks))
        return _result(reply)

    def _mark(self, marks: list[Mark]) -> None:
        ctx = self._pool.take()
        for mark in marks:
            ctx.once_shown(mark)
        ctx.output_written()
        self._pool.give_back(ctx)


def _result(reply: envelope.Envelope) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=jsontext.dumps(reply))],
        structured_content=dict(reply),
        is_error=not reply["ok"],
    )
