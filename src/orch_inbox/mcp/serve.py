"""The two commands. The SDK is slow to import, so `--help` must not reach it."""

from orch_inbox.commands.context import Context
from orch_inbox.errors import require_extra
from orch_inbox.typing_lite import Data


def orch(ctx: Context) -> Data:
    """Serve the leader's commands as MCP tools, on stdio.

    $ orch mcp
    """
    return _serve(ctx, "orch")


def inbox(ctx: Context) -> Data:
    """Serve the worker's commands as MCP tools, on stdio.

    $ inbox mcp
    """
    return _serve(ctx, "inbox")


def _serve(ctx: Context, program: str) -> Data:
    require_extra("mcp", "mcp")
    import asyncio

    from orch_inbox.mcp.server import ToolServer

    ctx.replied, ctx.via = True, "mcp"
    asyncio.run(ToolServer(ctx, program).run())
    return {}
