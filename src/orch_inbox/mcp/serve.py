"""The two commands. The SDK is slow to import, so `--help` must not reach it."""

from orch_inbox.errors import require_extra
from orch_inbox.runtime.context import Context


def orch(ctx: Context) -> None:
    """Serve the leader's commands as MCP tools, on stdio.

    $ orch mcp
    """
    _serve(ctx, "orch")


def inbox(ctx: Context) -> None:
    """Serve the worker's commands as MCP tools, on stdio.

    $ inbox mcp
    """
    _serve(ctx, "inbox")


def _serve(ctx: Context, program: str) -> None:
    require_extra("mcp", "mcp")
    import asyncio

    from orch_inbox.mcp.server import ToolServer

    ctx.terminal.replied, ctx.caller.via = True, "mcp"
    asyncio.run(ToolServer(ctx, program).run())
