"""MCP, and a call on PostgreSQL"""

import json
import subprocess
import time

from support.postgres import Postgres

from benchmarks.measure import Place, table
from benchmarks.peers import peer_place


class Session:
    """Speaks the protocol by hand, so that a time is the server's and not a client library's."""

    def __init__(self, place, program):
        self.place, self.server, self.number = place, place.start(f"{program} mcp", stdin=subprocess.PIPE), 0
        self.request(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}},
        )
        self.server.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def request(self, method, params):
        self.number += 1
        self.server.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": self.number, "method": method, "params": params}).encode() + b"\n"
        )
        self.server.stdin.flush()
        return self.server.stdout.readline()

    def __call__(self, tool, **arguments):
        began = time.perf_counter()
        line = self.request("tools/call", {"name": tool, "arguments": arguments})
        self.place.times[f"mcp {tool}"].append((time.perf_counter() - began) * 1000)
        return json.loads(line)["result"]["structuredContent"]["data"]


def play(place, peer, rounds):
    place("orch run create --run r")
    orch, inbox = Session(place, "orch"), Session(place, "inbox")
    for n in range(rounds * 5):
        orch("task_add", run="r", task=f"m{n}", dispatch=True)
        thread = inbox("claim", agent="w")["thread"]["thread_id"]
        inbox("done", agent="w", thread=thread, summary="ok")
        peer.run("hcom send --from bench -- hello", "hcom")
    for n in range(rounds // 4):
        place(f"orch task add --run r --task t{n}", "process")
    sizes = [len(session.request("tools/list", {})) for session in (orch, inbox)]
    for session in (orch, inbox):
        session.server.communicate()
    return sizes


def run(scratch, rounds):
    sqlite, postgres, peer = Place(scratch / "sqlite"), Place(scratch / "postgres"), peer_place(scratch / "peer")
    sizes = play(sqlite, peer, rounds)
    hcom = peer.ms("hcom")
    with Postgres() as server:
        postgres.env["ORCH_DB"] = server.url("postgres")
        play(postgres, peer, rounds)
    labels = {
        "mcp task_add": "`task_add` over MCP",
        "mcp claim": "`claim` over MCP",
        "mcp done": "`done` over MCP",
        "process": "`task add` as a process",
    }
    table(
        ("call", "SQLite ms", "PostgreSQL ms", "`hcom send` over SQLite"),
        [(name, sqlite.ms(key), postgres.ms(key), f"{hcom / sqlite.ms(key):.2f}x") for key, name in labels.items()],
    )
    print(f"\n`hcom send`: {hcom:.1f} ms. The lists of tools are {sizes[0]:,} bytes (orch) and {sizes[1]:,} (inbox).")
