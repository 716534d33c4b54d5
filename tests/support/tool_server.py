"""`orch mcp` or `inbox mcp` as a real process, called one tool at a time."""

import itertools
import json
import subprocess


class ToolServer:
    def __init__(self, shell, program):
        self._process = shell.start(f"{program} mcp", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._ids = itertools.count(1)
        client = {"name": "test", "version": "1"}
        self._request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def __call__(self, tool, **arguments):
        """`ok`, or the error's code."""
        reply = self._request("tools/call", {"name": tool, "arguments": arguments})
        if "error" in reply:
            return "protocol_error"
        envelope = reply["result"]["structuredContent"]
        return "ok" if envelope["ok"] else envelope["error"]["code"]

    def _request(self, method, params):
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        return next(reply for reply in map(json.loads, self._process.stdout) if reply.get("id") == number)

    def _send(self, message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()
