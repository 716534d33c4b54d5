"""The assets as MCP servers, with the SDK's own client."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from support.shell import asset


@asynccontextmanager
async def connect(shell, program):
    parameters = StdioServerParameters(command=str(asset(program)), args=["mcp"], env=shell.env, cwd=shell.folder)
    async with stdio_client(parameters) as streams, ClientSession(*streams) as session:
        await session.initialize()

        async def call(tool, **arguments):
            result = await session.call_tool(tool, arguments)
            assert result.structured_content == json.loads(result.content[0].text)
            assert result.is_error == (not result.structured_content["ok"])
            return result.structured_content.get("data") or result.structured_content["error"]

        call.tools = {tool.name: tool for tool in (await session.list_tools()).tools}
        yield call


def test_the_retry_case(bare_shell):
    async def worker(inbox):
        for tool in ("fail", "done"):
            claimed = await inbox("claim", agent="w", wait=True)
            await inbox(tool, agent="w", thread=claimed["thread"]["thread_id"], summary=tool)

    async def leader(orch):
        await orch("task_add", run="r", task="T1", priority=2, time_limit="1h")
        await orch("dispatch", run="r", task="T1", to="w", execution_mode="analysis")
        await orch("wait", run="r", **{"for": "task_failed"})
        assert (await orch("retry", run="r", task="T1", note="Again"))["attempt"]["attempt_no"] == 2
        assert [event["type"] for event in (await orch("wait", run="r"))["events"]] == ["task_done", "run_done"]
        assert (await orch("wait", run="r"))["code"] == "run_ended"

    async def both():
        async with connect(bare_shell, "orch") as orch, connect(bare_shell, "inbox") as inbox:
            await orch("run_create", run="r")
            await asyncio.gather(worker(inbox), leader(orch))

    asyncio.run(both())
    assert [attempt["status"] for attempt in bare_shell.task("T1")["attempts"]] == ["failed", "done"]


def test_a_persons_decisions_are_not_offered_and_refusals_are_envelopes(shell):
    question = shell("orch question ask --prompt Q")["question"]["question_id"]

    async def play():
        async with connect(shell, "orch") as orch:
            assert not any("confirm" in tool.input_schema["properties"] for tool in orch.tools.values())
            assert (await orch("question_answer", question=question, answer="A"))["code"] == "confirm_required"
            for tool, arguments in (
                ("question_answer", {"question": question, "answer": "A", "confirm": True}),
                ("run_delete", {"run": "r"}),
                ("task_add", {"run": "r", "task": "a", "body": {"x": 1}}),
                ("run_create", {"plan": "-"}),
            ):
                assert (await orch(tool, **arguments))["code"] == "invalid_input"

    asyncio.run(play())


def test_a_wait_holds_up_nothing_and_loses_nothing_when_cancelled(shell):
    async def play():
        async with connect(shell, "orch") as orch:
            waiting = asyncio.create_task(orch("wait", run="r"))
            await asyncio.sleep(0)
            assert (await orch("status"))["run"]["status"] == "active"
            waiting.cancel()
            await asyncio.wait([waiting])
            await orch("task_add", run="r", task="a")
            assert [event["type"] for event in (await orch("wait", run="r"))["events"]] == ["task_ready"]

    asyncio.run(play())
    shell.refused("needs_leader", 3, "orch wait --run r")


def test_the_end_of_input_stops_a_server_that_is_waiting(shell):
    server = shell.start("inbox mcp", stdin=subprocess.PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    claim = {"name": "claim", "arguments": {"agent": "w", "wait": True, "timeout": "forever"}}
    for message in (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": claim},
        {"id": 3, "method": "ping"},
    ):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.stdin.flush()
    assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 3]
    assert (server.communicate(timeout=60)[1], server.returncode) == (b"", 0)
